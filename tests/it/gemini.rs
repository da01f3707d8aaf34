//! The Gemini API engine.

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "AQ.a-made-up-key";
const API: &str = "/v1beta/";

fn serve(world: &World, responses: &[Response], arguments: &[&str]) -> Client {
    world.web.route(API, responses);
    let mut command = world.command(arguments);
    command
        .env("GEMINI_API_KEY", KEY)
        .env("AGY_SEARCH_ENGINE", "gemini");
    Client::connect(&mut command)
}

fn ended(reason: &str, text: &str) -> Response {
    let candidate = json!({"content": {"parts": [{"text": text}]}, "finishReason": reason});
    Response::json(200, json!({"candidates": [candidate]}))
}

fn error(status: u16, message: &str, details: Value) -> Response {
    Response::json(
        status,
        json!({"error": {"message": message, "details": details}}),
    )
}

fn support(end: usize, text: &str, chunks: &[usize]) -> Value {
    json!({"segment": {"endIndex": end, "text": text}, "groundingChunkIndices": chunks})
}

fn with_grounding(parts: Value, grounding: Value) -> Response {
    let candidate = json!({"content": {"parts": parts}, "groundingMetadata": grounding});
    Response::json(200, json!({"candidates": [candidate]}))
}

fn grounded() -> Response {
    let parts = json!([
        {"text": "Hmm. Go.", "thought": true},
        {"text": "九点开。Go. "},
        {},
        {"text": "Go. Run `x[1]` on buf[64] now."},
    ]);
    let grounding = json!({
        "groundingChunks": [
            {},
            {"web": {"uri": format!("{REDIRECT}a"), "title": "ferry.test"}},
            {"web": {"uri": "https://b.test/?q=a b", "title": "Some title"}},
        ],
        "groundingSupports": [
            support(12, "九点开。", &[0, 1, 9]),
            support(3, "Go.", &[2]),
            support(99, "Run `x", &[1]),
            support(4, "not there", &[2]),
        ],
        "webSearchQueries": ["ferry times", " ", "渡轮"],
    });
    with_grounding(parts, grounding)
}

