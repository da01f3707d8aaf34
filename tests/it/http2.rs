//! HTTP/2 costs no page and no search that HTTP/1.1 would have given.

use crate::support::http2::Behaviour;
use crate::support::*;

fn page() -> Response {
    Response::html("<p>At nine.")
}

#[test]
fn a_connection_that_has_gone_silent_is_not_used_again() {
    let world = World::new(&[]);
    let http2 = world.web.offer_http2(Behaviour::FallSilent, page());
    let mut client = world.serve(&["--timeout=3"]);
    client.fetch("https://docs.test/1").unwrap();
    assert_contains(
        &client.fetch("https://docs.test/2").unwrap_err(),
        &["timed out"],
    );
    assert_contains(&client.fetch("https://docs.test/3").unwrap(), &["At nine."]);
    assert_eq!(http2.request_count(), 2);
}
