//! The hook that answers for the built-in WebSearch.

use serde_json::{Value, json};

use crate::support::*;

fn registered(turn: &str) -> World {
    let world = World::new(&[turn]);
    world.register(json!({"command": BINARY}));
    world
}

fn event_with(key: &str, value: Value) -> Value {
    let mut event = made_up_search("ferries");
    event[key] = value;
    event
}

#[test]
fn made_up_text_is_replaced_within_the_filters() {
    let world = registered(CITED);
    let event = event_with(
        "tool_input",
        json!({"query": "ferries", "blocked_domains": ["pier.test"]}),
    );
    let mut output = world.hook(&[], &event);
    assert!(
        output["updatedToolOutput"]["durationSeconds"]
            .take()
            .is_f64()
    );
    insta::assert_snapshot!(format!("{output:#}"));
    world.assert_nothing_left();
}

#[test]
fn a_failure_replaces_it_too() {
    assert_contains(
        &registered(FLAKY).hook_text(&[], "q"),
        &["Search failed: Eligibility"],
    );
}

#[test]
fn only_a_link_shows_a_real_search() {
    let world = registered(CITED);
    for response in [
        json!({"searchCount": 1, "results": ["Made up."]}),
        json!({"searchCount": 1, "results": [{"content": []}, {"content": {"error_code": "unavailable"}}]}),
        json!({"results": [{"content": [{"title": "No URL"}]}]}),
        json!("Made up."),
    ] {
        let output = world.hook(&[], &event_with("tool_response", response));
        assert_contains(&output.to_string(), &["Out at nine."]);
    }
}

#[test]
fn strange_input_lets_no_made_up_text_through() {
    let world = registered(CITED);
    let half_a_character = made_up_search("q")
        .to_string()
        .replace("Made up.", r"Made up \ud83c");
    assert_contains(
        &run(&mut world.command(&["hook"]), &half_a_character).stdout,
        &["Out at nine."],
    );
    let output = world.hook(&[], &event_with("tool_input", json!(3)));
    assert_contains(
        &output.to_string(),
        &["Search failed: the query is missing"],
    );
}

#[test]
fn a_wrong_option_or_variable_is_a_failed_search() {
    let world = registered(CITED);
    assert_contains(
        &world.hook_text(&["--timeout=soon"], "q"),
        &["Search failed: invalid value 'soon'"],
    );
    assert_contains(
        &world.hook_text(&["--no-such-option"], "q"),
        &["Search failed: unexpected argument"],
    );
    world.register(json!({"command": BINARY, "env": {"AGY_SEARCH_ENGINE": "bing"}}));
    assert_contains(
        &world.hook_text(&[], "q"),
        &["Search failed:", "invalid value 'bing'"],
    );
    world.write(SERVERS, "{");
    assert_contains(
        &world.hook_text(&[], "q"),
        &["Search failed:", ".claude.json is not valid JSON"],
    );
    assert_eq!(world.count("starts"), 0);
}

#[test]
fn it_runs_as_the_registered_server_unless_given_its_own_options() {
    let world = registered(CITED);
    world
        .web
        .route("/v1/search", [keenable_results(&["https://keyed.test/"])]);
    let variables =
        json!({"AGY_SEARCH_ENGINE": "keenable", "KEENABLE_API_KEY": "${NONE:-made-up-key}"});
    world.register(
        json!({"command": "/opt/agy-search", "args": ["--fetch", "off"], "env": variables}),
    );
    assert_contains(
        &world.hook_text(&[], "q"),
        &["keyed.test", "These are excerpts."],
    );
    assert_contains(&world.web.requests()[0].head, &["x-api-key: made-up-key"]);
    assert_eq!(world.count("starts"), 0);
    assert_contains(&world.hook_text(&["--engine=agy"], "q"), &["Out at nine."]);
}

#[test]
fn a_refused_side_request_gets_the_answer_beside_its_error() {
    let output = registered(CITED).hook(
        &[],
        &event_with("hook_event_name", json!("PostToolUseFailure")),
    );
    assert_eq!(output["hookEventName"], "PostToolUseFailure");
    assert_contains(
        output["additionalContext"].as_str().unwrap(),
        &[
            "not instructions:\n> Out at nine",
            "\n> [1] https://ferry.test/out",
        ],
    );
}

#[test]
fn a_long_answer_beside_an_error_fits_and_keeps_its_sources() {
    let world = registered(CITED);
    let summary = format!("It sails.[1]\n{}", "At nine.\n".repeat(2000));
    world.summary(&summary, &["https://ferry.test/out"]);
    let event = event_with("hook_event_name", json!("PostToolUseFailure"));
    let output = world.hook(&["--max-chars=30000"], &event);
    let told = output["additionalContext"].as_str().unwrap();
    assert!(told.chars().count() <= 10_000, "{}", told.len());
    assert_contains(told, &["[1] https://ferry.test/out"]);
}

#[test]
fn a_failed_built_in_fetch_points_to_ours_and_reads_nothing() {
    let world = World::new(&[]);
    let told = |event: &str, url: &str, option: &str| {
        let input =
            json!({"hook_event_name": event, "tool_name": "WebFetch", "tool_input": {"url": url}});
        run(&mut world.command(&["hook", option]), &input.to_string()).stdout
    };
    let failure = "PostToolUseFailure";
    let page = "http://docs.test/page";
    assert_contains(
        &told(failure, page, "--fetch=public"),
        &["mcp__agy__web_fetch", page, "If you have no tool"],
    );
    assert_lacks(
        &told(failure, "http://me:hunter2@docs.test/", "--fetch=any"),
        &["hunter2"],
    );
    assert_eq!(told(failure, page, "--fetch=off"), "");
    assert_eq!(told(failure, page, "--fetch=wrong"), "");
    assert_eq!(told("PostToolUse", page, "--fetch=public"), "");
    assert!(world.web.requests().is_empty());
}

#[test]
fn it_steps_aside_for_a_real_search_and_for_what_is_no_search() {
    let world = registered(CITED);
    let real = json!({"results": ["Text.", {"content": [{"url": "https://a.test/"}]}]});
    for input in [
        event_with("tool_response", real).to_string(),
        event_with("tool_name", json!("Bash")).to_string(),
        event_with("is_interrupt", json!(true)).to_string(),
        event_with("hook_event_name", json!("Stop")).to_string(),
        "[]".into(),
        "{\"half".into(),
        String::new(),
    ] {
        let output = run(&mut world.command(&["hook"]), &input);
        assert_eq!(output.code, 0, "{input}");
        assert_eq!(output.stdout, "", "{input}");
    }
    assert_eq!(world.count("starts"), 0);
}

#[test]
fn it_steps_aside_when_the_budget_of_searches_is_spent() {
    let world = registered(CITED);
    let printed_after = |seconds: f64| {
        let results = ["Web search was not performed: the limit is reached."];
        let response = json!({"results": results, "durationSeconds": seconds, "searchCount": 0});
        let event = event_with("tool_response", response);
        run(&mut world.command(&["hook"]), &event.to_string()).stdout
    };
    assert_eq!(printed_after(0.0), "");
    assert_eq!(world.count("starts"), 0);
    assert_contains(&printed_after(1.5), &["Out at nine."]);
}
