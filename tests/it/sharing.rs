//! What one user's servers, hooks and commands share: limits, answers and failures.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::*;

const ONE_AT_A_TIME: &[&str] = &["--concurrency=1"];

fn stored_files(world: &World, directory: &str) -> Vec<String> {
    let names = world.names(&format!("{STATE}/{directory}"));
    names
        .iter()
        .map(|name| format!("{STATE}/{directory}/{name}"))
        .collect()
}

#[test]
fn a_search_waits_for_the_slot_of_another_process_until_that_is_killed() {
    let world = World::new(&["hang", REPLY]);
    let mut holder = world.serve(ONE_AT_A_TIME);
    holder.start("one");
    world.await_file("hanging");
    let mut waiter = world.serve(ONE_AT_A_TIME);
    let id = waiter.start("two");
    waiter.await_progress(id, "Queued");
    assert_eq!(world.count("starts"), 1);

    holder.process.kill().unwrap();
    assert_contains(&waiter.outcome(id).unwrap(), &["at nine"]);
}

fn await_tickets(world: &World, count: usize) {
    wait_until("the tickets", || {
        world.count(&format!("{STATE}/slots/agy/queue")) == count
    });
}

#[test]
fn a_backlog_does_not_go_ahead_of_another_process() {
    let world = World::new(&[&format!("mark first; await go; {REPLY}"), REPLY]);
    let mut busy = world.serve(ONE_AT_A_TIME);
    let backlog: Vec<_> = (0..4).map(|n| busy.start(format!("backlog {n}"))).collect();
    world.await_file("first");
    let mut other = world.serve(ONE_AT_A_TIME);
    other.start("latecomer");
    await_tickets(&world, 1);
    world.write("go", "");
    busy.outcome(backlog[3]).unwrap();
    assert_contains(&world.read("prompts/2/text"), &["latecomer"]);
}

#[test]
fn a_stopped_waiter_blocks_nobody_and_goes_on_later() {
    let world = World::new(&[&format!("mark first; await go; {REPLY}"), REPLY]);
    let mut holder = world.serve(ONE_AT_A_TIME);
    holder.start("one");
    world.await_file("first");
    let mut waiter = world.serve(ONE_AT_A_TIME);
    let id = waiter.start("two");
    await_tickets(&world, 1);
    assert!(signal("STOP", waiter.process.id()));
    world.write("go", "");
    let third = holder.text("three");
    assert!(signal("CONT", waiter.process.id()));
    assert_contains(&third, &["at nine"]);
    waiter.outcome(id).unwrap();
}

#[test]
fn a_call_that_waited_half_its_time_is_busy_and_other_work_does_not_wait() {
    let world = World::new(&["hang"]);
    world
        .web
        .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
    world
        .web
        .route("/page", [Response::new(200, "text/plain", "Words.")]);
    let mut holder = world.serve(ONE_AT_A_TIME);
    holder.start("one");
    world.await_file("hanging");

    let report = world.search_json(&["two", "--concurrency=1", "--timeout=1"]);
    assert_eq!(report["error"]["kind"], "busy");
    assert_eq!(world.count("starts"), 1);
    assert_eq!(
        world.search_json(&["two", "--concurrency=1", "--engine=keenable"])["engine"],
        "keenable"
    );
    assert_contains(&holder.fetch("http://docs.test/page").unwrap(), &["Words."]);
}

#[test]
fn at_most_two_spares_wait() {
    let world = World::new(&[REPLY]);
    let mut clients = [(); 4].map(|()| world.serve(&["--keep-warm=2m"]));
    for (number, client) in clients.iter_mut().enumerate() {
        client.answer(format!("q{number}"));
    }
    wait_until("the spares", || {
        world.count("starts") == 6 && world.running() == 2
    });
    drop(clients);
    assert_eq!(world.count("starts"), 6);
}

#[test]
fn servers_and_hooks_share_private_answers_but_a_command_asks_afresh() {
    let world = World::new(&[CITED]);
    world.register(json!({"command": BINARY}));
    world.serve(&[]).answer("next ferry");
    assert_contains(
        &world.hook_text(&["--max-chars=500"], " next  ferry"),
        &["Out at nine.", "cached"],
    );
    assert_eq!(world.count("prompts"), 1);
    let files = stored_files(&world, "answers");
    assert_eq!(
        world
            .path(&files[0])
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );

    assert_lacks(&world.run(&["search", "next ferry"]).stdout, &["cached"]);
    for option in [
        "--model=other",
        "--resolve-links=false",
        "--engine=agy,free",
        "--cache-ttl=0",
    ] {
        assert_lacks(&world.hook_text(&[option], "next ferry"), &["cached"]);
    }
}

#[test]
fn an_expired_answer_is_deleted_by_its_server_or_by_the_next_search() {
    let world = World::new(&[CITED]);
    let mut client = world.serve(&["--cache-ttl=3"]);
    client.answer("one");
    assert_eq!(stored_files(&world, "answers").len(), 1);
    wait_until("the deletion", || {
        stored_files(&world, "answers").is_empty()
    });

    world.hook_text(&["--engine=agy", "--cache-ttl=3"], "two");
    assert_eq!(stored_files(&world, "answers").len(), 1);
    wait_until("the deletion", || {
        world.run(&["search", "other"]);
        stored_files(&world, "answers").is_empty()
    });
}

#[test]
fn without_a_cache_no_query_is_written() {
    let world = World::new(&[CITED, "fail 'Quota reached for my private question.'"]);
    let mut client = world.serve(&["--cache-ttl=0"]);
    client.answer("my private question");
    client.error("my private question");
    assert!(stored_files(&world, "answers").is_empty());
    assert_lacks(
        &world.read(&stored_files(&world, "failures")[0]),
        &["private"],
    );
}

#[test]
fn a_damaged_or_unwritable_store_leaves_each_process_its_own_memory() {
    let world = World::new(&[CITED]);
    let mut client = world.serve(&[]);
    client.answer("one");
    world.write(&stored_files(&world, "answers")[0], b"\xff{");
    assert_contains(&client.answer("one"), &["cached"]);
    assert_lacks(&world.hook_text(&[], "one"), &["cached"]);

    for directory in ["answers", "slots"] {
        let directory = format!("{STATE}/{directory}");
        fs::remove_dir_all(world.path(&directory)).unwrap();
        world.write(&directory, "not a directory");
    }
    client.answer(json!({"query": "two"}));
    assert_contains(&client.answer("two"), &["cached"]);
}

#[test]
fn a_suspension_is_remembered_by_all_until_a_search_by_hand_works() {
    let world = World::new(&["fail 'Verify your account to continue.'", REPLY]);
    let mut client = world.serve(&[]);
    client.error("one");
    assert_contains(
        &world.hook_text(&["--engine=agy"], "two"),
        &["Verify your account"],
    );
    assert_eq!(world.count("prompts"), 1);

    assert_eq!(world.run(&["search", "by hand"]).code, 0);
    client.answer("three");
}
