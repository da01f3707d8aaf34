//! How agy fails, and what the model is then told.

use std::{fs, os::unix::fs::symlink, process::Command};

use crate::support::*;

const QUOTA: &str = "echo 'error: Individual quota reached. Resets in 9h1m2s.' >&2; exit 3";

/// Each turn, then what the model reads and the number of prompts that two calls cost.
#[test]
fn each_failure_is_told_apart() {
    let turns = [
        FLAKY,
        "fail 'Eligibility check failed: RESOURCE_EXHAUSTED (code 429)'",
        "fail 'Resource has been exhausted (e.g. check quota).'",
        "fail 'No capacity available for model m'",
        "fail 'There was a network issue connecting to the server'",
        "result ' '",
        "say 1 DONE 'I will look.'; exit 7",
        "echo 'warning: old' >&2; echo 'panic: nil map' >&2; exit 2",
        r#"echo 'a tool was auto-denied; use --dangerously-skip-permissions' >&2
           event result '"response":"","denied_actions":[{"action":"read_url"}]'"#,
        "fail 'secret keyring is locked'",
        "echo 'Authentication required. Please visit the URL https://login.test/?state=1' >&2; hang",
        QUOTA,
        "fail 'print timeout after 1m30s; earlier: Individual quota reached.'",
        "fail 'print timeout after 1m30s'",
        "fail 'Your AI credits balance is too low to continue.'",
        "fail 'PERMISSION_DENIED (code 403): disabled for violation of Terms of Service'",
        "fail 'Verify your account to continue.'",
        "fail 'UNAUTHENTICATED (code 401): in new words'",
        "fail 'PERMISSION_DENIED (code 403): in new words'",
        "fail 'INTERNAL (code 500): in new words'",
        "fail 'rate limit active for m; retry in 90s'",
        "fail 'Eligibility check failed: it is not currently available in your location.'",
        "fail 'Error 400, Message: API key not valid.'",
        "tool 2 ACTIVE write_to_file; hang",
        "fail 'You have exhausted your quota on this model.'",
        "fail 'This version of Antigravity CLI is no longer supported.'",
        "answer 'This version of Antigravity CLI is no longer supported. Update it.'",
        "echo 'flags provided but not defined: -print-timeout' >&2; exit 2",
        r#"answer "This request was blocked by Gemini's filters. Rephrase it.""#,
        "search_error 2 'no summary returned'; answer 'I recall that it is at nine.'",
        "search_error 2 'Third-party quota reached.'; answer 'Sorry.'",
        "tool 2 ERROR search_web; answer 'At nine.'",
    ];
    let report = describe_each(turns, |turn| {
        let world = World::new(&[turn]);
        let mut client = world.serve(&[]);
        let text = client.error("one");
        let first = world.count("prompts");
        assert_eq!(client.error("two"), text);
        world.assert_nothing_left();
        let second = world.count("prompts") - first;
        format!("> {turn}\n{text}\n(prompts: {first}, then {second})")
    });
    for line in report.lines().filter(|line| line.contains("--engine")) {
        assert_contains(line, &["`agy-search "]);
    }
    insta::assert_snapshot!(report);
}

#[test]
fn a_retry_can_answer_and_the_server_outlives_a_failure() {
    let world = World::new(&[FLAKY, FLAKY, FLAKY, REPLY]);
    let mut client = world.serve(&[]);
    client.error("q");
    assert_contains(&client.answer("q"), &["at nine"]);
}

#[test]
fn a_spent_quota_is_forgotten_at_its_reset() {
    let world = World::new(&["fail 'Individual quota reached. Resets in 1s.'", REPLY]);
    let mut client = world.serve(&[]);
    client.error("q");
    wait_until("the reset", || {
        let id = client.start("q");
        client.outcome(id).is_ok()
    });
    assert_eq!(world.count("prompts"), 2);
}

#[test]
fn silence_suggests_a_sign_in() {
    let world = World::new(&[]);
    assert_contains(
        &world
            .write("start", "hang")
            .serve(&["--timeout=3"])
            .error("q"),
        &["timed out", "sign-in"],
    );
}

