//! What `setup` adds and takes back.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::*;

const RECORD: &str = "home/.claude/agy-search-setup.json";

fn server(world: &World) -> Value {
    world.json(SERVERS)["mcpServers"]["agy"].take()
}

#[test]
fn a_first_run_a_second_and_an_undo() {
    let world = World::installed();
    let dry = world.setup(&["--dry-run"]);
    assert_eq!(world.count("home"), 0);
    let first = world.setup(&[]);
    let stored = [SETTINGS, RECORD]
        .map(|file| world.normalize(&world.read(file)))
        .concat();
    let second = world.setup(&[]);
    assert_eq!(world.read("claude.calls"), "add-json agy\n");
    assert_eq!(world.count("home/.claude"), 2);
    let undo = world.setup(&["--undo"]);
    assert_eq!(server(&world), Value::Null);
    assert_eq!(world.count("home/.claude"), 0);
    insta::assert_snapshot!(
        [dry, first, stored, second, undo, world.setup(&["--undo"])].join("-----\n")
    );
}

#[test]
fn every_choice_replaces_the_last_and_undo_restores_the_users_file() {
    let theirs = json!({"type": "command", "command": "echo agy-search hook"});
    for before in [
        json!({}),
        json!({"z": 1.5, "permissions": {"deny": [], "allow": ["Read"]}, "hooks": {}, "a": "值"}),
        json!({"permissions": {"allow": ["mcp__agy__web_search", "Read"], "deny": ["WebSearch"]}}),
        json!({"hooks": {"PostToolUse": [{"matcher": "WebSearch", "hooks": [theirs]}], "Stop": []}}),
        json!({"hooks": {"PostToolUse": [{"matcher": "WebSearch", "hooks": [{"command": "agy-search hook"}, theirs]}]}}),
    ] {
        let world = World::installed();
        let before = format!("{before:#}\n");
        world.write(SETTINGS, &before);
        for choice in ["reroute", "deny", "keep", "deny", "reroute"] {
            world.setup(&["--builtin", choice]);
            let text = world.read(SETTINGS);
            let settings = world.json(SETTINGS);
            let is_denied = settings["permissions"]["deny"] == json!(["WebSearch"]);
            assert_eq!(
                is_denied,
                choice == "deny" || before.contains("\"deny\": [\n"),
                "{text}"
            );
            assert_eq!(
                text.matches("/agy-search hook").count(),
                if choice == "reroute" { 3 } else { 0 }
            );
            assert_eq!(text.matches("mcp__agy__web_search").count(), 1);
        }
        world.setup(&["--undo"]);
        assert_eq!(world.read(SETTINGS), before);
    }
}

#[test]
fn undo_keeps_what_the_user_added_since() {
    let world = World::installed();
    world.setup(&[]);
    let mut settings = world.json(SETTINGS);
    settings["permissions"]["allow"]
        .as_array_mut()
        .unwrap()
        .push("Read".into());
    let hooks = settings["hooks"]["PostToolUse"][0]["hooks"]
        .as_array_mut()
        .unwrap();
    hooks[0]["timeout"] = 300.into();
    hooks.push(json!({"command": "theirs"}));
    world.write(SETTINGS, settings.to_string());
    world.register(json!({"command": "other"}));
    world.setup(&["--undo"]);
    let hooks =
        json!({"PostToolUse": [{"matcher": "WebSearch", "hooks": [{"command": "theirs"}]}]});
    assert_eq!(
        world.json(SETTINGS),
        json!({"permissions": {"allow": ["Read"]}, "hooks": hooks})
    );
    assert_eq!(server(&world)["command"], "other");
}

/// Users have files in this form, so those in `format-1` must never change.
#[test]
fn a_record_of_the_first_format_is_undone_before_or_after_another_setup() {
    for is_set_up_again in [false, true] {
        let world = World::installed();
        world.write(SETTINGS, include_str!("format-1/settings.json"));
        world.write(RECORD, include_str!("format-1/agy-search-setup.json"));
        world.register(json!({"command": "/old/agy-search"}));
        if is_set_up_again {
            world.setup(&["--allow-fetch"]);
            assert_eq!(world.json(RECORD)["format"], 3);
        }
        world.setup(&["--undo"]);
        let own_hook = json!({"type": "command", "command": "agy-search hook --timeout 30"});
        let hooks = json!({"PostToolUse": [{"matcher": "WebSearch", "hooks": [own_hook]}]});
        assert_eq!(
            world.json(SETTINGS),
            json!({"theme": "dark", "hooks": hooks})
        );
        assert_eq!(server(&world), Value::Null);
    }
}

