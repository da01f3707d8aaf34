//! `web_fetch` with prompts as models write them, on changelogs, source files and data.

use serde_json::json;

use crate::support::*;

const FILLER: &str = "Boats leave the quay in all weathers, and the crew checks every ticket.";

/// Serves `body` under the name that `path` begins with, and asks for it within 2,000 characters.
fn ask(path: &str, body: &str, query: &str) -> String {
    let world = World::new(&[]);
    world
        .web
        .route("/", [Response::new(200, "text/plain", body)]);
    let arguments = json!({"url": format!("http://docs.test/{path}"), "query": query});
    world.serve(&["--max-chars=2000"]).fetch(arguments).unwrap()
}

fn changelog() -> String {
    let release = |minor| {
        format!("Version 8.{minor}.0\n--------------\n\n- Deck{minor}x opens.\n- {FILLER}\n\n")
    };
    (0..60).rev().map(release).collect()
}

fn source() -> String {
    let method = |n| format!("    def sail_{n}(self):\n        # {FILLER}\n        return {n}\n\n");
    format!("class Ferry:\n{}", String::from_iter((0..60).map(method)))
}

#[test]
fn content_that_fits_comes_whole() {
    let text = format!("# Release notes\n\n{FILLER}\n\n## Signatures\n\nNone.");
    assert_contains(&ask("a.md", &text, "signatures"), &[&text]);
}

#[test]
fn an_instruction_without_a_subject_gives_the_beginning() {
    let text = ask("CHANGES.rst", &changelog(), "Summarize this page");
    assert_contains(&text, &["Deck59x", "Deck58x", "The beginning (cut short)"]);
}

#[test]
fn the_latest_release_is_the_first() {
    let text = ask(
        "CHANGES.rst",
        &changelog(),
        "What is in the latest release?",
    );
    assert_contains(&text, &["Deck59x"]);
    assert_lacks(&text, &["not occur"]);
}

#[test]
fn what_the_page_lacks_is_said_first() {
    let text = ask("ferry.py", &source(), "Does `Ferry.sink` exist?");
    let note = text.lines().nth(1);
    assert_eq!(note, Some("\"Ferry.sink\" does not occur on this page."));
    for query in ["渡轮几点开", "ferry 渡轮几点开"] {
        let text = ask("ferry.py", &source(), query);
        assert_contains(&text, &["\"渡轮几点开\"", "Ask in the page's language."]);
    }
    let text = ask("ferry.py", &source(), "SailAway");
    assert_contains(&text, &["\"SailAway\" does not occur"]);
}

#[test]
fn a_version_gives_its_release_and_a_change_names_its_own() {
    for query in ["v8.30.0", "8.30", "Deck30x"] {
        let text = ask("CHANGES.rst", &changelog(), query);
        let (before, _) = text.split_once("Deck30x").unwrap();
        let release = before.rsplit("Version ").next().unwrap();
        assert!(release.starts_with("8.30.0"), "{text}");
    }
}

#[test]
fn skipped_lines_of_a_function_are_marked() {
    let steps = format!("    # {FILLER}\n").repeat(60);
    let source = format!("def sail():\n    untie()\n{steps}    moor(bollard)\n");
    // A short query would also bring the function's first passage.
    let prompt =
        "Find the place where this program has to moor, and say which bollard it would then use";
    assert_contains(&ask("a.py", &source, prompt), &["def sail():\n\n[…]\n"]);
    assert_lacks(&ask("a.py", &source, "untie it"), &["[…]"]);
}

