//! Each live check, against a stand-in that is as we infer and against ones that are not.

use serde_json::json;

use super::checks::{self, Check, Program};
use crate::support::*;

const TEXT: &str = "Lisbon has rain today.";

fn outcome(check: Check, world: &World) -> anyhow::Result<()> {
    let command = || {
        let mut command = world.command(&[]);
        command.env("GEMINI_API_KEY", "AQ.a-made-up-key");
        command
    };
    check(&Program::new(&command))
}

#[track_caller]
fn assert_passes(check: Check, world: &World) {
    outcome(check, world).unwrap();
}

#[track_caller]
fn assert_fails(check: Check, world: &World, cause: &str) {
    assert_contains(&outcome(check, world).unwrap_err().to_string(), &[cause]);
}

fn serving(path: &str, responses: impl Into<Vec<Response>>) -> World {
    let world = World::new(&[]);
    world.web.route(path, responses);
    world
}

#[test]
fn agy() {
    let playing = |turn: &str, url: &str| {
        let world = World::new(&[turn]);
        world.summary(&format!("{TEXT}[1]"), &[url]);
        world
    };
    let url = "https://docs.test/weather";
    assert_passes(checks::agy, &playing(CITED, url));

    let reply = format!("reply '{TEXT} {url}'");
    assert_fails(checks::agy, &playing(&reply, url), "the reply served");
    let refusing = format!("if given --log-file; then exit 2; fi; {CITED}");
    assert_fails(checks::agy, &playing(&refusing, url), "a plainer request");
    let older = playing(CITED, url);
    older.write("on.help", HELP.replace("--settings", ""));
    assert_fails(checks::agy, &older, "a layer is missing");
    let unresolved = playing(CITED, &format!("{REDIRECT}gone"));
    assert_fails(checks::agy, &unresolved, "no link was resolved");
}

#[test]
fn gemini() {
    let with_supports = |supports| {
        let chunks = json!([{"web": {"uri": "https://docs.test/weather"}}]);
        let grounding = json!({"groundingChunks": chunks, "groundingSupports": supports});
        let candidate =
            json!({"content": {"parts": [{"text": TEXT}]}, "groundingMetadata": grounding});
        Response::json(200, json!({"candidates": [candidate]}))
    };
    let segment = json!({"endIndex": TEXT.len(), "text": TEXT});
    let cited = with_supports(json!([{"segment": segment, "groundingChunkIndices": [0]}]));
    assert_passes(checks::gemini, &serving("/v1beta/", [cited.clone()]));

    let uncited = serving("/v1beta/", [with_supports(json!([]))]);
    assert_fails(checks::gemini, &uncited, "no citation");
    let message = "Unknown name \"thinkingConfig\": Cannot find field.";
    let refusal = Response::json(400, json!({"error": {"message": message}}));
    let refusing = serving("/v1beta/", [refusal, cited]);
    assert_fails(checks::gemini, &refusing, "a plainer request");
}

#[test]
fn keenable() {
    let with_field = |field: &str| {
        let result = json!({"url": "https://docs.test/weather", "title": "Lisbon", field: TEXT});
        serving(
            KEENABLE,
            [Response::json(200, json!({"results": [result]}))],
        )
    };
    assert_passes(checks::keenable, &with_field("snippet"));
    assert_fails(checks::keenable, &with_field("renamed"), "no excerpt");
}

/// Only Linux can be given a test certificate.
#[cfg(target_os = "linux")]
mod https {
    use serde_json::Value;

    use super::checks::*;
    use super::*;
    use crate::support::http2::Behaviour;

    const HEADER: &str = "Fork Star You must be signed in";

    fn plain(text: &str) -> Response {
        Response::new(200, "text/plain", text)
    }

    fn page(header_id: &str, html: &str) -> Response {
        Response::html(format!("<main><div id={header_id}>{HEADER}</div>{html}"))
    }

    fn known_page(html: &str) -> Response {
        page("repository-container-header", html)
    }

