//! The cache, shared runs and the spare.

use serde_json::json;

use crate::support::*;

const WARM: &[&str] = &["--keep-warm=2m"];

fn await_spare(world: &World, n: usize) -> String {
    let file = world.path(&format!("starts/{n}/pid"));
    wait_until("a spare", || {
        std::fs::read_to_string(&file).is_ok_and(|pid| pid.ends_with('\n'))
    });
    std::fs::read_to_string(&file).unwrap().trim().into()
}

#[test]
fn a_repeat_comes_from_memory_and_says_so() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&[]);
    assert_lacks(
        &client.answer(json!({"query": "next ferry", "recency": "?"})),
        &["cached"],
    );
    let repeat = client.answer(" next\n ferry ");
    assert_contains(&repeat, &["at nine", "cached"]);
    assert_lacks(&repeat, &["Ignored"]);
    assert_lacks(
        &client.answer(json!({"query": "next ferry", "recency": "day"})),
        &["cached"],
    );
    assert_eq!(world.count("prompts"), 2);
}

#[test]
fn queries_that_differ_in_case_are_different_searches() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&[]);
    for query in [
        "ls -r",
        "ls -R",
        "strftime %m",
        "strftime %M",
        "Path",
        "path",
    ] {
        assert_lacks(&client.answer(query), &["cached"]);
    }
}

#[test]
fn the_cache_expires_and_is_bounded() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&["--cache-ttl=0.2"]);
    client.answer("q");
    wait_until("the expiry", || !client.answer("q").contains("cached"));

    let mut client = world.serve(&[]);
    (0..=64).for_each(|n| drop(client.answer(format!("q{n}"))));
    assert_contains(&client.answer("q1"), &["cached"]);
    assert_lacks(&client.answer("q0"), &["cached"]);
}

#[test]
fn labelled_answers_are_not_cached() {
    let guess = "answer Guess";
    let world = World::new(&["search 2; say 3 ACTIVE Half; exit 1", guess, guess, REPLY]);
    let mut client = world.serve(&[]);
    for start in ["Incomplete:", "Unsourced:", "The ferry"] {
        assert!(client.answer("q").starts_with(start));
    }
}

#[test]
fn a_shared_run_lasts_until_its_last_caller_cancels() {
    let world = World::new(&[&format!("await go; {REPLY}"), "hang"]);
    let mut client = world.serve(&[]);
    let ids = ["one", "one"].map(|query| client.start(query));
    client.await_progress(ids[1], "Waiting for an equal call");
    client.cancel(ids[0]);
    wait_until("the cancel", || {
        world.path("home/.local/state/agy-search/logs").exists()
            && world.logs().contains("cancelled")
    });
    world.write("go", "");
    assert!(client.outcome(ids[1]).is_ok());
    assert_eq!(world.count("starts"), 1);

    let ids = ["two", "two"].map(|query| client.start(query));
    world.await_file("hanging");
    ids.into_iter().for_each(|id| client.cancel(id));
    world.assert_nothing_left();
}

#[test]
fn the_spare_serves_the_next_search_and_leaves_with_the_server() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(WARM);
    client.answer("one");
    let spare = await_spare(&world, 2);
    client.answer("two");
    assert_eq!(world.read("prompts/2/pid").trim(), spare);
    await_spare(&world, 3);
    drop(client);
    world.assert_nothing_left();
}

#[test]
fn the_spare_expires_and_a_repeat_does_not_renew_it() {
    let world = World::new(&[REPLY]);
    let mut client = world.serve(&["--keep-warm=2"]);
    client.answer("q");
    await_spare(&world, 2);
    world.assert_nothing_left();
    client.answer("q");
    drop(client);
    assert_eq!(world.count("starts"), 2);
}

#[test]
fn a_dead_or_stale_spare_leaves_the_retry() {
    let expired = "fail 'Authentication expired.'";
    let world = World::new(&[REPLY, FLAKY, REPLY, expired, FLAKY, REPLY]);
    let mut client = world.serve(WARM);
    client.answer("one");
    let spare = await_spare(&world, 2);
    assert!(signal("KILL", &spare));
    wait_until("its death", || !is_alive(&spare));
    client.answer("two");
    client.answer("three");
    assert_eq!(world.count("prompts"), 6);
}

#[test]
fn no_spare_after_a_lasting_failure_or_a_one_off_search() {
    // One search fails only after another has left a spare, which would fail in the same way.
    let world = World::new(&[
        "mark asked-first; await go; fail 'API key not valid.'",
        REPLY,
    ]);
    let mut client = world.serve(WARM);
    let failing = client.start("one");
    world.await_file("asked-first");
    client.answer("two");
    let spare = await_spare(&world, 3);
    assert!(is_alive(&spare));
    world.write("go", "");
    client.outcome(failing).unwrap_err();
    world.assert_nothing_left();
    assert_eq!(world.count("starts"), 3);

    // A spare would be stopped at once, but its slot would have left a file.
    let world = World::new(&[REPLY]);
    let has_had_spare = || world.path(&format!("{STATE}/slots/agy-spare")).exists();
    assert_eq!(world.run(&["search", "q", WARM[0]]).code, 0);
    assert!(!has_had_spare());
    world.serve(WARM).answer("q");
    assert!(has_had_spare());
}

#[test]
fn a_spare_that_asked_for_a_browser_does_not_fail_the_next_search() {
    let asks = "echo 'Authentication required. Please visit the URL' >&2; hang";
    // It asks either while it waits, or once it has its prompt.
    for (start, turn) in [(asks, REPLY), (":", asks)] {
        let world = World::new(&[REPLY, turn, REPLY]);
        world.write("start", format!("if [ $n = 2 ]; then {start}; fi"));
        let mut client = world.serve(WARM);
        client.answer("one");
        await_spare(&world, 2);
        assert_contains(&client.answer("two"), &["at nine"]);
    }
}
