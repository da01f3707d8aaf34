//! Chooses agy's command, so that a wrong inference about agy costs speed and not the answer.
//!
//! After a run that did not search and gave no known cause, a plainer `Variant` of the command may
//! work. But a query can make agy skip its search, and an outage fails every command for a while.
//! So a variant with less confinement is chosen only by *the test*, which runs a fixed query of our
//! own. `Memory` holds the chosen variant, and whether a test has ended recently.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::install::{Feature, Features};
use crate::answer::Answer;
use crate::error::{Failure, Hint};
use crate::system::store::{Key, Store};

/// The least time between two tests, each of which can take five runs.
const TEST_INTERVAL: Duration = Duration::from_mins(10);
/// How long the plain command is remembered. Finding it again costs only one run.
const PLAIN_LIFETIME: Duration = Duration::from_hours(1);
/// How long a command with less confinement is remembered. Google may have fixed the fault by then.
const LESS_CONFINED_LIFETIME: Duration = Duration::from_hours(24);
const TEST_CUT_SHORT: &str =
    "agy did not search, and the user can find out why with `agy-search doctor --live`.";

/// The layers of confinement, by the feature that each needs.
const LAYERS: [(Feature, &str); 3] = [
    (Feature::Agent, "the restricted agent"),
    (Feature::Settings, "the restricted settings"),
    (Feature::Stream, "the watch on its steps"),
];

/// The commands, in the order in which the test tries them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Variant {
    #[default]
    Whole,
    /// Without the options for speed and tidiness. Each later variant lacks them too.
    Plain,
    NoAgent,
    NoSettings,
    NoStream,
}

/// What a run asks agy.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    UserQuery,
    TestQuery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Searched,
    /// It failed for a known cause, which another command would not cure.
    Explained,
    /// It ran out of time before it began a search.
    Hung,
    /// It crashed, ended empty, was denied, or answered without searching.
    Unexplained,
}

/// One finished run of agy.
pub struct Trial {
    pub variant: Variant,
    pub ending: Ending,
    pub outcome: Result<Answer, Failure>,
    /// Whether the stream showed the model's steps in a form that we can read.
    pub has_readable_steps: bool,
    /// The first line of JSON that was not understood, for `doctor`.
    pub unread_line: Option<String>,
}

/// What all of the user's processes know about each build of agy.
pub struct Memory {
    variants: Store<Variant>,
    /// An entry lasts for `TEST_INTERVAL` after the end of a test.
    recent_tests: Store<()>,
    /// Held during a test, so that searches which fail together share one.
    testing: Mutex<()>,
}

impl Memory {
    pub fn new(state_dir: Option<&Path>) -> Self {
        Self {
            variants: Store::new(state_dir, "commands"),
            recent_tests: Store::new(state_dir, "tests"),
            testing: Mutex::default(),
        }
    }
}

/// Chooses the commands for one build of agy.
pub struct Fallback<'a> {
    pub memory: &'a Memory,
    pub key: Key,
    /// The features of the whole command.
    pub whole: Features,
}

