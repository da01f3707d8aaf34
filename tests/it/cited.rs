//! The search tool's own stored result.

use serde_json::{Value, json};

use crate::support::*;

const RESULT: &str = "Out at nine.[1] Back at five.[2]\n\nSources:\n[1] https://ferry.test/out\n\
                      [2] https://pier.test/back\n\nSearched [today].";

fn shown(text: &str, urls: &[&str], arguments: Value) -> String {
    let world = World::new(&[CITED]);
    world.normalize(&world.summary(text, urls).serve(&[]).answer(arguments))
}

#[test]
fn either_file_is_returned_without_waiting_for_agy() {
    for turn in [
        CITED,
        "store transcript logs/transcript_full.jsonl; search 2; hang",
        "search 2; sleep 0.1; store summary steps/2/output.txt; hang",
        "store empty steps/2/output.txt; search 2; store summary steps/4/output.txt; search 4; hang",
    ] {
        let world = World::new(&[turn]);
        let line =
            |step, content: &str| json!({"step_index": step, "content": content}).to_string();
        let summary = world.read("summary");
        let lines = [
            line(2, &summary),
            line(1, &summary.replace("nine", "ten")),
            "{\"step".into(),
        ];
        world.write("transcript", lines.join("\n"));
        world.write(
            "empty",
            "The search for \"x\" returned the following summary:\n\n",
        );
        let mut client = world.serve(&[]);
        assert_eq!(world.normalize(&client.answer("q")), RESULT, "{turn}");
        world.assert_nothing_left();
    }
}

#[test]
fn an_unusable_store_leaves_the_reply() {
    let place = r#""$HOME/.gemini/antigravity-cli/brain/$id/.system_generated/steps/2/output.txt""#;
    for before in [
        "store novel steps/2/output.txt",
        "store huge steps/2/output.txt",
        "store summary steps/3/output.txt",
        "store summary steps/2/output.txt; id=other",
        &format!("store turn steps/2/output.txt; ln -sf \"$world/summary\" {place}"),
        &format!("store turn steps/2/output.txt; rm {place}; mkfifo {place}"),
    ] {
        let world = World::new(&[REPLY]);
        world.write("novel", "Results: https://ferry.test/out");
        world
            .write("start", before)
            .write("huge", world.read("summary") + &" ".repeat(3 << 20));
        assert!(
            world.serve(&[]).answer("q").starts_with("The ferry leaves"),
            "{before}"
        );
        assert_contains(&world.logs(), &["origin=Reply"]);
    }
}

#[test]
fn an_id_is_never_a_path() {
    let world = World::new(&[REPLY]);
    world.write("start", "id=a/b; store summary steps/2/output.txt");
    assert!(world.serve(&[]).answer("q").starts_with("The ferry leaves"));
}

#[test]
fn a_search_without_sources_labels_the_reply() {
    let world = World::new(&[&format!("store summary steps/2/output.txt; {REPLY}")]);
    let text = world.summary("Nothing found.", &[]).serve(&[]).answer("q");
    assert!(
        text.starts_with("Unsourced:") && text.contains("The ferry leaves"),
        "{text}"
    );
}

#[test]
fn the_text_and_its_numbers_pass_letter_for_letter() {
    let text =
        "Two[2][3] one.[1][9] sys.argv[2], buf[64], [1, 2]\n\nSources:\nlore\n\n```c\nc[3]\n```[1]";
    let urls = [
        "https://a.test/",
        "https://b.test/p",
        "https://b.test/p",
        "https://uncited.test/",
    ];
    let sources = "[1] https://a.test/\n[2] https://b.test/p\n[3] https://b.test/p\n[4] https://uncited.test/";
    let expected = format!("{text}\n\nSources:\n{sources}\n\nSearched [today].");
    assert_eq!(shown(text, &urls, json!("q")), expected);
}

#[test]
fn control_characters_are_removed() {
    let text = shown(
        "A\x1b]0;x\x07\r\n\tb\u{9b}[1]",
        &["https://a.test/"],
        json!("q"),
    );
    assert!(text.starts_with("A]0;x\n\tb[1]\n"), "{text:?}");
}

