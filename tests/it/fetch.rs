//! `web_fetch` and the `fetch` command. Every page comes from the test's own server.

use std::{io::Write, os::unix::fs::symlink};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::*;

const REDIRECTED: &str = "The request was redirected here, so this may be another page.";
const PAGE: &str = "http://docs.test/page";
const PROSE: &str = "Boats leave the quay in all weathers, and the crew checks every ticket. ";

fn world(response: Response) -> World {
    let world = World::new(&[]);
    world.web.route("/page", [response]);
    world
}

fn gzipped(name: &str, body: &[u8]) -> Response {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).unwrap();
    Response::new(200, "text/plain", encoder.finish().unwrap())
        .with_header("content-encoding", name)
}

/// Thirty sections under three chapters. Sections 12 and 25 have something to find.
fn manual() -> Response {
    let mut html =
        String::from("<title>Manual</title><nav><a href=/>Home</a></nav><main><h1>Manual</h1>");
    for number in 0..30 {
        if number % 10 == 0 {
            html += &format!("<h2>Chapter {}</h2>", number / 10);
        }
        let special = match number {
            12 => "Dogs need a <a href=/pets>pet ticket</a> and a <a href=/shop>lead</a>.",
            25 => "自行车可以免费上船。 Dogs may stay on deck.",
            _ => "",
        };
        html += &format!(
            "<h3 id=s{number}>Section {number}</h3><p>{special} {}</p>",
            PROSE.repeat(4)
        );
    }
    Response::html(html)
}

#[test]
fn a_page_is_its_title_its_url_and_its_content() {
    let html =
        "<title>Ferries</title><main><h1>Times</h1><p>At nine.\x1b made-up-key-0123456789</main>";
    let world = world(Response::html(html));
    world.web.route("/old", [Response::redirect("/page")]);
    let mut command = world.command(&["--engine=gemini"]);
    let text = Client::connect(command.env("GEMINI_API_KEY", "made-up-key-0123456789"))
        .fetch("http://me:secret@docs.test/old");
    assert_eq!(
        text.unwrap(),
        format!("Ferries\n{PAGE}\n{REDIRECTED}\n\n# Times\n\nAt nine. ***")
    );

    let head = &world.web.requests()[1].head;
    assert_contains(head, &["accept: text/markdown,", "user-agent: agy-search/"]);
    assert_lacks(head, &["authorization", "made-up-key", "referer"]);
    assert_contains(&world.logs(), &["fetch answered"]);
    assert_lacks(&world.logs(), &["docs.test"]);
}

#[test]
fn pieces_queries_and_fragments_come_from_one_download() {
    let world = world(manual());
    let mut client = world.serve(&["--max-chars=1200"]);
    let calls = [
        json!({"url": PAGE}),
        json!({"url": [format!("<{PAGE}>")], "offset": "9,000"}),
        json!({"url": format!("{PAGE}#s29")}),
        json!({"url": format!("{PAGE}#s3")}),
        json!({"url": PAGE, "prompt": "do dogs need a pet ticket?"}),
        json!({"url": PAGE, "query": "dogs"}),
        json!({"url": PAGE, "query": "自行车要收费吗"}),
        json!({"url": PAGE, "query": "what is a zebra"}),
        json!({"url": PAGE, "offset": 99999}),
    ];
    let report = calls.map(|arguments| {
        let text = client
            .fetch(arguments.clone())
            .unwrap_or_else(|error| error);
        assert!(text.chars().count() <= 1200);
        let lines = text.lines().filter(|line| !line.contains("is cached"));
        let text = lines.collect::<Vec<_>>().join("\n");
        format!(
            "> {arguments}\n{}",
            text.replace(PROSE.trim_end(), "[prose]")
        )
    });
    insta::assert_snapshot!(report.join("\n\n"));
    assert_eq!(world.web.requests().len(), 1);
}

#[test]
fn the_commands_pieces_rejoin() {
    let world = world(manual());
    let piece = |options: &[&str]| -> Value {
        let output = world.run(&[&["fetch", "--json", PAGE], options].concat());
        output.stdout.parse().unwrap()
    };
    let whole = piece(&["--max-chars=100000"]);
    let first = piece(&[]);
    let rest = piece(&["--offset", &first["next_offset"].to_string()]);
    let text = |piece: &Value| piece["text"].as_str().unwrap().to_owned();
    assert_eq!(text(&first) + &text(&rest), text(&whole));

    let total_chars = text(&whole).chars().count();
    let expected = json!({
        "url": PAGE, "title": "Manual", "text": text(&rest),
        "offset": first["next_offset"], "next_offset": null, "rest_offset": total_chars,
        "total_chars": total_chars,
        "notes": ["This is a new download, so the page may have changed.", "Under: Chapter 2"],
    });
    assert_eq!(rest, expected);
}

