//! The figures in docs/performance.md. Search times come from the tests' stand-ins, which sleep for
//! modelled delays: they measure agy-search, not Google. Memory is read from Linux's /proc.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::json;
use support::*;

const START_UP: &str = "sleep 4";
const SEARCH: Duration = Duration::from_secs(3);
/// Planning, the search, and the model's restatement.
const TURN: &str = "sleep 2.5; tool 2 ACTIVE search_web; sleep 3; store summary steps/2/output.txt
                    tool 2 DONE search_web; sleep 5; answer Restated";

#[expect(clippy::print_stdout, reason = "this is no server")]
fn show(name: &str, value: f64, unit: &str) {
    println!("{name:40}{value:10.2} {unit}");
}

fn milliseconds<T>(action: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _kept = action();
    start.elapsed().as_secs_f64() * 1000.0
}

fn memory(name: &str, client: &Client, field: &str) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.process.id())).unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| !word.starts_with(field));
    show(
        name,
        words.nth(1).unwrap().parse::<f64>().unwrap() / 1024.0,
        "MiB",
    );
}

fn main() {
    let world = World::new(&[TURN]);
    world.write("start", START_UP);
    let links = ["a", "b", "c", "d"].map(|site| format!("{REDIRECT}https://{site}.test/"));
    world.summary(
        "One.[1][2] Two.[3][4]",
        &links.each_ref().map(String::as_str),
    );
    let floor = [
        "--prompt",
        "q",
        "--output-format",
        "json",
        "--print-timeout",
        "90s",
    ];
    let mut plain = world.command_of(&world.path("bin/agy"), &floor);
    show(
        "plain agy command",
        milliseconds(|| run(&mut plain, "")),
        "ms",
    );
    let mut client = world.serve(&["--keep-warm=2m"]);
    show("first search", milliseconds(|| client.answer("one")), "ms");
    std::thread::sleep(Duration::from_secs(5));
    show("next search", milliseconds(|| client.answer("two")), "ms");
    show(
        "repeated search",
        milliseconds(|| client.answer("two")),
        "ms",
    );

    let reply = json!({"candidates": [{"content": {"parts": [{"text": "One."}]}}]});
    world
        .web
        .route("/v1beta/", [Response::json(200, reply).after(SEARCH)]);
    let mut client = Client::connect(
        world
            .command(&["--engine=gemini"])
            .env("GEMINI_API_KEY", "made-up"),
    );
    show(
        "Gemini API search",
        milliseconds(|| client.answer("one")),
        "ms",
    );

    let list_tools = || {
        let mut client = world.serve(&[]);
        client.request("tools/list", json!({}));
        client
    };
    let mut starts = [(); 21].map(|()| milliseconds(list_tools));
    starts.sort_by(f64::total_cmp);
    show("start to tool list, median of 21", starts[10], "ms");

    let mut client = list_tools();
    memory("idle memory", &client, "VmRSS");
    world.write("start", "").write("turn", CITED);
    for count in 1..=200 {
        client.answer(format!("q{count}"));
        if [20, 200].contains(&count) {
            memory(&format!("memory after {count} searches"), &client, "VmRSS");
        }
    }
    world.write("turn", format!("head -c 200000000 /dev/zero; {REPLY}"));
    client.answer("flood");
    memory("peak memory with 200 MB of output", &client, "VmHWM");
    show(
        "binary",
        std::fs::metadata(BINARY).unwrap().len() as f64 / 1e6,
        "MB",
    );
}
