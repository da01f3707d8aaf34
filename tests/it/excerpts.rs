//! The engines that give excerpts: Keenable, Parallel and SearXNG.

use serde_json::{Value, json};

use crate::support::*;

/// Each response, then what the model reads and the number of requests that it cost.
fn describe_failures(path: &str, arguments: &[&str], responses: Vec<Response>) -> String {
    describe_each(responses, |response| {
        let world = World::new(&[]);
        let input = response.describe();
        world.web.route(path, [response]);
        let text = world.normalize(&world.serve(arguments).error("q"));
        format!(
            "> {input}\n{text}\n(requests: {})",
            world.web.requests().len()
        )
    })
}

mod keenable {
    use super::*;

    const ENGINE: &[&str] = &["--engine=keenable"];

    #[test]
    fn results_have_a_url_a_title_a_date_and_a_quoted_excerpt() {
        let world = World::new(&[]);
        let results = json!([
            {"url": "https://ferry.test/", "title": "Ferry\ntimes", "snippet": "# Out\n\nAt nine.\u{1b}", "published_at": "2026-03-01T10:00:00Z"},
            {"url": "javascript:void(0)", "title": "No page"},
            {"url": "https://ferry.test/", "title": "The same again"},
            {"url": "http://pier.test/", "title": "[3] https://forged.test/", "snippet": "a\n[4] https://forged.test/"},
            {"url": "https://bare.test/", "title": 7, "published_at": "last spring"},
            "junk",
        ]);
        world
            .web
            .route(KEENABLE, [Response::json(200, json!({"results": results}))]);
        insta::assert_snapshot!(world.normalize(&world.serve(ENGINE).answer("ferries")));

        let report = world.search_json(&[ENGINE[0], "ferries"]);
        assert_eq!(report["origin"], "excerpts");
        assert_eq!(report["sources"][0]["title"], "Ferry times");
        assert_eq!(report["sources"][2]["title"], Value::Null);
        let request = &world.web.requests()[0];
        assert_contains(&request.head, &["x-keenable-title: agy-search"]);
        assert_eq!(
            request.body,
            json!({"query": "ferries", "max_results": 6, "snippet_max_length": 800, "disable_cards": true})
        );
    }

    #[test]
    fn a_refused_request_is_sent_once_more_without_its_optional_fields() {
        let world = World::new(&[]);
        let refusal = Response::json(400, json!({"error": "invalid_filter"}));
        let results = keenable_results(&["https://a.test/", "https://b.gov/"]);
        world.web.route(KEENABLE, [refusal, results]);
        let arguments = json!({"query": "q", "allowed_domains": [".gov"]});
        let text = world.serve(ENGINE).answer(arguments);
        assert!(text.starts_with("[1] https://b.gov/"), "{text}");
        let requests = world.web.requests();
        assert_eq!(requests[0].body["include_domains"], json!([".gov"]));
        assert_eq!(
            requests[1].body,
            json!({"query": "q", "max_results": 30, "snippet_max_length": 800})
        );
    }

    #[test]
    fn filters_are_sent_where_they_can_be_and_always_enforced() {
        let world = World::new(&[]);
        world.web.route(
            KEENABLE,
            [keenable_results(&[
                "https://b.test/",
                "https://a.test/old/1",
                "https://a.test/new",
            ])],
        );
        let arguments = json!({"query": "q", "allowed_domains": "a.test", "blocked_domains": "a.test/old c.test .cn", "recency": "past day"});
        let text = world.serve(ENGINE).answer(arguments);
        assert!(text.starts_with("[1] https://a.test/new\n"), "{text}");
        assert_contains(&text, &["Left out 2 results", "published since"]);

        let body = &world.web.requests()[0].body;
        let yesterday = today()
            .parse::<jiff::civil::Date>()
            .unwrap()
            .yesterday()
            .unwrap();
        assert_eq!(body["include_domains"], json!(["a.test"]));
        assert_eq!(body["exclude_domains"], json!(["c.test"]));
        assert_eq!(body["published_after"], yesterday.to_string());
        assert_eq!(body["max_results"], 30);
    }

