//! How recent the pages should be.

use std::{fmt, str::FromStr};

use jiff::{ToSpan, civil::Date};

/// Words around a period that do not change it, as in "within the past week".
const FILLERS: [&str; 9] = [
    "in", "within", "the", "past", "last", "this", "a", "one", "1",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recency {
    Day,
    Week,
    Month,
    Year,
}

impl Recency {
    pub const ALL: [Self; 4] = [Self::Day, Self::Week, Self::Month, Self::Year];

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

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

impl fmt::Display for Recency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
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
        match period.as_str() {
            "day" | "daily" | "today" | "d" | "1d" | "24h" | "24hours" => Ok(Self::Day),
            "week" | "weekly" | "w" | "1w" | "7d" | "7days" => Ok(Self::Week),
            "month" | "monthly" | "m" | "1m" | "30d" | "30days" => Ok(Self::Month),
            "year" | "yearly" | "y" | "1y" | "12months" | "365days" => Ok(Self::Year),
            _ => Err("use day, week, month or year"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Recency::*, *};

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
