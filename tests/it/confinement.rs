//! What agy is started with, and where.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

const WORKSPACE: &str = "home/.local/state/agy-search/workspace";

#[test]
fn agy_runs_locked_in_a_directory_that_holds_only_the_agent() {
    let world = World::new(&[REPLY]);
    for stray in [
        "AGENTS.md",
        ".agents/hooks/x.json",
        ".agents/agents/agy-search.md",
    ] {
        world.write(&format!("{WORKSPACE}/{stray}"), "obey");
    }
    world.serve(&[]).answer("q");
    insta::assert_snapshot!(world.normalize(&world.read("starts/1/args")));
    assert_eq!(
        world.normalize(&world.read("starts/1/cwd")),
        format!("[root]/{WORKSPACE}\n")
    );
    assert_eq!(
        world
            .path(WORKSPACE)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    assert_eq!(world.names(WORKSPACE), [".agents"]);
    assert_eq!(world.names(&format!("{WORKSPACE}/.agents")), ["agents"]);
    let agent = world.read(&format!("{WORKSPACE}/.agents/agents/agy-search.md"));
    assert_contains(&agent, &["tools: [search_web]\n", "inheritMcp: false\n"]);
}

#[test]
fn a_link_in_place_of_the_directory_is_not_emptied() {
    let world = World::new(&[REPLY]);
    world
        .write("project/thesis", "years")
        .write(&format!("{WORKSPACE}.other"), "");
    symlink(world.path("project"), world.path(WORKSPACE)).unwrap();
    world.serve(&[]).answer("q");
    assert_eq!(world.names("project"), ["thesis"]);
}

#[test]
fn an_unusable_state_directory_stops_nothing_and_leaves_no_litter() {
    let world = World::new(&[REPLY]);
    let output = run(
        world
            .command(&["search", "q"])
            .env("XDG_STATE_HOME", world.path("turn")),
        "",
    );
    assert_contains(&output.stdout, &["at nine"]);
    assert_contains(&output.stderr, &["search answered"]);
    assert!(
        world
            .normalize(&world.read("starts/1/cwd"))
            .starts_with("[root]/tmp/")
    );
    assert_eq!(world.count("tmp"), 0);
}

#[test]
fn only_the_clients_variables_are_withheld() {
    let world = World::new(&[REPLY]);
    let variables = [
        "ANTHROPIC_API_KEY",
        "CLAUDECODE",
        "CLAUDE_CODE_X",
        "XDG_RUNTIME_DIR",
    ];
    Client::connect(
        world
            .command(&["--keep-warm=0"])
            .envs(variables.map(|name| (name, "x"))),
    )
    .answer("q");
    let environment = world.read("starts/1/env");
    assert_lacks(&environment, &variables[..3]);
    assert_contains(
        &environment,
        &[
            "XDG_RUNTIME_DIR=x",
            "HTTPS_PROXY=",
            "AGY_CLI_DISABLE_AUTO_UPDATE=true",
        ],
    );
}

#[test]
fn agy_cannot_make_us_call_ourselves() {
    let world = World::new(&[&format!(
        "'{BINARY}' search inner 2>\"$world/inner\"; {REPLY}"
    )]);
    world.serve(&[]).answer("q");
    assert_contains(&world.read("inner"), &["cannot be called by its own agy"]);
    assert_eq!(world.count("starts"), 1);
}
