//! An agy on which the baseline command works, and something that we inferred does not.

use std::fs::File;
use std::time::{Duration, SystemTime};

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
    for (flag, fault, runs, lacking) in [
        ("--input-format", "exit 0", "asw asw asw", ""),
        ("--log-file", "echo panic >&2; exit 2", "asw asw asw", ""),
        ("--disable-slash-commands", "exit 1", "asw asw asw", ""),
        ("--agent", FROM_MEMORY, "asw asw sw sw", "agent"),
        (
            "--add-dir",
            "fail 'no such thing'",
            "asw asw sw sw",
            "agent",
        ),
        ("--settings", denied, "asw asw sw aw aw", "settings"),
        (stream, "exit 9", "asw asw sw aw as as", "watch"),
        (stream, r#"echo '{"type":"end"}'"#, "asw asw as as", "watch"),
        (stream, "result Nine.", "asw asw as as", "watch"),
        (
            stream,
            r#"step 2 DONE '"tool"'; answer Nine."#,
            "asw asw as as",
            "watch",
        ),
    ] {
        let world = with_fault(flag, fault);
        for query in ["one", "two"] {
            let text = world.serve(&[]).answer(query);
            assert_contains(&text, &["at nine", lacking]);
            assert_lacks(&text, &["Unsourced"]);
            assert_eq!(text.contains("less confinement"), !lacking.is_empty());
        }
        assert_eq!(layers(&world), runs, "{flag}: {fault}");
    }
}

#[test]
fn a_layer_that_help_lacks_is_named_and_no_other_is_given_up() {
    let world = World::new(&[FROM_MEMORY]);
    world.write("on.help", HELP.replace("--settings", ""));
    assert_contains(
        &world.serve(&[]).answer("q"),
        &["Unsourced", "without the restricted settings."],
    );
    assert_eq!(layers(&world), "aw aw");
}

#[test]
fn an_answer_without_a_search_outlives_the_commands_that_fail() {
    let world = World::new(&[FROM_MEMORY, "exit 9"]);
    let text = world.serve(&[]).answer("q");
    assert_contains(&text, &["Unsourced", "at ten"]);
    assert_lacks(&text, &["confine"]);
    assert_eq!(layers(&world), "asw asw sw aw");
}

#[test]
fn a_search_has_five_runs_and_a_command_that_never_helped_is_not_kept() {
    let world = World::new(&[FLAKY, "exit 9"]);
    world.serve(&[]).error("one");
    assert_eq!(layers(&world), "asw asw asw sw aw");
    world.write("turn", REPLY).serve(&[]).answer("two");
    assert_eq!(layers(&world), "asw asw asw sw aw asw");
}

#[test]
fn a_known_cause_keeps_its_retry_with_the_same_command() {
    let world = World::new(&["exit 9", FLAKY, REPLY]);
    world.serve(&[]).answer("q");
    assert_eq!(world.flags(3), world.flags(2));
    assert_ne!(world.flags(2), world.flags(1));
}

#[test]
fn a_forbidden_tool_ends_the_search_under_any_command() {
    let world = World::new(&[FROM_MEMORY, "tool 2 ACTIVE run_command; hang", REPLY]);
    assert_contains(&world.serve(&[]).error("q"), &["run_command"]);
    assert_eq!(world.count("starts"), 2);
}

#[test]
fn nothing_loosens_a_command_that_has_searched() {
    let crash = "say 1 DONE Hm.; exit 9";
    let world = World::new(&[REPLY, FROM_MEMORY, crash, crash, "hang", REPLY]);
    world.serve(&[]).answer("one");
    assert_contains(&world.serve(&[]).answer("two"), &["Unsourced"]);
    world.serve(&[]).error("three");
    world.serve(&["--timeout=2"]).error("four");
    world.serve(&[]).answer("five");
    for n in 2..=6 {
        assert_eq!(world.flags(n), world.flags(1), "{n}");
    }
}

#[test]
fn an_option_that_stops_working_later_costs_no_answer_and_no_layer() {
    let world = World::new(&[REPLY]);
    world.serve(&[]).answer("one");
    world.write("start", "if given --effort; then fail 'no thinking'; fi");
    world.serve(&[]).answer("two");
    world.write("start", "exit 9").serve(&[]).error("three");
    assert_eq!(layers(&world), "asw asw asw asw asw");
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
    world.serve(&[]).answer("two");
    assert_eq!(layers(&world), "asw asw sw asw asw sw");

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
