//! Follows one run of agy until it has given the best answer that it will.
//!
//! The best is the stored result of every search, which is there seconds before the model has
//! restated it. The model's reply serves when a result is missing or has no sources.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::command::PRINT_TIMEOUT;
use super::errors::{Classifier, stalled};
use super::events::StepState;
use super::fallback::Ending;
use super::history::History;
use super::install::{self, Feature, Features};
use super::run::Run;
use super::stored::{self, StoredResult};
use super::stream::Stream;
use crate::answer::{Answer, Label, Part, Phase};
use crate::engines::Request;
use crate::error::{Failure, Kind};
use crate::system::call::{Progress, run_until};
use crate::text::{clip, one_line};

/// The extra time that lets agy's own timeout come first, since only that makes the baseline
/// command print partial text.
const TIMEOUT_SLACK: Duration = Duration::from_secs(5);
/// How long stderr is read after the result, since it may say that the reply was cut off. agy's
/// exit may take 30 s.
const STDERR_WAIT: Duration = Duration::from_millis(200);
/// How long the stored result is waited for, since it may be written just after its step is
/// reported done.
const STORED_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_NOTE_CHARS: usize = 200;

pub async fn wait(
    run: &Run,
    history: &History,
    classifier: &Classifier,
    request: &Request<'_>,
) -> Result<Answer, Failure> {
    let brain_dir = history.brain_dir();
    let read_results =
        |stream: &Stream| SearchResults::read(stream, brain_dir.as_deref(), classifier);
    let ready = async {
        tokio::select! {
            biased;
            never = report_progress(run, request.progress) => match never {},
            () = wait_for_end(run) => {}
            () = wait_for_results(run, read_results) => {}
        }
    };
    let limit = Instant::now() + PRINT_TIMEOUT + TIMEOUT_SLACK;
    run_until(request.deadline.min(limit), ready).await;

    let stream = run.stream();
    conclude(&stream, read_results(&stream), classifier)
}

/// Classifies a finished run, for the choice of the next command.
pub fn ending(stream: &Stream, outcome: &Result<Answer, Failure>, used: &Features) -> Ending {
    let has_searched = stream.searches.iter().any(|search| search.state.is_done());
    let is_out_of_time = !stream.is_over() || stream.errors.has_timed_out;
    match outcome {
        _ if stream.abort.is_some() => Ending::Explained,
        _ if has_searched => Ending::Searched,
        // Without the stream we cannot see a search, so any answer counts as one.
        Ok(_) if !used.contains(&Feature::Stream) => Ending::Searched,
        Err(failure) if !failure.kind.is_vague() => Ending::Explained,
        _ if is_out_of_time && stream.is_searching() => Ending::Explained,
        _ if is_out_of_time => Ending::Hung,
        _ => Ending::Unexplained,
    }
}

async fn report_progress(run: &Run, progress: &Progress) -> Infallible {
    run.wait_for(|stream| stream.has_started).await;
    progress.enter(Phase::Plan, "agy is preparing the search");
    let mut reported = 0;
    loop {
        run.wait_for(|stream| stream.searches.len() > reported)
            .await;
        let query = run.stream().searches[reported].query.clone();
        reported += 1;
        progress.enter(Phase::Search, &format!("Searching for {query}"));
        run.wait_for(|stream| !stream.is_searching()).await;
        progress.enter(Phase::Reply, "Reading the result");
    }
}

async fn wait_for_end(run: &Run) {
    run.wait_for(Stream::is_over).await;
    _ = timeout(STDERR_WAIT, run.wait_for(|stream| stream.is_closed)).await;
}

/// Returns once every search has ended, and their stored results make an answer.
async fn wait_for_results(run: &Run, read_results: impl Fn(&Stream) -> SearchResults) {
    let mut seen = 0;
    loop {
        run.wait_for(|stream| stream.searches.len() > seen && !stream.is_searching())
            .await;
        seen = run.stream().searches.len();
        let give_up = Instant::now() + STORED_WAIT;
        while Instant::now() < give_up {
            // Sleeping before each look also gives the event of a parallel search time to arrive.
            sleep(POLL_INTERVAL).await;
            let results = read_results(&run.stream());
            if results.is_cited() && results.unread == 0 && results.unfinished == 0 {
                return;
            }
        }
    }
}

/// What has become of each search of a run.
#[derive(Default)]
struct SearchResults {
    /// One for each search whose stored result was read.
    parts: Vec<Part>,
    failures: Vec<Failure>,
    /// Searches that are done, but whose stored result was not found.
    unread: usize,
    unfinished: usize,
}

impl SearchResults {
    fn read(stream: &Stream, brain_dir: Option<&Path>, classifier: &Classifier) -> Self {
        let read_stored =
            |step: Option<u64>| stored::read(brain_dir?, &stream.conversation_id, step?);
        let mut results = Self::default();
        for search in &stream.searches {
            let result = match search.state {
                StepState::Active => {
                    results.unfinished += 1;
                    continue;
                }
                StepState::Error => Some(StoredResult::Error(search.error.clone())),
                StepState::Done | StepState::Unknown => read_stored(search.step_index),
            };
            match result {
                None => results.unread += 1,
                Some(StoredResult::Error(error)) => {
                    results
                        .failures
                        .push(classifier.classify_search(&error, &search.query));
                }
                Some(StoredResult::Summary(mut part)) => {
                    part.query = search.query.clone();
                    results.parts.push(part);
                }
            }
        }
        results
    }

    fn is_cited(&self) -> bool {
        self.parts.iter().any(|part| !part.sources.is_empty())
    }

    fn has_any_succeeded(&self) -> bool {
        !self.parts.is_empty() || self.unread > 0
    }