/// The files in `format-2` must never change either.
#[test]
fn a_record_of_the_second_format_is_undone_before_or_after_another_setup() {
    for is_set_up_again in [false, true] {
        let world = World::installed();
        world.write(SETTINGS, include_str!("format-2/settings.json"));
        world.write(RECORD, include_str!("format-2/agy-search-setup.json"));
        world.register(json!({"command": "/old/agy-search"}));
        if is_set_up_again {
            world.setup(&[]);
            assert_eq!(
                world.read(SETTINGS).matches("/agy-search hook\"").count(),
                3
            );
            assert_lacks(&world.read(SETTINGS), &["--timeout"]);
        }
        world.setup(&["--undo"]);
        assert_eq!(
            world.read(SETTINGS),
            "{\n  \"theme\": \"dark\",\n  \"permissions\": {\"allow\": [ ]}\n}\n"
        );
        assert_eq!(server(&world), Value::Null);
    }
}

#[test]
fn a_search_from_the_shell_runs_as_the_registered_server_unless_it_names_an_engine() {
    let world = World::installed();
    world
        .web
        .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
    assert_eq!(world.run(&["search", "q"]).stderr, "");
    world.setup(&["--engine=keenable", "--fetch=off"]);
    let output = run(
        world
            .command(&["search", "q"])
            .env("AGY_SEARCH_FETCH", "any"),
        "",
    );
    assert_contains(&output.stdout, &["a.test", "web_fetch"]);
    assert_contains(&output.stderr, &["registered", "--engine keenable"]);
    assert_eq!(output.stderr.lines().count(), 1);
    assert_eq!(world.count("prompts"), 1);

    let output = run(
        world
            .command(&["search", "q"])
            .env("AGY_SEARCH_ENGINE", "agy"),
        "",
    );
    assert_eq!(output.stderr, "");
    world.write(SERVERS, "{");
    assert_contains(
        &world.run(&["search", "q"]).stderr,
        &["name an engine with --engine"],
    );
    assert_eq!(world.count("prompts"), 2);
}

#[test]
fn advice_needs_to_repeat_no_option() {
    let world = World::installed();
    let advice = "agy-search setup --allow-fetch";
    assert_contains(
        &world.setup(&["--engine=free", "--builtin=keep"]),
        &[advice],
    );
    assert_contains(&world.run(&["doctor"]).stdout, &[advice]);
}

#[test]
fn options_carry_over_as_text_and_the_entry_keeps_its_variables() {
    let world = World::installed();
    let variables = json!({"GEMINI_API_KEY": "made-up-key", "HTTPS_PROXY": "http://me:pw@127.0.0.1:1", "NO_PROXY": "lan"});
    world.register(json!({"command": "/old/agy-search", "env": variables}));
    let mut setup = world.command(&[
        "--timeout=50",
        "setup",
        "--agy-path",
        "../bin/agy",
        "--model=-a 'b' $(c)",
    ]);
    let output = run(
        setup
            .env("AGY_SEARCH_ENGINE", "agy,gemini")
            .env("GEMINI_API_KEY", "made-up-key"),
        "",
    );
    assert_contains(&output.stdout, &["replace the MCP server"]);
    let options = [
        "--engine",
        "agy,gemini",
        "--agy-path",
        "[root]/project/../bin/agy",
        "--model=-a 'b' $(c)",
        "--timeout",
        "50",
    ];
    assert_eq!(server(&world)["args"], json!(options));
    assert_eq!(server(&world)["env"], variables);
    assert_lacks(
        &[SETTINGS, RECORD].map(|file| world.read(file)).concat(),
        &["made-up-key"],
    );

    let settings: Value = world.read(SETTINGS).parse().unwrap();
    let hook = &settings["hooks"]["PostToolUse"][0]["hooks"][0];
    assert_eq!(hook["timeout"], 60);
    assert!(
        hook["command"]
            .as_str()
            .unwrap()
            .ends_with("/agy-search hook")
    );
    let event = json!({"hook_event_name": "PostToolUse", "tool_input": {"query": "q"}}).to_string();
    let mut shell = world.command_of(
        "/bin/sh".as_ref(),
        &["-c", hook["command"].as_str().unwrap()],
    );
    assert_contains(&run(&mut shell, &event).stdout, &["at nine"]);
    assert_contains(&world.read("starts/1/args"), &["--model=-a 'b' $(c)\n"]);
}

