//! What the property tests share. `PROPTEST_CASES` runs more cases of each.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Text made of these tokens, and of anything else.
pub fn soup_of(tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
    let token = prop_oneof![9 => select(tokens).prop_map(String::from), 1 => any::<String>()];
    vec(token, 0..40).prop_map(|tokens| tokens.concat())
}

/// Text made of what the parsers of answers look for.
pub fn token_soup() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const TOKENS: &[&str] = &[
        "[1]", "[2]", "[1, 2]", "argv[3]", "[", "]", "](", "(", ")", "<", ">", "`", "```", "1. ",
        "\n", "\n\n", "    ", " ", "\r", "\x1b", "潮", "🌊", "\u{FFFD}", "。", "a", "{\"", "{\n", "}\n",
        "\nSources:\n", "https://a.test/", "file:///x", "[1] [a.test](https://a.test/)\n",
        "https://vertexaisearch.cloud.google.com/é",
    ];
    soup_of(TOKENS)
}
