//! The `doctor` command.

use serde_json::json;

use crate::support::*;

/// A fragment that prints a usage report with this share of the Gemini quota left.
fn usage(left: f64) -> String {
    let group = |name, left| {
        let bucket =
            json!({"window": "weekly", "remaining_fraction": left, "reset_time": "Monday"});
        json!({"name": name, "buckets": [bucket]})
    };
    let groups = [group("Others", 0.0), group("Gemini Models", left)];
    let report = json!({"command": {"data": {"groups": groups}}});
    format!("echo '{report}'")
}

fn healthy() -> World {
    let world = World::installed();
    world
        .write("on.version", "echo 1.5.2")
        .write("on.usage", usage(0.618));
    world.write(
        "on.models",
        r"printf 'Fetching\ng-pro-low\tP\ng-flash-high\tH\ng-flash-low\tL\n'",
    );
    world
}

#[track_caller]
fn doctor(world: &World, arguments: &[&str], code: i32) -> String {
    let output = world.run(&[&["doctor"], arguments].concat());
    assert_eq!(output.code, code, "{}", output.stdout);
    world.normalize(&output.stdout)
}

#[test]
fn before_and_after_setup_without_a_search() {
    let world = healthy();
    // The first line names the platform.
    let report = || {
        let report = doctor(&world, &[], 0);
        let (_, rest) = report.split_once('\n').unwrap();
        rest.to_owned()
    };
    let before = report();
    world.setup(&[]);
    insta::assert_snapshot!(format!("{before}\n{}", report()));
    assert_eq!(world.count("starts"), 0);
}

#[test]
fn it_fails_only_when_a_search_cannot_work() {
    for (file, script, code, words) in [
        (
            "on.version",
            "echo 1.1.7",
            1,
            "1.1.8 or newer is needed. To update it, run `agy update`",
        ),
        (
            "on.models",
            "echo 'Error: Please sign in' >&2; exit 1",
            1,
            "run `agy` in a terminal and sign in",
        ),
        (
            "on.models",
            "echo 'Verify your account me@mail.test' >&2; exit 1",
            1,
            "account ***",
        ),
        ("on.usage", &usage(0.0), 1, "is spent until Monday"),
        ("on.usage", "exit 2", 0, "ok    quota"),
        ("on.usage", "echo new form", 0, "warn  quota"),
        ("on.models", "hang", 0, "no reply in 3s"),
        (
            "on.help",
            BASELINE_HELP,
            0,
            "--settings. Results will say: agy ran unconfined",
        ),
        (SETTINGS, "{", 0, "settings.json is not valid JSON"),
        (
            SETTINGS,
            r#"{"permissions": {"deny": ["WebSearch"]}}"#,
            0,
            "built-in search is denied",
        ),
        (
            SERVERS,
            r#"{"mcpServers": {"agy": {"command": "/gone/agy-search"}}}"#,
            0,
            "/gone/agy-search no longer exists",
        ),
    ] {
        assert_contains(
            &doctor(healthy().write(file, script), &["--timeout=3"], code),
            &[words],
        );
    }
    assert_contains(
        &doctor(&healthy(), &["--agy-path=/gone/agy"], 1),
        &["FAIL  agy", "install"],
    );
}

#[test]
fn usage_is_asked_only_where_it_is_free() {
    for (file, script) in [
        ("on.version", "echo 1.1.10"),
        ("on.version", "echo dev"),
        ("on.models", "exit 1"),
    ] {
        let world = healthy();
        doctor(world.write(file, script), &[], 0);
        assert_lacks(&world.read("asked"), &["usage"]);
    }
}

#[test]
fn it_checks_the_key_for_free_and_shows_no_secret() {
    let world = healthy();
    assert_contains(
        &doctor(&world, &["--engine=gemini"], 1),
        &["GEMINI_API_KEY is not set"],
    );
    assert_contains(
        &doctor(&world, &["--engine=gemini,agy"], 0),
        &["FAIL  gemini", "signed in"],
    );

    world
        .web
        .route("/v1beta/", [Response::json(200, json!({}))]);
    let mut command = world.command(&["doctor", "--engine=gemini"]);
    command
        .env("GEMINI_API_KEY", "made-up-key")
        .env("HTTPS_PROXY", "me:p@ss word@127.0.0.1:1");
    let output = run(&mut command, "");
    assert_contains(
        &output.stdout,
        &["API key is accepted", "HTTPS_PROXY=***@127.0.0.1:1"],
    );
    assert_lacks(&output.stdout, &["made-up-key", "word", "\u{1b}", "/home/"]);
    assert_contains(
        &world.web.requests()[0].head,
        &["GET /v1beta/models?pageSize=1 "],
    );
}

#[test]
fn it_checks_what_claude_code_will_run_unless_given_other_options() {
    let world = healthy();
    world.write(
        SETTINGS,
        json!({"env": {"AGY_SEARCH_MODEL": "from-settings"}}).to_string(),
    );
    assert_contains(
        &doctor(&world, &[], 0),
        &["agy does not list from-settings"],
    );

    world.register(
        json!({"command": BINARY, "args": ["--model", "old"], "env": {"AGY_SEARCH_TIMEOUT": "50"}}),
    );
    let report = doctor(&world, &[], 0);
    assert_contains(
        &report,
        &["agy does not list old", "Run `agy-search setup`"],
    );
    assert_contains(
        &doctor(&world, &["--model=g-flash"], 0),
        &["ok    model        g-flash\n"],
    );
}