#[test]
fn the_link_on_path_is_registered_not_the_cellar_behind_it() {
    let world = World::installed();
    fs::create_dir_all(world.path("Cellar/1.0")).unwrap();
    symlink(BINARY, world.path("Cellar/1.0/agy-search")).unwrap();
    let path = std::env::join_paths([world.path("Cellar/1.0"), world.path("bin")]).unwrap();
    assert_lacks(
        &run(world.command(&["setup"]).env("PATH", path), "").stdout,
        &["Warning"],
    );
    assert_eq!(server(&world)["command"], "[root]/bin/agy-search");

    fs::remove_file(world.path("bin/agy-search")).unwrap();
    fs::create_dir_all(world.path("installs/0.6.0/bin")).unwrap();
    symlink(BINARY, world.path("installs/0.6.0/bin/agy-search")).unwrap();
    let path = std::env::join_paths([world.path("installs/0.6.0/bin"), world.path("bin")]).unwrap();
    let output = run(world.command(&["setup"]).env("PATH", path), "");
    assert_contains(&output.stdout, &["Warning: no link on PATH", "upgrade"]);
    assert_eq!(
        server(&world)["command"],
        json!(fs::canonicalize(BINARY).unwrap())
    );
}

#[test]
fn trouble_with_claude_leaves_the_settings_alone() {
    let world = World::installed();
    let refusal = |words| {
        let output = world.run(&["setup"]);
        assert_eq!(output.code, 1);
        assert_eq!(world.count("home/.claude"), 0);
        assert_contains(&output.stderr, &[words]);
    };
    world.write("claude.before", "echo 'it broke' >&2; exit 1");
    refusal("`claude mcp add-json` failed: it broke");
    fs::remove_file(world.path("bin/claude")).unwrap();
    refusal("Install Claude Code");
    for other in [
        json!({"command": "node", "args": ["agy-search.js"]}),
        json!({"url": "https://a.test"}),
    ] {
        world.register(other);
        refusal("another program");
    }
    world.register(json!({"command": "sh", "args": ["-c", "TZ=UTC agy-search --engine free"]}));
    refusal("wrapped in another command");
    refusal("claude mcp remove agy -s user");
}

#[test]
fn claude_config_dir_is_honoured() {
    let world = World::installed();
    let setup = || {
        run(
            world
                .command(&["setup"])
                .env("CLAUDE_CONFIG_DIR", world.path("tmp")),
            "",
        )
        .stdout
    };
    setup();
    assert_contains(&setup(), &["Already set up"]);
    assert_eq!(
        world.names("tmp"),
        [".claude.json", "agy-search-setup.json", "settings.json"]
    );
    assert_eq!(world.count("home"), 0);
}

#[test]
fn stopped_or_failing_at_any_step_it_loses_nothing_and_can_be_repeated_or_undone() {
    let own = json!({"type": "stdio", "command": "/old/agy-search", "args": [], "env": {"KEY": "made-up-key"}});
    // Replacing an entry takes four calls of `claude`.
    for call in 1..=4 {
        for (fragment, action) in [
            ("claude.before", "exit 1"),
            ("claude.after", "kill -KILL $PPID"),
        ] {
            for is_repeated in [false, true] {
                let world = World::installed();
                world.register(own.clone());
                world.write(
                    fragment,
                    format!("if [ $call = {call} ]; then {action}; fi"),
                );
                assert!([1, KILLED].contains(&world.run(&["setup"]).code));
                assert_contains(&world.read(SERVERS), &["made-up-key"]);
                if is_repeated {
                    world.setup(&[]);
                    assert_eq!(server(&world)["command"], "[root]/bin/agy-search");
                    assert_lacks(&world.read(RECORD), &["made-up-key"]);
                }
                let undo = world.setup(&["--undo"]);
                assert_eq!(
                    world.json(SERVERS),
                    json!({"mcpServers": {"agy": own}}),
                    "{action} at {call}: {undo}"
                );
            }
        }
    }
}

#[test]
fn page_reading_is_allowed_only_when_asked_for() {
    let world = World::installed();
    let rules = || world.json(SETTINGS)["permissions"]["allow"].take();
    assert_contains(&world.setup(&[]), &["--allow-fetch"]);
    assert_eq!(rules(), json!(["mcp__agy__web_search", "WebSearch"]));
    world.setup(&["--allow-fetch", "--builtin=Keep"]);
    assert_eq!(
        rules(),
        json!(["mcp__agy__web_search", "mcp__agy__web_fetch"])
    );
}

#[test]
fn it_changes_only_what_it_is_given() {
    let world = World::installed();
    let options_after = |arguments: &[&str]| {
        let output = world.setup(arguments);
        let line = output
            .lines()
            .find_map(|line| line.strip_prefix("Options now: "));
        line.unwrap().to_owned()
    };
    world.setup(&["--engine=free", "--timeout=50", "--builtin=deny"]);
    assert_eq!(
        options_after(&["--allow-fetch"]),
        "--engine free --timeout 50 --builtin deny --allow-fetch"
    );
    assert_eq!(
        options_after(&["--timeout=", "--allow-fetch=false"]),
        "--engine free --builtin deny"
    );
    assert_eq!(
        world.json(SERVERS)["mcpServers"]["agy"]["args"],
        json!(["--engine", "free"])
    );
}

