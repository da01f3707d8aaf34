//! The log files.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn each_search_logs_one_line_without_its_words() {
    let world = World::new(&[CITED, FLAKY]);
    let mut client = world.serve(&[]);
    client.answer("my private question");
    client.error("my other question");
    let logs = world.logs();
    assert_eq!(logs.matches(" search ").count(), 2, "{logs}");
    assert_contains(
        &logs,
        &[
            "answered engine=agy origin=Search",
            "failed kind=Eligibility",
            "total_ms=",
            "pid=",
        ],
    );
    assert_lacks(&logs, &["question", "nine"]);

    world
        .serve(&["--log-level=debug"])
        .error("my loud question");
    assert_contains(&world.logs(), &["my loud question"]);
}

#[test]
fn our_files_are_private_and_only_they_are_pruned() {
    let world = World::new(&[REPLY]);
    let strangers = [
        "agy-search-notes.log",
        "agy-search.2020-01-01.old.log",
        "agy-search.log",
    ];
    for name in strangers {
        world.write(&format!("tmp/{name}"), "");
    }
    for day in 1..=9 {
        world.write(&format!("tmp/agy-search.2020-01-0{day}.log"), "");
    }
    world.run(&[
        "search",
        "q",
        "--log-dir",
        world.path("tmp").to_str().unwrap(),
    ]);

    let mut names = world.names("tmp");
    assert_eq!(names.len(), strangers.len() + 7);
    names.retain(|name| !strangers.contains(&name.as_str()));
    assert_eq!(names.len(), 7);
    assert_eq!(names[0], "agy-search.2020-01-04.log");
    let own_file = world.path(&format!("tmp/agy-search.{}.log", today()));
    let mode = own_file.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}
