//! Seeded property tests of the parsers. `PROPTEST_CASES` runs more of them.

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    answer::Answer,
    engines::agy::{stored, stream::Stream},
    engines::gemini,
    error::{Failure, Kind},
    query::Query,
    text::chars,
};

/// Text made of the pieces that the parsers look for, and of anything else.
fn soup() -> impl Strategy<Value = String> {
    let pieces = select(vec![
        "[1]",
        "[2]",
        "[1, 2]",
        "[",
        "]",
        "](",
        "(",
        ")",
        "<",
        ">",
        "`",
        "```",
        "\n",
        "\n\n",
        "    ",
        " ",
        "潮",
        "🌊",
        "\u{FFFD}",
        "。",
        "a",
        "1. ",
        "\nSources:\n",
        "https://a.test/",
        "file:///x",
        "[1] [a.test](https://a.test/)\n",
        "https://vertexaisearch.cloud.google.com/é",
        "{\"",
        "{\n",
        "}\n",
    ]);
    let piece = prop_oneof![9 => pieces.prop_map(String::from), 1 => any::<String>()];
    vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

/// Claims, each with the numbers of its sources. There are six, so some numbers lead nowhere.
fn claims() -> impl Strategy<Value = Vec<(String, Vec<usize>)>> {
    vec(("[A-Zé潮🌊 ]{0,60}", vec(1..9usize, 0..4)), 1..12).prop_map(|claims| {
        let named = |(n, (words, cited))| (format!("§{n}§{words}。"), cited);
        claims.into_iter().enumerate().map(named).collect()
    })
}

/// Sources 3 and 6 are one page, and source 2 is on the blocked site.
fn url(n: usize) -> String {
    let n = if n == 6 { 3 } else { n };
    format!("https://s{n}.test/{}", "x".repeat(n * 20))
}

/// Every mark leads to a source that its claim had, and what was not cut has them all.
fn check_marks(mut answer: Answer, claims: &[(String, Vec<usize>)], cap: usize) {
    answer.sift(&Query {
        blocked: vec!["s2.test".into()],
        ..Query::default()
    });
    let page = answer.render("Searched.", cap);
    assert!(chars(&page.text) <= cap);
    let shown: Vec<_> = page.body.split('§').skip(2).step_by(2).collect();
    assert!(page.truncated || shown.len() == claims.len());
    for (index, (text, (_, cited))) in shown.iter().zip(claims).enumerate() {
        let address = |mark: &str| {
            let line = format!("\n[{}] ", mark.split(']').next().unwrap());
            page.text
                .split_once(&line)
                .unwrap()
                .1
                .lines()
                .next()
                .unwrap()
                .to_owned()
        };
        let marked: Vec<_> = text.split('[').skip(1).map(address).collect();
        let wanted: Vec<_> = cited
            .iter()
            .filter(|&&n| n != 2 && n <= 6)
            .map(|&n| url(n))
            .collect();
        let was_cut = page.truncated && index + 1 == shown.len();
        assert!(was_cut && text.contains('…') || marked.iter().all(|url| wanted.contains(url)));
        assert!(was_cut || wanted.iter().all(|url| marked.contains(url)));
    }
}

fn check_cap(mut answer: Answer, cap: usize) {
    answer.sift(&Query::default());
    assert!(chars(&answer.render("Searched.", cap).text) <= cap);
}

fn marked(claims: &[(String, Vec<usize>)]) -> String {
    let marks = |cited: &[usize]| cited.iter().map(|n| format!("[{n}]")).collect::<String>();
    let list: String = (1..=6)
        .map(|n| format!("\n[{n}] [s.test]({})", url(n)))
        .collect();
    let text: String = claims
        .iter()
        .map(|(text, cited)| format!("{text}{}", marks(cited)))
        .collect();
    format!("{text}\n\nSources:{list}")
}

fn stored_result(summary: &str) -> Option<Answer> {
    stored::parse(&format!(
        "The search for \"q\" returned the following summary:\n{summary}"
    ))
}

fn grounded(text: &str, supports: Vec<Value>) -> Result<Answer, Failure> {
    let chunks: Value = (0..=6)
        .map(|n| {
            if n == 0 {
                json!({})
            } else {
                json!({"web": {"uri": url(n)}})
            }
        })
        .collect();
    let grounding = json!({"groundingChunks": chunks, "groundingSupports": supports, "webSearchQueries": [text]});
    let candidate = json!({"content": {"parts": [{"text": text}]}, "groundingMetadata": grounding});
    gemini::reply::parse(&json!({"candidates": [candidate]}).to_string())
}

fn step(index: usize, state: &str, kind: &str, text: &str) -> String {
    let tool = (kind == "tool").then_some("search_web");
    let body = json!({"step_index": index, "state": state, "step_type": kind, "tool_name": tool, "text_delta": text});
    json!({"event": "step_update", "step_update": body}).to_string()
}

fn verdict(lines: &[String]) -> Result<Answer, Failure> {
    let mut stream = Stream::default();
    for line in lines {
        stream.stdout(line);
        stream.stderr(line);
    }
    stream.verdict(Failure::new(Kind::Unknown, "silence"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn stored_marks_keep_their_sources(claims in claims(), cap in 200..2000usize) {
        check_marks(stored_result(&marked(&claims)).unwrap(), &claims, cap);
    }

    #[test]
    fn streamed_marks_keep_their_sources(claims in claims(), cap in 200..2000usize, size in 2..40usize) {
        let reply: Vec<_> = marked(&claims).chars().collect();
        let mut lines = vec![step(1, "DONE", "agent_response", "§narration"), step(2, "DONE", "tool", "")];
        lines.extend(reply.chunks(size).map(|delta| step(3, "ACTIVE", "agent_response", &String::from_iter(delta))));
        lines.push(json!({"response": "§narration"}).to_string());
        check_marks(verdict(&lines).unwrap(), &claims, cap);
    }

    #[test]
    fn placed_marks_keep_their_sources(claims in claims(), cap in 200..2000usize, error in 0..3usize) {
        let (mut text, mut supports) = (String::new(), Vec::new());
        for (claim, cited) in &claims {
            text += claim;
            supports.push(json!({"segment": {"endIndex": text.len() + error, "text": claim}, "groundingChunkIndices": cited}));
        }
        check_marks(grounded(&text, supports).unwrap(), &claims, cap);
    }

    #[test]
    fn any_stream_gives_text_or_a_failure(
        steps in vec((0..4usize, select(vec!["ACTIVE", "DONE"]), select(vec!["agent_response", "tool", "raw"]), soup()), 0..6),
        response in soup(), error in soup(), cap in 200..600usize,
    ) {
        let line = |(index, state, kind, text): (_, _, _, String)| if kind == "raw" { text } else { step(index, state, kind, &text) };
        let mut lines: Vec<_> = steps.into_iter().map(line).collect();
        lines.push(json!({"response": response, "error": error}).to_string());
        match verdict(&lines) {
            Ok(answer) => {
                prop_assert!(!answer.text.trim().is_empty() || !answer.sources.is_empty());
                check_cap(answer, cap);
            }
            Err(failure) => prop_assert!(chars(&failure.cause) <= 500),
        }
    }

    #[test]
    fn any_summary_renders_within_the_cap(summary in soup(), cap in 200..600usize) {
        check_cap(stored_result(&format!("Text {summary}\nSources:\n[1] [a.test](https://a.test/)")).unwrap(), cap);
    }

    #[test]
    fn any_offset_leaves_characters_whole(text in soup(), spans in vec((0..40usize, 1..9usize, any::<u8>()), 0..6), cap in 200..600usize) {
        let text = format!("é{}", text.replace('[', ""));
        let support = |(skip, take, end)| {
            let claim: String = text.chars().skip(skip).take(take).collect();
            json!({"segment": {"endIndex": end, "text": claim}, "groundingChunkIndices": [1]})
        };
        let answer = grounded(&text, spans.into_iter().map(support).collect()).unwrap();
        prop_assert_eq!(&answer.text, text.trim_end());
        check_cap(answer, cap);
    }

    #[test]
    fn any_filter_gives_only_host_names(filter in soup()) {
        let (query, _) = Query::parse(&json!({"query": "q", "allowed_domains": filter, "recency": filter})).unwrap();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-_".contains(c);
        prop_assert!(query.allowed.concat().chars().all(is_plain));
    }
}
