//! `doctor`'s checks of agy, with the report of its `/usage` command. None of them spends quota.

use std::path::Path;
use std::time::Duration;

use super::Agy;
use super::errors::Classifier;
use super::install::{self, EFFORT_SUFFIXES, Feature, Features, update_action};
use crate::answer::{Answer, Origin};
use crate::engines::diagnosis::{Check, REPORT_IT, Status};
use crate::error::{Failure, Kind};
use crate::json::{self, List, lenient};

type Version = [u32; 3];

const OLDEST_SUPPORTED: Version = [1, 1, 8];
/// An older agy takes `/usage` for a prompt, which spends quota.
const FIRST_WITH_USAGE: Version = [1, 1, 11];

impl Agy {
    pub async fn diagnose(&self, limit: Duration) -> Vec<Check> {
        let install = match self.install().await {
            Ok(install) => install,
            Err(failure) => return vec![Check::from_failure("agy", &failure)],
        };
        let program = &install.path;
        let update = format!("To update it, {}.", update_action(program));
        let printed_version = self.stdout_of(program, &["--version"], limit).await;
        let version = printed_version.as_deref().ok().and_then(parse_version);
        let mut checks = vec![check_version(version, program, &update)];
        if checks[0].status == Status::Fail {
            return checks;
        }

        use Feature::*;
        let offered = install.offered.unwrap_or_default();
        let features = [Stream, Stdin, Effort, Model];
        checks.push(check_offers("features", &features, &offered, &update));
        let confinement = [Agent, AddDir, Settings, NoSlashCommands];
        checks.push(check_offers("confinement", &confinement, &offered, &update));

        let model = self.settings.model.as_deref();
        match self.stdout_of(program, &["models"], limit).await {
            Ok(models) => {
                checks.push(Check::ok("sign-in", "signed in"));
                checks.push(check_model(&models, model));
            }
            Err(failure) => {
                checks.push(failed_sign_in(&failure, printed_version.err()));
                return checks;
            }
        }

        if version.is_none_or(|version| version < FIRST_WITH_USAGE) {
            checks.push(Check::warn(
                "quota",
                "agy shows it for free only from 1.1.11",
                update,
            ));
            return checks;
        }
        let arguments = ["--prompt=/usage", "--output-format", "json"];
        checks.push(match self.stdout_of(program, &arguments, limit).await {
            Ok(usage) => check_quota(&usage, model),
            Err(failure) => failed_probe("quota", &failure),
        });
        checks
    }

    /// Confirms what we can otherwise only infer about agy.
    pub async fn diagnose_search(&self, answer: Option<&Answer>) -> Vec<Check> {
        let Ok(install) = self.install().await else {
            return Vec::new();
        };
        let verb = if answer.is_some() {
            "accepted"
        } else {
            "passed"
        };
        let options = format!(
            "{verb}: {}",
            install::feature_names(&self.features(&install))
        );
        let mut checks = Vec::new();
        if install.rejected.is_empty() {
            checks.push(Check::ok("live options", options));
        } else {
            let detail = format!(
                "{options}; rejected: {}",
                install::feature_names(&install.rejected)
            );
            checks.push(Check::warn("live options", detail, REPORT_IT));
        }
        checks.extend(answer.map(check_origin));
        checks
    }