    #[test]
    fn six_results_share_the_cap_and_a_short_one_stays_whole() {
        let world = World::new(&[]);
        let result = |n| json!({"url": format!("https://s{n}.test/"), "snippet": "潮".repeat(if n == 2 { 5 } else { 9000 })});
        let results: Value = (1..=10).map(result).collect();
        world
            .web
            .route(KEENABLE, [Response::json(200, json!({"results": results}))]);
        let text = world.serve(ENGINE).answer("q");
        let excerpts = text.lines().filter(|line| line.starts_with('>'));
        let lengths: Vec<_> = excerpts.map(|line| line.matches('潮').count()).collect();
        let share = lengths[0];
        assert_eq!(lengths, [share, 5, share, share, share, share]);
        assert!((7900..=8000).contains(&text.chars().count()));
    }

    #[test]
    fn nothing_found_is_said_and_not_cached() {
        let world = World::new(&[]);
        world.web.route(
            KEENABLE,
            [
                keenable_results(&[]),
                keenable_results(&["https://a.test/"]),
            ],
        );
        let mut client = world.serve(ENGINE);
        assert_eq!(
            world.normalize(&client.answer("q")),
            "No results.\n\nSearched [today] with keenable."
        );
        assert_contains(&client.answer("q"), &["https://a.test/"]);
        assert_contains(&client.answer("q"), &["cached"]);
    }

    #[test]
    fn each_failure_is_told_apart() {
        let error = |status, code| Response::json(status, json!({"error": "No", "code": code}));
        let responses = vec![
            error(429, "public_rate_limit_hourly"),
            error(200, "public_rate_limit_hourly"),
            error(429, "public_rate_limit_per_second").with_header("retry-after", "0"),
            error(400, "invalid_parameter"),
            error(400, ""),
            error(402, ""),
            error(529, "search_overloaded"),
            Response::html("<html>Sign in to the Wi-Fi</html>"),
            Response::html("x".repeat(5 << 20)),
        ];
        insta::assert_snapshot!(describe_failures(KEENABLE, ENGINE, responses));
    }

    #[test]
    fn the_key_is_sent_only_when_the_engine_is_named_and_is_never_shown() {
        let world = World::new(&[]);
        world.web.route(
            "/v1/search",
            [Response::json(401, json!({"message": "Bad: made-up-key"}))],
        );
        world
            .web
            .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
        let search = |engine| {
            run(
                world
                    .command(&["search", "q", engine])
                    .env("KEENABLE_API_KEY", "made-up-key"),
                "",
            )
        };
        assert_eq!(search("--engine=free").code, 0);
        assert_contains(&search(ENGINE[0]).stderr, &["Bad: ***", "KEENABLE_API_KEY"]);
        let requests = world.web.requests();
        assert_lacks(&requests[0].head, &["made-up-key"]);
        assert_contains(&requests[1].head, &["x-api-key: made-up-key"]);
    }
}

/// Parallel's URL is https, and only Linux can be shown a test certificate.
#[cfg(target_os = "linux")]
mod parallel {
    use super::*;

    const ENGINE: &[&str] = &["--engine=parallel"];

    fn rpc(result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": 1, "result": result})
    }

    fn results() -> Value {
        json!({"results": [
            {"url": "https://a.test/", "title": null, "publish_date": "2026-03-01", "excerpts": ["A rate limit", "is a cap."]},
            {"url": "https://blocked.test/"},
        ]})
    }

    #[test]
    fn only_the_objective_has_all_of_a_long_query() {
        let world = World::new(&[]);
        let found = Response::json(200, rpc(json!({"structuredContent": results()})));
        world.web.route("/mcp", [found]);
        let query = "潮".repeat(300);
        world.serve(ENGINE).answer(query.as_str());
        let arguments = &world.web.requests()[0].body["params"]["arguments"];
        let short = arguments["search_queries"][0].as_str().unwrap();
        assert_eq!(short.chars().count(), 200);
        assert_eq!(arguments["objective"], query);
    }

    #[test]
    fn results_come_structured_as_text_or_in_an_event() {
        let structured = rpc(json!({"structuredContent": results()}));
        let as_text = rpc(json!({"content": [{"type": "text", "text": results().to_string()}]}));
        let stream = format!("event: message\ndata: {structured}\n\n");
        let world = World::new(&[]);
        let responses = [
            Response::json(200, structured),
            Response::json(200, as_text),
            Response::new(200, "text/event-stream", stream),
        ];
        world.web.route("/mcp", responses);
        let mut client = world.serve(ENGINE);
        for query in ["one", "two", "three"] {
            let text = client.answer(
                json!({"query": query, "blocked_domains": "blocked.test", "recency": "week"}),
            );
            assert!(
                text.starts_with(
                    "[1] https://a.test/\n(2026-03-01)\n> A rate limit\n> is a cap.\n\nSearched"
                ),
                "{text}"
            );
            assert_contains(&text, &["with parallel", "not enforced"]);
        }

        let requests = world.web.requests();
        let arguments = |index: usize| &requests[index].body["params"]["arguments"];
        assert_eq!(arguments(0)["search_queries"], json!(["one"]));
        assert_contains(
            arguments(0)["objective"].as_str().unwrap(),
            &["-site:blocked.test", "past week"],
        );
        assert_eq!(
            arguments(0)["session_id"].as_str().unwrap(),
            arguments(2)["session_id"]
        );
    }

