//! The report of agy's `/usage` command, which costs no quota.

use crate::json::{self, List, lenient};

lenient! {
    struct Report {
        command: CommandResult,
    }

    struct CommandResult {
        data: Usage,
    }

    struct Usage {
        groups: List<Group>,
    }

    /// Models that share their limits.
    pub struct Group {
        name: String,
        /// It lists the group's models.
        description: String,
        pub buckets: List<Bucket>,
    }

    /// One limit, such as the weekly one.
    pub struct Bucket {
        pub window: Option<String>,
        pub remaining_fraction: Option<f64>,
        pub reset_time: Option<String>,
        pub disabled: bool,
    }
}

/// The group whose quota `model` spends. agy's own default is taken to be a Gemini.
pub fn group_of(output: &str, model: Option<&str>) -> Option<Group> {
    let mut reports = output
        .lines()
        .filter_map(|line| json::parse::<Report>(line).ok());
    let report = reports.find(|report| !report.command.data.groups.is_empty())?;
    let slug = slug_of(model.unwrap_or("gemini"));
    let groups = report.command.data.groups.0.into_iter();
    let ranked = groups.filter_map(|group| Some((group.membership(&slug)?, group)));
    ranked
        .min_by_key(|(membership, _)| *membership)
        .map(|(_, group)| group)
}

/// Why a model is taken to be in a group, the surest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Membership {
    OwnGroup,
    Listed,
    SameFamily,
}

impl Group {
    fn membership(&self, slug: &str) -> Option<Membership> {
        let is_this_model =
            |name: &str| format!("{slug}-").starts_with(&format!("{}-", slug_of(name)));
        let family = slug.split('-').next()?;
        let name = slug_of(&self.name);
        // "Gemini 4 Argon" is one model's group, and "Gemini Models" a family's.
        let names_one_model = name.contains(|c: char| c.is_ascii_digit());
        if is_this_model(&self.name) {
            Some(Membership::OwnGroup)
        } else if self.description.split([':', ',']).any(is_this_model) {
            Some(Membership::Listed)
        } else if name.contains(family) && !names_one_model {
            Some(Membership::SameFamily)
        } else {
            None
        }
    }
}

/// Turns "Gemini 3.8 Flash" into `gemini-3-8-flash`.
fn slug_of(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups() {
        let groups = json!([
            {"name": "Gemini 9 Zinc"},
            {"name": "Gemini Models", "description": "Members: Gemini 9 Zinc, Gemini 8.5 Flash"},
            {"name": "Other models", "description": "Members: Swift 2"},
            7,
        ]);
        let output = json!({"command": {"data": {"groups": groups}}}).to_string();
        for (model, expected) in [
            (None, Some("Gemini Models")),
            (Some("gemini-9-zinc-low"), Some("Gemini 9 Zinc")),
            (Some("gemini-8.5-flash"), Some("Gemini Models")),
            (Some("gemini-10"), Some("Gemini Models")),
            (Some("swift-2-high"), Some("Other models")),
            (Some("unheard-of"), None),
        ] {
            let name = group_of(&output, model).map(|group| group.name);
            assert_eq!(name.as_deref(), expected, "{model:?}");
        }
    }
}
