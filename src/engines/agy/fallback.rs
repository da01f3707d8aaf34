//! Which command a search runs, when one of our inferences about agy is wrong.
//!
//! Only the baseline command is known to work. So after a run that did not search and gave no known
//! cause, the search asks again with a plainer `Variant`. Each run is a `Trial`. The `Plan` that
//! searched is remembered, and is then never loosened, since a query can make agy skip its search.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::install::{self, Feature, Features, Install};
use crate::config::{AgyMode, AgySettings};
use crate::system::store::{Key, Store};

/// The most runs of agy in one search, its retry included.
const MAX_RUNS: usize = 5;
/// The fewest layers of confinement that a plainer command keeps.
const MIN_LAYERS: usize = 2;
/// How long a plainer command is remembered. The fault may have been Google's, and gone by then.
const PLAINER_LIFETIME: Duration = Duration::from_hours(24);
/// How long the whole command is known to have searched. agy changes long before that.
const WHOLE_LIFETIME: Duration = Duration::from_hours(365 * 24);

/// The commands in the order to try.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Variant {
    #[default]
    Whole,
    /// Without the options for speed and tidiness. Each later variant lacks them too.
    Plain,
    NoAgent,
    NoSettings,
    NoStream,
}

/// One command: a variant, without the model or the effort if agy has refused that.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub variant: Variant,
    pub rejected: Features,
}

/// How a run ended, as far as the choice of a command is concerned.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Searched,
    /// It failed for a known cause, which another command would not cure.
    Explained,
    /// It was a spare, which may have failed only because it had waited.
    StaleSpare,
    /// agy refused the model or the effort by name.
    Rejected(Feature),
    ForbiddenTool,
    /// It ran out of time before it began a search.
    Hung,
    /// It crashed, ended empty, was denied, or answered without searching.
    Unexplained,
}

/// What a run's stream showed of the model's steps.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Seen,
    /// There was none, as when agy fails at its start.
    Absent,
    /// The turn took place in a form that we cannot read, so watching it confined nothing.
    Unreadable,
}

/// One run of one search.
#[derive(Clone)]
pub struct Trial {
    pub plan: Plan,
    pub ending: Ending,
    pub steps: Steps,
    pub duration: Duration,
    /// What agy said in place of a search's result, for `doctor`.
    pub account: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remembered {
    pub plan: Plan,
    /// False for a command that is only the next to try, after a search that was cut short.
    has_searched: bool,
}

/// Chooses the commands for one build of agy.
pub struct Fallback<'a> {
    pub install: &'a Install,
    pub settings: &'a AgySettings,
    /// The command for each build, which all of the user's processes share.
    pub memory: &'a Store<Remembered>,
}

