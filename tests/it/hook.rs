use serde_json::{Value, json};

use crate::support::*;

fn event(name: &str, response: Value) -> Value {
    let input = json!({"query": "ferries", "blocked_domains": ["pier.test"]});
    json!({"hook_event_name": name, "tool_name": "WebSearch", "tool_input": input, "tool_response": response})
}

fn hook(world: &World, event: &Value) -> Value {
    let output = run(&mut world.command(&["hook"]), &event.to_string());
    assert_eq!(output.code, 0);
    world.assert_nothing_left();
    world.normalize(&output.stdout).parse::<Value>().unwrap()["hookSpecificOutput"].take()
}

#[test]
fn made_up_text_is_replaced_within_the_filters() {
    let mut output = hook(
        &World::new(&[CITED]),
        &event(
            "PostToolUse",
            json!({"searchCount": 0, "results": ["made up"]}),
        ),
    );
    assert!(
        output["updatedToolOutput"]["durationSeconds"]
            .take()
            .is_f64()
    );
    insta::assert_snapshot!(format!("{output:#}"));
}

#[test]
fn a_failure_replaces_it_too() {
    let output = hook(
        &World::new(&[FLAKY]),
        &event("PostToolUse", json!({"results": ["made up"]})),
    );
    assert_contains(
        output["updatedToolOutput"]["results"][0].as_str().unwrap(),
        &["Search failed: Eligibility"],
    );
}

#[test]
fn a_refused_side_request_gets_the_answer_beside_its_error() {
    let output = hook(
        &World::new(&[CITED]),
        &event("PostToolUseFailure", Value::Null),
    );
    assert_eq!(output["hookEventName"], "PostToolUseFailure");
    assert_contains(
        output["additionalContext"].as_str().unwrap(),
        &["at nine", "https://ferry.test/out"],
    );
}

#[test]
fn it_steps_aside_for_a_real_search_and_for_what_it_cannot_read() {
    let world = World::new(&[CITED]);
    let with = |name, key, value: Value| {
        let mut event = event(name, json!({"searchCount": 0}));
        event[key] = value;
        event.to_string()
    };
    for input in [
        with(
            "PostToolUse",
            "tool_response",
            json!({"results": ["text", {"content": [{"url": "https://a.test/"}]}]}),
        ),
        with("PostToolUse", "tool_name", json!("Bash")),
        with("PostToolUseFailure", "is_interrupt", json!(true)),
        with("Stop", "new", json!(1)),
        "[]".into(),
        "{\"half".into(),
        String::new(),
    ] {
        let output = run(&mut world.command(&["hook"]), &input);
        assert_eq!(
            (output.code, &*output.stdout, world.count("starts")),
            (0, "", 0),
            "{input}"
        );
    }
}
