//! HTTP/2 costs no page and no search that HTTP/1.1 would have given.

use crate::support::http2::Behaviour;
use crate::support::*;

fn page() -> Response {
    Response::html("<p>At nine.")
}

#[test]
fn a_connection_that_goes_silent_after_a_call_costs_the_next_nothing() {
    let world = World::new(&[]);
    let http2 = world.web.offer_http2(Behaviour::FallSilent, page());
    let mut client = world.serve(&["--timeout=3"]);
    for url in ["https://docs.test/1", "https://docs.test/2"] {
        assert_contains(&client.fetch(url).unwrap(), &["At nine."]);
    }
    assert_eq!(http2.request_count(), 2);
}

#[test]
fn a_page_that_http2_fails_is_read_over_http1() {
    for (behaviour, response) in [
        (Behaviour::RequireHttp1, page()),
        (Behaviour::GoAway, page()),
        (Behaviour::Answer, page().with_header("upgrade", "h2c")),
    ] {
        let world = World::new(&[]);
        world.web.offer_http2(behaviour, response);
        world.web.route("/", [page()]);
        let mut client = world.serve(&[]);
        for url in ["https://docs.test/1", "https://docs.test/2"] {
            assert_contains(&client.fetch(url).unwrap(), &["At nine."]);
        }
        assert_eq!(world.web.paths().last().unwrap(), "/2", "{behaviour:?}");
    }
}

#[test]
fn a_search_goes_on_over_http1_and_is_received_at_most_twice() {
    let found = keenable_results(&["https://a.test/"]);
    let leaky = found.clone().with_header("upgrade", "h2c");
    for (behaviour, tries_over_http1) in [(Behaviour::Answer, 1), (Behaviour::RequireHttp1, 2)] {
        let world = World::new(&[]);
        let http2 = world.web.offer_http2(behaviour, leaky.clone());
        let command = |arguments: &[&str]| {
            let mut command = world.command(arguments);
            command.env("KEENABLE_API_URL", "https://docs.test");
            command.env("AGY_SEARCH_ENGINE", "keenable");
            command
        };
        world
            .web
            .route(KEENABLE, [Response::new(500, "text/plain", "")]);
        Client::connect(&mut command(&[])).error("one");
        assert_eq!(http2.request_count(), 1);
        assert_eq!(world.web.requests().len(), tries_over_http1);

        world.web.route(KEENABLE, [found.clone()]);
        assert_contains(
            &Client::connect(&mut command(&[])).answer("two"),
            &["a.test"],
        );
        assert_eq!(run(&mut command(&["doctor"]), "").code, 0);
    }
}

#[test]
fn a_reply_may_have_many_or_large_headers_over_either_version() {
    let many = (0..1000).fold(page(), |page, n| {
        page.with_header(&format!("x-{n}"), &"a".repeat(250))
    });
    let large = page().with_header("x-policy", &"a".repeat(256 << 10));
    for response in [many, large] {
        let world = World::new(&[]);
        world.web.offer_http2(Behaviour::Answer, response.clone());
        world.web.route("/", [response]);
        let mut client = world.serve(&[]);
        for url in ["https://docs.test/over-2", "http://docs.test/over-1"] {
            assert_contains(&client.fetch(url).unwrap(), &["At nine."]);
        }
        assert_eq!(world.web.paths(), ["/over-1"]);
    }
}