#[test]
fn a_name_gives_its_entry_and_the_offset_of_the_next() {
    let entry = |n| format!("<dt>--deck-{n}<dd>Opens deck {n}, and never --deck-7. {PROSE}");
    let entries: String = (0..200).map(entry).collect();
    let world = world(Response::html(format!(
        "<h1>Ferry</h1><h2>Options</h2><dl>{entries}</dl><h2>Bugs</h2>Many."
    )));
    let mut client = world.serve(&[]);
    let text = client
        .fetch(json!({"url": PAGE, "query": "--deck-7"}))
        .unwrap();
    assert_contains(
        &text,
        &["## Options\n\n--deck-7\n\nOpens deck 7,", "Found by name"],
    );
    assert_eq!(text.matches("Opens").count(), 1);

    let offset = text.split("offset=").nth(1).unwrap().split(']').next();
    let next = client
        .fetch(json!({"url": PAGE, "offset": offset}))
        .unwrap();
    assert_contains(&next, &["\n\n--deck-8\n"]);
    assert_lacks(&next, &["deck 7"]);
    assert!(next.ends_with("Later sections: Bugs"), "{next}");
}

#[test]
fn a_part_of_a_table_comes_with_its_header() {
    let rows = (0..200).map(|n| format!("<tr><td>Line{n}x<td>{n}.50"));
    let html = format!(
        "<table><tr><th>Line<th>Fare{}</table>",
        rows.collect::<String>()
    );
    let markdown = (0..200).map(|n| format!("| Line{n}x | {n}.50 |\n"));
    let markdown = format!(
        "| Line | Fare |\n|---|---|\n{}",
        markdown.collect::<String>()
    );
    for response in [
        Response::html(html),
        Response::new(200, "text/markdown", markdown),
    ] {
        let world = world(response);
        let mut client = world.serve(&["--max-chars=900"]);
        for mut arguments in [json!({"offset": 2000}), json!({"query": "Line150x"})] {
            arguments["url"] = PAGE.into();
            let text = client.fetch(arguments).unwrap();
            assert_contains(&text, &["| Line | Fare |\n|---|---|\n"]);
            assert_lacks(&text, &["Line1x"]);
        }
        let output = world.run(&["fetch", "--json", "--offset=2000", PAGE]);
        assert_lacks(&output.stdout, &["Fare"]);
    }
}

