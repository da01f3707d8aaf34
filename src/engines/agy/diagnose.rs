//! `doctor`'s checks of agy, with the report of its `/usage` command. Only the test of its commands
//! spends quota.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::errors::Classifier;
use super::fallback::{self, Ending, Fallback, Trial, Variant};
use super::install::{self, EFFORT_SUFFIXES, Feature, Features, update_action};
use super::{Agy, BASELINE_RISK, CommandOutput};
use crate::answer::{Answer, Origin};
use crate::config::AgyMode;
use crate::engines::Request;
use crate::engines::diagnosis::{Check, REPORT_IT, Status};
use crate::error::{Failure, Kind};
use crate::json::{self, List, lenient};
use crate::query::Query;
use crate::system::call::Progress;
use crate::system::slots::Slots;
use crate::text::clip;

type Version = [u32; 3];

const OLDEST_SUPPORTED: Version = [1, 1, 8];
/// An older agy takes `/usage` for a prompt, which spends quota.
const FIRST_WITH_USAGE: Version = [1, 1, 11];
/// How `/usage` exits when agy runs on an API key.
const NO_USAGE_CODE: i32 = 2;
const MAX_QUOTED_CHARS: usize = 200;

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

        checks.push(check_help(install.offered.as_ref(), &update));

        checks.extend(check_command(&self.fallback(&install), self.settings.mode));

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
        let usage = self.run_command(program, &arguments, limit).await;
        if usage
            .as_ref()
            .is_ok_and(|usage| usage.status.code() == Some(NO_USAGE_CODE))
        {
            checks.push(Check::ok("quota", "none is reported, as on an API key"));
            return checks;
        }
        checks.push(match usage.and_then(|usage| usage.into_stdout(program)) {
            Ok(usage) => check_quota(&usage),
            Err(failure) => failed_probe("quota", &failure),
        });
        checks
    }

    /// Runs the test from the whole command, gives each run `limit`, and reports each. This confirms
    /// what we can otherwise only infer.
    pub async fn test_commands(&self, limit: Duration) -> Vec<Check> {
        let Ok(install) = self.install().await else {
            return Vec::new();
        };
        let run = async |variant| {
            let request = Request {
                query: &Query::for_test(),
                today: jiff::ZonedDateTime::now().date(),
                deadline: Instant::now() + limit,
                progress: &Progress::start(),
                slot: Arc::new(Slots::new(None, "test", 1).acquire().await),
            };
            let mut trial = self.run(&install, variant, &request).await;
            // A person can wait for the next command, which a search has no time for.
            if trial.ending == Ending::Hung {
                trial.ending = Ending::Unexplained;
            }
            trial
        };
        let fallback = self.fallback(&install);
        let trials = fallback.test(Variant::Whole, run).await;
        let mut checks = Vec::from_iter(trials.iter().map(|trial| check_trial(trial, &fallback)));
        let answer = trials.iter().find_map(|trial| match trial.ending {
            Ending::Searched => trial.outcome.as_ref().ok(),
            _ => None,
        });
        if let Some(answer) = answer {
            checks.push(check_origin(answer));
        } else if self.settings.mode == AgyMode::Confined && !trials.iter().any(is_no_fault_of_ours)
        {
            let advice = format!(
                "Try `agy-search doctor --live --agy-mode baseline`. If that works, \
                 `agy-search setup --agy-mode baseline` keeps it. {BASELINE_RISK}"
            );
            checks.push(Check::warn(
                "live mode",
                "no confined command worked",
                advice,
            ));
        }
        checks
    }

    async fn stdout_of(
        &self,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> Result<String, Failure> {
        let output = self.run_command(program, arguments, limit).await?;
        output.into_stdout(program)
    }
}

