//! What is passed to agy above the baseline command.

use crate::support::*;

/// The flags of the nth start, without their values.
fn flags(world: &World, n: usize) -> Vec<String> {
    let arguments = world.read(&format!("starts/{n}/args"));
    let flags = arguments.lines().filter(|line| line.starts_with("--"));
    flags
        .map(|flag| flag.split('=').next().unwrap().to_owned())
        .collect()
}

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
        flags(&world, 3),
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
fn only_the_rejected_option_is_dropped_and_the_retry_remains() {
    let selection = r#"fail 'invalid model selection (--model \"m\" --effort \"low\"): no'"#;
    let usage = |flag| {
        format!(
            "printf 'flag provided but not defined: {flag}\\nUsage:\\n  --settings\\n' >&2; exit 2"
        )
    };
    for (flag, rejection) in [
        (
            "--settings",
            r#"echo 'Error: --settings: unknown setting "k"' >&2; exit 1"#,
        ),
        ("--agent", r#"fail 'unknown agent \"x\"'"#),
        (
            "--agent",
            "fail 'failed to construct executor: no such tool'",
        ),
        ("--effort", "fail 'the slug conflicts with --effort'"),
        ("--effort", selection),
        ("--model", selection),
        ("--add-dir", &usage("-add-dir")),
        ("--input-format", &usage("-input-format")),
        (
            "--disable-slash-commands",
            &usage("-disable-slash-commands"),
        ),
    ] {
        let world = World::new(&[FLAKY, REPLY]);
        world.write("start", format!("if given {flag}; then {rejection}; fi"));
        let mut client = world.serve(&["--model=m"]);
        client.answer("one");
        let starts = world.count("starts");
        client.answer("two");
        assert_eq!(world.count("starts"), starts + 1, "{flag} was forgotten");
        let mut gone = flags(&world, 1);
        let last = flags(&world, starts + 1);
        gone.retain(|flag| !last.contains(flag));
        assert_eq!(gone, [flag]);
        assert_contains(&world.logs(), &["WARN agy rejected an option", flag]);
    }
}

#[test]
fn a_query_that_a_tool_echoes_drops_no_confinement() {
    let world = World::new(&["search_error 2 'no hits for unknown agent'; result ''"]);
    assert_contains(&world.serve(&[]).error("unknown agent"), &["no hits"]);
    assert_eq!(world.count("starts"), 2);
    assert_eq!(flags(&world, 2), flags(&world, 1));
}

#[test]
fn a_rejected_stream_falls_back_to_one_object() {
    let world = World::new(&[REPLY]);
    let rejection = r#"echo 'invalid value "stream-json" for flag -output-format' >&2; exit 2"#;
    world
        .write(
            "start",
            format!("if given stream-json; then {rejection}; fi"),
        )
        .serve(&[])
        .answer("q");
    assert_contains(
        &world.read("starts/2/args"),
        &["--prompt\n", "--output-format\njson\n", "--settings="],
    );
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
fn an_agy_whose_help_cannot_be_read_loses_only_the_options_that_it_rejects() {
    let world = World::new(&[REPLY]);
    world.write("on.help", "exit 1");
    let rejection = "echo 'flags provided but not defined: -effort' >&2; exit 2";
    world.write("start", format!("if given --effort; then {rejection}; fi"));
    assert_lacks(&world.serve(&[]).answer("q"), &["confine"]);
    let arguments = world.read("starts/2/args");
    assert_contains(&arguments, &["--settings=", "--agent", "stream-json"]);
    assert_lacks(&arguments, &["--effort"]);
}

#[test]
fn the_last_line_names_each_rejected_confinement_option() {
    let world = World::new(&[REPLY]);
    let rejection = "echo 'flags provided but not defined: -effort -agent -settings' >&2; exit 2";
    world.write("start", format!("if given --agent; then {rejection}; fi"));
    let mut client = world.serve(&[]);
    for query in ["one", "two"] {
        let text = client.answer(query);
        assert!(
            text.ends_with("agy rejected --agent, --settings, so it ran with less confinement."),
            "{text}"
        );
    }
    assert_eq!(world.count("starts"), 3);
}