impl Fallback<'_> {
    pub fn features(&self, plan: &Plan) -> Features {
        use Feature::*;
        let mut omitted = plan.rejected.clone();
        if plan.variant != Variant::Whole {
            // The prompt begins with our own words, so it is never a slash command.
            omitted.extend([Stdin, Effort, LogFile, NoSlashCommands]);
        }
        match plan.variant {
            Variant::Whole | Variant::Plain => {}
            Variant::NoAgent => omitted.extend([Agent, AddDir]),
            Variant::NoSettings => omitted.extend([Settings]),
            Variant::NoStream => omitted.extend([Stream]),
        }
        let offered = match self.settings.mode {
            AgyMode::Confined => self.install.offered.clone().unwrap_or_else(Feature::all),
            AgyMode::Baseline => Features::from([Model]),
        };
        install::usable(&offered - &omitted, self.settings.model.as_deref())
    }

    /// The command with which an attempt begins. A retry repeats the one that failed.
    pub fn first_plan(&self, trials: &[Trial]) -> Plan {
        match trials.last() {
            Some(last) if last.ending != Ending::Hung => last.plan.clone(),
            _ => self.recall().plan,
        }
    }

    /// The command to run after the last of a search's `trials`, if any. It also remembers what
    /// they mean for later searches.
    pub fn next_plan(&self, trials: &[Trial]) -> Option<Plan> {
        let last = trials.last()?;
        let remembered = self.recall();
        let next = match last.ending {
            Ending::Searched => {
                self.record_search(&last.plan, &remembered);
                return None;
            }
            Ending::Explained | Ending::ForbiddenTool => return None,
            Ending::Hung => {
                self.record_next(self.plan_after_hang(last, trials), &remembered);
                return None;
            }
            Ending::StaleSpare => Some(last.plan.clone()),
            Ending::Rejected(feature) => Some(last.plan.without(feature)),
            Ending::Unexplained if remembered.has_searched => {
                self.plan_as_confined_as(&remembered.plan, last, trials)
            }
            Ending::Unexplained => self.plainer_plan(last, trials),
        };
        if next.is_some() && trials.len() < MAX_RUNS {
            return next;
        }
        self.record_next(last.plan.whole(), &remembered);
        None
    }

    fn plainer_plan(&self, last: &Trial, trials: &[Trial]) -> Option<Plan> {
        use Variant::*;
        let whole_layers = layer_count(&self.features(&Plan::default()));
        let tried = self.features(&last.plan);
        let saw = |steps| trials.iter().any(|trial| trial.steps == steps);
        let is_worth_running = |plan: &Plan| {
            let features = self.features(plan);
            let layers = layer_count(&features);
            let drops_one_layer = (MIN_LAYERS..whole_layers).contains(&layers);
            match plan.variant {
                Whole | Plain => features != tried,
                // Beside a stream that cannot be read, these would leave one layer.
                NoAgent | NoSettings => drops_one_layer && !saw(Steps::Unreadable),
                // Without the stream, an answer from memory would pass for a search.
                NoStream => drops_one_layer && !saw(Steps::Seen),
            }
        };
        [Plain, NoAgent, NoSettings, NoStream]
            .into_iter()
            .filter(|variant| *variant > last.plan.variant)
            .map(|variant| Plan {
                variant,
                rejected: last.plan.rejected.clone(),
            })
            .find(is_worth_running)
    }

    /// What may follow an unexplained run, once a command is known to have `searched`.
    fn plan_as_confined_as(&self, searched: &Plan, last: &Trial, trials: &[Trial]) -> Option<Plan> {
        if trials.iter().all(|trial| trial.plan != *searched) {
            // Another search has found it meanwhile.
            return Some(searched.clone());
        }
        // Google can begin to refuse an option while agy stays the same. No query has a say in a
        // run that took no step, and the plain command keeps every layer.
        let plainer = self.plainer_plan(last, trials)?;
        (last.steps == Steps::Absent && plainer.variant == Variant::Plain).then_some(plainer)
    }

    /// A run that got less than half of the search's time has not shown that it hangs.
    fn plan_after_hang(&self, last: &Trial, trials: &[Trial]) -> Plan {
        let total: Duration = trials.iter().map(|trial| trial.duration).sum();
        if last.duration < total / 2 {
            return last.plan.clone();
        }
        let plainer = self.plainer_plan(last, trials);
        plainer.unwrap_or_else(|| last.plan.whole())
    }

    pub fn recall(&self) -> Remembered {
        self.memory.get(self.key()).unwrap_or_default()
    }

    pub fn forget(&self) {
        self.memory.remove(self.key());
    }

    /// The options of the whole command that `plan` goes without.
    pub fn omitted(&self, plan: &Plan) -> Features {
        &self.features(&Plan::default()) - &self.features(plan)
    }

    /// Remembers a command that has searched, unless it or a fuller one is known to have.
    fn record_search(&self, plan: &Plan, known: &Remembered) {
        let is_covered = known.plan.variant <= plan.variant && known.plan.rejected == plan.rejected;
        if !known.has_searched || !is_covered {
            self.remember(Remembered {
                plan: plan.clone(),
                has_searched: true,
            });
        }
    }

    /// Sets where the next search begins, unless a command has searched.
    fn record_next(&self, plan: Plan, known: &Remembered) {
        if !known.has_searched && plan != known.plan {
            self.remember(Remembered {
                plan,
                has_searched: false,
            });
        }
    }

    fn remember(&self, remembered: Remembered) {
        let mut lifetime = WHOLE_LIFETIME;
        if remembered.plan != Plan::default() {
            let options = install::feature_names(&self.omitted(&remembered.plan));
            tracing::warn!(options, "agy failed with these options; going on without");
            lifetime = PLAINER_LIFETIME;
        }
        self.memory.insert(self.key(), remembered, lifetime);
    }

    fn key(&self) -> Key {
        Key::of((
            self.install.build(),
            self.settings.mode,
            &self.settings.model,
        ))
    }
}

impl Plan {
    fn whole(&self) -> Self {
        Self {
            variant: Variant::Whole,
            rejected: self.rejected.clone(),
        }
    }

    fn without(&self, rejected: Feature) -> Self {
        let mut plan = self.clone();
        if rejected == Feature::Model {
            // The effort was only refused together with this model.
            plan.rejected.remove(&Feature::Effort);
        }
        plan.rejected.insert(rejected);
        plan
    }
}

/// Whether a search may still have its one retry. A plainer command counts as that.
pub fn allows_retry(trials: &[Trial]) -> bool {
    let is_unexplained = |trial: &&Trial| trial.ending == Ending::Unexplained;
    let has_tried_again = trials.iter().rev().take_while(is_unexplained).count() > 1;
    trials.len() < MAX_RUNS && !has_tried_again
}

/// The layers of confinement, by the feature that each needs.
const LAYERS: [(Feature, &str); 3] = [
    (Feature::Agent, "the restricted agent"),
    (Feature::Settings, "the restricted settings"),
    (Feature::Stream, "the watch on its steps"),
];

fn missing_layers(features: &Features) -> Vec<&'static str> {
    let missing = LAYERS.iter().filter(|(layer, _)| !features.contains(layer));
    missing.map(|(_, name)| *name).collect()
}

fn layer_count(features: &Features) -> usize {
    LAYERS.len() - missing_layers(features).len()
}

/// The note for a result, if its run lacked a layer.
pub fn confinement_note(features: &Features) -> Option<String> {
    let missing = missing_layers(features);
    match missing.len() {
        0 => None,
        count if count == LAYERS.len() => Some("agy ran unconfined.".into()),
        _ => Some(format!(
            "agy ran with less confinement, without {}.",
            missing.join(" and ")
        )),
    }
}
