//! An agy on which the baseline command works, and something that we inferred does not.

use crate::support::*;

#[test]
fn a_renamed_state_or_result_gives_no_false_label() {
    for turn in [
        "tool 2 RUNNING search_web; tool 2 COMPLETE search_web; say 3 COMPLETE Nine.; result Nine.",
        r#"search 2; say 3 DONE Nine.; event outcome '"response":"Nine."'"#,
    ] {
        let text = World::new(&[turn]).serve(&[]).answer("q");
        assert_contains(&text, &["Nine."]);
        assert_lacks(&text, &["Incomplete", "Unsourced"]);
    }
}
