//! A query goes only where the user chose, and a first search works or says why.

use serde_json::json;

use crate::support::*;

#[test]
fn an_entry_that_cannot_be_read_never_leads_to_agy() {
    let world = World::new(&[REPLY]);
    assert_contains(
        &world.hook_text(&[], "q"),
        &["Search failed", "not registered"],
    );
    for entry in [
        json!({"command": "env", "args": [BINARY, "--engine", "free"]}),
        json!({"command": "sh", "args": ["-c", "agy-search --engine free"]}),
        json!({"command": BINARY, "args": ["--engin", "free"]}),
    ] {
        world.register(entry);
        assert_contains(&world.hook_text(&[], "q"), &["Search failed", "--engine"]);
        assert_contains(&world.run(&["search", "q"]).stderr, &["Search failed"]);
        assert_lacks(&world.run(&["doctor"]).stdout, &["ok    registration"]);
    }
    assert_eq!(world.count("prompts"), 0);
    assert_eq!(world.run(&["search", "--engine=agy", "q"]).code, 0);
}

#[test]
fn every_command_takes_the_entrys_options_as_defaults() {
    let world = World::new(&[]);
    world
        .web
        .route("/page", [Response::html("<p>At nine. ".repeat(200))]);
    world.register(json!({"command": BINARY, "args": ["--max-chars", "500", "--fetch", "off"]}));
    let length_with = |options: &[&str]| {
        let output = world.run(&[&["fetch", "http://docs.test/page"], options].concat());
        assert_eq!(output.code, 0, "{}", output.stderr);
        output.stdout.len()
    };
    assert!(length_with(&[]) <= 501);
    assert!(length_with(&["--max-chars=5000"]) > 1500);
}

#[test]
fn a_refused_query_puts_no_engine_on_cooldown() {
    for status in [400, 413, 414, 422] {
        let world = World::new(&[REPLY]);
        world
            .web
            .route(KEENABLE, [Response::json(status, json!({}))]);
        let mut client = world.serve(&["--engine=keenable,agy"]);
        client.answer("one");
        world
            .web
            .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
        assert_contains(&client.answer("two"), &["https://a.test/"]);
    }
}

#[test]
fn an_agy_whose_model_takes_no_step_points_to_its_own_servers() {
    let world = World::new(&[r#"step 0 DONE '"user_input"'; hang"#]);
    let error = world.serve(&["--timeout=3"]).error("q");
    assert_contains(&error, &["agy mcp list", "will not help"]);
    assert_eq!(world.count("prompts"), 1);
}

#[test]
fn agys_tools_for_planning_do_not_end_a_search() {
    let steps = "tool 0 DONE update_steps; tool 1 DONE update_focus; tool 3 DONE wait";
    let world = World::new(&[&format!("{steps}; {REPLY}")]);
    assert_contains(&world.serve(&[]).answer("q"), &["at nine"]);
}

#[test]
fn an_outdated_agy_is_not_tried_again() {
    let world = World::new(&["reply 'This version of Antigravity is no longer supported.'"]);
    assert_contains(&world.serve(&[]).error("q"), &["agy update"]);
    assert_eq!(world.count("prompts"), 1);
}

#[test]
fn gemmas_quote_token_is_no_part_of_an_argument() {
    let world = World::new(&[REPLY]);
    world.web.route("/page", [Response::html("<p>At nine.")]);
    let mut client = world.serve(&[]);
    client.answer("<|\"|>ferries<|\"|>");
    assert_lacks(&world.read("prompts/1/text"), &["<|"]);
    let page = client
        .fetch("<|\"|>http://http://docs.test/page<|\"|>")
        .unwrap();
    assert_contains(&page, &["At nine."]);
}

#[test]
fn a_dummy_key_changes_no_word() {
    for key in ["placeholder", "your-api-key"] {
        let world = World::new(&[]);
        world
            .web
            .route("/page", [Response::html(format!("<p>Use {key} here."))]);
        let mut client = Client::connect(world.command(&[]).env("GEMINI_API_KEY", key));
        assert_contains(&client.fetch("http://docs.test/page").unwrap(), &[key]);
    }
    let world = World::new(&[CITED]);
    world.summary("It is.[1]", &["https://a.test/undefined"]);
    let mut client = Client::connect(world.command(&[]).env("GEMINI_API_KEY", "undefined"));
    assert_contains(&client.answer("q"), &["https://a.test/undefined"]);
}

/// What the hook prints for a made-up search, when it inherits these variables.
fn hook_with(world: &World, options: &[&str], variables: &[(&str, &str)]) -> String {
    let mut command = world.command(&[&["hook"], options].concat());
    command.envs(variables.iter().copied());
    run(&mut command, &made_up_search("q").to_string()).stdout
}

#[test]
fn an_inherited_variable_counts_in_the_hook_and_doctor_as_in_the_server() {
    let world = World::new(&[REPLY]);
    world
        .web
        .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
    let inherited = [
        ("AGY_SEARCH_ENGINE", "agy"),
        ("AGY_SEARCH_TIMEOUT", "soon"),
        ("AGY_SEARCH_ADOPTED", "1"),
    ];
    let variables = json!({"AGY_SEARCH_ENGINE": "keenable", "AGY_SEARCH_TIMEOUT": "9"});
    for entry in [
        json!({"command": BINARY, "args": ["--engine=keenable", "--timeout=9"]}),
        json!({"command": BINARY, "env": variables}),
    ] {
        world.register(entry);
        assert_contains(&hook_with(&world, &[], &inherited), &["a.test"]);
        let report = run(world.command(&["doctor"]).envs(inherited), "").stdout;
        assert_contains(&report, &["ok    keenable"]);
    }
    world.register(json!({"command": "env", "args": [BINARY, "--engine=keenable"]}));
    assert_contains(&hook_with(&world, &[], &inherited[..1]), &["Search failed"]);
    let no_fetch = [("AGY_SEARCH_FETCH", "off")];
    assert_contains(
        &hook_with(&world, &["--engine=keenable"], &no_fetch),
        &["These are excerpts."],
    );
    assert!(!world.path("asked").exists());

    world.register(json!({"command": BINARY}));
    let keenable = [("AGY_SEARCH_ENGINE", "keenable")];
    assert_contains(&hook_with(&world, &[], &keenable), &["a.test"]);
}

#[test]
fn an_unset_reference_is_no_engine_and_no_key() {
    let world = World::new(&[REPLY]);
    world.register(json!({"command": BINARY, "env": {"AGY_SEARCH_ENGINE": "${MINE}"}}));
    assert_contains(&world.hook_text(&[], "q"), &["Search failed", "${MINE}"]);
    assert_contains(&world.run(&["search", "q"]).stderr, &["${MINE}"]);
    assert_eq!(world.count("starts"), 0);

    world
        .web
        .route(KEENABLE, [keenable_results(&["https://a.test/"])]);
    let variables = json!({"KEENABLE_API_KEY": "${MY_KEY}"});
    world.register(json!({"command": BINARY, "args": ["--engine=keenable"], "env": variables}));
    assert_contains(&world.hook_text(&[], "q"), &["a.test"]);
    assert_lacks(&world.web.requests()[0].head, &["x-api-key"]);
    assert_contains(
        &world.run(&["doctor"]).stdout,
        &["KEENABLE_API_KEY is only the text ${MY_KEY}"],
    );
}
