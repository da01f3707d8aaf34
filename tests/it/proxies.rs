//! Proxies, and networks that do not work.

use std::net::TcpListener;

use serde_json::json;

use crate::support::*;

const SEARCH: [&str; 4] = [
    "search",
    "--engine=searxng",
    "--searxng-url=http://searx.test",
    "q",
];
/// Nothing listens on this port.
const DEAD: &str = "http://127.0.0.1:1";

fn world() -> World {
    let world = World::new(&[REPLY]);
    world
        .web
        .route("/search", [Response::json(200, json!({"results": []}))]);
    world
}

#[test]
fn every_spelling_of_socks_gives_the_proxy_the_name() {
    for scheme in ["socks", "SOCKS5", "socks5h"] {
        let world = world();
        let mut command = world.command(&SEARCH);
        command
            .env_remove("HTTP_PROXY")
            .env("all_proxy", world.web.url.replace("http", scheme));
        assert_eq!(run(&mut command, "").code, 0, "{scheme}");
        assert_eq!(world.web.tunnels(), ["searx.test"]);
    }
}

#[test]
fn the_option_beats_the_variables_for_us_and_for_agy() {
    let world = world();
    for arguments in [&SEARCH[..], &["search", "q"]] {
        let mut command = world.command(arguments);
        command
            .args(["--proxy", &world.web.url])
            .env("HTTP_PROXY", DEAD)
            .env("HTTPS_PROXY", DEAD);
        assert_eq!(run(&mut command, "").code, 0);
    }
    assert_contains(
        &world.read("starts/1/env"),
        &[&format!("HTTPS_PROXY={}\n", world.web.url)],
    );
}

#[test]
fn an_instance_on_this_machine_is_reached_directly() {
    let world = world();
    let mut command = world.command(&["search", "--engine=searxng", "--proxy", DEAD, "q"]);
    command
        .env("SEARXNG_URL", &world.web.url)
        .env_remove("NO_PROXY");
    assert_eq!(run(&mut command, "").code, 0);
}

#[test]
fn an_error_names_the_proxy_or_suggests_one() {
    let world = world();
    let error = |options: &[&str]| {
        world
            .run(&[&["search", "--engine=searxng", "q"], options].concat())
            .stderr
    };
    let through_proxy = error(&[SEARCH[2], "--proxy=me:hunter2@127.0.0.1:1"]);
    assert_contains(
        &through_proxy,
        &["searx.test through the proxy 127.0.0.1:1"],
    );
    assert_lacks(&through_proxy, &["hunter2"]);
    assert_contains(
        &error(&["--searxng-url", DEAD]),
        &[
            "could not reach 127.0.0.1:1",
            "`agy-search setup --proxy URL`",
        ],
    );
    assert_contains(
        &error(&[SEARCH[2], "--proxy=ftp://proxy.test"]),
        &["--proxy is not the URL of a proxy"],
    );
}

#[test]
fn a_proxy_that_never_answers_is_given_up_on_once_and_before_the_deadline() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("--proxy=socks5://{}", silent.local_addr().unwrap());
    let world = world();
    let error = world.run(&[&SEARCH[..], &[&proxy]].concat()).stderr;
    assert_contains(&error, &["through the proxy"]);
    assert_eq!(world.logs().matches("attempt failed").count(), 1);
}

#[test]
fn doctor_blames_the_network_and_not_the_key() {
    let world = world();
    let mut command = world.command(&["doctor", "--engine=gemini", "--proxy", DEAD]);
    command
        .env("GEMINI_API_KEY", "made-up-key")
        .env("GOOGLE_GEMINI_BASE_URL", "http://api.test");
    let report = run(&mut command, "").stdout;
    assert_contains(
        &report,
        &["FAIL  gemini       could not reach", "warn  proxy"],
    );
    assert_lacks(&report, &["API key", "`agy-search doctor`"]);
}

#[test]
fn agy_neither_runs_without_a_mistyped_proxy_nor_shows_its_password() {
    let world = World::new(&[r#"fail "cannot use $HTTPS_PROXY""#]);
    assert_contains(
        &world
            .run(&["search", "q", "--proxy=ftp://proxy.test"])
            .stderr,
        &["not the URL of a proxy"],
    );
    assert_eq!(world.count("starts"), 0);
    let error = world
        .run(&["search", "q", "--proxy=me:hun@ter2@127.0.0.1:1"])
        .stderr;
    assert_contains(&error, &["cannot use http://***@127.0.0.1:1"]);
}

#[test]
fn a_proxy_that_is_an_unset_reference_lets_nothing_past() {
    let world = World::new(&[REPLY]);
    let page = format!("{}/page", world.web.url);
    for variable in ["AGY_SEARCH_PROXY", "ALL_PROXY"] {
        for arguments in [
            ["search", "--engine=keenable", "q"],
            ["search", "--engine=agy", "q"],
            ["fetch", "--fetch=any", &page],
        ] {
            let mut command = world.command(&arguments);
            command.env_remove("HTTPS_PROXY").env_remove("HTTP_PROXY");
            let output = run(command.env(variable, "${OFFICE}"), "");
            assert_contains(&output.stderr, &["not the URL of a proxy: ${OFFICE}"]);
        }
    }
    assert_eq!(world.count("starts"), 0);
    assert!(world.web.requests().is_empty());
}

#[test]
fn agy_gets_our_proxy_in_a_form_that_go_reads_or_does_not_start() {
    for (variable, value, expected) in [
        (
            "ALL_PROXY",
            "socks://proxy.test:1080",
            "socks5://proxy.test:1080",
        ),
        ("all_proxy", "proxy.test:80 ", "http://proxy.test"),
        (
            "https_proxy",
            "SOCKS5H://me:p@ss@proxy.test",
            "socks5://me:p%40ss@proxy.test",
        ),
    ] {
        let world = World::new(&[REPLY]);
        let mut command = world.command(&["search", "q"]);
        command.env_remove("HTTPS_PROXY").env(variable, value);
        assert_eq!(run(&mut command, "").code, 0);
        let given = world.read("starts/1/env");
        for name in ["HTTPS_PROXY", "https_proxy"] {
            assert_contains(&given, &[&format!("{name}={expected}\n")]);
        }
    }
    let world = World::new(&[REPLY]);
    let error = world
        .run(&["search", "q", "--proxy=socks4a://proxy.test"])
        .stderr;
    assert_contains(&error, &["SOCKS4 proxy, which agy cannot use"]);
    assert!(!world.path("asked").exists());
}

#[test]
fn a_gateway_error_through_a_proxy_names_the_proxy() {
    let world = World::new(&[]);
    world.web.route("/", [Response::new(502, "text/html", "")]);
    let blame = "perhaps from the proxy [web]";
    for engine in ["searxng", "keenable", "gemini"] {
        let output = |arguments: &[&str], base_url: &str| {
            let mut command = world.command(arguments);
            command
                .args(["--engine", engine, "--timeout=2"])
                .env("GEMINI_API_KEY", "made-up-key");
            for name in ["SEARXNG_URL", "KEENABLE_API_URL", "GOOGLE_GEMINI_BASE_URL"] {
                command.env(name, base_url);
            }
            let output = run(&mut command, "");
            world.normalize(&(output.stdout + &output.stderr))
        };
        assert_contains(&output(&["search", "q"], "http://api.test"), &[blame]);
        assert_contains(&output(&["doctor"], "http://api.test"), &[blame]);
        assert_lacks(&output(&["search", "q"], &world.web.url), &["proxy"]);
    }
}
