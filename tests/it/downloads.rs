//! `web_fetch` on sloppy servers, and within its limits.

use serde_json::json;

use crate::support::*;

const PAGE: &str = "http://docs.test/page";

fn world(responses: impl Into<Vec<Response>>) -> World {
    let world = World::new(&[]);
    world.web.route("/page", responses);
    world
}

fn ferries() -> Response {
    Response::html("<p>Ferries.")
}

#[test]
fn only_the_page_is_cached_and_its_copy_says_so() {
    let notice = Response::new(202, "text/plain", "Later.");
    let world = world([notice, Response::html("请完成验证"), ferries()]);
    let mut client = world.serve(&[]);
    assert_contains(&client.fetch(PAGE).unwrap_err(), &["202"]);
    assert_contains(&client.fetch(PAGE).unwrap_err(), &["check for robots"]);
    assert_lacks(&client.fetch(PAGE).unwrap(), &["cached"]);
    assert_contains(&client.fetch(PAGE).unwrap(), &["This copy is cached."]);
}

#[test]
fn a_page_without_a_markdown_source_is_asked_for_again_from_the_start() {
    for status in [404, 406] {
        let world = world([Response::redirect("/source.md"), ferries()]);
        world
            .web
            .route("/source.md", [Response::new(status, "text/plain", "")]);
        assert_contains(&world.serve(&[]).fetch(PAGE).unwrap(), &["Ferries."]);
        assert_eq!(world.web.paths(), ["/page", "/source.md", "/page"]);
        assert_lacks(&world.web.requests()[2].head, &["markdown"]);
    }
}

#[test]
fn the_second_request_is_guarded_too() {
    let world = World::new(&[]);
    let inwards = Response::redirect(&format!("{}/private", world.web.url));
    world
        .web
        .route("/page", [Response::new(406, "text/plain", ""), inwards]);
    world.serve(&[]).fetch(PAGE).unwrap_err();
    assert_eq!(world.web.paths(), ["/page", "/page"]);
}

#[test]
fn a_cookie_goes_only_to_its_host_and_ends_with_the_download() {
    let gate = Response::redirect("http://sub.docs.test/gate")
        .with_header("set-cookie", "seen=1; Domain=docs.test");
    let world = world([gate, ferries()]);
    world.web.route("/gate", [Response::redirect(PAGE)]);
    let mut client = world.serve(&[]);
    client.fetch(PAGE).unwrap();
    client.fetch(format!("{PAGE}?again")).unwrap();
    let requests = world.web.requests();
    let has_cookie = requests
        .iter()
        .map(|request| request.head.contains("cookie: seen=1"));
    assert_eq!(Vec::from_iter(has_cookie), [false, false, true, false]);
}

#[test]
fn a_sloppy_header_does_not_cost_the_page() {
    for (name, value) in [
        ("x-a", "folded\r\n  on"),
        ("x-b ", "spaced"),
        ("x-c", "a\x01b"),
    ] {
        let world = world([ferries().with_header(name, value)]);
        assert_contains(&world.serve(&[]).fetch(PAGE).unwrap(), &["Ferries."]);
    }
}

#[test]
fn a_wait_may_be_a_date() {
    let date = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(290);
    let date = date.strftime("%a, %d %b %Y %T GMT").to_string();
    let world = world([Response::new(503, "text/plain", "").with_header("retry-after", &date)]);
    assert_contains(&world.serve(&[]).fetch(PAGE).unwrap_err(), &["5 hours"]);
}

#[test]
fn a_notebook_is_its_prose_and_code() {
    let outputs = json!([{"data": {"image/png": "AAAA".repeat(9000)}}]);
    let cells = json!([{"cell_type": "code", "source": "plot()", "outputs": outputs}, {"cell_type": "markdown", "source": "Done."}]);
    let world = world([Response::json(200, json!({"nbformat": 4, "cells": cells}))]);
    let text = world.serve(&[]).fetch(PAGE).unwrap();
    assert_contains(&text, &["```\nplot()\n```", "[picture left out]", "Done."]);
}