impl CommandOutput {
    fn into_stdout(self, program: &Path) -> Result<String, Failure> {
        if self.status.success() {
            return Ok(self.stdout);
        }
        let error = format!("{} {}", self.stderr, self.stdout);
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

fn check_help(offered: Option<&Features>, update: &str) -> Check {
    let Some(offered) = offered else {
        let detail = "agy's help could not be read, so every option is tried";
        return Check::warn("features", detail, "Run `agy --help`, to see why.");
    };
    let missing = &Feature::all() - offered;
    if missing.is_empty() {
        return Check::ok("features", "all that we use, with those for confinement");
    }
    let mut detail = format!("missing: {}.", install::feature_names(&missing));
    if let Some(note) = fallback::confinement_note(offered) {
        detail += &format!(" Results will say: {note}");
    }
    Check::warn("features", detail, update)
}

/// Warns if searches do not use the whole command.
fn check_command(fallback: &Fallback, mode: AgyMode) -> Option<Check> {
    if mode == AgyMode::Baseline {
        return Some(Check::warn("command", "agy runs unconfined", BASELINE_RISK));
    }
    let omitted = &fallback.whole - &fallback.features(fallback.remembered());
    if omitted.is_empty() {
        return None;
    }
    let options = install::feature_names(&omitted);
    Some(Check::warn(
        "command",
        format!("after a failure, searches go without {options}"),
        "`agy-search doctor --live` tries the whole command again.",
    ))
}

fn check_trial(trial: &Trial, fallback: &Fallback) -> Check {
    let name = "live command";
    let options = install::feature_names(&fallback.features(trial.variant));
    if trial.ending == Ending::Searched {
        return Check::ok(name, format!("searched with these options: {options}"));
    }
    let mut detail = format!("no search with these options: {options}.");
    detail += &match &trial.outcome {
        Ok(answer) => format!(" It answered: {}", clip(&answer.text(), MAX_QUOTED_CHARS)),
        Err(failure) => format!(" It failed: {}", failure.cause),
    };
    if let Some(line) = &trial.unread_line {
        detail += &format!(" This line was not understood: {line}");
    }
    let advice = if is_no_fault_of_ours(trial) {
        ""
    } else {
        REPORT_IT
    };
    Check::warn(name, detail, advice)
}

/// Whether a run failed for a known cause other than our confinement.
fn is_no_fault_of_ours(trial: &Trial) -> bool {
    let was_stopped = matches!(&trial.outcome, Err(failure) if failure.kind == Kind::ForbiddenTool);
    trial.ending == Ending::Explained && !was_stopped
}

fn failed_sign_in(failure: &Failure, version_failure: Option<Failure>) -> Check {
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
    let mut check = Check::from_failure(name, failure);
    if failure.kind.is_transient() {
        check.status = Status::Warn;
    }
    check
}

fn check_model(models: &str, pinned: Option<&str>) -> Check {
    let slugs: Vec<_> = models
        .lines()
        .filter_map(|line| Some(line.split_once('\t')?.0))
        .collect();
    let Some(pinned) = pinned else {
        return Check::ok(
            "model",
            "agy's own. `agy models` lists the others for --model.",
        );
    };
    // A slug's base, without the effort, is a valid model too.
    let is_pinned = |slug: &&str| {
        let suffix = slug.strip_prefix(pinned);
        suffix.is_some_and(|suffix| suffix.is_empty() || EFFORT_SUFFIXES.contains(&suffix))
    };
    if slugs.iter().any(is_pinned) {
        Check::ok("model", pinned)
    } else {
        Check::warn(
            "model",
            format!("agy does not list {pinned}"),
            "See `agy models`.",
        )
    }
}

/// Shows every group as agy names it, since the report does not say which one a search spends.
fn check_quota(output: &str) -> Check {
    let reports = output
        .lines()
        .filter_map(|line| json::parse::<UsageReport>(line).ok());
    let mut groups: Vec<_> = reports
        .flat_map(|report| report.command.data.groups.0)
        .collect();
    groups.retain(|group| group.limits().next().is_some());
    if groups.is_empty() {
        return Check::warn(
            "quota",
            "agy's report shows no limit",
            "A search may still work.",
        );
    }
    let detail = Vec::from_iter(groups.iter().map(Group::describe)).join("; ");
    if groups.iter().all(Group::is_spent) {
        Check::fail("quota", detail, "Wait until a limit resets.")
    } else {
        Check::ok("quota", detail)
    }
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

impl Group {
    /// Each limit in force, with the share of it that is left.
    fn limits(&self) -> impl Iterator<Item = (&Bucket, f64)> {
        let enabled = self.buckets.iter().filter(|bucket| !bucket.disabled);
        enabled.filter_map(|bucket| Some((bucket, bucket.remaining_fraction?)))
    }

    fn is_spent(&self) -> bool {
        self.limits().any(|(_, remaining)| remaining <= 0.0)
    }

    fn describe(&self) -> String {
        let limits = self.limits().map(|(bucket, remaining)| {
            let window = bucket.window.as_deref().unwrap_or("current");
            if remaining > 0.0 {
                return format!("{:.0}% of the {window} limit left", remaining * 100.0);
            }
            let reset = bucket.reset_time.as_deref().unwrap_or("its reset");
            format!("the {window} limit is spent until {reset}")
        });
        format!("{}: {}", self.name, Vec::from_iter(limits).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quota_fails_only_when_every_group_is_spent() {
        let check = |shares: [f64; 2]| {
            let groups = json!([
                {"name": "Quick", "buckets": [{"window": "weekly", "remaining_fraction": shares[0]}]},
                {"name": "Slow", "buckets": [{"remaining_fraction": shares[1], "reset_time": "noon"}]},
                7,
            ]);
            check_quota(&json!({"command": {"data": {"groups": groups}}}).to_string())
        };
        let partly_spent = check([0.25, 0.0]);
        assert!(partly_spent.status == Status::Ok);
        assert_eq!(
            partly_spent.detail,
            "Quick: 25% of the weekly limit left; Slow: the current limit is spent until noon"
        );
        assert!(check([0.0, 0.0]).status == Status::Fail);
    }
}