impl Fallback<'_> {
    pub fn features(&self, variant: Variant) -> Features {
        use Feature::*;
        // The prompt begins with our own words, so it is never a slash command.
        let mut omitted = Features::from([Stdin, Effort, LogFile, NoSlashCommands]);
        match variant {
            Variant::Whole => omitted.clear(),
            Variant::Plain => {}
            Variant::NoAgent => omitted.extend([Agent, AddDir]),
            Variant::NoSettings => omitted.extend([Settings]),
            Variant::NoStream => omitted.extend([Stream]),
        }
        &self.whole - &omitted
    }

    pub fn remembered(&self) -> Variant {
        self.memory.variants.get(self.key).unwrap_or_default()
    }

    /// Answers the user's query. `run` runs agy once.
    pub async fn search<F: Future<Output = Trial>>(
        &self,
        run: impl Fn(Subject, Variant) -> F,
    ) -> Result<Answer, Failure> {
        let first = run(Subject::UserQuery, self.remembered()).await;
        if first.ending == Ending::Hung {
            self.leave_whole_command();
        }
        if first.ending != Ending::Unexplained {
            return first.outcome;
        }

        let retry_variant = || self.remembered().max(Variant::Plain);
        let mut last = first.followed_by(run(Subject::UserQuery, retry_variant()).await);
        if last.ending == Ending::Searched {
            self.leave_whole_command();
        }
        if last.ending != Ending::Unexplained {
            return last.outcome;
        }

        let has_test_ended = self.test_if_due(&run).await;
        if retry_variant() != last.variant {
            last = last.followed_by(run(Subject::UserQuery, retry_variant()).await);
        } else if !has_test_ended {
            match &mut last.outcome {
                Ok(answer) => answer.notes.push(TEST_CUT_SHORT.into()),
                Err(failure) => failure.hint = Hint::Retry,
            }
        }
        match last.ending {
            Ending::Unexplained => last.outcome.map_err(Failure::without_retry),
            _ => last.outcome,
        }
    }

    /// Returns false if the test was cut short.
    async fn test_if_due<F: Future<Output = Trial>>(
        &self,
        run: impl Fn(Subject, Variant) -> F,
    ) -> bool {
        let _testing = self.memory.testing.lock().await;
        if !self.can_spare_a_layer() || self.memory.recent_tests.get(self.key).is_some() {
            return true;
        }
        let run = |variant| run(Subject::TestQuery, variant);
        let trials = self.test(Variant::Plain, run).await;
        trials.last().is_some_and(Trial::is_evidence)
    }

    /// Runs the test query from the `first` variant on, remembers the one that searches, and returns
    /// the runs. A hang or a known cause cuts the test short, and then nothing is stored.
    pub async fn test<F: Future<Output = Trial>>(
        &self,
        first: Variant,
        run: impl Fn(Variant) -> F,
    ) -> Vec<Trial> {
        let mut trials = Vec::new();
        let mut found = None;
        let mut next = Some(first);
        while let Some(variant) = next {
            let trial = run(variant).await;
            let is_evidence = trial.is_evidence();
            if trial.ending == Ending::Searched {
                found = Some(variant);
            }
            trials.push(trial);
            if !is_evidence {
                return trials;
            }
            next = match found {
                None => self.variant_after(variant, &trials),
                // An outage may have ended meanwhile, so the plain command gets another chance.
                Some(_) => (variant > Variant::Plain).then_some(Variant::Plain),
            };
        }
        match found {
            // This says nothing against the whole command, if that was not tested.
            Some(variant) if variant == first => self.remember(variant.min(self.remembered())),
            Some(variant) => self.remember(variant),
            None => {}
        }
        self.memory.recent_tests.insert(self.key, (), TEST_INTERVAL);
        trials
    }

    fn variant_after(&self, variant: Variant, trials: &[Trial]) -> Option<Variant> {
        match variant {
            Variant::Whole => Some(Variant::Plain),
            _ if !self.can_spare_a_layer() => None,
            Variant::Plain => Some(Variant::NoAgent),
            Variant::NoAgent => Some(Variant::NoSettings),
            // Without the stream, an answer from memory would pass for a search.
            _ if trials.iter().any(|trial| trial.has_readable_steps) => None,
            Variant::NoSettings => Some(Variant::NoStream),
            Variant::NoStream => None,
        }
    }

    /// No variant may have fewer than two layers.
    fn can_spare_a_layer(&self) -> bool {
        missing_layers(&self.whole).is_empty()
    }

    fn leave_whole_command(&self) {
        if self.remembered() == Variant::Whole {
            self.remember(Variant::Plain);
        }
    }

    fn remember(&self, variant: Variant) {
        let lifetime = match variant {
            Variant::Whole => return self.memory.variants.remove(self.key),
            Variant::Plain => PLAIN_LIFETIME,
            _ => LESS_CONFINED_LIFETIME,
        };
        let options = &self.whole - &self.features(variant);
        tracing::warn!(?options, "agy failed with these options; going on without");
        self.memory.variants.insert(self.key, variant, lifetime);
    }
}

impl Trial {
    /// Whether it shows if its command can search.
    fn is_evidence(&self) -> bool {
        matches!(self.ending, Ending::Searched | Ending::Unexplained)
    }

    /// The `later` run. If that failed without a known cause, it keeps this run's unsourced answer.
    fn followed_by(self, mut later: Self) -> Self {
        let has_no_cause = matches!(later.ending, Ending::Hung | Ending::Unexplained);
        if has_no_cause && self.outcome.is_ok() {
            later.outcome = self.outcome;
        }
        later
    }
}