    async fn stdout_of(
        &self,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> Result<String, Failure> {
        let output = self.run_command(program, arguments, limit).await?;
        if output.succeeded {
            return Ok(output.stdout);
        }
        let error = format!("{} {}", output.stderr, output.stdout);
        Err(Classifier::new(program, "").classify(&error))
    }
}

fn parse_version(output: &str) -> Option<Version> {
    output.split_whitespace().find_map(|word| {
        let mut numbers = word.trim_start_matches('v').split(['.', '-']);
        let mut next = || numbers.next()?.parse().ok();
        Some([next()?, next()?, next()?])
    })
}

fn check_version(version: Option<Version>, program: &Path, update: &str) -> Check {
    let path = program.display();
    let Some(version) = version else {
        return Check::warn(
            "agy",
            format!("{path} did not give its version"),
            "Run it, to see why.",
        );
    };
    let found = format!(
        "{} at {path}",
        version.map(|number| number.to_string()).join(".")
    );
    if version < OLDEST_SUPPORTED {
        return Check::fail(
            "agy",
            format!("{found}, but 1.1.8 or newer is needed"),
            update,
        );
    }
    Check::ok("agy", found)
}

fn check_offers(name: &'static str, wanted: &[Feature], offered: &Features, update: &str) -> Check {
    let wanted: Features = wanted.iter().copied().collect();
    let present = install::feature_names(&(&wanted & offered));
    let missing = &wanted - offered;
    if missing.is_empty() {
        return Check::ok(name, present);
    }
    Check::warn(
        name,
        format!("{present}; missing: {}", install::feature_names(&missing)),
        update,
    )
}

fn failed_sign_in(failure: &Failure, version_failure: Option<Failure>) -> Check {
    if failure.kind == Kind::SignedOut {
        return Check::fail(
            "sign-in",
            "signed out",
            "Run `agy` in a terminal and sign in.",
        );
    }
    if version_failure.is_some() && failure.kind == Kind::Unknown {
        return Check::fail(
            "sign-in",
            &failure.cause,
            "agy does not run: install it again.",
        );
    }
    failed_probe("sign-in", failure)
}

fn failed_probe(name: &'static str, failure: &Failure) -> Check {
    use Kind::*;
    let mut check = Check::from_failure(name, failure);
    // These say little about a search, which talks to other services and is retried.
    if matches!(
        failure.kind,
        Timeout | Eligibility | Overloaded | Network | Unknown
    ) {
        check.status = Status::Warn;
    }
    check
}

fn check_model(models: &str, pinned: Option<&str>) -> Check {
    let slugs: Vec<_> = models
        .lines()
        .filter_map(|line| Some(line.split_once('\t')?.0))
        .collect();
    let advice = match quickest(&slugs) {
        Some(slug) => format!("The quickest, by its name: --model {slug}"),
        None => "See `agy models`.".into(),
    };
    let Some(pinned) = pinned else {
        return Check::ok("model", format!("agy's own. {advice}"));
    };
    // A slug's base, without the effort, is a valid model too.
    let is_pinned = |slug: &&str| {
        let suffix = slug.strip_prefix(pinned);
        suffix.is_some_and(|suffix| suffix.is_empty() || EFFORT_SUFFIXES.contains(&suffix))
    };
    if slugs.iter().any(is_pinned) {
        Check::ok("model", format!("{pinned}. {advice}"))
    } else {
        Check::warn("model", format!("agy does not list {pinned}"), advice)
    }
}

fn quickest<'a>(slugs: &[&'a str]) -> Option<&'a str> {
    let quick = slugs
        .iter()
        .copied()
        .filter(|slug| speed(slug).contains(&true));
    // Of equals, `max_by_key` takes the last, and agy lists its newest first.
    quick.rev().max_by_key(speed)
}

fn check_quota(output: &str, model: Option<&str>) -> Check {
    let buckets = group_of(output, model).unwrap_or_default().buckets;
    let mut shares = Vec::new();
    for bucket in buckets.iter().filter(|bucket| !bucket.disabled) {
        let window = bucket.window.as_deref().unwrap_or("current");
        let Some(remaining) = bucket.remaining_fraction else {
            continue;
        };
        if remaining <= 0.0 {
            let reset = bucket.reset_time.as_deref().unwrap_or("its reset");
            return Check::fail(
                "quota",
                format!("the {window} limit is spent"),
                format!("Wait until {reset}."),
            );
        }
        shares.push(format!("{:.0}% of the {window} limit", remaining * 100.0));
    }
    if shares.is_empty() {
        return Check::warn(
            "quota",
            "agy's report shows no limit for this model",
            "A search may still work.",
        );
    }
    Check::ok("quota", format!("{} left", shares.join(" and ")))
}

fn check_origin(answer: &Answer) -> Check {
    if answer.origin == Origin::Reply {
        let detail = "no stored result was found, so agy's slower reply was used";
        return Check::warn("live result", detail, REPORT_IT);
    }
    Check::ok("live result", "the stored result was found")
}

lenient! {
    struct UsageReport {
        command: CommandResult,
    }

    struct CommandResult {
        data: Usage,
    }

    struct Usage {
        groups: List<Group>,
    }

    /// Models that share their limits.
    struct Group {
        name: String,
        /// It lists the group's models.
        description: String,
        buckets: List<Bucket>,
    }

    /// One limit, such as the weekly one.
    struct Bucket {
        window: Option<String>,
        remaining_fraction: Option<f64>,
        reset_time: Option<String>,
        disabled: bool,
    }
}

/// The group whose quota `model` spends. agy's own default is taken to be a Gemini.
fn group_of(output: &str, model: Option<&str>) -> Option<Group> {
    let mut reports = output
        .lines()
        .filter_map(|line| json::parse::<UsageReport>(line).ok());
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

/// The signs of a quick model, the strongest first.
fn speed(slug: &&str) -> [bool; 3] {
    [
        slug.contains("lite"),
        slug.contains("flash"),
        slug.ends_with("-low"),
    ]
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
