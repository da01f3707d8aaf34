//! agy's processes: their number, and that none is left.

use crate::support::*;

const STUBBORN: &str = "trap '' TERM; child; hang";

fn hanging(arguments: &[&str]) -> (World, Client, u64) {
    let world = World::new(&[STUBBORN, REPLY]);
    let mut client = world.serve(arguments);
    let id = client.start("q");
    world.await_file("hanging");
    (world, client, id)
}

#[test]
fn a_cancel_leaves_nothing() {
    let (world, mut client, id) = hanging(&[]);
    client.cancel(id);
    world.assert_nothing_left();
    client.answer("q");
    assert_contains(&world.logs(), &["search cancelled"]);
}

#[test]
fn the_deadline_leaves_nothing() {
    let (world, mut client, id) = hanging(&["--timeout=3s"]);
    assert_contains(&client.outcome(id).unwrap_err(), &["timed out"]);
    world.assert_nothing_left();
    assert_eq!(world.count("starts"), 1);
}

#[test]
fn signals_and_the_end_of_stdin_leave_nothing() {
    for ending in [Some("INT"), Some("TERM"), Some("HUP"), None] {
        let (world, mut client, _) = hanging(&[]);
        match ending {
            Some(name) => assert!(signal(name, client.process.id())),
            None => client.process.stdin = None,
        }
        wait_until("the exit", || client.process.try_wait().unwrap().is_some());
        assert!(client.process.wait().unwrap().success());
        world.assert_nothing_left();
        assert_eq!(world.count("starts"), 1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn agy_dies_with_us() {
    let world = World::new(&["trap '' TERM; hang"]);
    let mut client = world.serve(&[]);
    client.start("q");
    world.await_file("hanging");
    client.process.kill().unwrap();
    world.assert_nothing_left();
}

#[test]
#[cfg(target_os = "linux")]
fn a_helper_in_a_group_of_its_own_ends_too() {
    // `timeout` starts a process group.
    let helper =
        r#"timeout 300 /bin/sh -c ': >"$0/pids/$$"; : >"$0/up"; exec sleep 300' "$world" &"#;
    let world = World::new(&[&format!("{helper} await up; {REPLY}")]);
    world.serve(&[]).answer("q");
    assert_eq!(world.count("pids"), 2);
    world.assert_nothing_left();
}

/// A session of its own has no terminal. The fields after the name are the state, the parent, the
/// group and the session.
#[test]
#[cfg(target_os = "linux")]
fn agy_leads_a_session_of_its_own() {
    let world = World::new(&[&format!(r#"cat /proc/$$/stat >"$world/stat"; {REPLY}"#)]);
    world.serve(&[]).answer("q");
    let stat = world.read("stat");
    let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
    assert_eq!(fields[2..4], [world.read("starts/1/pid").trim(); 2]);
}

#[test]
fn an_agy_that_cannot_be_started_counts_as_missing() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let world = World::new(&[]);
    world.write("broken", "#!/no/such/shell\n");
    fs::set_permissions(world.path("broken"), fs::Permissions::from_mode(0o755)).unwrap();
    let report = world.search_json(&["q", "--agy-path=../broken"]);
    assert_eq!(report["error"]["kind"], "agy_missing", "{report}");
}

#[test]
fn neither_held_pipes_nor_a_slow_exit_hold_back_the_outcome() {
    let world = World::new(&[
        &format!("{REPLY}; {STUBBORN}"),
        "child; exit 5",
        &format!("child; {REPLY}"),
    ]);
    let mut client = world.serve(&[]);
    client.answer("one");
    client.answer("two");
    world.assert_nothing_left();
}

#[test]
fn four_run_256_wait_and_the_next_is_refused() {
    let world = World::new(&[&format!("await go; {REPLY}")]);
    let mut client = world.serve(&[]);
    let ids: Vec<_> = (0..261).map(|n| client.start(format!("q{n}"))).collect();
    assert_contains(
        &client.outcome(ids[260]).unwrap_err(),
        &["too many searches"],
    );
    wait_until("four prompts", || world.count("prompts") == 4);
    ids[8..260].iter().for_each(|&id| client.cancel(id));
    assert_eq!(world.count("starts"), 4);
    world.write("go", "");
    assert!(ids[..8].iter().all(|&id| client.outcome(id).is_ok()));
}

#[test]
fn the_deadline_covers_the_queue() {
    let world = World::new(&[STUBBORN]);
    let mut client = world.serve(&["--timeout=2", "--concurrency=1"]);
    let ids: Vec<_> = (0..30).map(|n| client.start(format!("q{n}"))).collect();
    assert_contains(
        &client.outcome(ids[29]).unwrap_err(),
        &["timed out in the queue"],
    );
}

#[test]
fn an_answer_that_came_while_we_were_suspended_is_used() {
    let world = World::new(&[&format!("await go; {REPLY}; mark replied")]);
    let mut client = world.serve(&["--timeout=3"]);
    let id = client.start("q");
    wait_until("the prompt", || world.count("prompts") == 1);
    assert!(signal("STOP", client.process.id()));
    world.write("go", "").await_file("replied");
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(signal("CONT", client.process.id()));
    assert!(
        client
            .outcome(id)
            .unwrap()
            .starts_with("The ferry leaves at nine.")
    );
}