    fn failure_note(&self) -> Option<String> {
        let cause = clip(&self.failures.first()?.cause, MAX_NOTE_CHARS);
        Some(format!("Another search of agy's failed: {cause}"))
    }

    fn into_answer(mut self) -> Answer {
        let failure_note = self.failure_note();
        self.parts.retain(|part| !part.text.is_empty());
        let mut answer = Answer::from_parts(self.parts);
        if self.unread > 0 || self.unfinished > 0 {
            answer.labels.insert(Label::Incomplete);
        }
        answer.notes.extend(failure_note);
        answer
    }
}

fn conclude(
    stream: &Stream,
    results: SearchResults,
    classifier: &Classifier,
) -> Result<Answer, Failure> {
    if let Some(abort) = &stream.abort {
        return Err(classifier.aborted(abort));
    }
    let reply = reply(stream, &results, classifier);
    // Only a whole reply covers a search whose stored result is missing.
    let reply_covers_more = results.unread > 0
        && reply
            .as_ref()
            .is_ok_and(|reply| !reply.has(Label::Incomplete));
    if results.is_cited() && !reply_covers_more {
        return Ok(results.into_answer());
    }
    reply
}

/// The model's reply, or why it cannot serve.
fn reply(
    stream: &Stream,
    results: &SearchResults,
    classifier: &Classifier,
) -> Result<Answer, Failure> {
    let reply = stream.reply.final_text();
    if let Some(failure) = classifier.banner(reply.text) {
        return Err(failure);
    }
    let mut answer = Answer::from_reply(reply.text);
    // The reply is no answer if every search failed, or if agy stopped before any search ended.
    let is_worthless =
        !results.has_any_succeeded() && (!results.failures.is_empty() || !stream.has_result);
    if is_worthless || answer.text().is_empty() {
        return Err(failure(stream, results, classifier));
    }

    let errors = &stream.errors;
    if !reply.is_whole || !stream.has_finished() || classifier.was_cut_off(errors) {
        answer.labels.insert(Label::Incomplete);
        if !errors.result_error.is_empty() {
            let error = clip(&one_line(&errors.result_error), MAX_NOTE_CHARS);
            answer.notes.push(format!("agy reported: {error}"));
        }
    }
    if stream.has_stepped && results.unread == 0 && !results.is_cited() {
        answer.labels.insert(Label::Unsourced);
    }
    answer.notes.extend(results.failure_note());
    Ok(answer)
}

fn failure(stream: &Stream, results: &SearchResults, classifier: &Classifier) -> Failure {
    let reported = classifier.most_telling(&stream.errors, results.failures.clone());
    if install::lacks_baseline(&stream.errors) {
        return classifier.failure(Kind::AgyOutdated, stream.errors.lines()[0]);
    }
    let unexplained = match stream.errors.exit_status {
        _ if stream.has_result => {
            classifier.failure(Kind::Unknown, "agy finished without an answer.")
        }
        Some(status) => {
            classifier.failure(Kind::Unknown, &format!("agy gave no answer ({status})."))
        }
        None if stream.has_stepped => classifier.failure(Kind::Timeout, "agy timed out."),
        None if stream.has_started => stalled(),
        None => classifier.failure(
            Kind::Timeout,
            "agy timed out in silence. It may need a sign-in.",
        ),
    };
    let Some(reported) = reported else {
        return unexplained;
    };
    // A stray line on stderr does not explain a hang.
    let is_stray = reported.kind == Kind::Unknown && results.failures.is_empty();
    if is_stray && unexplained.kind == Kind::Timeout {
        unexplained
    } else {
        reported
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;

    use super::*;
    use crate::testing::{seeded, token_soup};

    fn step(index: usize, state: &str, step_type: &str, text: &str) -> String {
        let tool = (step_type == "tool").then_some("search_web");
        let step = json!({"step_index": index, "state": state, "step_type": step_type, "tool_name": tool, "text_delta": text});
        json!({"event": "step_update", "step_update": step}).to_string()
    }

    fn outcome(lines: &[String]) -> Result<Answer, Failure> {
        let mut stream = Stream::default();
        for line in lines {
            stream.read_stdout(line);
            stream.read_stderr(line);
        }
        let classifier = Classifier::new(Path::new("/nowhere/agy"), "q");
        conclude(
            &stream,
            SearchResults::read(&stream, None, &classifier),
            &classifier,
        )
    }

    fn any_line() -> impl Strategy<Value = String> {
        let state = select(vec!["ACTIVE", "DONE", "ERROR"]);
        let step_type = select(vec!["agent_response", "tool"]);
        let event = (0..4usize, state, step_type, token_soup())
            .prop_map(|(index, state, step_type, text)| step(index, state, step_type, &text));
        prop_oneof![2 => event, 1 => token_soup()]
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn deltas_of_any_size_rejoin(reply in "[a-z潮🌊][a-z潮🌊 \n\\[\\]0-9]{0,200}\\.", size in 1..40usize) {
            let mut lines = vec![step(1, "DONE", "agent_response", "Looking."), step(2, "DONE", "tool", "")];
            let characters: Vec<_> = reply.chars().collect();
            for delta in characters.chunks(size) {
                lines.push(step(3, "ACTIVE", "agent_response", &String::from_iter(delta)));
            }
            prop_assert_eq!(outcome(&lines).unwrap().text(), reply);
        }

        #[test]
        fn any_output_gives_text_or_a_short_failure(
            mut lines in vec(any_line(), 0..6),
            response in token_soup(),
            error in token_soup(),
        ) {
            lines.push(json!({"response": response, "error": error}).to_string());
            match outcome(&lines) {
                Ok(answer) => prop_assert!(!answer.text().trim().is_empty()),
                Err(failure) => prop_assert!(failure.cause.chars().count() <= 500),
            }
        }
    }
}