#[test]
fn searches_side_by_side_each_give_their_result() {
    let turn = "tool 2 ACTIVE search_web; tool 3 ACTIVE search_web; tool 4 ACTIVE search_web
                store second steps/3/output.txt; tool 3 DONE search_web; search_error 4 'no summary'
                sleep 0.3; store summary steps/2/output.txt; tool 2 DONE search_web; hang";
    let world = World::new(&[turn]);
    world.write(
        "second",
        world
            .read("summary")
            .replace("nine", "ten")
            .replace("/out", "/late"),
    );
    insta::assert_snapshot!(world.normalize(&world.serve(&[]).answer("q")));

    let report = world.search_json(&["q"]);
    let sources = report["sources"].as_array().unwrap();
    let places: Vec<_> = sources
        .iter()
        .map(|source| format!("{}.{}", source["part"], source["number"]))
        .collect();
    assert_eq!(places, ["1.1", "1.2", "2.1", "2.2"]);
}

#[test]
fn a_stored_error_never_yields_an_unlabelled_answer() {
    let failed_line =
        json!({"step_index": 2, "status": "ERROR", "content": "No capacity"}).to_string();
    for (place, content, opening) in [
        (
            "steps/2/output.txt",
            "Encountered error: quota reached",
            "Search failed: Encountered error",
        ),
        (
            "logs/transcript_full.jsonl",
            &failed_line,
            "Search failed: No capacity",
        ),
        (
            "steps/2/output.txt",
            "no summary was returned",
            "Unsourced:",
        ),
    ] {
        let world = World::new(&[&format!("store stored {place}; {REPLY}")]);
        let text = world.write("stored", content).serve(&[]).text("q");
        assert!(text.starts_with(opening), "{content}: {text}");
    }
}

#[test]
fn filters_match_a_host_and_its_subdomains() {
    let urls = [
        "https://nota.test/",
        "https://docs.a.test/",
        "https://old.a.test/",
        "https://a.test.evil.test/",
    ];
    let text = "One.[1] Two.[2] Three.[3] Four.[4]";
    let filters = json!({"query": "q", "allowed_domains": "a.test", "blocked_domains": "old.a.test", "recency": "day"});
    insta::assert_snapshot!(shown(text, &urls, filters), @r"
    One.[1] Two.[2] Three.[3] Four.[4]

    Sources:
    [1] (removed by the domain filter)
    [2] https://docs.a.test/
    [3] (removed by the domain filter)
    [4] (removed by the domain filter)

    Searched [today]. Recency (day) was requested, not enforced: check dates. Dropped 3 sources outside the domain filter; the text may still draw on what was dropped.
    ");
    let none_left = shown(
        text,
        &urls,
        json!({"query": "q", "allowed_domains": "z.test"}),
    );
    assert!(none_left.starts_with("Unsourced:"), "{none_left}");
}

#[test]
fn the_cap_holds_and_what_remains_keeps_its_sources() {
    let urls: Vec<_> = (1..=90)
        .map(|n| format!("https://s{n}.test/{}", "x".repeat(300)))
        .collect();
    let claims: String = (1..=90).map(|n| format!("第{n}条🌊[{n}]")).collect();
    let text = shown(
        &claims,
        &urls.iter().map(String::as_str).collect::<Vec<_>>(),
        json!("q"),
    );
    assert!((7000..=8000).contains(&text.chars().count()));
    let kept = text.matches("🌊[").count();
    let last_claim = format!("第{kept}条🌊[{kept}]");
    let last_source = format!("[{kept}] {}\n\n", urls[kept - 1]);
    assert_contains(&text, &["truncated", &last_claim, &last_source]);
}

#[test]
fn a_filter_does_what_was_asked_or_says_what_it_did() {
    let cases = [
        json!({"blocked_domains": ["ferry.test/out", "pier.test/ba"]}),
        json!({"allowed_domains": ["ferry.test/forum"]}),
        json!({"allowed_domains": ["-site:ferry.test"]}),
        json!({"allowed_domains": ["other.test"], "blocked_domains": ["other.test"]}),
    ];
    let report = describe_each(cases, |mut arguments| {
        let world = World::new(&[CITED]);
        let input = arguments.to_string();
        arguments["query"] = "q".into();
        format!(
            "> {input}\n{}",
            world.normalize(&world.serve(&[]).answer(arguments))
        )
    });
    insta::assert_snapshot!(report);
}
