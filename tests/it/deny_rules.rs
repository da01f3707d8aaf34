//! The user's `WebFetch(domain:…)` deny rules bind `web_fetch` and `fetch`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

const PAGE: &str = "http://docs.test/page";

fn world() -> World {
    let world = World::new(&[]);
    world.web.route("/page", [Response::html("<p>At nine.")]);
    world
}

fn deny(world: &World, file: &str, host: &str) {
    let rules = json!(["WebFetch", format!("WebFetch(domain:{host})")]);
    world.write(file, json!({"permissions": {"deny": rules}}).to_string());
}

#[test]
fn a_rule_holds_from_the_users_file_and_from_each_directory_above() {
    for file in [
        SETTINGS,
        "project/.claude/settings.json",
        "project/.claude/settings.local.json",
        ".claude/settings.local.json",
    ] {
        let world = world();
        deny(&world, file, "docs.test");
        let error = world.serve(&["--fetch=any"]).fetch(PAGE).unwrap_err();
        assert_contains(&error, &["WebFetch(domain:docs.test)", "forbidden"]);
        assert_lacks(&error, &["another source", "setup"]);
        let output = world.run(&["fetch", "--json", PAGE]);
        assert_contains(&output.stdout, &[r#""kind":"denied""#]);
        assert!(world.web.requests().is_empty(), "{file}");
        world.serve(&[]).fetch("http://other.test/page").unwrap();
    }
}

#[test]
fn no_redirect_refresh_or_cached_copy_gets_past_a_new_rule() {
    let world = world();
    let refresh = format!("<meta http-equiv=refresh content='0; {PAGE}'>");
    world.web.route("/moved", [Response::redirect(PAGE)]);
    world.web.route("/refreshed", [Response::html(refresh)]);
    let urls = [
        PAGE,
        "http://other.test/moved",
        "http://other.test/refreshed",
    ];
    let mut client = world.serve(&[]);
    for url in urls {
        assert_contains(&client.fetch(url).unwrap(), &["At nine."]);
    }
    deny(&world, SETTINGS, "docs.test");
    let earlier = world.web.paths().len();
    for url in urls {
        assert_contains(&client.fetch(url).unwrap_err(), &["denies docs.test"]);
    }
    assert_eq!(world.web.paths()[earlier..], ["/moved", "/refreshed"]);
}

#[test]
fn a_file_on_github_is_not_read_from_its_raw_host_instead() {
    let world = world();
    deny(&world, SETTINGS, "github.com");
    let outcome = world
        .serve(&[])
        .fetch("https://github.com/o/r/blob/main/a.rs");
    assert_contains(&outcome.unwrap_err(), &["denies github.com"]);
    assert!(world.web.tunnels().is_empty());
}

#[test]
fn a_projects_broken_or_endless_file_neither_stalls_nor_lifts_anything() {
    let world = world();
    deny(&world, SETTINGS, "other.test");
    world.write("project/.claude/settings.json", "{");
    symlink(
        "/dev/zero",
        world.path("project/.claude/settings.local.json"),
    )
    .unwrap();
    let mut client = world.serve(&[]);
    client.fetch(PAGE).unwrap();
    client.fetch("http://other.test/page").unwrap_err();
}
