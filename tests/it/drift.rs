//! An agy on which the baseline command works, and something that we inferred does not.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;

const FROM_MEMORY: &str = "answer 'I recall that it is at ten.'";

/// An agy that searches, unless it is given `flag`.
fn with_fault(flag: &str, fault: &str) -> World {
    World::new(&[&format!(
        "if given '{flag}'; then {fault}; else {REPLY}; fi"
    )])
}

/// For each start, the initials of its layers: the agent, the settings and the watch.
fn layers(world: &World) -> String {
    let of_start = |n| {
        let arguments = world.read(&format!("starts/{n}/args"));
        let layers = [
            ("--agent=", "a"),
            ("--settings=", "s"),
            ("\nstream-json", "w"),
        ];
        let present = layers.iter().filter(|(flag, _)| arguments.contains(flag));
        present.map(|(_, initial)| *initial).collect::<String>()
    };
    Vec::from_iter((1..=world.count("starts")).map(of_start)).join(" ")
}

#[test]
fn a_renamed_state_or_result_gives_no_false_label() {
    for turn in [
        "tool 2 RUNNING search_web; tool 2 COMPLETE search_web; say 3 COMPLETE Nine.; result Nine.",
        r#"search 2; say 3 DONE Nine.; event outcome '"response":"Nine."'"#,
    ] {
        let text = World::new(&[turn]).serve(&[]).answer("q");
        assert_contains(&text, &["Nine."]);
        assert_lacks(&text, &["Incomplete", "Unsourced"]);
    }
}

#[test]
fn a_plainer_command_answers_and_the_next_process_begins_with_it() {
    let denied = "search_error 2 'Matches a deny rule'; answer Sorry.";
    let stream = "--output-format stream-json";
    for (flag, fault, lacking) in [
        ("--input-format", "exit 0", ""),
        ("--log-file", "echo panic >&2; exit 2", ""),
        ("--effort", "fail 'the slug conflicts with --effort'", ""),
        ("--agent", FROM_MEMORY, "agent"),
        ("--add-dir", "fail 'no such thing'", "agent"),
        ("--settings", denied, "settings"),
        (stream, "exit 9", "watch"),
        (stream, r#"echo '{"type":"end"}'"#, "watch"),
        (stream, "result Nine.", "watch"),
        (stream, r#"step 2 DONE '"tool"'; answer Nine."#, "watch"),
    ] {
        let world = with_fault(flag, fault);
        let search = |query| {
            let text = world.serve(&[]).answer(query);
            assert_contains(&text, &["at nine", lacking]);
            assert_lacks(&text, &["Unsourced"]);
            assert_eq!(text.contains("less confinement"), !lacking.is_empty());
            world.count("starts")
        };
        assert_eq!(search("one") + 1, search("two"), "{flag}: {fault}");
    }
}

#[test]
fn only_the_test_query_runs_with_less_and_it_holds_nothing_of_the_users() {
    let world = World::new(&["exit 9"]);
    let arguments = json!({"query": "zebra", "allowed_domains": ["okapi.test"], "recency": "week"});
    world.serve(&[]).error(arguments);
    let layers = layers(&world);
    assert_contains(&layers, &[" sw "]);
    for (n, layers) in (1..).zip(layers.split(' ')) {
        let prompt = world.read(&format!("prompts/{n}/text"));
        if layers != "asw" {
            assert_lacks(&prompt, &["zebra", "okapi", "week"]);
        }
    }
}

#[test]
fn searches_that_fail_together_share_one_test() {
    let world = with_fault("--agent", FROM_MEMORY);
    let mut client = world.serve(&[]);
    for id in ["zebra 1", "zebra 2", "zebra 3"].map(|query| client.start(query)) {
        assert_contains(&client.outcome(id).unwrap(), &["at nine"]);
    }
    let prompts = (1..=world.count("prompts")).map(|n| world.read(&format!("prompts/{n}/text")));
    assert_eq!(prompts.filter(|text| !text.contains("zebra")).count(), 3);
}

#[test]
fn a_test_that_runs_out_of_time_stores_nothing_and_names_the_doctor() {
    let denied = r#"event result '"response":"","denied_actions":[{"action":"search_web"}]'"#;
    let world = World::new(&[denied, denied, denied, REPLY, "hang", REPLY]);
    let error = world.serve(&["--timeout=4"]).error("one");
    assert_contains(&error, &["denied", "doctor --live"]);
    assert_lacks(&world.serve(&[]).answer("two"), &["confine"]);
}

#[test]
fn a_layer_that_help_lacks_is_named() {
    let world = World::new(&[REPLY]);
    world.write("on.help", HELP.replace("--settings", ""));
    let text = world.serve(&[]).answer("q");
    assert_contains(&text, &["without the restricted settings."]);
}

#[test]
fn a_forbidden_tool_ends_the_search_under_any_command() {
    let world = World::new(&[FROM_MEMORY, "tool 2 ACTIVE run_command; hang", REPLY]);
    assert_contains(&world.serve(&[]).error("q"), &["run_command"]);
    assert_eq!(world.count("starts"), 2);
}

#[test]
fn a_hang_costs_one_search() {
    let world = with_fault("--input-format", "hang");
    world.serve(&["--timeout=2"]).error("one");
    assert_contains(&world.serve(&[]).answer("two"), &["at nine"]);
    assert_eq!(layers(&world), "asw asw");
}

#[test]
fn a_plainer_command_is_forgotten_after_a_day_or_with_another_agy() {
    let world = with_fault("--agent", FROM_MEMORY);
    world.serve(&[]).answer("one");
    // A stored file's modification time is its expiry.
    let directory = format!("{STATE}/commands");
    let file = File::open(world.path(&directory).join(&world.names(&directory)[0])).unwrap();
    let expiry = file.metadata().unwrap().modified().unwrap();
    assert!(expiry <= SystemTime::now() + Duration::from_hours(24));
    file.set_modified(SystemTime::now()).unwrap();
    let text = world.write("turn", REPLY).serve(&[]).answer("two");
    assert_lacks(&text, &["confine"]);

    let world = with_fault("--agent", FROM_MEMORY);
    world.serve(&[]).answer("one");
    std::fs::create_dir_all(world.path("home/.local/bin")).unwrap();
    std::fs::rename(world.path("bin/agy"), world.path("home/.local/bin/agy")).unwrap();
    let text = world.write("turn", REPLY).serve(&[]).answer("three");
    assert_lacks(&text, &["confine"]);
}

#[test]
fn the_baseline_mode_runs_the_baseline_command_and_says_so() {
    let world = World::installed();
    world.write("turn.1", "tool 2 DONE web_search; answer Nine.");
    let mut command = world.command(&["--agy-mode=baseline", "--model=m"]);
    let mut client = Client::connect(command.env("ANTHROPIC_API_KEY", "x"));
    let text = client.answer("q");
    assert!(text.ends_with("agy ran unconfined."), "{text}");
    assert_eq!(
        world.flags(1),
        ["--prompt", "--output-format", "--print-timeout", "--model"]
    );
    assert_contains(&world.read("starts/1/cwd"), &["/workspace"]);
    assert_lacks(&world.read("starts/1/env"), &["ANTHROPIC"]);
    // A confined server does not reuse its answer.
    assert_lacks(&world.serve(&["--model=m"]).answer("q"), &["confine"]);

    assert_contains(
        &world.setup(&["--agy-mode=baseline"]),
        &["running commands"],
    );
    assert_lacks(&world.setup(&["--agy-mode="]), &["running commands"]);
}