    fn page_with_data(data: Value) -> Response {
        let script = "<script type=application/json data-target=react-app.embeddedData>";
        known_page(&format!("<h1>Type ascription</h1>{script}{data}</script>"))
    }

    #[test]
    fn a_search_on_parallel() {
        let with_field = |field: &str| {
            let result =
                json!({"url": "https://docs.test/weather", "title": "Lisbon", field: [TEXT]});
            let result = json!({"structuredContent": {"results": [result]}});
            let reply = json!({"jsonrpc": "2.0", "id": 1, "result": result});
            serving("/mcp", [Response::json(200, reply)])
        };
        assert_passes(checks::parallel, &with_field("excerpts"));
        assert_fails(checks::parallel, &with_field("renamed"), "no excerpt");
    }

    #[test]
    fn a_page_over_http2() {
        let rfc = plain("5.1.  Stream States");
        let world = serving("/rfc/", [rfc.clone()]);
        assert_fails(checks::http2, &world, "HTTP/2 did not serve");
        world.web.offer_http2(Behaviour::Answer, rfc);
        assert_passes(checks::http2, &world);
    }

    #[test]
    fn an_issue() {
        let timeline = json!({"edges": [], "pageInfo": {"hasNextPage": true}});
        let data =
            json!({"title": "Type ascription", "state": "CLOSED", "frontTimelineItems": timeline});
        let world = serving(ISSUE, [page_with_data(data)]);
        assert_fails(issue, &world, "comments are missing");
        for status in [403, 429] {
            let spent = Response::json(status, json!({"message": "API rate limit exceeded"}));
            world.web.route("/repos/", [spent]);
            assert_passes(issue, &world);
        }

        let comments = (0..=EVENTS_ON_A_PAGE)
            .map(|id| json!({"id": id, "user": {"login": "auk"}, "body_html": "Yes."}));
        let comments = Response::json(200, comments.collect());
        world.web.route("/repos/", [comments]);
        assert_passes(issue, &world);

        world.web.route(ISSUE, [page_with_data(json!({}))]);
        assert_fails(issue, &world, "not known");
    }

    #[test]
    fn a_pull_request_and_a_discussion() {
        let html = "<h1>Async layouts</h1><p>Merged, after a long talk about its syntax.";
        for (check, path) in [
            (pull_request as Check, PULL_REQUEST),
            (discussion, DISCUSSION),
        ] {
            assert_passes(check, &serving(path, [known_page(html)]));
            let renamed = serving(path, [page("renamed", html)]);
            assert_fails(check, &renamed, "header is content");
        }
    }

    #[test]
    fn a_directory() {
        let items = json!([{"name": "fmt", "contentType": "directory"}, {"name": "option.rs", "contentType": "file"}]);
        let under =
            |key: &str| serving(DIRECTORY, [page_with_data(json!({key: {"items": items}}))]);
        assert_passes(directory, &under("tree"));
        assert_fails(directory, &under("renamed"), "not known");
    }

    #[test]
    fn a_file() {
        let lines = ["//! Optional values.", "pub enum Option<T> {", "}"];
        let data = json!({"blob": {}, "source": {"rawLines": lines}});
        let world = serving(FILE, [page_with_data(data)]);
        assert_fails(file, &world, "the raw file did not serve");
        let raw_path = FILE.replace("/blob", "");
        world.web.route(&raw_path, [plain(&lines.join("\n"))]);
        assert_passes(file, &world);
    }

    #[test]
    fn a_commit() {
        let world = serving(COMMIT, [known_page("<h1>Git 2.0</h1><p>Only the page.")]);
        assert_fails(commit, &world, "Subject");
        let patch = plain("Subject: [PATCH] Git 2.0\n\n@@ -1 +1 @@\n+DEF_VER=v2.0.0\n \n");
        world.web.route(&format!("{COMMIT}.patch"), [patch]);
        assert_passes(commit, &world);
    }
}
