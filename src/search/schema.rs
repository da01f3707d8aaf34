//! What a model is told about `web_search`. Every byte of it is in each of the model's requests.

use serde_json::{Value, json};

use crate::{engines::Engine, query::Recency};

pub const NAME: &str = "web_search";

pub fn description<'a>(engines: impl Iterator<Item = &'a Engine>) -> String {
    let profiles: Vec<_> = engines.map(Engine::profile).collect();
    let opening = if profiles.iter().all(|profile| profile.gives_excerpts) {
        "Search the web. Returns numbered pages with their URLs and excerpts, and today's date."
    } else if profiles.iter().any(|profile| profile.gives_excerpts) {
        "Search the web. Returns a short answer or page excerpts, with numbered source URLs and today's date."
    } else {
        "Search the web with Google. Returns a short answer with numbered source URLs and today's date."
    };
    format!(
        "{opening} Use it for news, prices, versions, documentation, and any fact that may have \
         changed or that you are unsure of. Ask one specific question per call, and cite the URLs. \
         Usually send only query: leave the filters out unless the user names sites or a time period."
    )
}

/// Written out, not derived, because model servers reject whole requests over `anyOf`, `$ref` and
/// the like. It has no example domain, because small models copy it into their calls.
pub fn input() -> Value {
    let domains = |description| json!({"type": "array", "items": {"type": "string"}, "description": description});
    json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "A question or keywords, in any language"},
            "allowed_domains": domains("Only these sites"),
            "blocked_domains": domains("Not these sites"),
            "recency": {
                "type": "string",
                "enum": Recency::ALL.map(Recency::name),
                "description": "Prefer pages this recent",
            },
        },
        "required": ["query"],
    })
}
