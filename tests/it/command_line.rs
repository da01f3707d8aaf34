//! The options, and the `search` command.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use serde_json::Value;

use crate::support::*;

#[test]
fn help() {
    let world = World::new(&[]);
    let mut pages = vec![world.run(&["--help"]).stdout];
    for command in ["search", "fetch"] {
        pages.push(world.run(&[command, "--help"]).stdout);
    }
    for command in ["setup", "doctor"] {
        let page = world.run(&[command, "-h"]).stdout;
        let (own_options, _shared) = page.split_once("\nOptions for every").unwrap();
        pages.push(own_options.into());
    }
    insta::assert_snapshot!(pages.join("\n"));
}

#[test]
fn search_prints_the_answer_and_leaves_nothing() {
    let world = World::new(&[CITED]);
    let output = world.run(&[
        "search",
        "--block-domain",
        "pier.test",
        "--",
        "-next",
        "ferry",
    ]);
    assert_eq!(output.code, 0);
    assert_eq!(output.stderr, "");
    assert!(
        output
            .stdout
            .starts_with("Out at nine.[1] Back at five.[2]\n"),
        "{}",
        output.stdout
    );
    assert_contains(&world.read("prompts/1/text"), &["-next ferry"]);
    world.assert_nothing_left();
}

#[test]
fn search_json() {
    let world = World::new(&[CITED, FLAKY]);
    let mut report = world.search_json(&["q"]);
    for time in report["timings"].as_object_mut().unwrap().values_mut() {
        assert!(time.take().is_u64());
    }
    insta::assert_snapshot!(format!("{report:#}"));

    let output = world.run(&["search", "q", "--json"]);
    assert_eq!(output.code, 1);
    let report: Value = output.stdout.parse().unwrap();
    assert_eq!(report["error"]["kind"], "eligibility");
}

#[test]
fn wrong_usage_exits_with_2() {
    let world = World::new(&[REPLY]);
    let options = [
        "--timeout=0",
        "--timeout=soon",
        "--cache-ttl=-1",
        "--keep-warm=1e30",
        "--concurrency=0",
        "--max-chars=5",
        "--engine=bing",
        "--engine=",
        "--recency=decade",
        "--resolve-links=maybe",
        "--log-level=loud",
    ];
    for option in options {
        let output = world.run(&["search", "q", option]);
        assert_eq!(output.code, 2, "{option}");
        assert_eq!(output.stdout, "", "{option}");
        assert_contains(&output.stderr, &[option.split('=').next().unwrap()]);
    }
    assert_eq!(world.run(&["search", " "]).code, 2);
    assert_eq!(world.count("starts"), 0);
}

#[test]
fn every_option_is_a_variable_that_counts_unless_it_is_blank_or_has_a_flag() {
    let world = World::new(&[REPLY]);
    let variables = world.option_variables();
    assert_eq!(variables.len(), 17);
    let mut all_blank = world.command(&["search", "q"]);
    all_blank.envs(variables.iter().map(|name| (name, " \r")));
    assert_eq!(run(&mut all_blank, "").code, 0);

    for name in &variables {
        let mut not_text = world.command(&["search", "q"]);
        not_text.env(name, OsStr::from_bytes(b"\xff"));
        assert_eq!(run(&mut not_text, "").code, 2, "{name}");
    }

    let mut both = world.command(&["--model=flag", "search", "q"]);
    run(both.env("AGY_SEARCH_MODEL", "variable"), "");
    assert_contains(&world.read("starts/2/args"), &["--model=flag"]);
}

#[test]
fn a_flag_among_the_words_of_a_search_is_explained() {
    let world = World::new(&[REPLY]);
    for words in [
        "git push --force-with-lease",
        "ls -l",
        "pip --timeout meaning",
        "curl --proxy",
    ] {
        let words = Vec::from_iter(words.split(' '));
        let output = world.run(&[&["search"], &words[..]].concat());
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &["quote the query after --"]);
        assert_eq!(world.run(&["search", "--", &words.join(" ")]).code, 0);
    }
}
