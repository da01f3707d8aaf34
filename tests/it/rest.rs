//! The rest of a page: its text outside the content, which `web_fetch` gives only on request.

use serde_json::{Value, json};

use crate::support::*;

const PAGE: &str = "http://docs.test/page";
const REST_LABEL: &str = "[Outside the content, or hidden:]";

fn world() -> World {
    let prose = "<p>Boats leave the quay in all weathers, and the crew checks every ticket.";
    let html = format!(
        "<nav><a href=/pets>Travelling with pets</a></nav><main><h1>Ferries</h1>{}</main>\
         <footer id=legal>This timetable is withdrawn.</footer>",
        prose.repeat(200)
    );
    let world = World::new(&[]);
    world.web.route("/page", [Response::html(html)]);
    world
}

#[test]
fn reading_stops_after_the_content_and_names_the_offset_of_the_rest() {
    let world = world();
    let piece = |offset: &Value| -> Value {
        let offset = format!("--offset={offset}");
        let output = world.run(&["fetch", "--json", "--max-chars=99999", &offset, PAGE]);
        output.stdout.parse().unwrap()
    };
    let content = piece(&json!(0));
    assert_eq!(content["next_offset"], Value::Null);
    assert_lacks(&content["text"].to_string(), &["pets", "withdrawn"]);
    let rest = piece(&content["rest_offset"]);
    assert_eq!(
        rest["text"].as_str().unwrap().trim(),
        "Travelling with pets\n\nThis timetable is withdrawn."
    );

    let text = world.serve(&["--max-chars=99999"]).fetch(PAGE).unwrap();
    let ending = format!("other text at offset={}.", content["rest_offset"]);
    assert!(text.ends_with(&ending), "{text}");
}

#[test]
fn queries_and_fragments_reach_the_rest() {
    let world = world();
    let mut client = world.serve(&[]);
    let mut ask = |query| client.fetch(json!({"url": PAGE, "query": query})).unwrap();
    assert_contains(&ask("withdrawn"), &[REST_LABEL, "is withdrawn."]);
    assert_contains(&ask("Travelling with pets"), &["(http://docs.test/pets)"]);
    assert_lacks(&ask("crew"), &[REST_LABEL]);
    let both = ask("ticket withdrawn");
    assert!(both.find("ticket.").unwrap() < both.find(REST_LABEL).unwrap());

    let section = client.fetch(format!("{PAGE}#legal")).unwrap();
    assert_contains(&section, &["outside the page's content", "is withdrawn."]);
}

#[test]
fn the_debug_log_names_what_was_set_aside_and_the_rule() {
    let world = world();
    world.run(&["fetch", "--log-level=debug", PAGE]);
    assert_contains(&world.logs(), &["set aside", "OutsideMain", "withdrawn"]);
}
