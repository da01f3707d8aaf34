//! The settings file as people keep it.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use crate::support::*;

#[test]
fn its_style_survives_setup_and_undo() {
    for before in [
        "\u{FEFF}{\r\n\t\"theme\": \"dark\"\r\n}\r\n",
        "{\n    \"ratio\": 0.30000000000000004,\n    \"id\": 9007199254740993\n}",
    ] {
        let world = World::installed();
        world.write(SETTINGS, before).setup(&[]);
        assert!(
            world
                .read(SETTINGS)
                .starts_with(before.trim_end_matches(['\r', '\n', '}']))
        );
        world.setup(&["--undo"]);
        assert_eq!(world.read(SETTINGS), before);
    }
}

#[test]
fn an_empty_one_is_accepted() {
    for before in ["", " \r\n", "\u{FEFF}"] {
        let world = World::installed();
        world.write(SETTINGS, before).setup(&[]);
        assert_contains(&world.read(SETTINGS), &["mcp__agy__web_search"]);
    }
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
    assert_eq!(
        world
            .path(SETTINGS)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(world.read(&format!("{SETTINGS}.agy-search-1.bak")), before);

    fs::remove_file(world.path("project/dot.json")).unwrap();
    world.setup(&[]);
    assert_eq!(
        (world.path(SETTINGS).is_symlink(), world.names("project")),
        (true, vec!["dot.json".into()])
    );
}

#[test]
fn a_broken_or_read_only_one_changes_nothing_anywhere() {
    for (before, mode, cause) in [
        (&b"{\"a\": 1,}"[..], 0o600, "line 1 column 9"),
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
        fs::set_permissions(
            world.write(SETTINGS, before).path(SETTINGS),
            Permissions::from_mode(mode),
        )
        .unwrap();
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
        assert_eq!((world.count("home"), world.count("home/.claude")), (1, 1));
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
