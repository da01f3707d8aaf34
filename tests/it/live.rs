//! A search through the real agy.

use serde_json::Value;

use crate::support::*;

/// The one test that leaves loopback, uses the real home and spends quota.
#[test]
#[ignore = "needs a signed-in agy: cargo test -- --ignored"]
fn a_real_search_has_sources() {
    let arguments = [
        "search",
        "--engine=agy",
        "--json",
        "latest stable Rust release",
    ];
    let output = run(std::process::Command::new(BINARY).args(arguments), "");
    assert_eq!(output.code, 0, "{}", output.stderr);
    let report: Value = output.stdout.parse().unwrap();
    assert_contains(report["answer"].as_str().unwrap(), &["1."]);
    assert!(report["sources"][0]["url"].is_string(), "{report:#}");
}
