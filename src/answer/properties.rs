//! Seeded property tests of filtering, fitting and rendering together.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{Answer, Label, Part, Source};
use crate::query::Query;
use crate::testing::{seeded, token_soup};
use crate::text::{char_count, strip_controls};

const SOURCE_COUNT: usize = 6;

/// Sources 3 and 6 are the same page.
fn raw_url(number: usize) -> String {
    let site = if number == 6 { 3 } else { number };
    format!("https://s{site}.test/{}", "x".repeat(site * 20))
}

fn cited(text: &str) -> Answer {
    let source = |number| Source::new(number, &raw_url(number), "").unwrap();
    Answer::from_parts(vec![Part::new(
        text,
        (1..=SOURCE_COUNT).map(source).collect(),
    )])
}

fn any_query() -> impl Strategy<Value = Query> {
    let entries = || vec("-?s[1-7]\\.test(/x{1,20})?", 0..4);
    (entries(), entries())
        .prop_map(|(allowed, blocked)| Query::new("q", &allowed, &blocked).unwrap())
}

/// The line of a source under the last "Sources:".
fn listed(rendered: &str, number: usize) -> Option<&str> {
    let (_, list) = rendered.rsplit_once("Sources:\n")?;
    list.lines()
        .find_map(|line| line.strip_prefix(&format!("[{number}] ")))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_and_numbers_survive_any_filter(soup in token_soup(), query in any_query()) {
        let text = format!("A{}z", strip_controls(&soup));
        let mut answer = cited(&text);
        answer.filter(&query.domains);
        answer.fit(100_000);
        let rendered = answer.render();
        prop_assert!(rendered.contains(&text));
        for number in 1..=SOURCE_COUNT {
            let verdict = query.domains.judge_page(&raw_url(number).parse().unwrap());
            let expected = match verdict {
                crate::query::Verdict::Keep => raw_url(number),
                _ => "(removed by the domain filter)".into(),
            };
            prop_assert_eq!(listed(&rendered, number), Some(expected.as_str()));
        }
    }

    #[test]
    fn what_remains_of_a_cut_text_keeps_its_sources(
        claims in vec(("[A-Zé潮🌊]{1,60}", 1..=SOURCE_COUNT), 1..30),
        cap in 200..1500usize,
    ) {
        let text: String = claims.iter().map(|(claim, number)| format!("{claim}[{number}]")).collect();
        let mut answer = cited(&text);
        answer.fit(cap);
        let rendered = answer.render();
        let kept = answer.text();
        prop_assert!(char_count(&rendered) <= cap);
        prop_assert!(text.starts_with(kept.trim_end_matches('…')));
        prop_assert_eq!(answer.has(Label::Truncated), kept != text);
        for number in (1..=SOURCE_COUNT).filter(|number| kept.contains(&format!("[{number}]"))) {
            prop_assert_eq!(listed(&rendered, number).map(String::from), Some(raw_url(number)));
        }
    }

    #[test]
    fn any_reply_fits_any_cap(reply in token_soup(), query in any_query(), cap in 200..600usize) {
        let mut answer = Answer::from_reply(&reply);
        answer.labels.insert(Label::Incomplete);
        answer.date = "2026-12-25".into();
        answer.credited_engine = Some("gemini".into());
        answer.is_cached = true;
        answer.searches = vec![reply];
        answer.filter(&query.domains);
        answer.fit(cap);
        prop_assert!(char_count(&answer.render()) <= cap);
    }
}
