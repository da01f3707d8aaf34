//! What is passed to agy above the baseline command.

use crate::support::*;

#[test]
fn the_baseline_serves_when_help_lists_nothing_more() {
    let world = World::new(&[REPLY]);
    world.write("on.help", BASELINE_HELP);
    assert_contains(&world.serve(&[]).answer("q"), &["at nine"]);
    let arguments = world.read("starts/1/args");
    assert!(arguments.starts_with("--prompt\nToday is"));
    assert!(
        arguments.ends_with(".\n--output-format\njson\n--print-timeout\n90s\n"),
        "{arguments}"
    );
}

#[test]
fn help_is_read_once_for_each_binary() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&[]);
    client.answer("one");
    client.answer("two");
    assert_eq!(world.read("asked"), "--help\n");

    std::fs::create_dir_all(world.path("home/.local/bin")).unwrap();
    std::fs::rename(world.path("bin/agy"), world.path("home/.local/bin/agy")).unwrap();
    world.write("on.help", BASELINE_HELP);
    client.answer("three");
    assert_eq!(
        world.flags(3),
        ["--prompt", "--output-format", "--print-timeout"]
    );
}

#[test]
fn the_editors_launcher_gets_no_query_and_is_passed_over() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let world = World::new(&[REPLY]);
    fs::create_dir_all(world.path("home/.gemini/bin")).unwrap();
    fs::rename(world.path("bin/agy"), world.path("home/.gemini/bin/agy")).unwrap();
    let editor = "#!/bin/sh\necho \"$1\" >>\"$HOME/editor\"; echo '  -n --new-window'";
    world.write("bin/agy", editor);
    fs::set_permissions(world.path("bin/agy"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut client = world.serve(&[]);
    client.answer("one");
    client.answer("two");
    assert_eq!(world.read("home/editor"), "--help\n");

    let output = world.run(&["search", "q", "--agy-path=../bin/agy"]);
    assert_contains(&output.stderr, &["the Antigravity editor"]);
    assert_eq!(world.read("home/editor"), "--help\n--help\n");
}

#[test]
fn a_model_is_dropped_only_if_agy_refuses_it_without_the_effort_too() {
    let refusal = r#"fail 'invalid model selection (--model \"m\" --effort \"low\"): no'"#;
    for (flag, keeps_model) in [("--effort", true), ("--model", false)] {
        let world = World::new(&[FLAKY, REPLY]);
        world.write("start", format!("if given {flag}; then {refusal}; fi"));
        world.serve(&["--model=m"]).answer("one");
        let starts = world.count("starts");
        assert_lacks(&world.serve(&["--model=m"]).answer("two"), &["confine"]);
        assert_eq!(world.count("starts"), starts + 1, "{flag} was forgotten");
        let has_model = world.flags(starts + 1).contains(&"--model".into());
        assert_eq!(has_model, keeps_model);
        assert_contains(&world.logs(), &["going on without"]);
    }
}

#[test]
fn a_slug_with_its_own_effort_gets_no_other() {
    let world = World::new(&[REPLY]);
    world.serve(&["--model", "swift-high"]).answer("q");
    assert_contains(&world.read("starts/1/args"), &["--model=swift-high\n"]);
    assert_lacks(&world.read("starts/1/args"), &["--effort"]);
}

#[test]
fn an_agy_below_the_baseline_is_called_old() {
    let world = World::new(&[]);
    world.write("on.help", "echo '  --prompt'");
    world.write(
        "start",
        "echo 'flag provided but not defined: -output-format' >&2; exit 2",
    );
    assert_contains(&world.serve(&[]).error("q"), &["agy update", "1.1.8"]);
    assert_eq!(world.count("starts"), 1);
}

#[test]
fn an_agy_whose_help_cannot_be_read_stays_confined() {
    let world = World::new(&[REPLY]);
    world.write("on.help", "exit 1");
    let rejection = "echo 'flags provided but not defined: -effort' >&2; exit 2";
    world.write("start", format!("if given --effort; then {rejection}; fi"));
    assert_lacks(&world.serve(&[]).answer("q"), &["confine"]);
    let arguments = world.read("starts/2/args");
    assert_contains(&arguments, &["--settings=", "--agent", "stream-json"]);
    assert_lacks(&arguments, &["--effort"]);
}
