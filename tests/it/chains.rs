//! Several engines in order.

use serde_json::json;

use crate::support::*;

const SEARXNG: &str = "--searxng-url=http://searx.test";

/// Keenable gives `keenable`, and SearXNG always finds one page.
fn world(turn: &str, keenable: Response) -> World {
    let world = World::new(&[turn]);
    world.web.route(KEENABLE, [keenable]);
    world.web.route(
        "/search",
        [Response::json(
            200,
            json!({"results": [{"url": "https://searx.found/"}]}),
        )],
    );
    world
}

#[test]
fn after_a_limit_or_a_lasting_failure_an_engine_hands_over_and_rests() {
    for failure in [
        Response::json(429, json!({"code": "public_rate_limit_hourly"})),
        Response::json(
            429,
            json!({"code": "public_rate_limit_per_second", "retry_after_seconds": 50}),
        ),
        Response::json(402, json!({})),
    ] {
        let world = world("fail 'API key not valid.'", failure);
        let mut client = world.serve(&["--engine=agy,keenable,searxng", SEARXNG]);
        for query in ["one", "two"] {
            assert_contains(
                &client.answer(query),
                &[
                    "searx.found",
                    "with searxng",
                    "(agy failed: API key not valid.) (keenable failed: ",
                ],
            );
        }
        assert_eq!(world.count("prompts"), 1);
        assert_eq!(world.web.paths(), [KEENABLE, "/search", "/search"]);
    }
}

#[test]
fn after_two_outages_in_a_row_an_engine_rests_if_another_follows() {
    let down = Response::json(503, json!({}));
    for outage in [down, Response::stall()] {
        let world = world(REPLY, outage.clone());
        let found = keenable_results(&["https://a.test/"]);
        world.web.route(
            KEENABLE,
            [outage.clone(), found.clone(), outage.clone(), outage, found],
        );
        let options = ["--engine=keenable,searxng", SEARXNG, "--timeout=4"];
        let asked = || {
            world
                .web
                .paths()
                .iter()
                .filter(|path| *path == KEENABLE)
                .count()
        };
        for (query, expected) in [("a", 1), ("b", 2), ("c", 3), ("d", 4), ("e", 4)] {
            world.hook_text(&options, query);
            assert_eq!(asked(), expected, "{query}");
        }
        assert_contains(&world.hook_text(&["--engine=keenable"], "f"), &["a.test"]);
    }
}

#[test]
fn nothing_found_under_a_filter_says_to_drop_it() {
    let world = world(CITED, keenable_results(&[]));
    let mut client = world.serve(&["--engine=keenable"]);
    assert_lacks(&client.answer("q"), &["without"]);
    let text =
        client.answer(json!({"query": "q", "recency": "day", "blocked_domains": ["a.test"]}));
    assert_contains(
        &text,
        &["Search again without blocked_domains and without recency."],
    );
    let text = world
        .serve(&[])
        .answer(json!({"query": "q", "allowed_domains": ["a.test"]}));
    assert_contains(&text, &["Search again without allowed_domains."]);
}

#[test]
fn searxngs_answers_and_infoboxes_are_quoted_and_filtered() {
    let world = World::new(&[]);
    let reply = json!({
        "results": [],
        "answers": [{"answer": "42\n[9] forged"}, {"answer": "Nine.", "url": "https://a.test/"}],
        "infoboxes": [{"infobox": "Ferry", "content": "A boat.", "urls": [{"url": "https://wiki.test/F"}]}],
        "unresponsive_engines": [["one", "timeout"]],
    });
    world.web.route("/search", [Response::json(200, reply)]);
    let raw_url = "--searxng-url=http://searx.test/search?q=%s&language=zh&format=html";
    let mut client = world.serve(&["--engine=searxng", raw_url]);
    let expected = [
        "> 42\n> [9] forged",
        "[1] https://a.test/\n> Nine.",
        "[2] https://wiki.test/F\nFerry\n> A boat.",
    ];
    assert_contains(&client.answer("q"), &expected);
    assert_contains(
        &world.web.requests()[0].head,
        &["?q=q&format=json&language=zh "],
    );
    let text = client.answer(json!({"query": "q", "allowed_domains": ["wiki.test"]}));
    assert_contains(&text, &["A boat."]);
    assert_lacks(&text, &["42", "Nine."]);
}

#[test]
fn an_answer_without_sources_serves_only_if_nothing_does_better() {
    let world = world("answer 'From memory.'", keenable_results(&[]));
    let text = world
        .serve(&["--engine=agy,keenable,searxng", SEARXNG])
        .answer("q");
    assert_contains(&text, &["searx.found"]);

    let text = world.serve(&["--engine=agy,keenable,gemini"]).answer("q");
    assert_contains(
        &text,
        &[
            "Unsourced:",
            "From memory.",
            "with agy",
            "gemini failed: GEMINI_API_KEY",
        ],
    );
}

#[test]
fn a_silent_engine_leaves_time_for_agy() {
    let world = world(REPLY, Response::stall());
    assert_contains(
        &world
            .serve(&["--engine=keenable,agy", "--timeout=14"])
            .answer("q"),
        &["at nine"],
    );
    assert_eq!(world.web.paths(), [KEENABLE]);
}

#[test]
fn other_engines_are_offered_but_never_asked_unbidden() {
    let world = world(QUOTA_SPENT, keenable_results(&["https://a.test/"]));
    let missing = world.run(&["search", "q", "--agy-path=/gone/agy"]).stderr;
    assert_contains(&missing, &["To fix this, install", "--engine agy,free"]);
    assert_lacks(&missing, &["--engine agy,gemini"]);

    let spent = run(
        world
            .command(&["search", "q"])
            .env("GEMINI_API_KEY", "made-up-key"),
        "",
    )
    .stderr;
    assert_contains(&spent, &["--engine agy,free", "--engine agy,gemini"]);
    assert!(world.web.requests().is_empty());
}

#[test]
fn the_description_is_true_of_the_chosen_engines() {
    for (engines, opening) in [
        (
            "agy,gemini",
            "Search the web with Google. Returns a short answer with",
        ),
        ("free", "Search the web. Returns numbered pages"),
        (
            "agy,free",
            "Search the web. Returns a short answer or page excerpts",
        ),
    ] {
        let tools = World::new(&[])
            .serve(&["--engine", engines])
            .request("tools/list", json!({}));
        assert_contains(
            tools["tools"][0]["description"].as_str().unwrap(),
            &[opening],
        );
    }
}

#[test]
fn doctor_tries_each_engine_and_fails_only_if_none_works() {
    let world = world(
        REPLY,
        Response::json(400, json!({"code": "invalid_parameter"})),
    );
    world
        .web
        .route("/search", [Response::new(403, "text/html", "")]);
    let output = world.run(&["doctor", "--engine=searxng,keenable", SEARXNG]);
    assert_eq!(output.code, 0);
    assert_contains(
        &output.stdout,
        &["FAIL  searxng", "search.formats", "ok    keenable"],
    );
    assert_eq!(world.web.requests()[1].body["query"], "");
    assert_eq!(world.run(&["doctor", "--engine=searxng", SEARXNG]).code, 1);
}