#[test]
fn one_call_gives_marks_sources_and_searches() {
    let world = World::new(&[]);
    let mut client = serve(&world, &[grounded()], &[]);
    insta::assert_snapshot!(world.normalize(&client.answer("ferries")), @r"
    九点开。[1]Go. Go.[2] Run `x[1]`[1] on buf[64] now.

    Sources:
    [1] ferry.test [redirect]/a
    [2] https://b.test/?q=a%20b

    Google searches: ferry times; 渡轮

    Searched [today].
    ");
    client.answer("ferries");

    let requests = world.web.requests();
    let Request { head, path, body } = &requests[0];
    assert_eq!(path, "/v1beta/models/gemini-flash-latest:generateContent");
    assert_contains(head, &[&format!("x-goog-api-key: {KEY}")]);
    assert_eq!(format!("{head}{body}").matches(KEY).count(), 1);
    assert_eq!(body["tools"], json!([{"google_search": {}}]));
    assert_eq!(requests.len(), 2, "the answer was cached");
    assert!(world.web.tunnels().is_empty(), "links were resolved");
    assert_eq!(world.count("starts"), 0);
}

#[test]
fn links_that_do_not_fit_are_named_by_their_site() {
    let claims: Vec<_> = (0..30).map(|n| format!("Fact {n} is short. ")).collect();
    let chunk =
        |n| json!({"web": {"uri": format!("{REDIRECT}{n:0300}"), "title": format!("s{n}.test")}});
    let grounding = json!({
        "groundingChunks": (0..30).map(chunk).collect::<Value>(),
        "groundingSupports": (0..30).map(|n| support(0, &claims[n], &[n])).collect::<Value>(),
    });
    let response = with_grounding(json!([{"text": claims.concat()}]), grounding);
    let world = World::new(&[]);
    let text = serve(&world, &[response], &[]).answer("q");
    assert!(text.chars().count() <= 8000);
    let first_source = format!("[1] s0.test {REDIRECT}0");
    assert_contains(
        &text,
        &[
            "Fact 29 is short.[30]",
            &first_source,
            "[30] s29.test (link left out)",
        ],
    );
    assert_lacks(&text, &["truncated"]);
}

/// Each reply, then what the model reads and the number of calls that it cost.
#[test]
fn each_reply_is_told_apart() {
    let help = json!({"@type": "type.googleapis.com/google.rpc.Help"});
    let daily = json!({"violations": [{"quotaId": "CallsPerDay"}]});
    let responses = [
        ended("STOP", "From memory."),
        ended("MAX_TOKENS", "Half"),
        ended("RECITATION", "Lyrics"),
        ended("LANGUAGE", ""),
        ended("ESCALATION", ""),
        ended("PUP_LIMITED_DISABLED", ""),
        ended("OTHER", ""),
        Response::json(200, json!({"promptFeedback": {"blockReason": "SAFETY"}})),
        Response::json(200, json!({})),
        Response::html("<html>Sign in to the Wi-Fi</html>"),
        Response::html("x".repeat(5 << 20)),
        Response::redirect("/elsewhere"),
        error(
            400,
            &format!("Bad: {KEY}"),
            json!([{"reason": "API_KEY_INVALID"}]),
        ),
        Response::json(
            400,
            json!({"error": {"message": "Not here.", "status": "FAILED_PRECONDITION"}}),
        ),
        error(400, "The data store is gone.", json!([])),
        error(401, "Who?", json!([])),
        error(402, "No credit.", json!([])),
        error(403, "Not enabled.", json!([])),
        error(403, "This API key is known to others.", json!([])),
        error(
            403,
            "Blocked.",
            json!([{"reason": "API_KEY_SERVICE_BLOCKED"}]),
        ),
        error(404, "Retired; use next.", json!([])),
        error(429, "Over the spending cap.", json!([])),
        error(429, "No prepayment credits.", json!([help])),
        error(429, "Daily.", json!([daily, {"retryDelay": "1s"}])),
        error(429, "Exceeded, limit: 0", json!([daily])),
        error(429, "Exceeded.", json!([help])),
        error(429, "Soon.", json!([help, {"retryDelay": "0.1s"}])),
        error(429, "Late.", json!([help, {"retryDelay": "500s"}])),
        Response::new(503, "text/html", "<h1>Down</h1>"),
    ];
    let report = describe_each(responses, |response| {
        let world = World::new(&[]);
        let input = response.describe();
        let text = serve(&world, &[response], &["--log-level=trace"]).text("q");
        assert_lacks(&world.logs(), &[KEY]);
        let calls = world.web.requests().len();
        format!("> {input}\n{}\n(calls: {calls})", world.normalize(&text))
    });
    insta::assert_snapshot!(report.replace(KEY, "[key]"));
}

#[test]
fn rejected_fields_are_dropped_and_the_retry_remains() {
    let world = World::new(&[]);
    let responses = [
        error(400, "Thinking level is not supported.", json!([])),
        error(400, "Unknown name \"store\"", json!([])),
        ended("OTHER", ""),
        grounded(),
    ];
    let mut client = serve(&world, &responses, &[]);
    client.answer("one");
    client.answer("two");
    let sent = |field| -> Vec<bool> {
        let requests = world.web.requests();
        requests
            .iter()
            .map(|request| request.body.get(field).is_some())
            .collect()
    };
    assert_eq!(sent("generationConfig"), [true, false, false, false, false]);
    assert_eq!(sent("store"), [true, true, false, false, false]);
}

#[test]
fn the_key_is_spent_only_when_the_engine_is_named() {
    let world = World::new(&[QUOTA_SPENT]);
    serve(&world, &[grounded()], &["--engine=agy"]).error("q");
    assert!(world.web.requests().is_empty());

    let answer = serve(&world, &[grounded()], &["--engine=agy,gemini"]).answer("q");
    assert_contains(&answer, &["九点开", " with gemini."]);
}

#[test]
fn google_api_key_serves_when_gemini_api_key_is_unset() {
    let world = World::new(&[]);
    world
        .web
        .route(API, [error(401, "Who is other-made-up-key?", json!([]))]);
    let mut command = world.command(&["search", "--engine=gemini", "q"]);
    let output = run(command.env("GOOGLE_API_KEY", "other-made-up-key"), "");
    assert_contains(&output.stderr, &["Who is ***?", "set GOOGLE_API_KEY"]);

    run(command.env("GEMINI_API_KEY", KEY), "");
    let requests = world.web.requests();
    assert_contains(&requests[0].head, &["other-made-up-key"]);
    assert_contains(&requests[1].head, &[KEY]);
}

#[test]
fn each_failed_engine_keeps_its_cause_and_its_advice() {
    let world = World::new(&["fail 'Verify your account to continue.'"]);
    insta::assert_snapshot!(world.serve(&["--engine=agy,gemini"]).error("q"));
}

#[test]
fn a_failed_search_step_hands_over_to_the_next_engine() {
    let world = World::new(&["search_error 2 'no summary'; answer 'Sorry.'"]);
    let answer = serve(&world, &[grounded()], &["--engine=agy,gemini"]).answer("q");
    assert_contains(&answer, &["九点开"]);
    assert_eq!(world.count("prompts"), 5);
}

#[test]
fn a_hanging_engine_leaves_time_for_the_next() {
    let world = World::new(&["hang"]);
    let answer = serve(
        &world,
        &[grounded()],
        &["--engine=agy,gemini", "--timeout=6"],
    )
    .answer("q");
    assert_contains(&answer, &["九点开"]);
    world.assert_nothing_left();
}

#[test]
fn a_bare_rejection_gets_one_try_without_the_optional_fields() {
    let message = "Request contains an invalid argument.";
    let bare = || Response::json(400, json!({"error": {"message": message}}));
    let world = World::new(&[]);
    let replies = [bare(), bare(), bare(), grounded()];
    let mut client = serve(&world, &replies, &["--engine=gemini"]);
    assert_contains(&client.error("one"), &[message]);
    client.answer("two");
    client.answer("three");
    let requests = world.web.requests().into_iter();
    let field_counts = requests.map(|request| request.body.as_object().unwrap().len());
    assert_eq!(Vec::from_iter(field_counts), [5, 3, 5, 3, 3]);
}