#[test]
fn it_notices_what_keeps_the_tools_from_working() {
    let entry = |variables| {
        json!({"mcpServers": {"agy": {"command": BINARY, "env": variables}}}).to_string()
    };
    for (file, content, warning) in [
        (
            "claude.doctor",
            "Invalid settings\n- settings.json › hooks.Stop.0: no\n".into(),
            "warn  settings     Claude Code skips a settings file: settings.json › hooks.Stop.0",
        ),
        (
            SETTINGS,
            json!({"permissions": {"deny": ["mcp__*"]}}).to_string(),
            "warn  web_fetch    denied by the rule mcp__*",
        ),
        (
            "project/.claude/settings.json",
            json!({"permissions": {"deny": ["mcp__agy"]}}).to_string(),
            "warn  web_search   denied",
        ),
        (
            SERVERS,
            entry(json!({"AGY_SEARCH_TIMEOUT": "soon"})),
            "the server cannot start: invalid value 'soon'",
        ),
        (
            SERVERS,
            entry(json!({"AGY_SEARCH_TIMEOUT": "300"})),
            "our hook's timeout is shorter",
        ),
    ] {
        let world = healthy();
        world.setup(&[]);
        assert_contains(&doctor(world.write(file, content), &[], 0), &[warning]);
    }
}

#[test]
fn live_reports_what_could_only_be_inferred() {
    let world = healthy();
    world.write("start", "if given --agent; then fail 'unknown agent'; fi");
    world.summary("Out.[1]", &[&format!("{REDIRECT}gone")]);
    let words = [
        "no search with these options: stream-json, --input-format",
        "It failed: unknown agent",
        "searched with these options: stream-json, --settings\n",
        "stored result was found",
        "0 of 1 resolved",
        "total_ms=",
    ];
    assert_contains(&doctor(&world, &["--live"], 0), &words);
    assert_contains(
        &doctor(world.write("turn", REPLY), &["--live"], 0),
        &["no stored result was found"],
    );
    assert_contains(
        &doctor(world.write("turn", FLAKY), &["--live"], 1),
        &["FAIL  live search  Eligibility"],
    );
    world.assert_nothing_left();
}

#[test]
fn live_starts_again_from_the_whole_command() {
    let world = healthy();
    world.write("start", "if given --agent; then exit 9; fi");
    world.serve(&[]).answer("q");
    assert_contains(&doctor(&world, &[], 0), &["searches go without", "--agent"]);
    let starts = world.count("starts");
    doctor(world.write("start", ""), &["--live"], 0);
    assert_eq!(world.flags(starts + 1), world.flags(1));
    assert_lacks(&doctor(&world, &[], 0), &["searches go without"]);
}

#[test]
fn live_goes_on_past_a_hang_and_later_searches_use_what_it_found() {
    let world = healthy();
    world.write("start", "if given --agent; then hang; fi");
    let report = doctor(&world, &["--live", "--timeout=2"], 0);
    assert_eq!(report.matches("It failed: agy timed out").count(), 3);
    let text = world.serve(&[]).answer("q");
    assert_contains(&text, &["without the restricted agent"]);
}

#[test]
fn only_live_offers_the_baseline_mode_and_only_where_it_might_help() {
    for (turn, is_offered) in [
        ("tool 2 ACTIVE web_search; hang", true),
        ("exit 9", true),
        (QUOTA_SPENT, false),
        (FLAKY, false),
    ] {
        let world = healthy();
        world.write("turn.1", turn).write("turn", turn);
        assert_lacks(&world.serve(&[]).error("q"), &["baseline"]);
        let report = doctor(&world, &["--live"], 1);
        assert_eq!(report.contains("--agy-mode baseline"), is_offered, "{turn}");
    }
}

#[test]
fn it_reports_a_server_that_claude_code_will_not_start() {
    let world = healthy();
    world.setup(&[]);
    assert_lacks(&doctor(&world, &[], 0), &["warn"]);
    let project = world.path("project");
    let state = json!({
        "mcpServers": {"agy": {"command": BINARY}},
        "projects": {project.to_str().unwrap(): {"disabledMcpServers": ["agy"]}},
    });
    world.write(SERVERS, state.to_string());
    let denied = json!({"deniedMcpServers": [{"serverName": "agy"}]});
    world.write("project/.claude/settings.json", denied.to_string());
    assert_contains(
        &doctor(&world, &[], 0),
        &["switched off", "deniedMcpServers"],
    );
}

#[test]
fn beside_a_projects_entry_it_tests_only_an_engine_that_it_is_given() {
    let world = healthy();
    let entry = json!({"command": "agy-search", "args": ["--engine=keenable"]});
    world.write(
        "project/.mcp.json",
        json!({"mcpServers": {"agy": entry}}).to_string(),
    );
    assert_contains(
        &doctor(&world, &[], 0),
        &["agy-search doctor --engine NAME"],
    );
    doctor(&world, &["--live"], 1);
    assert!(!world.path("asked").exists() && world.web.requests().is_empty());
    assert_contains(&doctor(&world, &["--engine=agy"], 0), &["signed in"]);
}