#[test]
fn a_function_or_a_key_comes_whole_under_its_parent() {
    let text = ask("ferry.py", &source(), "sail_41");
    assert_contains(&text, &["class Ferry:", "def sail_41(self):", "return 41"]);
    assert_lacks(&text, &["return 42"]);

    let pier = |n| format!(r#""pier{n}":{{"fare":{n}.10,"note":"{FILLER}"}}"#);
    let piers = Vec::from_iter((0..60).map(pier)).join(",");
    let text = ask("a.json", &format!(r#"{{"piers":{{{piers}}}}}"#), "pier41");
    assert_contains(&text, &[r#""piers":{"#, r#""fare":41.10"#]);
}

#[test]
fn a_row_comes_under_its_header_and_a_hunk_under_its_file() {
    let rows = String::from_iter((0..400).map(|n| format!("Pier{n}x,{n}\n")));
    let text = ask("a.csv", &format!("pier,fare\n{rows}"), "Pier300x");
    assert_contains(&text, &["pier,fare\n", "Pier300x,300"]);

    let file = |n| format!("diff --git a/f{n}.c b/f{n}.c\n@@ -1 +1 @@\n-{FILLER}\n+deck{n}x\n");
    let text = ask("a.patch", &String::from_iter((0..60).map(file)), "deck41x");
    let (before, _) = text.split_once("+deck41x").unwrap();
    assert_contains(before.rsplit("diff --git").next().unwrap(), &["f41.c"]);
}

#[test]
fn a_fragment_gives_its_lines() {
    let text = ask("ferry.py#L6-L8", &source(), "");
    assert_contains(&text, &["Under: class Ferry:", "def sail_1(", "return 1"]);
    assert_lacks(&text, &["sail_0", "sail_2"]);
}

#[test]
fn accents_do_not_matter_and_thai_needs_no_spaces() {
    let filler = format!("{FILLER}\n\n").repeat(60);
    let text = format!("{filler}Le café ouvre.\n\n{filler}เรือข้ามฟากออกตอนเช้า");
    assert_contains(&ask("a.txt", &text, "cafe"), &["Le café ouvre."]);
    assert_contains(&ask("a.txt", &text, "ข้ามฟาก"), &["ตอนเช้า"]);
}

#[test]
fn going_on_uses_the_cached_page_or_says_that_it_may_have_changed() {
    let world = World::new(&[]);
    let code = format!("~~~~sh\n{}~~~~", "make all\n".repeat(2000));
    world.web.route("/old", [Response::redirect("/new.md")]);
    world
        .web
        .route("/new.md", [Response::new(200, "text/plain", code)]);
    let later = json!({"url": "http://docs.test/new.md", "offset": 900});
    let mut client = world.serve(&[]);
    let first = client.fetch("http://docs.test/old").unwrap();
    assert_contains(&first, &["make all\n~~~~\n"]);
    assert_lacks(&client.fetch(later.clone()).unwrap(), &["changed"]);
    assert_eq!(world.web.paths(), ["/old", "/new.md"]);
    let fresh = world.serve(&[]).fetch(later).unwrap();
    assert_contains(&fresh, &["may have changed"]);
}

#[test]
fn data_with_very_many_keys_is_read() {
    let yaml = String::from_iter((0..600_000).map(|n| format!("k{n}:\n v\n")));
    assert_contains(&ask("a.yaml", &yaml, ""), &["k0:\n v\nk1:"]);
}

#[test]
fn a_key_without_a_letter_names_its_block() {
    let release =
        |n| format!(r#""3.{n}.0-rc":{{"a":"{FILLER}"}},"3.{n}.0":{{"needs":"deck{n}x"}}"#);
    let body = format!("{{{}}}", Vec::from_iter((0..60).map(release)).join(","));
    for query in ["3.41.0", "v3.41.0", "deck41x"] {
        let text = ask("a.json", &body, query);
        assert_contains(&text, &["\"3.41.0\":{\n  \"needs\":\"deck41x\""]);
    }
}

#[test]
fn nothing_invisible_hides_a_word() {
    let filler = format!("{FILLER}\n\n").repeat(60);
    for (line, query, shown) in [
        (r"Set max\_depth.", "max_depth", r"max\_depth"),
        ("Call read\u{200B}Tide\u{AD}Sync.", "readTideSync", "Sync."),
        (
            "\x1b[1;31mpanic\x1b[0m here \x1b]0;open\nnext",
            "panic",
            "panic here \nnext",
        ),
        ("It uses log4j2.", "log4j", "log4j2"),
    ] {
        let text = ask("a.txt", &format!("{filler}{line}\n\n{filler}"), query);
        assert_contains(&text, &[shown]);
        assert_lacks(&text, &["not occur", "Nothing matches"]);
    }
}

#[test]
fn a_key_that_the_query_names_outranks_longer_keys() {
    let file = |n| format!(r#"{{"n":{n},"tool_version":"any"}}"#);
    let files = Vec::from_iter((0..300).map(file)).join(",");
    let notes = Vec::from_iter((0..9).map(|n| format!(r#""n{n}":"{FILLER}""#))).join(",");
    let body = format!(r#"{{"files":[{files}],"about":{{{notes},"version":"8.2"}}}}"#);
    assert_contains(
        &ask("a.json", &body, "current version"),
        &[r#""version":"8.2""#],
    );
}

#[test]
fn the_last_line_counts_the_matches_that_were_left_out() {
    let section = |n| format!("## Pier {n}\n\nWithdrawn: no. {FILLER}\n\n");
    let page = String::from_iter((0..60).map(section));
    let text = ask("a.md", &page, "withdrawn");
    let left_out = 60 - text.matches("Withdrawn").count();
    let expected = format!(" {left_out} more matching passages are not shown.");
    assert_contains(text.lines().last().unwrap(), &[&expected]);
    assert_lacks(&ask("a.md", &page, "41"), &["not shown"]);

    let long = format!(
        "## moor\n\n{}## Notes\n\nCall moor.",
        format!("{FILLER}\n\n").repeat(60)
    );
    assert_contains(
        &ask("a.md", &long, "moor"),
        &["Found by name (cut short)", "1 more mention is not shown."],
    );
}

#[test]
fn a_match_in_the_rest_is_shown_or_announced_however_full_the_cap_is() {
    let world = World::new(&[]);
    let mut client = world.serve(&["--max-chars=2000"]);
    let mut outcomes = std::collections::BTreeSet::new();
    for count in 18..30 {
        let content = format!("<p>{FILLER}").repeat(count);
        let rest = format!("{FILLER} ").repeat(5) + "The zeppelin leaves. " + FILLER;
        let page = format!("<main>{content}</main><aside>{rest}</aside>");
        world.web.route("/", [Response::html(page)]);
        let url = format!("http://docs.test/{count}");
        for query in ["zeppelin", "zeppelin crew ticket"] {
            let mut text = client.fetch(json!({"url": url, "query": query})).unwrap();
            outcomes.insert(text.contains("zeppelin leaves"));
            if let Some((_, offset)) = text.split_once(" matches at offset=") {
                let arguments = json!({"url": url, "offset": offset.trim_end_matches('.')});
                text = client.fetch(arguments).unwrap();
            }
            assert_contains(&text, &["zeppelin"]);
            assert_lacks(&text, &["Nothing matches", "not occur"]);
        }
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_fragment_comes_before_the_matches_of_a_query() {
    let text = ask("ferry.py#L202-L204", &source(), "sail_7");
    let (lines, _) = text.split_once("def sail_7(").unwrap();
    assert_contains(lines, &["def sail_50(", "return 50"]);

    let text = ask("ferry.py#L2", &source(), "sail_57");
    assert_contains(
        &text,
        &["def sail_0(", "return 57", "That section (cut short), then"],
    );
    assert_contains(
        &ask("ferry.py#gone", &source(), "sail_7"),
        &["#gone", "return 7"],
    );
}

#[test]
fn two_versions_give_the_releases_between_them_or_say_where_to_go_on() {
    for query in ["changes between 8.30.0 and 8.34.0", "8.30到8.34的变化"] {
        let text = ask("CHANGES.rst", &changelog(), query);
        assert_contains(
            &text,
            &["Deck34x", "Deck32x", "Deck30x", "Those releases in"],
        );
        assert_lacks(&text, &["Deck35x", "Deck29x"]);
    }
    let log = changelog();
    let text = ask("CHANGES.rst", &log, "v8.1.0...v8.40.0");
    let shown = text.matches("Version").count();
    let next = log.find(&format!("Version 8.{}.0", 40 - shown)).unwrap();
    assert_contains(&text, &[&format!("offset={next}]"), "(cut short)"]);
}

#[test]
fn a_subject_is_looked_for_in_other_releases_only_if_its_span_lacks_it() {
    let log = changelog()
        .replace("Deck7x", "A leak")
        .replace("Deck25x", "Another leak");
    let text = ask("CHANGES.rst", &log, "leak since 8.20");
    assert_contains(
        &text,
        &["Deck59x", "Another leak", "1 more matching passage"],
    );
    assert_lacks(&text, &["A leak"]);
    assert_contains(
        &ask("CHANGES.rst", &log, "leak since 8.58"),
        &["Deck58x", "A leak"],
    );
}

#[test]
fn a_wrong_guess_at_the_lead_costs_only_room() {
    let filler = format!("{FILLER}\n\n").repeat(60);
    let page = format!("Welcome.\n\n{filler}The logbook takes full text queries.\n\n{filler}");
    for query in ["full text", "Give me the full text, unabridged"] {
        assert_contains(
            &ask("a.md", &page, query),
            &["Welcome.", "The logbook takes"],
        );
    }
    let versions = "### TLS 1.3\nTLS.\n### TLS 1.2\nTLS.\n### TLS 1.1\nTLS.\n";
    let page = format!("## Protocols\n{versions}## Ciphers\nTLS has a cipher.\n## End\n{filler}");
    assert_contains(&ask("a.md", &page, "TLS 1.2 cipher"), &["has a cipher"]);
}

#[test]
fn a_short_query_gets_a_short_result() {
    let section = |n| format!("## Pier {n}\n\n{FILLER}\n\n");
    let page = String::from_iter((0..300).map(section)) + "## Night\n\nA night ticket costs more.";
    let world = World::new(&[]);
    world
        .web
        .route("/", [Response::new(200, "text/markdown", page)]);
    let arguments = json!({"url": "http://docs.test/", "query": "night ticket"});
    let text = world.serve(&[]).fetch(arguments).unwrap();
    assert_contains(&text, &["costs more", "299 more matching passages"]);
}

#[test]
fn where_no_term_matches_the_query_is_looked_for_as_it_is() {
    let filler = format!("{FILLER}\n\n").repeat(60);
    let page =
        format!("{filler}## Installation\nBolt it.\n## $\nThe id.\n## ?\n($?) The status.\n");
    for (query, found) in [
        ("install", "Bolt it"),
        ("$?", "The status"),
        ("$", "The id"),
    ] {
        let text = ask("a.md", &page, query);
        assert_contains(&text, &[found]);
        assert_lacks(&text, &["not occur", "Nothing matches"]);
    }
}

#[test]
fn a_miss_costs_under_half_the_cap_and_shows_a_way_on() {
    for (name, body, later) in [
        ("CHANGES.rst", changelog(), "Version 8.45.0"),
        ("ferry.py", source(), "def sail_9(self):"),
    ] {
        let text = ask(name, &body, "zeppelin");
        assert!(text.chars().count() < 1000, "{text}");
        assert_contains(&text, &["does not occur", "The beginning", later]);
    }
    let world = World::new(&[]);
    let page = format!("<p>{FILLER} See <a href=fares.html>the fares</a>.");
    world.web.route("/", [Response::html(page)]);
    let arguments = json!({"url": "http://docs.test/", "query": "zeppelin"});
    let text = world.serve(&[]).fetch(arguments).unwrap();
    assert_contains(&text, &[FILLER, "[the fares](http://docs.test/fares.html)"]);
}

#[test]
fn a_link_in_a_changelog_gives_its_words_and_a_query_for_them_its_url() {
    let release =
        |n| format!("## 8.{n}.0\n\n- {FILLER} ([#7{n}](https://code.test/issues/{n}x))\n\n");
    let log = String::from_iter((10..60).rev().map(release));
    for query in ["", "8.59.0"] {
        let text = ask("CHANGELOG.md", &log, query);
        assert_contains(&text, &["ticket. (#759)"]);
        assert_lacks(&text, &["code.test"]);
    }
    assert_contains(
        &ask("CHANGELOG.md", &log, "#730"),
        &["[#730](https://code.test/issues/30x)"],
    );
    let guide = "# Guide\n\nSee [the fares](https://code.test/fares).";
    assert_contains(&ask("README.md", guide, ""), &[guide]);
}

#[test]
fn a_query_finds_a_notebooks_traceback_in_the_rest() {
    let error =
        json!({"ename": "Oops", "evalue": "no", "traceback": ["in \x1b[31mmoor_boat\x1b[0m()"]});
    let cell = json!({"cell_type": "code", "source": "sail()", "outputs": [error]});
    let notebook = json!({"nbformat": 4, "cells": [cell]}).to_string();
    assert_lacks(&ask("a.ipynb", &notebook, ""), &["moor_boat"]);
    assert_contains(
        &ask("a.ipynb", &notebook, "moor_boat"),
        &["Oops: no", "in moor_boat()"],
    );
}

#[test]
fn an_entry_comes_with_the_line_that_introduces_it() {
    let entry = |n| format!("<p>New in 4.{n}:</p><dl><dt>SAIL_{n}<dd>{FILLER} As follows:</dl>");
    let world = World::new(&[]);
    let page = String::from_iter((0..90).map(entry));
    world.web.route("/", [Response::html(page)]);
    let arguments = json!({"url": "http://docs.test/", "query": "SAIL_41"});
    let text = world.serve(&[]).fetch(arguments).unwrap();
    assert_contains(&text, &["New in 4.41:\n\nSAIL_41", "As follows:"]);
    assert_lacks(&text, &["4.42"]);
}