fn missing_layers(features: &Features) -> Vec<&'static str> {
    let missing = LAYERS.iter().filter(|(layer, _)| !features.contains(layer));
    missing.map(|(_, name)| *name).collect()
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

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::future::ready;

    use super::Variant::*;
    use super::*;

    /// Plays one ending for each run: `s` searched, `k` a known cause, `h` a hang, `c` a crash before
    /// any step, and `m` an answer from memory.
    struct Script {
        endings: RefCell<std::str::Chars<'static>>,
        /// Each run's variant, after a `?` if it asked the test query.
        runs: RefCell<Vec<String>>,
    }

    impl Script {
        fn new(endings: &'static str) -> Self {
            Self {
                endings: endings.chars().into(),
                runs: RefCell::default(),
            }
        }

        fn run(&self, subject: Subject, variant: Variant) -> Trial {
            let mark = if subject == Subject::TestQuery {
                "?"
            } else {
                ""
            };
            self.runs.borrow_mut().push(format!("{mark}{variant:?}"));
            let letter = self.endings.borrow_mut().next().expect("too many runs");
            let ending = match letter {
                's' => Ending::Searched,
                'k' => Ending::Explained,
                'h' => Ending::Hung,
                _ => Ending::Unexplained,
            };
            let has_answer = "sm".contains(letter);
            let failure = Failure::advise(crate::error::Kind::Unknown, "no", "Its own hint.");
            Trial {
                variant,
                ending,
                outcome: has_answer.then(Answer::default).ok_or(failure),
                has_readable_steps: has_answer,
                unread_line: None,
            }
        }

        async fn search(&self, fallback: &Fallback<'_>) -> Result<Answer, Failure> {
            fallback
                .search(|subject, variant| ready(self.run(subject, variant)))
                .await
        }

        fn runs(&self) -> String {
            self.runs.borrow().join(" ")
        }
    }

    fn fallback(memory: &Memory, remembered: Variant) -> Fallback<'_> {
        let fallback = Fallback {
            memory,
            key: Key::of(()),
            whole: Feature::all(),
        };
        fallback.remember(remembered);
        fallback
    }

    #[tokio::test]
    #[rustfmt::skip]
    async fn the_runs_of_a_search_and_what_is_remembered() {
        for (before, endings, runs, after) in [
            (Whole, "s", "Whole", Whole),
            (Whole, "k", "Whole", Whole),
            (Whole, "h", "Whole", Plain),
            (Plain, "h", "Plain", Plain),
            (Whole, "cs", "Whole Plain", Plain),
            (Whole, "ck", "Whole Plain", Whole),
            (Whole, "ch", "Whole Plain", Whole),
            // The query is at fault.
            (Whole, "mms", "Whole Plain ?Plain", Whole),
            (Plain, "mms", "Plain Plain ?Plain", Plain),
            // An outage ends during the test.
            (Whole, "cccss", "Whole Plain ?Plain ?NoAgent ?Plain", Whole),
            (Whole, "cccccss", "Whole Plain ?Plain ?NoAgent ?NoSettings ?NoStream ?Plain", Whole),
            // A layer is at fault.
            (Whole, "mmmsms", "Whole Plain ?Plain ?NoAgent ?Plain NoAgent", NoAgent),
            (Whole, "ccccscs", "Whole Plain ?Plain ?NoAgent ?NoSettings ?Plain NoSettings", NoSettings),
            (Whole, "cccccscs", "Whole Plain ?Plain ?NoAgent ?NoSettings ?NoStream ?Plain NoStream", NoStream),
            // Nothing works.
            (Whole, "ccmcc", "Whole Plain ?Plain ?NoAgent ?NoSettings", Whole),
            (Whole, "cccccc", "Whole Plain ?Plain ?NoAgent ?NoSettings ?NoStream", Whole),
            // The test is cut short.
            (Whole, "ccck", "Whole Plain ?Plain ?NoAgent", Whole),
            (Whole, "cccsh", "Whole Plain ?Plain ?NoAgent ?Plain", Whole),
            // A layer comes back.
            (NoAgent, "s", "NoAgent", NoAgent),
            (NoAgent, "h", "NoAgent", NoAgent),
            (NoAgent, "ccss", "NoAgent NoAgent ?Plain Plain", Plain),
        ] {
            let memory = Memory::new(None);
            let fallback = fallback(&memory, before);
            let script = Script::new(endings);
            _ = script.search(&fallback).await;
            assert_eq!((script.runs().as_str(), fallback.remembered()), (runs, after), "{before:?} {endings}");
        }
    }

    #[tokio::test]
    async fn only_a_test_that_was_cut_short_is_repeated_at_once() {
        for (endings, next_runs, hint) in [
            ("ccs", "Whole Plain", Hint::text("Its own hint.")),
            ("cch", "Whole Plain ?Plain", Hint::Retry),
        ] {
            let memory = Memory::new(None);
            let fallback = fallback(&memory, Whole);
            let failure = Script::new(endings).search(&fallback).await.unwrap_err();
            assert_eq!((failure.hint, failure.is_retryable), (hint, false));
            let next = Script::new("ccs");
            _ = next.search(&fallback).await;
            assert_eq!(next.runs(), next_runs, "{endings}");
        }
    }

    #[tokio::test]
    async fn an_answer_without_a_search_outlives_later_crashes() {
        let memory = Memory::new(None);
        let answer = Script::new("mch").search(&fallback(&memory, Whole)).await;
        assert_eq!(answer.unwrap().notes, [TEST_CUT_SHORT]);
    }

    #[tokio::test]
    async fn an_agy_that_lacks_a_layer_gives_up_no_other() {
        let memory = Memory::new(None);
        let mut fallback = fallback(&memory, Whole);
        fallback.whole.remove(&Feature::Settings);
        let script = Script::new("mm");
        assert!(script.search(&fallback).await.is_ok());
        assert_eq!(script.runs(), "Whole Plain");
    }

    #[tokio::test]
    async fn a_test_from_the_whole_command_replaces_what_was_remembered() {
        for (endings, after) in [("s", Whole), ("cs", Plain), ("ccsc", NoAgent)] {
            let memory = Memory::new(None);
            let fallback = fallback(&memory, NoSettings);
            let script = Script::new(endings);
            let run = |variant| ready(script.run(Subject::TestQuery, variant));
            assert_eq!(fallback.test(Whole, run).await.len(), endings.len());
            assert_eq!(fallback.remembered(), after, "{endings}");
        }
    }
}
