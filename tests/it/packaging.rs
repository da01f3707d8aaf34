//! The registration snippets, held to the real command line.

use std::{fs, path::Path};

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
    let parts = [&entry["command"], &entry["args"]]
        .into_iter()
        .filter(|part| !part.is_null());
    let words = parts.flat_map(|part| {
        part.as_array()
            .map_or(vec![part], |all| all.iter().collect())
    });
    let words: Vec<_> = words.map(|word| word.as_str().unwrap()).collect();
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
    let folders = ["claude-code", "clients"]
        .map(|name| fs::read_dir(format!("{PROJECT}/packaging/{name}")).unwrap());
    for path in folders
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
        let gives_up_at_60s = ["claude-desktop", "opencode", "zed"]
            .iter()
            .any(|client| name.starts_with(client));
        assert_eq!(arguments == ["--timeout", "55s"], gives_up_at_60s, "{name}");
        checked += 1;
    }
    assert_eq!(checked, 10);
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