#[test]
fn the_command_fails_with_1_and_a_wrong_url_with_2() {
    let world = World::new(&[]);
    let output = world.run(&["fetch", "--json", PAGE]);
    assert_eq!(output.code, 1);
    assert_contains(&output.stdout, &[r#"{"error":{"kind":"http_error""#]);
    assert_contains(
        &output.stderr,
        &["Fetch failed: docs.test answered HTTP 404"],
    );
    assert_eq!(world.run(&["fetch", "file:///etc/hostname"]).code, 2);
}

#[test]
fn text_passes_through_in_its_declared_charset() {
    let text = "# 潮\n\n  Use `a_b[1]` and <T>.";
    let gbk = [
        b"# \xb3\xb1".as_slice(),
        text.trim_start_matches("# 潮").as_bytes(),
    ]
    .concat();
    for response in [
        Response::new(200, "text/markdown", text),
        Response::new(200, "application/json", text),
        Response::new(200, "text/x-rust; charset=GBK", gbk),
        Response::new(200, "video/mp2t", text),
        gzipped("gzip", text.as_bytes()),
        gzipped("X-GZIP", text.as_bytes()),
    ] {
        let page = world(response).serve(&[]).fetch(PAGE).unwrap();
        assert!(page.ends_with(&format!("{PAGE}\n\n{text}")), "{page}");
    }
}

/// Each response, then what the model reads.
#[test]
fn what_cannot_be_read_says_why() {
    let responses = [
        Response::new(403, "text/html", "No"),
        Response::new(503, "text/html", "No"),
        Response::json(403, json!({"message": "API rate limit exceeded."})),
        Response::new(
            401,
            "text/html",
            format!("<title>Sign in</title>{}", PROSE.repeat(30)),
        ),
        Response::new(429, "text/plain", "").with_header("retry-after", "10800"),
        Response::new(202, "text/plain", "Queued."),
        Response::html("<h1>Checking your browser</h1>"),
        Response::html("Packed").with_header("content-encoding", "BR"),
        Response::html("Not packed").with_header("content-encoding", "gzip"),
        Response::html(""),
        Response::html("<div id=app></div><script src=app.js></script>"),
        Response::new(200, "image/png", "PNG"),
        Response::new(200, "application/zip", "PK\0"),
        Response::redirect("/page"),
        Response::redirect("file:///etc/hostname"),
        Response::html("<meta http-equiv=refresh content='0;url=/page?again'>"),
        Response::html("<div>".repeat(200_000)),
    ];
    let report = describe_each(responses, |response| {
        let input = response.describe();
        format!(
            "> {input}\n{}",
            world(response).serve(&[]).fetch(PAGE).unwrap_err()
        )
    });
    insta::assert_snapshot!(report);
}

#[test]
fn the_size_limit_counts_after_decompression() {
    let world = world(gzipped("gzip", &vec![b'a'; 17 << 20]));
    assert_contains(&world.serve(&[]).fetch(PAGE).unwrap_err(), &["over 16 MB"]);
}

#[test]
fn a_slow_site_is_given_up_on_while_other_calls_are_answered() {
    let world = world(Response::stall());
    world
        .web
        .route("/quick", [Response::new(200, "text/plain", "Quick.")]);
    let mut client = world.serve(&["--timeout=3"]);
    let slow = client.start_tool("web_fetch", json!({"url": PAGE}));
    client.await_progress(slow, "Downloading");
    assert_contains(
        &client.fetch("http://docs.test/quick").unwrap(),
        &["Quick."],
    );
    assert_contains(&client.outcome(slow).unwrap_err(), &["too slow"]);
}

#[test]
fn a_pdf_goes_through_pdftotext_which_a_cancel_stops() {
    let world = world(Response::new(
        200,
        "application/octet-stream",
        "%PDF-1.7 Fares",
    ));
    world.web.route(
        "/slow",
        [Response::new(200, "application/pdf", "%PDF-1.7 hang")],
    );
    // An app's PATH lacks this directory.
    std::fs::create_dir_all(world.path("home/.local/bin")).unwrap();
    symlink(
        format!("{PROJECT}/tests/it/support/pdftotext.sh"),
        world.path("home/.local/bin/pdftotext"),
    )
    .unwrap();
    let mut client = world.serve(&[]);
    assert_eq!(
        client.fetch(PAGE).unwrap(),
        format!("{PAGE}\n\nFares\nPage two")
    );

    let late = world.run(&["fetch", "--timeout=1", "http://docs.test/slow"]);
    assert_contains(
        &late.stderr,
        &["timed out while the page was being converted"],
    );
    world.assert_nothing_left();

    let id = client.start_tool("web_fetch", json!({"url": "http://docs.test/slow"}));
    wait_until("both readings", || world.running() == 2);
    client.cancel(id);
    world.assert_nothing_left();
    wait_until("the log line", || world.logs().contains("fetch cancelled"));
}

#[test]
fn this_machine_is_read_only_with_fetch_any() {
    let world = world(Response::html("Private."));
    let own_page = format!("{}/page", world.web.url);
    world
        .web
        .route("/redirect", [Response::redirect(&own_page)]);
    world.web.route(
        "/refresh",
        [Response::html(format!(
            "<meta http-equiv=refresh content='0;url={own_page}'>"
        ))],
    );
    let by_name = own_page.replace("127.0.0.1", "localhost");
    let mut client = world.serve(&[]);
    for raw_url in [
        &own_page,
        &by_name,
        "http://docs.test/redirect",
        "http://docs.test/refresh",
    ] {
        assert_contains(&client.fetch(raw_url).unwrap_err(), &["--fetch any"]);
    }
    assert_eq!(world.web.paths(), ["/redirect", "/refresh"]);
    assert_contains(
        &world.serve(&["--fetch=Any"]).fetch(own_page).unwrap(),
        &["Private."],
    );
}

#[test]
fn fetch_off_removes_the_tool_and_every_word_of_it() {
    let world = world(Response::html("Words."));
    world.web.route(KEENABLE, [keenable_results(&[PAGE])]);
    let mut client = world.serve(&["--fetch=off", "--engine=keenable"]);
    assert_lacks(
        &client.request("tools/list", json!({})).to_string(),
        &["web_fetch"],
    );
    assert_lacks(&client.answer("q"), &["web_fetch"]);
    let id = client.start_tool("web_fetch", json!({"url": PAGE}));
    assert!(client.receive(|message| message["id"] == id)["error"].is_object());
    assert_eq!(world.run(&["fetch", "--fetch=off", PAGE]).code, 1);
}

/// Both hosts are https, and only Linux can be shown a test certificate.
#[test]
#[cfg(target_os = "linux")]
fn a_google_link_to_a_github_file_is_followed_and_read_raw() {
    let world = World::new(&[]);
    world.web.route(
        "/o/r/main/lib.rs",
        [Response::new(200, "text/plain", "// One\nfn two() {}\n")],
    );
    let link = format!("{REDIRECT}https://github.com/o/r/blob/main/lib.rs#L2");
    let text = world.serve(&[]).fetch(link).unwrap();
    assert!(
        text.starts_with(&format!(
            "https://raw.githubusercontent.com/o/r/main/lib.rs\n{REDIRECTED}\n\nfn two() {{}}"
        )),
        "{text}"
    );
}

#[test]
fn a_result_says_when_it_is_from_another_host_or_path() {
    for (target, is_noted) in [
        ("http://other.test/docs/", true),
        ("http://docs.test/signin?next=docs", true),
        ("http://www.docs.test/docs/?lang=en", false),
    ] {
        let refresh = format!("<meta http-equiv=refresh content='0; {target}'>");
        for redirect in [Response::redirect(target), Response::html(refresh)] {
            let world = World::new(&[]);
            world
                .web
                .route("/", [redirect, Response::html("<p>Sign in.")]);
            let mut client = world.serve(&[]);
            // The second call is served from the cache.
            for _ in 0..2 {
                let text = client.fetch("http://docs.test/docs").unwrap();
                assert_eq!(text.contains("redirected"), is_noted, "{text}");
            }
            assert_lacks(&client.fetch(target).unwrap(), &["redirected"]);
        }
    }
}
