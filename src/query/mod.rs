//! A search as every engine receives it: the text, the domain filter and the recency.
//!
//! `Query::new` takes the values as people and small models write them. It refuses only a text that
//! cannot be searched for. A filter that it cannot use is ignored, and a note says so.

mod domain_filter;

use std::str::FromStr;

use derive_more::Display;
use domain_filter::SiteOperators;
pub use domain_filter::{DomainFilter, Scope, Verdict, parse_domain};
use jiff::ToSpan;
use jiff::civil::Date;
use serde_json::Value;

use crate::arguments::{repair, single_item, strings_in};
use crate::error::{Failure, Hint, Kind};
use crate::text::{char_count, clip, one_line};

/// The longest query, of a search or of a page.
pub const MAX_QUERY_CHARS: usize = 4000;
/// How much of an unusable value a note repeats.
const MAX_QUOTED_CHARS: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    pub domains: DomainFilter,
    /// Whether the filter has entries from `site:` operators in the text.
    pub has_site_operators: bool,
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
        let operators = SiteOperators::take_from(text);
        let has_site_operators = operators.is_some();
        let mut whole = operators.unwrap_or_else(|| SiteOperators {
            text: text.into(),
            ..SiteOperators::default()
        });
        whole.allowed.extend_from_slice(allowed);
        whole.blocked.extend_from_slice(blocked);
        let domains = DomainFilter::parse(&whole.allowed, &whole.blocked, &mut notes);
        let mut text = whole.text;
        for path in domains.wanted_paths.iter().map(Scope::to_string) {
            if !text.contains(&path) {
                text += &format!(" {path}");
            }
        }
        Ok(Self {
            text,
            domains,
            has_site_operators,
            recency: None,
            notes,
        })
    }

    /// Our own query, which holds nothing of the user's. No model can answer it from memory.
    pub fn for_test() -> Self {
        Self {
            text: "What is today's weather forecast for London?".into(),
            ..Self::default()
        }
    }

    /// Reads a model's call, which may bend the schema in every way.
    pub fn from_arguments(mut arguments: Value) -> Result<Self, Failure> {
        let cut_note = repair(&mut arguments);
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
        query.notes.extend(cut_note);
        Ok(query)
    }

    /// A line for each filter, for the engines that can only be asked in words.
    pub fn filters_in_words(&self) -> String {
        let mut lines = String::new();
        if !self.domains.allowed.is_empty() {
            lines += &format!("\nSearch only: {}", self.domains.allow_operators());
        }
        if !self.domains.blocked.is_empty() {
            lines += &format!("\nLeave out: {}", self.domains.block_operators());
        }
        if let Some(recency) = self.recency {
            lines += &format!("\nPrefer pages from the past {recency}.");
        }
        lines
    }

    /// Small models add filters that nobody asked for, so an empty result says which to leave out.
    pub fn advice_to_drop_filters(&self) -> Option<String> {
        let filters = [
            self.has_site_operators.then_some("site: in the query"),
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

#[rustfmt::skip]
const PERIODS: [(Recency, &[&str]); 4] = [
    (Recency::Day, &["day", "daily", "today", "d", "1d", "24h", "24hours"]),
    (Recency::Week, &["week", "weekly", "w", "1w", "7d", "7days"]),
    (Recency::Month, &["month", "monthly", "m", "1m", "30d", "30days"]),
    (Recency::Year, &["year", "yearly", "y", "1y", "12months", "365days"]),
];
/// Words around a period that do not change it, as in "within the past week".
const FILLERS: [&str; 9] = [
    "in", "within", "the", "past", "last", "this", "a", "one", "1",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[display(rename_all = "lowercase")]
pub enum Recency {
    Day,
    Week,
    Month,
    Year,
}

impl Recency {
    pub const ALL: [Self; 4] = [Self::Day, Self::Week, Self::Month, Self::Year];

    /// The day on which the period began.
    pub fn start(self, today: Date) -> Date {
        let period = match self {
            Self::Day => 1.day(),
            Self::Week => 1.week(),
            Self::Month => 1.month(),
            Self::Year => 1.year(),
        };
        today.saturating_sub(period)
    }
}

impl FromStr for Recency {
    type Err = &'static str;

    fn from_str(phrase: &str) -> Result<Self, Self::Err> {
        let phrase = phrase.to_lowercase();
        let period: String = phrase
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !FILLERS.contains(word))
            .collect();
        let row = PERIODS.iter().find(|(_, names)| names.contains(&&*period));
        let (recency, _) = row.ok_or("use day, week, month or year")?;
        Ok(*recency)
    }
}

#[cfg(test)]
mod tests {

    use super::Recency::*;
    use super::*;

    #[test]
    fn phrases() {
        for (phrase, expected) in [
            ("Week\r", Some(Week)),
            ("past week", Some(Week)),
            ("last_month", Some(Month)),
            ("in the past 24 hours", Some(Day)),
            ("last 7 days", Some(Week)),
            ("1 year", Some(Year)),
            ("2 weeks", None),
            ("fortnight", None),
            ("last", None),
        ] {
            assert_eq!(phrase.parse::<Recency>().ok(), expected, "{phrase}");
        }
    }
}