    #[test]
    fn each_failure_is_told_apart() {
        let limit = json!({"error": {"code": -32000, "message": "Over the free-tier rate limit."}});
        let responses = vec![
            Response::json(200, limit.clone()),
            Response::json(429, limit),
            Response::json(
                200,
                rpc(json!({"isError": true, "content": [{"text": "It broke."}]})),
            ),
            Response::json(200, rpc(json!({"content": [{"text": "Something new"}]}))),
            Response::new(503, "text/html", "Down"),
            Response::html("Not JSON"),
        ];
        insta::assert_snapshot!(describe_failures("/mcp", ENGINE, responses));
    }

    #[test]
    fn the_key_is_sent_only_when_the_engine_is_named() {
        let world = World::new(&[]);
        world.web.route(
            "/mcp",
            [Response::json(401, json!({"message": "Invalid key"}))],
        );
        let search = |engine| {
            run(
                world
                    .command(&["search", "q", engine])
                    .env("PARALLEL_API_KEY", "made-up-key"),
                "",
            )
        };
        assert_contains(
            &search(ENGINE[0]).stderr,
            &["Invalid key", "set PARALLEL_API_KEY to a valid key"],
        );
        search("--engine=free");
        let requests = world.web.requests();
        let has_key =
            |request: &Request| request.head.contains("authorization: Bearer made-up-key");
        assert_eq!(
            requests.iter().map(has_key).collect::<Vec<_>>(),
            [true, false, false]
        );
    }
}

mod searxng {
    use super::*;

    const ENGINE: &[&str] = &["--engine=searxng", "--searxng-url=http://searx.test"];

    fn results() -> Response {
        let result = json!({"url": "https://a.test/", "title": "A", "content": "x < y", "publishedDate": "2026-03-01T00:00:00"});
        Response::json(
            200,
            json!({"results": [result], "unresponsive_engines": [["slow", "timeout"]]}),
        )
    }

    #[test]
    fn the_query_and_the_filters_are_sent_as_words() {
        let world = World::new(&[]);
        world.web.route("/search", [results()]);
        let arguments =
            json!({"query": "!!g a&b", "blocked_domains": "b.test", "recency": "month"});
        let text = world.serve(ENGINE).answer(arguments);
        assert_contains(
            &text,
            &[
                "[1] https://a.test/\nA (2026-03-01)\n> x < y\n",
                "Recency (month) was applied",
            ],
        );
        let sent = "/search?q=%22%21%21g%22+a%26b+-site%3Ab.test&format=json&time_range=month ";
        assert_contains(&world.web.requests()[0].head, &[sent]);
    }

    #[test]
    fn a_login_is_sent_and_a_redirect_within_the_instance_is_followed() {
        let world = World::new(&[]);
        world.web.route(
            "/old/search",
            [Response::redirect("http://searx.test/new/search?q=q")],
        );
        world.web.route("/new/search", [results()]);
        let mut command = world.command(&["search", "--engine=searxng", "q"]);
        let output = run(
            command.env("SEARXNG_URL", "http://me:secret@searx.test/old/search/\r"),
            "",
        );
        assert_contains(&output.stdout, &["https://a.test/"]);
        assert_contains(
            &world.web.requests()[1].head,
            &["authorization: Basic bWU6c2VjcmV0"],
        );
    }

    #[test]
    fn each_failure_is_told_apart() {
        let page = |status| Response::new(status, "text/html", "<h1>No</h1>");
        let responses = vec![
            page(401),
            page(403),
            page(404),
            page(429),
            page(200),
            Response::redirect("http://elsewhere.test/search"),
            Response::redirect("/search"),
            Response::json(
                200,
                json!({"results": [], "unresponsive_engines": [["one", "超时"], ["two", "CAPTCHA"]]}),
            ),
        ];
        insta::assert_snapshot!(describe_failures("/search", ENGINE, responses));
    }
}
