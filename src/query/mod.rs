//! A search as every engine receives it: the text, the domain filter and the recency.
//!
//! `Query::new` takes the values as people and small models write them. It refuses only a text that
//! cannot be searched for. A filter that it cannot use is ignored, and a note says so.

mod domain_filter;
mod recency;

pub use domain_filter::{DomainFilter, Verdict, parse_domain};
pub use recency::Recency;
use serde_json::Value;

use crate::{
    error::{Failure, Hint, Kind},
    json::{single_item, strings_in},
    text::{char_count, clip, one_line},
};

const MAX_QUERY_CHARS: usize = 4000;
/// How much of an unusable value a note repeats.
const MAX_QUOTED_CHARS: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    pub domains: DomainFilter,
    pub recency: Option<Recency>,
    /// What was asked for but not done, for the result's last line.
    pub notes: Vec<String>,
}

impl Query {
    pub fn new(text: &str, allowed: &[String], blocked: &[String]) -> Result<Self, Failure> {
        let text = text.trim();
        if char_count(text) > MAX_QUERY_CHARS {
            let cause = format!("the query is over {MAX_QUERY_CHARS} characters.");
            return Err(bad_query(&cause));
        }
        if one_line(text).is_empty() {
            return Err(bad_query("the query is blank."));
        }
        let mut notes = Vec::new();
        let domains = DomainFilter::parse(allowed, blocked, &mut notes);
        Ok(Self {
            text: text.into(),
            domains,
            recency: None,
            notes,
        })
    }

    /// Reads a model's call, which may bend the schema in every way.
    pub fn from_arguments(arguments: &Value) -> Result<Self, Failure> {
        let text = match single_item(&arguments["query"]) {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Null => return Err(bad_query("the query is missing.")),
            _ => return Err(bad_query("the query must be one string.")),
        };
        let allowed = strings_in(&arguments["allowed_domains"]);
        let blocked = strings_in(&arguments["blocked_domains"]);
        let mut query = Self::new(&text, &allowed, &blocked)?;
        query.set_recency(&strings_in(&arguments["recency"]).join(" "));
        Ok(query)
    }

    /// Small models add filters that nobody asked for, so an empty result says which to leave out.
    pub fn advice_to_drop_filters(&self) -> Option<String> {
        let filters = [
            (!self.domains.allowed.is_empty()).then_some("allowed_domains"),
            (!self.domains.blocked.is_empty()).then_some("blocked_domains"),
            self.recency.map(|_| "recency"),
        ];
        let names = Vec::from_iter(filters.into_iter().flatten());
        (!names.is_empty())
            .then(|| format!("Search again without {}.", names.join(" and without ")))
    }

    /// The note of an engine that can only ask for recent pages, if those are wanted.
    pub fn unenforced_recency_note(&self) -> Option<String> {
        let recency = self.recency?;
        Some(format!(
            "Recency ({recency}) was requested, not enforced: check dates."
        ))
    }

    /// Sets the recency from a phrase such as "past week", or notes that it is unusable.
    fn set_recency(&mut self, phrase: &str) {
        if is_placeholder(phrase) {
            return;
        }
        match phrase.parse() {
            Ok(recency) => self.recency = Some(recency),
            Err(advice) => self.notes.push(ignored_note("recency", phrase, advice)),
        }
    }
}

fn bad_query(cause: &str) -> Failure {
    let hint = Hint::Text {
        model: r#"Call again with a short query: {"query": "latest Rust release"}"#.into(),
        person: "Give a short query: agy-search search latest Rust release".into(),
    };
    Failure::new(Kind::BadQuery, cause, hint)
}

/// Whether this is how a small model writes "not given".
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim().to_lowercase();
    ["", "null", "none", "{}", "[]"].contains(&value.as_str())
}

fn ignored_note(name: &str, value: &str, reason: &str) -> String {
    let value = clip(&one_line(value), MAX_QUOTED_CHARS);
    format!("Ignored {name} \"{value}\": {reason}.")
}