/// These need https, which only Linux can be given a test certificate for, or Linux's limits.
#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::time::Duration;

    use super::*;

    const SECURE_PAGE: &str = "https://raw.githubusercontent.com/page";

    #[test]
    fn a_body_may_end_with_its_connection_but_not_before_its_length() {
        let cut = ferries()
            .without_length()
            .with_header("content-length", "99");
        let world = world([cut, ferries().without_length()]);
        let mut client = world.serve(&[]);
        client.fetch(SECURE_PAGE).unwrap_err();
        assert_contains(&client.fetch(SECURE_PAGE).unwrap(), &["Ferries."]);
    }

    #[test]
    fn a_directory_that_is_linked_as_a_file_is_read_from_github_itself() {
        let world = World::new(&[]);
        world.web.route("/o/r/blob/main/docs", [ferries()]);
        let text = world
            .serve(&[])
            .fetch("http://github.com/o/r/blob/main/docs");
        assert_contains(&text.unwrap(), &["Ferries."]);
        assert_eq!(world.web.paths()[0], "/o/r/main/docs");
    }

    #[test]
    fn an_unknown_authority_is_not_blamed_on_the_network() {
        let world = world([ferries()]);
        let stranger = rcgen::generate_simple_self_signed(["a.test".into()]).unwrap();
        world.write("ca.pem", stranger.cert.pem());
        let error = world.serve(&[]).fetch(SECURE_PAGE).unwrap_err();
        assert_contains(&error, &["certificate", "SSL_CERT_FILE"]);
        assert_lacks(&error, &["proxy", "may help"]);
    }

    fn children_of(id: u32) -> Vec<String> {
        let list = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap();
        list.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn a_converter_that_was_killed_is_reported_as_that() {
        let world = world([ferries().after(Duration::from_secs(2))]);
        let mut client = world.serve(&[]);
        let server = client.process.id();
        let call = client.start_tool("web_fetch", json!({"url": PAGE}));
        wait_until("the converter", || !children_of(server).is_empty());
        assert!(signal("KILL", &children_of(server)[0]));
        assert_contains(
            &client.outcome(call).unwrap_err(),
            &["was killed (SIGKILL)"],
        );
    }

    #[test]
    fn a_small_page_cannot_take_much_memory() {
        // The parser copies each of these into every paragraph. Attributes take memory so quickly
        // that even a debug build is far from the limit on processor time.
        let attributes: String = (0..200).map(|n| format!(" a{n}")).collect();
        let tag = |n| format!("<i class=c{n}{attributes}>");
        let unclosed: String = (0..20).map(tag).collect();
        let world = world([Response::html(format!(
            "<p>{unclosed}{}",
            "<p>a".repeat(9000)
        ))]);
        assert_contains(
            &world.serve(&[]).fetch(PAGE).unwrap_err(),
            &["too much memory"],
        );
    }
}

#[test]
fn a_page_that_must_not_be_reused_is_downloaded_for_a_repeated_call_only() {
    for (directives, downloads) in [
        ("no-store", 2),
        ("private, No-Cache", 2),
        ("max-age=0, must-revalidate", 2),
        ("max-age=60, no-cache=\"set-cookie\"", 1),
    ] {
        let world = World::new(&[]);
        let page = |state| {
            Response::html(format!("<p>The job is {state}."))
                .with_header("cache-control", directives)
        };
        world.web.route("/page", [page("queued"), page("done")]);
        let mut client = world.serve(&[]);
        client.fetch(PAGE).unwrap();
        client.fetch(json!({"url": PAGE, "offset": 4})).unwrap();
        client.fetch(json!({"url": PAGE, "query": "job"})).unwrap();
        assert_eq!(world.web.requests().len(), 1);
        let repeat = client.fetch(PAGE).unwrap();
        assert_eq!(repeat.contains("done"), downloads == 2, "{directives}");
        assert_eq!(world.web.requests().len(), downloads);
    }
}

#[test]
fn a_text_file_in_gzip_is_read_within_the_limit() {
    use std::io::Write;
    for (file, expected) in [
        (
            b"# Fares\n\nTwo coins.".to_vec(),
            "Fares\nhttp://docs.test/a.md.gz\n\n# Fares",
        ),
        (vec![0; 600], "only web pages, text and PDFs"),
        (vec![b'a'; 17 << 20], "over 16 MB"),
    ] {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(&file).unwrap();
        let world = World::new(&[]);
        world.web.route(
            "/",
            [Response::new(
                200,
                "application/gzip",
                packed.finish().unwrap(),
            )],
        );
        let outcome = world.serve(&[]).fetch("http://docs.test/a.md.gz");
        assert_contains(&outcome.unwrap_or_else(|error| error), &[expected]);
    }
}
