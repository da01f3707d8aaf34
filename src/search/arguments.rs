//! Reads a model's call of `web_search`, which may bend the schema in every way.

use serde_json::Value;

use crate::{
    error::Failure,
    json::{single_item, strings_in},
    query::{Query, bad_query},
};

pub fn parse(arguments: &Value) -> Result<Query, Failure> {
    let text = match single_item(&arguments["query"]) {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Null => return Err(bad_query("the query is missing.")),
        _ => return Err(bad_query("the query must be one string.")),
    };
    let allowed = strings_in(&arguments["allowed_domains"]);
    let blocked = strings_in(&arguments["blocked_domains"]);
    let mut query = Query::new(&text, &allowed, &blocked)?;
    query.set_recency(&strings_in(&arguments["recency"]).join(" "));
    Ok(query)
}
