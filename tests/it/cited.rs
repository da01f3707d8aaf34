//! The search tool's own stored result.

use serde_json::{Value, json};

use crate::support::*;

const RESULT: &str = "Out at nine.[1] Back at five.[2]\n\nSources:\n[1] https://ferry.test/out\n\
                      [2] https://pier.test/back\n\nSearched [today].";

fn shown(text: &str, urls: &[&str], arguments: Value) -> String {
    let world = World::new(&[CITED]);
    world.stable(&world.summary(text, urls).serve(&[]).answer(arguments))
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
        assert_eq!(world.stable(&client.answer("q")), RESULT, "{turn}");
        world.assert_nothing_left();
    }
}

#[test]
fn an_unusable_store_leaves_the_reply() {
    let place = r#""$HOME/.gemini/antigravity-cli/brain/$id/.system_generated/steps/2/output.txt""#;
    for before in [
        "store turn steps/2/output.txt",
        "store huge steps/2/output.txt",
        "store summary steps/3/output.txt",
        "store summary steps/2/output.txt; id=other",
        &format!("store turn steps/2/output.txt; ln -sf \"$world/summary\" {place}"),
        &format!("store turn steps/2/output.txt; rm {place}; mkfifo {place}"),
    ] {
        let world = World::new(&[REPLY]);
        world
            .write("start", before)
            .write("huge", world.read("summary") + &" ".repeat(3 << 20));
        assert!(
            world.serve(&[]).answer("q").starts_with("The ferry leaves"),
            "{before}"
        );
        has(&world.logs(), &["origin=Reply"]);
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
fn marks_are_merged_and_renumbered_and_code_is_not() {
    let text = "Two[2][3] one.[1][9] 5 m[4] in [2024] and [1, 2], `b[2]`[2] a[2] my_list[3]\n\n\
                Sources:\nlore\n\n```\nc[3]\n```";
    let urls = [
        "https://a.test/",
        "https://b.test/p",
        "https://b.test/p#part",
        "https://c.test/",
        "https://d.test/",
    ];
    insta::assert_snapshot!(shown(text, &urls, json!("q")), @r"
    Two[1] one.[2] 5 m[3] in [2024] and [1, 2], `b[2]`[1] a[2] my_list[3]

    Sources:
    lore

    ```
    c[3]
    ```

    Sources:
    [1] https://b.test/p
    [2] https://a.test/
    [3] https://c.test/
    [4] https://d.test/

    Searched [today].
    ");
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
    One. Two.[1] Three. Four.

    Sources:
    [1] https://docs.a.test/

    Searched [today]. Dropped 3 sources outside the domain filter; the text may still draw on what was dropped. Recency (day) was requested, not enforced: check dates.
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
    let kept = text.matches('🌊').count();
    has(
        &text,
        &[
            "truncated",
            &format!("第{kept}条🌊[{kept}]\n"),
            &format!("[{kept}] {}\n\n", urls[kept - 1]),
        ],
    );
}
