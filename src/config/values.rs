//! Reads the options' values as people type them: in any letter case, and with space around them.

use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use clap::ValueEnum;

use crate::config::{EngineName, FetchPolicy};
use crate::text::parse_duration;

/// The longest duration. A longer one is a typing mistake, and could overflow a clock.
const MAX_DURATION: Duration = Duration::from_hours(365 * 24);

#[derive(Clone, Debug, PartialEq)]
pub struct EngineList(pub Vec<EngineName>);

pub fn text(value: &str) -> Result<String, Infallible> {
    Ok(value.trim().into())
}

pub fn engines(value: &str) -> Result<EngineList, String> {
    let is_separator = |c: char| c == ',' || c == '，' || c.is_whitespace();
    let names = value.split(is_separator).filter(|name| !name.is_empty());
    let engines: Vec<EngineName> = names.map(choice).collect::<Result<_, _>>()?;
    if engines.is_empty() {
        return Err(advise_choices::<EngineName>());
    }
    Ok(EngineList(engines))
}

pub fn choice<T: ValueEnum>(value: &str) -> Result<T, String> {
    let ignore_case = true;
    T::from_str(value.trim(), ignore_case).map_err(|_| advise_choices::<T>())
}

fn advise_choices<T: ValueEnum>() -> String {
    let choices = T::value_variants().iter().filter_map(T::to_possible_value);
    let names: Vec<_> = choices.map(|choice| choice.get_name().to_owned()).collect();
    format!("choose from {}", names.join(", "))
}

pub fn boolean(value: &str) -> Result<bool, &'static str> {
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("write true or false"),
    }
}

pub fn fetch_policy(value: &str) -> Result<FetchPolicy, String> {
    match boolean(value) {
        Ok(true) => Ok(FetchPolicy::Public),
        Ok(false) => Ok(FetchPolicy::Off),
        Err(_) => choice(value),
    }
}

pub fn duration(value: &str) -> Result<Duration, &'static str> {
    match parse_duration(&value.trim().to_lowercase()) {
        Some(time) if time <= MAX_DURATION => Ok(time),
        _ => Err("write a time such as 90s, 2m or 90, of at most a year"),
    }
}

pub fn timeout(value: &str) -> Result<Duration, &'static str> {
    let time = duration(value)?;
    if time.is_zero() {
        return Err("a search needs more than 0s");
    }
    Ok(time)
}

pub fn concurrency(value: &str) -> Result<usize, String> {
    number_in(1..=256, value)
}

pub fn max_chars(value: &str) -> Result<usize, String> {
    number_in(200..=10_000_000, value)
}

fn number_in(range: RangeInclusive<usize>, value: &str) -> Result<usize, String> {
    match value.trim().parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(format!(
            "write a whole number from {} to {}",
            range.start(),
            range.end()
        )),
    }
}

pub fn log_level(value: &str) -> Result<tracing::Level, &'static str> {
    value
        .trim()
        .parse()
        .map_err(|_| "choose from error, warn, info, debug, trace")
}

/// Makes a path absolute, since agy runs in another directory. It also expands `~`, which no shell
/// does in a client's JSON.
pub fn absolute_path(value: &str) -> io::Result<PathBuf> {
    let value = value.trim();
    match (value.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => std::path::absolute(home.join(rest)),
        _ => std::path::absolute(value),
    }
}

/// Reads a program's path. A bare name stays, and is looked up on PATH later.
pub fn program(value: &str) -> io::Result<PathBuf> {
    if value.contains('/') {
        absolute_path(value)
    } else {
        Ok(value.trim().into())
    }
}

#[cfg(test)]
mod tests {
    use super::EngineName::*;
    use super::*;

    #[test]
    fn engine_lists() {
        for (value, expected) in [
            ("Agy\r", Some(vec![Agy])),
            (" gemini , AGY,", Some(vec![Gemini, Agy])),
            ("agy gemini", Some(vec![Agy, Gemini])),
            (",", None),
            ("agy,bing", None),
        ] {
            assert_eq!(engines(value).ok(), expected.map(EngineList), "{value}");
        }
    }

    #[test]
    fn booleans() {
        for (value, expected) in [("Yes", Some(true)), (" 0\r", Some(false)), ("maybe", None)] {
            assert_eq!(boolean(value).ok(), expected, "{value}");
        }
    }

    #[test]
    fn times_and_numbers() {
        assert_eq!(duration(" 2M\r"), Ok(Duration::from_mins(2)));
        assert_eq!(max_chars("4000\r"), Ok(4000));
        assert!(max_chars("4,000").unwrap_err().contains("whole number"));
    }
}
