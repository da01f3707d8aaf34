//! The checks of agy itself.

use std::time::Duration;

use serde_json::Value;

use super::report::Report;
use crate::{
    config::Config,
    engines::agy::{
        Agy, errors,
        features::{self, Feature, Features},
    },
    error::Kind,
};

const OLDEST: [u32; 3] = [1, 1, 8];
/// An older agy takes `/usage` for a prompt, which spends quota.
const HAS_FREE_USAGE: [u32; 3] = [1, 1, 11];
const UPDATE: &str = "Run `agy update`.";
const TRY_LIVE: &str = "Check the network, or run `agy-search doctor --live`.";

/// Whether a search through agy can work.
pub async fn check(report: &Report, agy: &Agy, config: &Config, limit: Duration) -> bool {
    let install = match agy.install().await {
        Ok(install) => install,
        Err(failure) => return report.failure("agy", &failure),
    };
    let path = install.path.display();
    let ask = async |arguments: &[&str]| match agy.ask(&install.path, arguments, limit).await {
        Ok(output) if output.succeeded => Ok(output.stdout),
        Ok(output) => Err(errors::classify(&format!(
            "{} {}",
            output.stderr, output.stdout
        ))),
        Err(error) => Err(errors::classify(&error.to_string())),
    };
    let printed = ask(&["--version"]).await;
    let version = printed
        .iter()
        .flat_map(|text| text.split_whitespace())
        .find_map(|word| {
            let numbers = word
                .trim_start_matches('v')
                .split(['.', '-'])
                .map_while(|n| n.parse().ok());
            Some((
                word,
                <[u32; 3]>::try_from(numbers.take(3).collect::<Vec<_>>()).ok()?,
            ))
        });
    match version {
        Some((word, numbers)) if numbers < OLDEST => {
            return report.fail(
                "agy",
                format!("{word} at {path}, but 1.1.8 or newer is needed"),
                UPDATE,
            );
        }
        Some((word, _)) => report.ok("agy", format!("{word} at {path}")),
        None => report.warn(
            "agy",
            format!("{path} did not give its version"),
            "Run it, to see why.",
        ),
    };
    use Feature::*;
    offers(
        report,
        "features",
        &[Stream, Stdin, Effort, Model],
        &install.offered,
    );
    offers(
        report,
        "locks",
        &[Agent, AddDir, Settings, NoSlashCommands],
        &install.offered,
    );

    let models = match ask(&["models"]).await {
        Ok(models) => models,
        Err(failure) if failure.kind == Kind::SignedOut => {
            return report.fail(
                "sign-in",
                "signed out",
                "Run `agy` in a terminal and sign in.",
            );
        }
        Err(failure) if printed.is_err() => {
            return report.fail(
                "sign-in",
                failure.cause,
                "agy does not run: install it again.",
            );
        }
        Err(failure) => return report.failure("sign-in", &failure),
    };
    report.ok("sign-in", "signed in");
    model(report, &models, config.model.as_deref());
    if version.is_none_or(|(_, numbers)| numbers < HAS_FREE_USAGE) {
        return report.warn("quota", "agy shows it for free only from 1.1.11", UPDATE);
    }
    match ask(&["--prompt=/usage", "--output-format", "json"]).await {
        Ok(usage) => quota(report, &usage, config.model.as_deref()),
        Err(failure) => report.failure("quota", &failure),
    }
}

fn offers(report: &Report, name: &str, wanted: &[Feature], offered: &Features) -> bool {
    let (has, lacks): (Features, Features) =
        wanted.iter().partition(|feature| offered.contains(feature));
    let detail = features::names(&has);
    match lacks.is_empty() {
        true => report.ok(name, detail),
        false => report.warn(
            name,
            format!("{detail}; missing: {}", features::names(&lacks)),
            UPDATE,
        ),
    }
}

fn model(report: &Report, models: &str, pinned: Option<&str>) -> bool {
    let slugs: Vec<_> = models
        .lines()
        .filter_map(|line| Some(line.split_once('\t')?.0))
        .collect();
    let quick = slugs
        .iter()
        .filter(|slug| slug.contains("flash") || slug.ends_with("-low"));
    let quickest = quick.min_by_key(|slug| {
        [
            !slug.contains("lite"),
            !slug.contains("flash"),
            !slug.ends_with("-low"),
        ]
    });
    let advice = quickest.map(|slug| format!("The quickest, by its name: --model {slug}"));
    match pinned {
        Some(slug) if !slugs.contains(&slug) => report.warn(
            "model",
            format!("agy does not list {slug}"),
            &advice.unwrap_or("See `agy models`.".into()),
        ),
        _ => report.ok(
            "model",
            format!(
                "{}. {}",
                pinned.unwrap_or("agy's own"),
                advice.unwrap_or_default()
            ),
        ),
    }
}

fn quota(report: &Report, usage: &str, pinned: Option<&str>) -> bool {
    let usage: Value = usage
        .lines()
        .find_map(|line| line.parse().ok().filter(Value::is_object))
        .unwrap_or_default();
    let family = pinned
        .and_then(|slug| slug.split('-').next())
        .unwrap_or("gemini");
    let mut groups = usage["command"]["data"]["groups"]
        .as_array()
        .into_iter()
        .flatten();
    let group = groups.find(|group| {
        group["name"]
            .as_str()
            .is_some_and(|name| name.to_lowercase().contains(family))
    });
    let buckets = group
        .and_then(|group| group["buckets"].as_array())
        .into_iter()
        .flatten();
    let mut shares = Vec::new();
    for bucket in buckets {
        let window = bucket["window"].as_str().unwrap_or("current");
        match bucket["remaining_fraction"].as_f64() {
            Some(left) if left <= 0.0 => {
                let reset = bucket["reset_time"].as_str().unwrap_or("its reset");
                return report.fail(
                    "quota",
                    format!("the {window} limit is spent"),
                    &format!("Wait until {reset}, or use --engine gemini."),
                );
            }
            left => shares
                .extend(left.map(|left| format!("{:.0}% of the {window} limit", left * 100.0))),
        }
    }
    match shares.is_empty() {
        true => report.warn("quota", "agy's report has an unknown form", TRY_LIVE),
        false => report.ok("quota", format!("{} left", shares.join(" and "))),
    }
}
