//! agy's own reply, which serves when there is no stored result.

use crate::support::*;

fn answer(turn: &str) -> String {
    let world = World::new(&[turn]);
    let text = world.serve(&[]).answer("q");
    assert_eq!(world.count("prompts"), 1);
    world.stable(&text)
}

fn floor_answer(turn: &str) -> String {
    let world = World::new(&[turn]);
    world.stable(&world.write("on.help", FLOOR_HELP).serve(&[]).answer("q"))
}

const PLAIN: &str = "At nine.\n\nSearched [today].";

#[test]
fn narration_is_left_out() {
    let turn = r"say 1 DONE 'Looking.\n'; search 2; say 3 ACTIVE 'At '; say 3 DONE 'nine.'; say 4 DONE '\n'
                 tool 5 DONE finish; result 'Looking.\nAt nine.'";
    assert_eq!(answer(turn), PLAIN);
}

#[test]
fn corrupt_deltas_give_way_to_the_response() {
    let turn = r"say 1 DONE '我\ufffd\n'; search 2; say 3 DONE '九\ufffd'; result '我查\n九点'";
    assert_eq!(answer(turn), "九点\n\nSearched [today].");
}

#[test]
fn a_whole_answer_wins_over_its_status() {
    let turn = "search 2; say 3 DONE 'At nine.'
                result 'At nine.' ERROR 'API error (attempt 1): The stream was interrupted.'; exit 1";
    assert_eq!([answer(turn), floor_answer(turn)], [PLAIN; 2]);
}

#[test]
fn an_answer_about_errors_is_no_error() {
    has(
        &answer("reply 'Individual quota reached. means: print timeout after 5s'"),
        &["quota"],
    );
}

#[test]
fn every_form_of_being_cut_off_is_labelled() {
    for ending in [
        "result 'At ni'; echo '[agy] print timeout after 1m30s with turn in progress' >&2",
        r#"event result '"response":"At ni","finished_reason":"print_timeout"'"#,
        "result 'At ni' ERROR 'print timeout after 1m30s'; exit 3",
        "result 'At ni' ERROR 'The stream was interrupted.'; exit 1",
    ] {
        let turn = format!("search 2; say 3 DONE 'At ni'; {ending}");
        for text in [answer(&turn), floor_answer(&turn)] {
            assert!(
                text.starts_with("Incomplete:") && text.contains("At ni"),
                "{ending}: {text}"
            );
        }
    }
    assert!(answer("search 2; say 3 ACTIVE 'At ni'; exit 9").starts_with("Incomplete:"));
    let narration = answer("say 1 DONE Looking.; search 2; result Looking. ERROR 'No capacity'");
    has(&narration, &["Incomplete:", "agy reported: No capacity"]);
}

#[test]
fn the_deadline_keeps_what_was_said() {
    let world = World::new(&["search 2; say 3 ACTIVE 'At ni'; hang"]);
    has(
        &world.serve(&["--timeout=3"]).answer("q"),
        &["Incomplete:", "At ni"],
    );
}

#[test]
fn unsourced_only_when_that_is_known() {
    assert!(answer("answer 'At nine.'").starts_with("Unsourced:"));
    assert!(answer("tool 2 ERROR search_web; answer 'At nine.'").starts_with("Unsourced:"));
    assert_eq!(floor_answer("answer 'At nine.'"), PLAIN);
}

#[test]
fn noise_and_floods_are_skipped() {
    for noise in [
        r#"printf '\033[1mNew {2.0}!\n\377\376\n[]\n{"event":"novel"}\n{\n'"#,
        r"head -c 20000000 /dev/zero | tr '\0' x; head -c 20000000 /dev/zero >&2",
    ] {
        let turn = format!("{noise}; reply 'At nine.'");
        assert_eq!([answer(&turn), floor_answer(&turn)], [PLAIN; 2]);
    }
    assert_eq!(
        floor_answer(r#"printf '{\n  "response": "At nine."\n}\n'"#),
        PLAIN
    );
}

#[test]
fn links_in_a_reply_become_sources() {
    let turn = r"reply 'Nine [2], says [the port](https://port.test/a_(b)).[7] See [notes](file:///n.md) file:///x.
Both agree [1, 2]. Call `https://api.test/v1` or https://api.test/v2.\n\n**Sources:**\n1. [One](https://one.test/)\n- [2] https://two.test/。'";
    insta::assert_snapshot!(answer(&turn.replace(".\nBoth", ". Both")), @r"
    Nine [1], says the port[2]. See notes . Both agree [3][1]. Call `https://api.test/v1` or https://api.test/v2.

    Sources:
    [1] https://two.test/
    [2] https://port.test/a_(b)
    [3] https://one.test/

    Searched [today]. agy's model wrote these links; they are unchecked.
    ");
}

#[test]
fn only_a_list_of_sources_is_taken_for_one() {
    let listed = answer(r"reply '九点[1]\n[1] https://one.test/'");
    assert!(
        listed.starts_with("九点[1]\n\nSources:\n[1] https://one.test/\n"),
        "{listed}"
    );
    has(
        &answer("reply '<https://one.test/>'"),
        &["[1]\n\nSources:\n[1] https://one.test/"],
    );
    let prose =
        answer(r"reply 'Mirrors:\n1. Asia: https://one.test/\n2. Europe: https://two.test/'");
    has(
        &prose,
        &["1. Asia: https://one.test/\n2. Europe: https://two.test/\n\nSearched"],
    );
}
