//! Reads a model's call of `web_fetch`, which may bend the schema in every way.

use serde_json::Value;

use super::{FetchRequest, address::bad_address};
use crate::{
    error::{Failure, Kind},
    json::{single_item, strings_in},
    query::is_placeholder,
};

pub fn parse(arguments: &Value) -> Result<FetchRequest, Failure> {
    let address = match single_item(&arguments["url"]) {
        Value::String(address) => address,
        Value::Null => return Err(bad_address("the url is missing.")),
        _ => return Err(bad_address("the url must be one string.")),
    };
    let mut query = strings_in(&arguments["query"]).join(" ");
    if is_placeholder(&query) {
        // This is its name in Claude Code's built-in WebFetch.
        query = strings_in(&arguments["prompt"]).join(" ");
    }
    let offset = parse_offset(&strings_in(&arguments["offset"]).join(" "))?;
    FetchRequest::new(address, &query, offset)
}

/// Reads `7400`, `7400.0`, or `7,400` as a piece writes it.
pub fn parse_offset(text: &str) -> Result<usize, Failure> {
    if is_placeholder(text) {
        return Ok(0);
    }
    let digits = text.trim().trim_end_matches(".0").replace(',', "");
    digits.parse().map_err(|_| {
        let advice = "Give the offset that the last piece named, or none.";
        Failure::advise(
            Kind::BadQuery,
            "the offset must be a whole number, 0 or more.",
            advice,
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn queries_and_offsets() {
        for (mut arguments, expected) in [
            (json!({"query": null, "offset": "null"}), Some((None, 0))),
            (
                json!({"query": "", "prompt": "tides", "offset": "7,400"}),
                Some((Some("tides"), 7400)),
            ),
            (
                json!({"query": ["a", 2], "prompt": "b", "offset": [9.0]}),
                Some((Some("a 2"), 9)),
            ),
            (json!({"offset": -1}), None),
            (json!({"offset": "next"}), None),
        ] {
            arguments["url"] = json!(["a.test"]);
            let request = parse(&arguments).ok();
            let found = request
                .as_ref()
                .map(|request| (request.query.as_deref(), request.offset));
            assert_eq!(found, expected, "{arguments}");
        }
    }
}
