//! agy's own reply, which serves when there is no stored result.

use serde_json::json;

use crate::support::*;

fn answer(turn: &str) -> String {
    let world = World::new(&[turn]);
    let text = world.serve(&[]).answer("q");
    assert_eq!(world.count("prompts"), 1);
    world.normalize(&text)
}

fn baseline_answer(turn: &str) -> String {
    let world = World::new(&[turn]);
    let text = world.write("on.help", BASELINE_HELP).serve(&[]).answer("q");
    world.normalize(text.strip_suffix(" agy ran unconfined.").unwrap())
}

const PLAIN: &str = "At nine.\n\nSearched [today].";

#[test]
fn narration_is_left_out() {
    let turn = r"say 1 DONE 'Looking.\n'; search 2; say 3 ACTIVE 'At '; say 3 DONE 'nine.'; say 4 DONE '\n'
                 tool 5 DONE finish; result 'Looking.\nAt nine.'";
    assert_eq!(answer(turn), PLAIN);
}

#[test]
fn corrupt_deltas_give_way_to_the_response() {
    let turn = r"say 1 DONE '我\ufffd\n'; search 2; say 3 DONE '九\ufffd'; result '我查\n九点'";
    assert_eq!(answer(turn), "我查\n九点\n\nSearched [today].");
}

#[test]
fn a_whole_answer_wins_over_its_status() {
    let turn = "search 2; say 3 DONE 'At nine.'
                result 'At nine.' ERROR 'API error (attempt 1): The stream was interrupted.'; exit 1";
    assert_eq!([answer(turn), baseline_answer(turn)], [PLAIN; 2]);
}

#[test]
fn an_answer_about_errors_is_no_error() {
    assert_contains(
        &answer("reply 'Individual quota reached. means: print timeout after 5s'"),
        &["quota"],
    );
}

#[test]
fn every_form_of_being_cut_off_is_labelled() {
    for ending in [
        "result 'At ni'; echo '[agy] print timeout after 1m30s with turn in progress' >&2",
        r#"event result '"response":"At ni","finished_reason":"print_timeout"'"#,
        "result 'At ni' ERROR 'print timeout after 1m30s'; exit 3",
        "result 'At ni' ERROR 'The stream was interrupted.'; exit 1",
    ] {
        let turn = format!("search 2; say 3 DONE 'At ni'; {ending}");
        for text in [answer(&turn), baseline_answer(&turn)] {
            assert!(
                text.starts_with("Incomplete:") && text.contains("At ni"),
                "{ending}: {text}"
            );
        }
    }
    assert!(answer("search 2; say 3 ACTIVE 'At ni'; exit 9").starts_with("Incomplete:"));
    let narration = answer("say 1 DONE Looking.; search 2; result Looking. ERROR 'No capacity'");
    assert_contains(&narration, &["Incomplete:", "agy reported: No capacity"]);
}

#[test]
fn the_deadline_keeps_what_was_said() {
    let world = World::new(&["search 2; say 3 ACTIVE 'At ni'; hang"]);
    assert_contains(
        &world.serve(&["--timeout=3"]).answer("q"),
        &["Incomplete:", "At ni"],
    );
}

#[test]
fn unsourced_only_when_that_is_known() {
    let world = World::new(&["answer 'At nine.'"]);
    assert!(world.serve(&[]).answer("q").starts_with("Unsourced:"));
    assert_eq!(baseline_answer("answer 'At nine.'"), PLAIN);
}

#[test]
fn noise_and_floods_are_skipped() {
    for noise in [
        r#"printf '\033[1mNew {2.0}!\n\377\376\n[]\n{"event":"novel"}\n{\n'"#,
        r"head -c 20000000 /dev/zero | tr '\0' x; head -c 20000000 /dev/zero >&2",
    ] {
        let turn = format!("{noise}; reply 'At nine.'");
        assert_eq!([answer(&turn), baseline_answer(&turn)], [PLAIN; 2]);
    }
    assert_eq!(
        baseline_answer(r#"printf '{\n  "response": "At nine."\n}\n'"#),
        PLAIN
    );
}

#[test]
fn a_reply_loses_no_word_and_no_mark_whatever_its_list() {
    for list in [
        r"**Sources:**\n1. [One](https://one.test/)\n- [2] https://two.test\n\nMore words.",
        r"来源：\n1、https://one.test/。\n2、https://two.test/ 完",
        r"| [1] | https://one.test/ |",
    ] {
        let reply =
            format!("Rust [1.95](https://one.test/) is out.[1] Use argv[2].[7]\\n\\n{list}");
        let expected = format!(
            "{}\n\nSearched [today]. agy's model wrote these links; they are unchecked.",
            reply.replace(r"\n", "\n")
        );
        assert_eq!(answer(&format!("reply '{reply}'")), expected);
    }
}

#[test]
fn a_replys_urls_are_filtered_and_listed() {
    let reply =
        r"Nine.[2] [Notes](file:///n.md)\n[1] https://one.test/\n[2] [Two](https://two.test/)";
    let world = World::new(&[&format!("reply '{reply}'")]);
    let report = world.search_json(&["q", "--block-domain=one.test"]);
    let expected =
        "Nine.[2] [Notes]\n[1] (removed by the domain filter)\n[2] [Two](https://two.test/)";
    assert_eq!(report["answer"], expected);
    let source = json!({"number": 2, "url": "https://two.test/", "domain": "two.test", "title": "Two", "part": 1});
    assert_eq!(report["sources"], json!([source]));
}

#[test]
fn a_long_reply_keeps_the_sources_of_what_remains() {
    let filler = "word ".repeat(200);
    let reply =
        format!(r"Nine.[2] {filler}[1]\nSources:\n[1] https://one.test/\n[2] https://two.test/");
    let world = World::new(&[&format!("reply '{reply}'")]);
    let text = world.serve(&["--max-chars=600"]).answer("q");
    assert_contains(
        &text,
        &["…\n\nSources:\n[2] https://two.test/\n\n", "truncated"],
    );
}