#[test]
fn agy_is_found_off_the_path_but_not_in_the_project() {
    let world = World::new(&[REPLY]);
    fs::create_dir_all(world.path("home/.local/bin")).unwrap();
    symlink("/bin/sh", world.path("project/agy")).unwrap();
    fs::rename(world.path("bin/agy"), world.path("home/.local/bin/agy")).unwrap();
    assert_contains(
        &Client::connect(world.command(&[]).env("PATH", ".")).answer("q"),
        &["at nine"],
    );
}

#[test]
fn a_missing_agy_says_how_to_install_it() {
    let world = World::new(&[]);
    let text = world.serve(&["--agy-path=~/nowhere/agy"]).error("q");
    assert_contains(
        &world.normalize(&text),
        &["[root]/home/nowhere/agy", "install", "AGY_SEARCH_AGY_PATH"],
    );
}

#[test]
fn secrets_in_errors_reach_neither_result_nor_log() {
    let world = World::new(&[r#"fail "GET /?key=$GEMINI_API_KEY via $ALL_PROXY""#]);
    let mut command = world.command(&["--log-level=trace"]);
    command
        .env("GEMINI_API_KEY", "made-up-key")
        .env("ALL_PROXY", "socks5://me:hunter2@127.0.0.1:1");
    let text = Client::connect(&mut command).error("q");
    assert_contains(&text, &["key=*** via socks5://***@127.0.0.1:1"]);
    assert_lacks(&world.logs(), &["made-up-key", "hunter2"]);
}

#[test]
fn an_echoed_query_does_not_decide_the_kind() {
    let world =
        World::new(&["search_error 2 'no summary for: why is my quota reached'; answer Sorry"]);
    assert_eq!(
        world.search_json(&["why is my quota reached"])["error"]["kind"],
        "unknown"
    );
}

#[test]
fn the_advice_to_update_fits_where_agy_is_installed() {
    for (directory, advice) in [
        ("Caskroom/agy", "brew upgrade --cask"),
        ("nix/store/x", "through Nix"),
        ("opt", "`agy update`"),
    ] {
        let world = World::new(&["fail 'This version of Antigravity CLI is no longer supported.'"]);
        world.write(&format!("{directory}/other"), "");
        let installed = world.path(directory).join("agy");
        // Copied by another process, since a file that a thread here has open for writing cannot
        // run.
        let copied = Command::new("cp")
            .arg(world.path("bin/agy"))
            .arg(&installed)
            .status();
        assert!(copied.unwrap().success());
        fs::remove_file(world.path("bin/agy")).unwrap();
        symlink(installed, world.path("bin/agy")).unwrap();
        assert_contains(&world.serve(&[]).error("q"), &[advice]);
    }
}

#[test]
fn an_unusable_folder_is_not_a_missing_agy() {
    let world = World::new(&[REPLY]);
    let mut command = world.command(&["search", "q"]);
    command
        .env("XDG_STATE_HOME", world.path("turn"))
        .env("TMPDIR", world.path("gone"));
    let output = run(&mut command, "");
    assert_contains(&output.stderr, &["no directory for agy", "TMPDIR"]);
    assert_lacks(&output.stderr, &["install"]);
}

#[test]
fn an_agy_that_dies_even_of_help_is_one_lasting_error() {
    for (death, words) in [
        ("ulimit -c 0; kill -ILL $$", "SIGILL"),
        ("ulimit -c 0; kill -ABRT $$", "SIGABRT"),
        ("echo 'SIGILL: illegal instruction' >&2; exit 2", "SIGILL"),
        ("echo 'no such loader' >&2; exit 127", "no such loader"),
        ("exit 126", "126"),
    ] {
        let world = World::new(&[REPLY]);
        let mut client = world.write("on.help", death).serve(&[]);
        let text = client.error("q");
        assert_contains(&text, &["cannot run on this system", words, "--engine"]);
        assert_lacks(&text, &["may help"]);
        assert_contains(
            &world.run(&["doctor"]).stdout,
            &["cannot run on this system"],
        );
        assert_eq!(world.count("starts"), 0);
        world.write("on.help", HELP);
        assert_contains(&client.answer("q"), &["at nine"]);
    }
}

#[test]
fn a_help_that_is_killed_once_costs_nothing() {
    let world = World::new(&[REPLY]);
    let help = format!(r#"mkdir "$world/once" 2>/dev/null && kill -KILL $$; {HELP}"#);
    let text = world.write("on.help", help).serve(&[]).answer("q");
    assert_lacks(&text, &["confine"]);
}
