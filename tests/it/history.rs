//! agy's history of conversations, which our searches must leave as they found it.

use std::{
    fs::File,
    os::unix::fs::symlink,
    time::{Duration, SystemTime},
};

use crate::support::*;

const DATA: &str = "home/.gemini/antigravity-cli";
const USERS_ID: &str = "11111111-2222-4333-8444-555555555555";

/// The user has one conversation, and each start of agy adds another.
fn world(turns: &[&str]) -> World {
    let world = World::new(turns);
    world.write("start", "converse");
    world.write(&format!("{DATA}/conversations/{USERS_ID}.db"), "mine");
    world
}

fn history(world: &World) -> Vec<String> {
    let directories = ["brain", "conversations", "annotations", "presence"];
    directories
        .iter()
        .flat_map(|directory| world.names(&format!("{DATA}/{directory}")))
        .collect()
}

#[track_caller]
fn assert_only_the_users_remains(world: &World) {
    wait_until("the removal", || {
        history(world) == [format!("{USERS_ID}.db")]
    });
}

#[test]
fn a_conversation_goes_after_an_answer_or_a_failure() {
    for turn in [CITED, REPLY, FLAKY] {
        for help in [HELP, BASELINE_HELP] {
            // The baseline command would wait in vain for a reply that `CITED` never gives.
            let turn = if help == BASELINE_HELP && turn == CITED {
                REPLY
            } else {
                turn
            };
            let world = world(&[turn]);
            world.write("on.help", help).run(&["search", "q"]);
            assert_eq!(history(&world), [format!("{USERS_ID}.db")], "{turn}");
        }
    }
}

#[test]
fn a_conversation_goes_after_a_cancel() {
    let world = world(&["hang"]);
    let mut client = world.serve(&[]);
    let id = client.start("q");
    world.await_file("hanging");
    client.cancel(id);
    assert_only_the_users_remains(&world);
}

#[test]
fn a_spares_conversation_goes_when_the_server_leaves() {
    let world = world(&[REPLY]);
    let mut client = world.serve(&["--keep-warm=2m"]);
    client.answer("q");
    world.await_file("starts/2/ready");
    drop(client);
    assert_only_the_users_remains(&world);
}

#[test]
fn the_next_run_finishes_the_job_of_a_killed_one_but_spares_a_live_one() {
    let world = world(&["hang", "hang", REPLY]);
    let mut clients = [world.serve(&[]), world.serve(&[])];
    clients[0].start("one");
    clients[1].start("two");
    let claims = || world.names(&format!("{STATE}/conversations"));
    wait_until("both claims", || {
        claims()
            .iter()
            .filter(|name| name.starts_with("0000"))
            .count()
            == 2
    });
    wait_until("both prompts", || world.count("prompts") == 2);
    clients[0].process.kill().unwrap();
    clients[0].process.wait().unwrap();

    world.run(&["search", "q"]);
    assert_eq!(world.count(&format!("{DATA}/brain")), 1);
    drop(clients);
    assert_only_the_users_remains(&world);
}

#[test]
fn a_leftover_that_the_user_has_continued_stays() {
    let world = world(&["hang", REPLY]);
    let mut client = world.serve(&[]);
    client.start("one");
    let claims = || world.names(&format!("{STATE}/conversations"));
    wait_until("the claim", || {
        claims().iter().any(|name| name.starts_with("0000"))
    });
    world.await_file("hanging");
    client.process.kill().unwrap();
    client.process.wait().unwrap();

    let left = history(&world);
    let notes = format!("{DATA}/brain/{}/deep/notes", claims()[0]);
    let file = File::open(world.write(&notes, "mine").path(&notes)).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_mins(5))
        .unwrap();
    world.run(&["search", "q"]);
    assert_eq!(history(&world), left);
    assert!(claims().is_empty());
}

#[test]
fn only_a_new_uuid_is_removed() {
    for id in [USERS_ID, "not-a-uuid", "../conversations"] {
        let world = world(&[REPLY]);
        world.write("start", format!("id={id}; converse"));
        world.run(&["search", "q"]);
        assert!(
            world
                .path(&format!("{DATA}/conversations/{id}.db"))
                .exists(),
            "{id}"
        );
    }
}

#[test]
fn no_link_is_followed() {
    let world = world(&[REPLY]);
    world.write("project/thesis", "years");
    symlink(world.path("tmp"), world.path(&format!("{DATA}/presence"))).unwrap();
    let link_brain = r#"rmdir "$data/brain/$id"; ln -s "$world/project" "$data/brain/$id""#;
    world.write("start", format!("converse; {link_brain}"));
    world.run(&["search", "q"]);
    assert_eq!(world.names("project"), ["thesis"]);
    assert_eq!(world.count("tmp"), 1);
    assert_eq!(world.count(&format!("{DATA}/brain")), 0);
}

#[test]
fn conversations_can_be_kept() {
    let world = world(&[REPLY]);
    world.run(&["search", "q", "--keep-conversations", "true"]);
    assert_eq!(world.count(&format!("{DATA}/brain")), 1);
}

#[test]
fn agy_behind_a_wrapper_script_gets_time_to_save_before_the_removal() {
    let saves_slowly = "trap 'sleep 0.3; converse; mark saved; exit' TERM";
    let search = "store summary steps/2/output.txt; search 2; await never";
    let world = world(&[&format!("({saves_slowly}; {search}) & wait")]);
    assert_eq!(world.run(&["search", "q"]).code, 0);
    assert!(world.path("saved").exists());
    assert_only_the_users_remains(&world);
}
