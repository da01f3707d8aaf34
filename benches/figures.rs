//! The figures in docs/performance.md.
//!
//! Search times come from the tests' stand-ins, which sleep for modelled delays, so they measure
//! agy-search and not Google. Pages come from loopback. Memory is read from Linux's /proc.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use serde_json::json;
use support::*;

const START_UP: &str = "sleep 4";
const SEARCH: Duration = Duration::from_secs(3);
/// Planning, the search, and the model's restatement.
const TURN: &str = "sleep 2.5; tool 2 ACTIVE search_web; sleep 3; store summary steps/2/output.txt
                    tool 2 DONE search_web; sleep 5; answer Restated";
/// For each figure that is a median.
const RUNS: usize = 21;

fn main() {
    modelled_searches();
    own_time();
    page_reading();
    server_memory();
    show(
        "binary",
        fs::metadata(BINARY).unwrap().len() as f64 / 1e6,
        "MB",
    );
}

fn modelled_searches() {
    let world = World::new(&[TURN]);
    world.write("start", START_UP);
    let links = ["a", "b", "c", "d"].map(|site| format!("{REDIRECT}https://{site}.test/"));
    world.summary(
        "One.[1][2] Two.[3][4]",
        &links.each_ref().map(String::as_str),
    );
    let baseline = [
        "--prompt",
        "q",
        "--output-format",
        "json",
        "--print-timeout",
        "90s",
    ];
    let mut agy = world.command_of(&world.path("bin/agy"), &baseline);
    show_once("modelled: agy by itself", || run(&mut agy, ""));

    let mut client = world.serve(&["--keep-warm=2m"]);
    show_once("modelled: first search", || client.answer("one"));
    thread::sleep(Duration::from_secs(5)); // The spare starts meanwhile.
    show_once("modelled: next search", || client.answer("two"));
    show_median("repeated search", |_| client.answer("two"));
    show_median("repeated search through the hook", |_| {
        world.hook_text(&[], "two")
    });

    let reply = json!({"candidates": [{"content": {"parts": [{"text": "One."}]}}]});
    world
        .web
        .route("/v1beta/", [Response::json(200, reply).after(SEARCH)]);
    let mut command = world.command(&["--engine=gemini"]);
    let mut client = Client::connect(command.env("GEMINI_API_KEY", "made-up"));
    show_once("modelled: Gemini API search", || client.answer("one"));
}

fn own_time() {
    let world = World::new(&[]);
    show_median("start to tool list", |_| listed_server(&world));
    let results = json!({"results": [{"url": "https://a.test/", "content": "Words."}]});
    world.web.route("/search", [Response::json(200, results)]);
    let search = [
        "search",
        "--engine=searxng",
        "--searxng-url",
        &world.web.url,
        "q",
    ];
    show_median("whole search command, instant SearXNG", |_| {
        assert_eq!(world.run(&search).code, 0)
    });
}

fn page_reading() {
    let world = World::new(&[]);
    for (name, content_type, generate) in [
        ("a.html", "text/html", manual as fn(usize) -> String),
        ("a.py", "text/plain", source_file),
        ("a.json", "application/json", one_line_json),
    ] {
        let mut client = world.serve(&[]);
        for kilobytes in [100, 1000, 10_000] {
            let body = generate(kilobytes * 1000);
            let path = format!("/{kilobytes}/{name}");
            world
                .web
                .route(&path, [Response::new(200, content_type, body)]);
            let url = |run| format!("http://docs.test{path}?{run}");
            let label = format!("{kilobytes} kB {name}");
            show_median(&format!("{label}: first piece"), |run| {
                client.fetch(url(run)).unwrap()
            });
            let next_piece = json!({"url": url(RUNS - 1), "offset": 30_000});
            show_median(&format!("{label}: later piece"), |_| {
                client.fetch(next_piece.clone()).unwrap()
            });
            let query = json!({"url": url(RUNS - 1), "query": "fare of line 77"});
            show_median(&format!("{label}: query"), |_| {
                client.fetch(query.clone()).unwrap()
            });
        }
        show_memory(&format!("memory after every {name}"), &client, "VmRSS");
    }
}

/// A page of about `bytes`, with headings, prose, links and highlighted code.
fn manual(bytes: usize) -> String {
    let prose = "The fare depends on <a href=/zones>the zones</a> that the <b>journey</b> crosses, and on the hour. ";
    let code = "<span class=k>let</span> fare = <span class=f>price</span>(zones);\n";
    let mut html = String::from("<title>Manual</title><main><h1>Manual</h1>");
    let mut line = 0;
    while html.len() < bytes {
        html += &format!(
            "<h2 id=l{line}>Line {line}</h2><p>{}</p><pre>{}</pre>",
            prose.repeat(6),
            code.repeat(5)
        );
        line += 1;
    }
    html
}

/// Python of about `bytes`, with classes and their methods.
fn source_file(bytes: usize) -> String {
    let mut source = String::new();
    let mut line = 0;
    while source.len() < bytes {
        source += &format!("class Line{line}:\n");
        for zone in 0..12 {
            source += &format!(
                "    def fare_{zone}(self, hour):\n        # It depends on the hour.\n        return price({zone}, hour)\n\n"
            );
        }
        line += 1;
    }
    source
}

/// An object of about `bytes`, without any white space.
fn one_line_json(bytes: usize) -> String {
    let entry = |line| json!({"name": format!("Line {line}"), "fare": {"zones": [1, 2], "note": "It depends on the hour."}});
    let count = bytes / entry(0).to_string().len();
    json!({"lines": Vec::from_iter((0..count).map(entry))}).to_string()
}

fn server_memory() {
    let world = World::new(&[CITED]);
    let mut client = listed_server(&world);
    show_memory("idle memory", &client, "VmRSS");
    show_memory("idle memory, without mapped files", &client, "RssAnon");
    for count in 1..=200 {
        client.answer(format!("q{count}"));
        if count == 20 || count == 200 {
            show_memory(&format!("memory after {count} searches"), &client, "VmRSS");
        }
    }
    world.write("turn", format!("head -c 200000000 /dev/zero; {REPLY}"));
    client.answer("flood");
    show_memory("peak memory with 200 MB of output", &client, "VmHWM");
}

fn listed_server(world: &World) -> Client {
    let mut client = world.serve(&[]);
    client.request("tools/list", json!({}));
    client
}

/// The time to drop the result, such as a server, is not counted.
fn seconds<T>(action: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _result = action();
    start.elapsed().as_secs_f64()
}

fn show_once<T>(name: &str, action: impl FnOnce() -> T) {
    show(name, seconds(action), "s");
}

/// `action` is given the number of the run.
fn show_median<T>(name: &str, mut action: impl FnMut(usize) -> T) {
    let mut times: Vec<_> = (0..RUNS).map(|run| seconds(|| action(run))).collect();
    times.sort_by(f64::total_cmp);
    show(name, times[RUNS / 2], "s");
}

fn show_memory(name: &str, client: &Client, field: &str) {
    let status = fs::read_to_string(format!("/proc/{}/status", client.process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    let kibibytes: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    show(name, kibibytes / 1024.0, "MiB");
}

#[expect(clippy::print_stdout, reason = "this is no server")]
fn show(name: &str, value: f64, unit: &str) {
    println!("{name:44}{value:10.4} {unit}");
}
