//! `doctor`'s checks of agy. None of them spends quota.

use std::{path::Path, time::Duration};

use super::{
    Agy,
    errors::Classifier,
    features::{self, EFFORT_SUFFIXES, Feature, Features},
    install::update_action,
    usage,
};
use crate::{
    answer::{Answer, Origin},
    diagnosis::{Check, REPORT_IT, Status},
    error::{Failure, Kind},
};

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
        let options = format!("{verb}: {}", features::names(&self.features(&install)));
        let mut checks = Vec::new();
        if install.rejected.is_empty() {
            checks.push(Check::ok("live options", options));
        } else {
            let detail = format!(
                "{options}; rejected: {}",
                features::names(&install.rejected)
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
    let present = features::names(&(&wanted & offered));
    let missing = &wanted - offered;
    if missing.is_empty() {
        return Check::ok(name, present);
    }
    Check::warn(
        name,
        format!("{present}; missing: {}", features::names(&missing)),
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
    let speed = |slug: &&str| {
        [
            slug.contains("lite"),
            slug.contains("flash"),
            slug.ends_with("-low"),
        ]
    };
    let quick = slugs
        .iter()
        .copied()
        .filter(|slug| speed(slug).contains(&true));
    // Of equals, `max_by_key` takes the last, and agy lists its newest first.
    quick.rev().max_by_key(speed)
}

fn check_quota(output: &str, model: Option<&str>) -> Check {
    let buckets = usage::group_of(output, model).unwrap_or_default().buckets;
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
