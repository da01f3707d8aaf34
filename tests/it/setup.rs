//! What `setup` adds and takes back.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use crate::support::*;

const RECORD: &str = "home/.claude/agy-search-setup.json";

fn server(world: &World) -> Value {
    world.json(SERVERS)["mcpServers"]["agy"].take()
}

fn register(world: &World, entry: Value) {
    world.write(SERVERS, json!({"mcpServers": {"agy": entry}}).to_string());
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
    assert_eq!(
        (world.read("claude.calls"), world.count("home/.claude")),
        ("add-json\n".into(), 2)
    );
    let undo = world.setup(&["--undo"]);
    assert_eq!(
        (server(&world), world.count("home/.claude")),
        (Value::Null, 0)
    );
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
        let (world, before) = (World::installed(), format!("{before:#}\n"));
        world.write(SETTINGS, &before);
        for choice in ["reroute", "deny", "keep", "deny", "reroute"] {
            world.setup(&["--builtin", choice]);
            let (text, settings) = (world.read(SETTINGS), world.json(SETTINGS));
            let is_denied = settings["permissions"]["deny"] == json!(["WebSearch"]);
            assert_eq!(
                is_denied,
                choice == "deny" || before.contains("\"deny\": [\n"),
                "{text}"
            );
            assert_eq!(
                text.matches("/agy-search hook").count(),
                if choice == "reroute" { 2 } else { 0 }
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
    register(&world, json!({"command": "other"}));
    world.setup(&["--undo"]);
    let hooks =
        json!({"PostToolUse": [{"matcher": "WebSearch", "hooks": [{"command": "theirs"}]}]});
    assert_eq!(
        world.json(SETTINGS),
        json!({"permissions": {"allow": ["Read"]}, "hooks": hooks})
    );
    assert_eq!(server(&world)["command"], "other");
}

/// Users have records in this form, so the literal must never change.
#[test]
fn a_record_of_the_first_format_is_undone() {
    let world = World::installed();
    world.write(
        SETTINGS,
        r#"{"permissions": {"allow": ["mcp__agy__web_search"], "deny": ["WebSearch"]}}"#,
    );
    world.write(
        RECORD,
        r#"{"registered": true, "created": ["/permissions/deny"],
            "entries": {"/permissions/deny": {"added": "WebSearch", "replaced": null}}}"#,
    );
    register(&world, json!({"command": "/old/agy-search"}));
    world.setup(&["--undo"]);
    assert_eq!(
        world.json(SETTINGS),
        json!({"permissions": {"allow": ["mcp__agy__web_search"]}})
    );
    assert_eq!(server(&world), Value::Null);
}

#[test]
fn options_carry_over_as_text_and_keys_do_not() {
    let world = World::installed();
    let variables = json!({"GEMINI_API_KEY": "made-up-key", "HTTPS_PROXY": "http://me:pw@proxy", "NO_PROXY": "lan"});
    register(
        &world,
        json!({"command": "/old/agy-search", "env": variables}),
    );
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
    assert_contains(
        &output.stdout,
        &[
            "replace the MCP server",
            "lacks GEMINI_API_KEY",
            "lacks HTTPS_PROXY",
        ],
    );
    let options = [
        "--engine",
        "agy,gemini",
        "--agy-path",
        "[root]/project/../bin/agy",
        "--model=-a 'b' $(c)",
        "--timeout",
        "50",
    ];
    assert_eq!(
        (&server(&world)["args"], &server(&world)["env"]),
        (&json!(options), &json!({"NO_PROXY": "lan"}))
    );
    assert_lacks(
        &[SETTINGS, SERVERS, RECORD]
            .map(|file| world.read(file))
            .concat(),
        &["made-up-key"],
    );

    let settings: Value = world.read(SETTINGS).parse().unwrap();
    let hook = &settings["hooks"]["PostToolUse"][0]["hooks"][0];
    assert_eq!(hook["timeout"], 60);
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
    assert_contains(&world.setup(&[]), &["Warning: no link on PATH"]);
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
        assert_eq!(
            (output.code, world.path("home/.claude").exists()),
            (1, false)
        );
        assert_contains(&output.stderr, &[words]);
    };
    world.write("claude.fails", "");
    refusal("`claude mcp add-json` failed: it broke");
    fs::remove_file(world.path("bin/claude")).unwrap();
    refusal("Install Claude Code");
    for other in [
        json!({"command": "node", "args": ["agy-search.js"]}),
        json!({"url": "https://a.test"}),
    ] {
        register(&world, other);
        refusal("another program");
    }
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
