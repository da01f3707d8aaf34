use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "AQ.a-made-up-key";

fn serve(world: &World, replies: &[(u16, Value)], arguments: &[&str]) -> Client {
    let text = |body: &Value| body.as_str().map_or_else(|| body.to_string(), String::from);
    world.google.state().replies = replies
        .iter()
        .map(|(status, body)| (*status, text(body)))
        .collect();
    Client::connect(
        world
            .command(arguments)
            .env("GEMINI_API_KEY", KEY)
            .env("AGY_SEARCH_ENGINE", "gemini"),
    )
}

fn ended(reason: &str, text: &str) -> (u16, Value) {
    (
        200,
        json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": reason}]}),
    )
}

fn error(status: u16, message: &str, details: Value) -> (u16, Value) {
    (
        status,
        json!({"error": {"code": status, "message": message, "details": details}}),
    )
}

fn grounded() -> (u16, Value) {
    let support = |end, text, chunks: &[u8]| json!({"segment": {"endIndex": end, "text": text}, "groundingChunkIndices": chunks});
    let parts = json!([{"text": "Hmm. Go.", "thought": true}, {"text": "九点开。Go. "}, {}, {"text": "Go. Run `x[1]`[5] now."}]);
    let grounding = json!({
        "groundingChunks": [{}, {"web": {"uri": format!("{REDIRECT}a"), "title": "ferry.test"}},
            {"web": {"uri": "https://b.test/?q=a b", "title": "Some title"}}],
        "groundingSupports": [support(12, "九点开。", &[0, 1, 9]), support(3, "Go.", &[2]),
            support(99, "Run `x", &[1]), support(4, "not there", &[2])],
        "webSearchQueries": ["ferry times", "渡轮"],
    });
    (
        200,
        json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP", "groundingMetadata": grounding}]}),
    )
}

#[test]
fn one_call_gives_marks_sources_and_searches() {
    let world = World::new(&[]);
    let mut client = serve(&world, &[grounded()], &[]);
    insta::assert_snapshot!(world.stable(&client.answer("ferries")).replace(REDIRECT, "[redirect]/"), @r"
    九点开。[1]Go. Go.[2] Run `x[1]`[1] now.

    Sources:
    [1] ferry.test [redirect]/a
    [2] https://b.test/?q=a%20b

    Google searches: ferry times; 渡轮

    Searched [today].
    ");
    client.answer("ferries");
    let state = world.google.state();
    let (head, body) = &state.calls[0];
    has(
        head,
        &[
            "POST /v1beta/models/gemini-flash-lite-latest:generateContent ",
            &format!("x-goog-api-key: {KEY}"),
        ],
    );
    assert_eq!(format!("{head}{body}").matches(KEY).count(), 1);
    assert_eq!(body["tools"], json!([{"google_search": {}}]));
    assert_eq!(
        (state.calls.len(), state.hosts.len(), world.count("starts")),
        (2, 0, 0)
    );
}

/// Every outcome as the model reads it, with the number of calls that it cost.
#[test]
fn each_reply_is_told_apart() {
    let help = json!({"@type": "type.googleapis.com/google.rpc.Help"});
    let replies = [
        ended("STOP", "From memory."),
        ended("MAX_TOKENS", "Half"),
        ended("RECITATION", "Lyrics"),
        ended("OTHER", ""),
        (200, json!({"promptFeedback": {"blockReason": "SAFETY"}})),
        (200, json!({})),
        (200, json!("<html>Sign in to the Wi-Fi</html>")),
        (200, json!("x".repeat(5 << 20))),
        (302, json!("")),
        error(
            400,
            &format!("Bad: {KEY}"),
            json!([{"reason": "API_KEY_INVALID"}]),
        ),
        (
            400,
            json!({"error": {"message": "Not here.", "status": "FAILED_PRECONDITION"}}),
        ),
        error(401, "Who?", json!([])),
        error(402, "No credit.", json!([])),
        error(403, "Not enabled.", json!([])),
        error(404, "Retired; use next.", json!([])),
        error(
            429,
            "Daily.",
            json!([{"violations": [{"quotaId": "CallsPerDay"}]}, {"retryDelay": "1s"}]),
        ),
        error(429, "Exceeded, limit: 0", json!([])),
        error(429, "Exceeded.", json!([help])),
        error(429, "Soon.", json!([help, {"retryDelay": "0.1s"}])),
        error(429, "Late.", json!([help, {"retryDelay": "500s"}])),
        (503, json!("<h1>Down</h1>")),
    ];
    let report = replies.map(|reply| {
        let world = World::new(&[]);
        let mut client = serve(&world, &[reply], &["--log-level=trace"]);
        let id = client.start("q");
        let text = client.outcome(id).unwrap_or_else(|text| text);
        lacks(&world.logs(), &[KEY]);
        format!(
            "{}\n(calls: {})\n\n",
            world.stable(&text),
            world.google.state().calls.len()
        )
    });
    insta::assert_snapshot!(report.concat());
}

#[test]
fn rejected_fields_are_dropped_and_the_retry_remains() {
    let world = World::new(&[]);
    let rejections = ["Thinking level is not supported.", "Unknown name \"store\""]
        .map(|m| error(400, m, json!([])));
    let mut client = serve(
        &world,
        &[&rejections[..], &[ended("OTHER", ""), grounded()]].concat(),
        &[],
    );
    client.answer("one");
    client.answer("two");
    let calls = &world.google.state().calls;
    let sent = calls
        .iter()
        .map(|(_, body)| ["generationConfig", "store"].map(|f| body.get(f).is_some()));
    assert!(sent.eq([
        [true, true],
        [false, true],
        [false; 2],
        [false; 2],
        [false; 2]
    ]));
}

#[test]
fn the_key_is_spent_only_when_the_engine_is_named() {
    let world = World::new(&["fail 'Individual quota reached.'"]);
    serve(&world, &[grounded()], &["--engine=agy"]).error("q");
    assert!(world.google.state().calls.is_empty());
    has(
        &serve(&world, &[grounded()], &["--engine=agy,gemini"]).answer("q"),
        &["九点开", " with gemini."],
    );
    has(
        &world.serve(&["--engine=agy,gemini"]).error("q"),
        &["GEMINI_API_KEY is not set", "quota reached"],
    );
}

#[test]
fn a_hanging_engine_leaves_time_for_the_next() {
    let world = World::new(&["hang"]);
    has(
        &serve(
            &world,
            &[grounded()],
            &["--engine=agy,gemini", "--timeout=6"],
        )
        .answer("q"),
        &["九点开"],
    );
    world.assert_nothing_left();
}
