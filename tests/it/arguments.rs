//! The arguments of `web_search`, as small models send them.

use serde_json::{Value, json};

use crate::support::*;

/// The prompt and the result of one call.
fn call(arguments: Value) -> (String, String) {
    let world = World::new(&[REPLY]);
    let text = world.serve(&[]).answer(arguments);
    let input: Value = serde_json::from_str(&world.read("prompts/1/text")).unwrap();
    (input["message"]["content"].as_str().unwrap().into(), text)
}

#[test]
fn the_prompt_has_the_date_the_query_and_the_filters() {
    let (prompt, _) = call(json!({
        "query": "渡轮 \"times\"", "allowed_domains": ["a.test"], "blocked_domains": ["b.test"], "recency": "Week",
    }));
    insta::assert_snapshot!(prompt.replace(&today(), "[today]"));
}

#[test]
fn lists_and_domains_come_in_many_forms() {
    for list in [
        json!(["b.test", "a.test", "A.test"]),
        json!(r#"["a.test", "b.test"]"#),
        json!("['a.test','b.test']"),
        json!("a.test，b.test"),
        json!(["https://www.a.test:8443/", "*.b.test"]),
        json!(["site:a.test", "b.test/", null]),
    ] {
        let (prompt, text) = call(json!({"query": "q", "allowed_domains": list, "unknown": 1}));
        assert_contains(&prompt, &["only: site:a.test OR site:b.test\n"]);
        assert_lacks(&text, &["Ignored"]);
    }
}

#[test]
fn empty_values_mean_not_given() {
    for empty in [
        json!(null),
        json!(""),
        json!("null"),
        json!("None"),
        json!([]),
        json!(["null"]),
        json!("[]"),
    ] {
        let (prompt, text) =
            call(json!({"query": 404, "blocked_domains": empty, "recency": empty}));
        assert_contains(&prompt, &["Query: \"404\"\nCall"]);
        assert!(text.ends_with(&format!("Searched {}.", today())), "{text}");
    }
}

#[test]
fn unusable_filters_are_ignored_with_a_note() {
    let many: Vec<_> = (10..40).map(|n| format!("d{n}.test")).collect();
    let arguments = json!({"query": "q", "allowed_domains": "wikipedia", "blocked_domains": many, "recency": "decade"});
    let (prompt, text) = call(arguments);
    assert_contains(&prompt, &["d29.test"]);
    assert_lacks(&prompt, &["wikipedia", "d30.test", "decade"]);
    assert_contains(
        text.lines().last().unwrap(),
        &[
            "allowed_domains \"wikipedia\"",
            "first 20",
            "recency \"decade\"",
        ],
    );
}

#[test]
fn a_bad_query_starts_nothing() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&[]);
    let long = "字".repeat(4001);
    for query in [
        json!(null),
        json!(" \n\0"),
        json!(long),
        json!(["a", "b"]),
        json!(r#"["a", "b"]"#),
    ] {
        let text = client.error(json!({"query": query}));
        assert_contains(&text, &[r#"{"query": "#]);
        assert!(text.len() < 200);
    }
    assert!(!world.path("asked").exists());
    client.answer(json!({"query": ["字".repeat(4000)]}));
}

#[test]
fn any_text_stays_text_on_the_command_line() {
    for query in [
        "/logout",
        "--help",
        "a\0b\u{1b}[0m\nc",
        "$(mark ran) `mark ran` '\"",
        "几点？",
    ] {
        let world = World::new(&[REPLY]);
        world
            .write("on.help", BASELINE_HELP)
            .serve(&[])
            .answer(query);
        let prompt = world.read("prompts/1/text");
        assert!(prompt.starts_with("Today is"));
        assert_contains(&prompt, &[&json!(query).to_string()]);
        assert!(!world.path("ran").exists());
    }
}

#[test]
fn the_rest_of_a_tool_call_reaches_no_engine_and_no_site() {
    let rest = "</parameter>\n<parameter=file_path>\n/home/me/notes";
    let world = World::new(&[REPLY]);
    world.register(json!({"command": BINARY}));
    world.web.route("/page", [Response::html("<p>At nine.")]);
    let mut client = world.serve(&[]);
    assert_contains(&client.answer(format!("one{rest}")), &["query was cut"]);
    world.hook_text(&[], &format!("two{rest}"));
    assert_lacks(&client.answer("what is </parameter> for"), &["cut"]);
    client
        .fetch(format!("http://docs.test/page{rest}"))
        .unwrap();
    let arguments = json!({"url": "http://docs.test/page", "query": format!("nine{rest}")});
    assert_contains(&client.fetch(arguments).unwrap(), &["query was cut"]);
    for prompt in ["prompts/1/text", "prompts/2/text"] {
        assert_lacks(&world.read(prompt), &["parameter", "notes"]);
    }
    assert_contains(&world.read("prompts/3/text"), &["what is </parameter> for"]);
    assert_eq!(world.web.paths(), ["/page"]);
}

#[test]
fn a_list_of_one_query_in_a_string_is_that_query() {
    for (query, searched) in [(r#"["ferries"]"#, "ferries"), ("[1, 2]", "[1, 2]")] {
        let (prompt, _) = call(json!({"query": query}));
        assert_contains(&prompt, &[&format!("Query: \"{searched}\"\n")]);
    }
}

#[test]
fn a_site_in_the_query_is_a_domain_filter() {
    let world = World::new(&[CITED]);
    let mut client = world.serve(&[]);
    for query in ["site:ferry.test times", "times -site:pier.test"] {
        let text = client.answer(query);
        assert_contains(&text, &["https://ferry.test/out"]);
        assert_lacks(&text, &["pier.test"]);
    }
    assert_contains(
        &world.read("prompts/1/text"),
        &[r#"\"times\"\nSearch only: site:ferry.test"#],
    );
    assert_contains(
        &client.answer("site:b.test times"),
        &["Search again without site:"],
    );
}

#[test]
fn the_path_of_an_allowed_site_reaches_the_engine_in_words() {
    for arguments in [
        json!({"query": "oar snaps", "allowed_domains": ["https://code.test/port/lock/"]}),
        json!({"query": "site:code.test/port/lock oar snaps"}),
    ] {
        let (prompt, text) = call(arguments);
        assert_contains(
            &prompt,
            &["\"oar snaps code.test/port/lock\"", "site:code.test\n"],
        );
        assert_contains(&text, &["all of code.test was allowed"]);
    }
}
