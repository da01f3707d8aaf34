//! The settings file as people keep it.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use crate::support::*;

#[test]
fn every_byte_survives_setup_and_undo() {
    for before in [
        "\u{FEFF}{\r\n\t\"theme\": \"dark\"\r\n}\r\n",
        "{\n    \"ratio\": 1e3,\n\n    \"id\": 9007199254740993, \"name\": \"\\u503c\\/\"\n}",
        r#"{"permissions":{"allow":["Read" , "Edit"],"deny":[ ]},"hooks":{ }}"#,
        r#"{"hooks": {"PostToolUse": [{"matcher": "WebSearch", "hooks": [{ "command" : "agy-search hook" }]}]}}"#,
        "{ }",
        "",
        " \r\n",
        "\u{FEFF}",
    ] {
        let world = World::installed();
        world.write(SETTINGS, before);
        for options in [&["--builtin=deny"][..], &["--allow-fetch"]] {
            world.setup(options);
            assert_contains(&world.read(SETTINGS), &["mcp__agy__web_search"]);
        }
        world.setup(&["--undo"]);
        assert_eq!(world.read(SETTINGS), before);
    }
}

#[test]
fn a_list_on_one_line_stays_on_it() {
    let world = World::installed();
    world.write(
        SETTINGS,
        "{\n  \"permissions\": { \"allow\": [\"Read\"] },\n  \"days\": 1e3\n}\n",
    );
    world.setup(&["--builtin=keep"]);
    let expected = "{\n  \"permissions\": { \"allow\": [\"Read\", \"mcp__agy__web_search\"] },\n  \"days\": 1e3\n}\n";
    assert_eq!(world.read(SETTINGS), expected);
}

#[test]
fn it_is_written_through_its_link_with_its_mode_after_a_backup() {
    let world = World::installed();
    fs::create_dir(world.path("home/.claude")).unwrap();
    symlink("../../project/dot.json", world.path(SETTINGS)).unwrap();
    let before = r#"{"theme": "dark"}"#;
    world.write("project/dot.json", before);
    fs::set_permissions(world.path(SETTINGS), Permissions::from_mode(0o640)).unwrap();
    world.setup(&[]);
    world.setup(&["--builtin=deny"]);
    assert_contains(&world.read("project/dot.json"), &["deny"]);
    let permissions = world.path(SETTINGS).metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o640);
    assert_eq!(world.read(&format!("{SETTINGS}.agy-search-1.bak")), before);

    fs::remove_file(world.path("project/dot.json")).unwrap();
    world.setup(&[]);
    assert!(world.path(SETTINGS).is_symlink());
    assert_eq!(world.names("project"), ["dot.json"]);
}

#[test]
fn a_broken_or_read_only_one_changes_nothing_anywhere() {
    for (before, mode, cause) in [
        (&b"{\"a\": 1,}"[..], 0o600, "line 1 column 9"),
        (b"// mine\n{}", 0o600, "allows no comments"),
        (b"[]", 0o600, "does not hold a JSON object"),
        (b"\xff\xfe{\0}\0", 0o600, "UTF-8"),
        (
            br#"{"permissions": []}"#,
            0o600,
            "/permissions is not an object",
        ),
        (
            br#"{"hooks": {"PostToolUseFailure": {}}}"#,
            0o600,
            "/hooks/PostToolUseFailure is not a list",
        ),
        (b"{}", 0o444, "read-only"),
    ] {
        let world = World::installed();
        world.write(SETTINGS, before);
        fs::set_permissions(world.path(SETTINGS), Permissions::from_mode(mode)).unwrap();
        let output = world.run(&["setup"]);
        assert_eq!(output.code, 1);
        assert_contains(
            &output.stderr,
            &[
                "settings.json",
                cause,
                "\"mcp__agy__web_search\"",
                "claude mcp add agy -s user -- /",
            ],
        );
        assert_eq!(fs::read(world.path(SETTINGS)).unwrap(), before);
        assert_eq!(world.count("home"), 1);
        assert_eq!(world.count("home/.claude"), 1);
    }
}

#[test]
fn a_read_only_one_that_is_already_right_is_no_obstacle() {
    let world = World::installed();
    world.write(
        SETTINGS,
        r#"{"permissions": {"allow": ["mcp__agy__web_search"]}}"#,
    );
    fs::set_permissions(world.path(SETTINGS), Permissions::from_mode(0o444)).unwrap();
    assert_contains(&world.setup(&["--builtin=keep"]), &["add the MCP server"]);
}

#[test]
fn a_repeated_key_and_bytes_that_are_not_utf8_are_read_as_claude_code_reads_them() {
    let before: &[u8] = b"{\"env\": {\"A\": \"caf\xe9 \xef\xbf\xbd \xff\xfe\"},\n \
        \"env\": {\"AGY_SEARCH_ENGINE\": \"keenable\"}}";
    let world = World::installed();
    world.write(SETTINGS, before);
    world
        .web
        .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
    assert_eq!(world.search_json(&["q"])["engine"], "keenable");

    assert_contains(&world.setup(&[]), &["--engine keenable"]);
    let read = |name: &str| fs::read(world.path(name)).unwrap();
    assert!(read(SETTINGS).starts_with(&before[..before.len() - 1]));
    assert_eq!(read(&format!("{SETTINGS}.agy-search-1.bak")), before);
    world.setup(&["--undo"]);
    assert_eq!(read(SETTINGS), before);
}

#[test]
fn right_settings_block_nothing_although_the_record_cannot_be_written() {
    let world = World::installed();
    let record = "home/.claude/agy-search-setup.json";
    world.write(
        SETTINGS,
        r#"{"permissions": {"allow": ["mcp__agy__web_search"]}}"#,
    );
    // Root can write in any directory, so the file itself is made read-only.
    world.write(record, "{}");
    fs::set_permissions(world.path(record), Permissions::from_mode(0o444)).unwrap();
    for dry_run in [&["--dry-run"][..], &[]] {
        assert_eq!(world.run(&[&["setup"], dry_run].concat()).code, 1);
        let said = world.setup(&[&["--builtin=keep"], dry_run].concat());
        assert_contains(&said, &["add the MCP server", "--undo will not know"]);
    }
    assert_contains(&world.read(SERVERS), &["agy-search"]);
    assert_eq!(world.read(record), "{}");
}
