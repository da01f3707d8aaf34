//! Google's redirect links.

use serde_json::json;

use crate::support::*;

fn world(targets: &[&str]) -> World {
    let world = World::new(&[CITED]);
    let links: Vec<_> = targets
        .iter()
        .map(|target| format!("{REDIRECT}{target}"))
        .collect();
    let claims: String = (1..=links.len())
        .map(|n| format!("Claim{n}.[{n}]"))
        .collect();
    world.summary(
        &claims,
        &links.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    world
}

#[test]
fn a_broken_proxy_or_trust_store_costs_only_the_resolution() {
    for (name, value) in [
        ("HTTPS_PROXY", "http://127.0.0.1:1"),
        ("SSL_CERT_FILE", "/dev/null"),
    ] {
        let world = world(&["https://a.test/"]);
        let output = run(world.command(&["search", "q"]).env(name, value), "");
        assert_contains(&output.stdout, &[&format!("[1] site1.test {REDIRECT}")]);
    }
}

#[test]
fn links_left_alone_are_filtered_by_the_site_that_google_names() {
    let world = world(&["a", "b", "c"]);
    let arguments = json!({"query": "q", "allowed_domains": ["site1.test", "docs.site2.test"]});
    let text = world.serve(&["--resolve-links=false"]).answer(arguments);
    assert_contains(
        &text,
        &[
            "[2] site2.test",
            "[3] (removed",
            "Dropped 1 source ",
            "Could not check 1 source ",
        ],
    );
    assert!(world.web.tunnels().is_empty());
}

/// macOS takes its trust from the keychain alone, so it cannot be shown a test certificate.
#[cfg(target_os = "linux")]
mod resolved {
    use super::*;

    #[test]
    fn to_web_urls_only_and_without_a_visit() {
        let world = world(&[
            "stall",
            "https://a.test/p",
            "gone",
            "javascript:x",
            "https://a.test/p%23top",
        ]);
        let text = world.serve(&[]).answer("q");
        insta::assert_snapshot!(world.normalize(&text), @r"
        Claim1.[1]Claim2.[2]Claim3.[3]Claim4.[4]Claim5.[5]

        Sources:
        [1] site1.test [redirect]/stall
        [2] https://a.test/p
        [3] site3.test [redirect]/gone
        [4] site4.test [redirect]/javascript:x
        [5] https://a.test/p#top

        Searched [today].
        ");
        assert_eq!(world.web.tunnels(), ["vertexaisearch.cloud.google.com"; 5]);
    }

    #[test]
    fn through_socks() {
        let world = world(&["https://a.test/p"]);
        let mut command = world.command(&["search", "q"]);
        command
            .env_remove("HTTPS_PROXY")
            .env("ALL_PROXY", world.web.url.replace("http", "socks5h"));
        assert_contains(&run(&mut command, "").stdout, &["[1] https://a.test/p\n"]);
    }

    #[test]
    fn in_a_reply_too_but_not_on_a_look_alike_host() {
        let fake = "https://vertexaisearch.cloud.google.com.evil.test/x";
        let turn = format!(
            "reply '[九点]({REDIRECT}https://a.test/)，{REDIRECT}https://b.test/。[假]({fake})'"
        );
        let world = World::new(&[&turn]);
        let text = world.serve(&[]).answer("q");
        let expected = format!("[九点](https://a.test/)，https://b.test/。[假]({fake})");
        assert_contains(&text, &[&expected]);
        assert_eq!(world.web.tunnels().len(), 2);
    }
}