#[test]
fn it_says_who_gets_the_queries_and_when_nothing_can_search() {
    let world = World::installed();
    let free = world.setup(&["--engine=gemini,free"]);
    assert_contains(
        &free,
        &["Keenable receives", "train on them", "Parallel receives"],
    );
    assert_lacks(&free, &["Warning", "suspend"]);
    assert_contains(
        &world.setup(&["--engine=gemini"]),
        &["Warning: no chosen engine", "--engine gemini,free"],
    );

    let variables = json!({"AGY_SEARCH_ENGINE": "gemini", "GEMINI_API_KEY": "made-up-key"});
    world.register(json!({"command": BINARY, "env": variables}));
    assert_lacks(&world.setup(&[]), &["Warning", "suspend"]);
}

#[test]
fn it_refuses_to_store_a_password() {
    let world = World::installed();
    for (option, variable) in [("--proxy", "HTTPS_PROXY"), ("--searxng-url", "SEARXNG_URL")] {
        let output = world.run(&["setup", option, "http://me:hunter2@host.test"]);
        assert_eq!(output.code, 1);
        assert_contains(&output.stderr, &[variable]);
        assert_lacks(&output.stderr, &["hunter2"]);
    }
    assert_eq!(world.count("home"), 0);
}

#[test]
fn an_error_of_claude_that_repeats_the_entry_shows_no_key() {
    let world = World::installed();
    let variables = json!({"KEY": "made-up-key", "NO_PROXY": "lan"});
    world.register(json!({"command": "/old/agy-search", "env": variables}));
    world.write("claude.before", r#"echo "refused: $6" >&2; exit 1"#);
    let output = world.run(&["setup"]);
    assert_eq!(output.code, 1);
    assert_contains(&output.stderr, &[r#"{"KEY":"***","NO_PROXY":"lan"}"#]);
    assert_lacks(&output.stderr, &["made-up-key"]);
}

#[test]
fn runs_at_once_take_turns() {
    let world = World::installed();
    // A second `claude` fails while the first is in here.
    world.write(
        "claude.before",
        r#"mkdir "$world/busy" || exit 1; sleep 0.1"#,
    );
    world.write("claude.after", r#"rmdir "$world/busy""#);
    std::thread::scope(|scope| {
        for option in ["--timeout=60", "--max-chars=900", "--builtin=reroute"] {
            let world = &world;
            scope.spawn(move || world.setup(&[option]));
        }
    });
    assert_contains(&server(&world).to_string(), &["--timeout", "--max-chars"]);
    world.setup(&["--undo"]);
    assert_eq!(server(&world), Value::Null);
    assert!(!world.path(SETTINGS).exists());
}

#[test]
fn read_only_settings_block_an_option_only_if_they_are_not_right_for_it() {
    let reroute = include_str!("../../packaging/claude-code/settings-reroute.json");
    let deny = include_str!("../../packaging/claude-code/settings-deny.json");
    let with_own_engine = reroute.replace("agy-search hook", "agy-search hook --engine agy");
    for (settings, option, is_changed) in [
        (reroute, "--engine=free", true),
        (deny, "--engine=free", true),
        (reroute, "--timeout=300", false),
        (&with_own_engine, "--engine=free", false),
    ] {
        let world = World::installed();
        world.register(json!({"command": "agy-search"}));
        world.write(SETTINGS, settings);
        fs::set_permissions(world.path(SETTINGS), fs::Permissions::from_mode(0o444)).unwrap();
        let output = world.run(&["setup", option]);
        assert_eq!(output.code == 0, is_changed, "{option}: {}", output.stderr);
        assert_eq!(server(&world)["args"].is_array(), is_changed);
        // That command would fail, since the entry exists.
        assert_lacks(&output.stderr, &["claude mcp add"]);
        assert_eq!(world.read(SETTINGS), settings);
    }
}

#[test]
fn with_hooks_disabled_it_claims_no_reroute() {
    let world = World::installed();
    let said = world
        .write(SETTINGS, r#"{"disableAllHooks": true}"#)
        .setup(&[]);
    assert_contains(&said, &["Warning: disableAllHooks", "--builtin deny"]);
    assert_lacks(&said, &["results now come from"]);
}

#[test]
fn a_notice_is_repeated_only_when_its_subject_changes() {
    let world = World::installed();
    assert_contains(
        &world.setup(&[]),
        &["suspend", "carry data out", "allowed too"],
    );
    let said = world.setup(&["--engine=agy,keenable"]);
    assert_contains(&said, &["Keenable receives"]);
    assert_lacks(&said, &["suspend", "carry data out", "allowed too"]);
    assert_contains(&world.setup(&["--allow-fetch"]), &["without asking"]);
    assert_contains(&world.setup(&["--allow-fetch", "false"]), &["asks first"]);
    assert_lacks(&world.read(SETTINGS), &["web_fetch"]);
}
