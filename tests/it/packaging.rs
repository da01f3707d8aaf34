//! The registration snippets, held to the real command line.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

use crate::support::*;

fn snippet(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap();
    if path.extension().unwrap() == "toml" {
        toml::from_str(&text).unwrap()
    } else {
        text.parse().unwrap()
    }
}

/// The arguments that a snippet's `agy` entry gives to agy-search.
fn arguments(snippet: &Value) -> Option<Vec<&str>> {
    let Some(entry) = snippet.get("agy") else {
        return snippet.as_object()?.values().find_map(arguments);
    };
    // Some clients take the program and its arguments as one list.
    let mut words = Vec::new();
    for field in [&entry["command"], &entry["args"]] {
        words.extend(field.as_str());
        words.extend(
            field
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str),
        );
    }
    match words[..] {
        ["nix", "run", flake, "--", ref rest @ ..] if flake.contains("/agy-search") => {
            Some(rest.into())
        }
        [program, ref rest @ ..] if program.ends_with("agy-search") => Some(rest.into()),
        _ => None,
    }
}

#[test]
fn each_snippet_starts_a_server_that_answers_before_its_client_gives_up() {
    let world = World::new(&[REPLY]);
    let mut checked = 0;
    let directories = ["claude-code", "clients"]
        .map(|name| fs::read_dir(format!("{PROJECT}/packaging/{name}")).unwrap());
    for path in directories
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let snippet = snippet(&path);
        if name.starts_with("settings") {
            continue;
        }
        let arguments = arguments(&snippet).unwrap_or_else(|| panic!("{name} does not run us"));
        assert_contains(&world.serve(&arguments).answer("q"), &["at nine"]);
        let gives_up_at_60s = ["claude-desktop", "zed"]
            .iter()
            .any(|client| name.starts_with(client));
        assert_eq!(arguments == ["--timeout", "55s"], gives_up_at_60s, "{name}");
        checked += 1;
    }
    assert_eq!(checked, 11);
}

#[test]
fn the_settings_are_what_setup_writes() {
    for choice in ["reroute", "deny"] {
        let world = World::installed();
        world.setup(&["--builtin", choice]);
        let written: Value = world
            .json(SETTINGS)
            .to_string()
            .replace("[root]/bin/", "")
            .parse()
            .unwrap();
        assert_eq!(
            snippet(format!("{PROJECT}/packaging/claude-code/settings-{choice}.json").as_ref()),
            written
        );
    }
}

/// The program can read no variable but those that its help lists.
fn variables_in_help(world: &World) -> Vec<String> {
    let help = world.run(&["--help"]).stdout;
    let (_, list) = help.split_once("Other variables:").unwrap();
    let (list, _) = list.split_once("\n\n").unwrap();
    list.split_whitespace().map(String::from).collect()
}

#[test]
fn codex_passes_on_every_variable_in_the_help_that_a_server_reads() {
    let codex = snippet(format!("{PROJECT}/packaging/clients/codex.toml").as_ref());
    let listed = codex["mcp_servers"]["agy"]["env_vars"].as_array().unwrap();
    let mut listed: BTreeSet<_> = listed
        .iter()
        .map(|name| name.as_str().unwrap().to_owned())
        .collect();
    for read_by_others in [
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "DBUS_SESSION_BUS_ADDRESS",
        "XDG_RUNTIME_DIR",
    ] {
        assert!(listed.remove(read_by_others), "{read_by_others}");
    }
    let world = World::new(&[]);
    let mut read = BTreeSet::from_iter(world.option_variables());
    read.extend(variables_in_help(&world));
    // Only the commands read this one, and Codex runs only the server.
    assert!(read.remove("CLAUDE_CONFIG_DIR"));
    assert_eq!(listed, read);
}
