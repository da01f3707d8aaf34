//! MCP itself.

use std::{io::Write, process::Stdio, sync::mpsc, thread, time::Duration};

use serde_json::json;

use crate::support::*;

#[test]
fn serves_every_revision_with_a_handshake() {
    let world = World::new(&[]);
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let result = Client::spawn(&mut world.command(&[])).initialize(revision);
        assert_eq!(result["protocolVersion"], revision);
        assert_eq!(result["serverInfo"]["name"], "agy-search");
    }
}

#[test]
fn discovery_needs_no_handshake() {
    let world = World::new(&[REPLY]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "0"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut client = Client::spawn(&mut world.command(&[]));
    assert_contains(
        &client
            .request("server/discover", json!({"_meta": meta}))
            .to_string(),
        &["2026-07-28"],
    );
    let id = client.send(
        "tools/call",
        json!({"name": "web_search", "arguments": {"query": "q"}, "_meta": meta}),
    );
    assert_contains(&client.outcome(id).unwrap(), &["at nine"]);
}

#[test]
fn the_tools_are_small_and_listing_them_touches_nothing() {
    let world = World::new(&[]);
    let tools = world.serve(&[]).request("tools/list", json!({}))["tools"].take();
    assert!(tools[0].to_string().len() <= 1200);
    assert!(tools.to_string().len() <= 2000);
    insta::assert_snapshot!(format!("{tools:#}"));
    assert_eq!(world.count("home"), 0);
    assert!(!world.path("asked").exists());
}

#[test]
fn requests_piped_in_are_answered_before_the_exit() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "0"}});
    let world = World::new(&[]);
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let output = run(&mut world.command(&[]), &format!("{request}\n"));
    assert_eq!(output.code, 0);
    assert_contains(&output.stdout, &["agy-search"]);
    assert_eq!(world.run(&[]).code, 0);
}

#[test]
fn progress_names_each_stage_and_repeats_in_silence() {
    let world = World::new(&[
        &format!("await go; {FLAKY}"),
        "tool 2 ACTIVE search_web; hang",
    ]);
    world
        .write("start", "await again; rm \"$world/again\"")
        .write("again", "");
    let mut client = world.serve(&["--concurrency=1"]);
    let first = client.start("one");
    client.await_progress(first, "Starting agy");
    let second = client.start("two");
    client.await_progress(second, "Queued");
    world.write("go", "");
    client.await_progress(first, "Retrying after: Eligibility check failed");
    world.write("again", "");
    let mut count =
        || client.await_progress(first, "Searching for ferries")["params"]["progress"].as_f64();
    assert!(count() < count());
}

#[test]
fn a_request_that_cannot_be_parsed_gets_an_error() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&[]);
    let call = |query: &str| {
        format!(
            r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{{"name":"web_search","arguments":{{"query":"{query}"}}}}}}"#
        )
    };
    for (line, id) in [
        (call(r"half \ud83c"), json!("x")),
        (call(&"long".repeat(5 << 20)), json!("x")),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"ping""#.into(),
            json!(7),
        ),
        ("not JSON".into(), json!(null)),
    ] {
        client.write_line(&line);
        assert_eq!(
            client.receive(|message| message["error"].is_object())["id"],
            id
        );
    }
    client.write_line(r#"{"jsonrpc":"2.0","method":"notifications/new","params":"\ud83c"}"#);
    client.answer("q");
    assert!(
        client
            .inbox
            .iter()
            .all(|message| message.get("error").is_none())
    );
}

#[test]
fn a_client_that_never_reads_is_no_longer_read_from() {
    const REQUESTS: usize = 200_000;
    let world = World::new(&[]);
    let mut server = world
        .command(&[])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = server.stdin.take().unwrap();
    let (sent, progress) = mpsc::channel();
    thread::spawn(move || {
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "0"}});
        writeln!(
            stdin,
            "{}",
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        )?;
        for id in 1..=REQUESTS {
            stdin.write_all(
                format!(
                    "{}\n",
                    json!({"jsonrpc": "2.0", "id": id, "method": "tools/list"})
                )
                .as_bytes(),
            )?;
            _ = sent.send(id);
        }
        std::io::Result::Ok(())
    });
    let mut accepted = 0;
    while let Ok(count) = progress.recv_timeout(Duration::from_secs(1)) {
        accepted = count;
    }
    server.kill().unwrap();
    server.wait().unwrap();
    assert!((1..REQUESTS / 10).contains(&accepted), "{accepted}");
}
