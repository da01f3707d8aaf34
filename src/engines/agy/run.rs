//! Follows one agy process until it has given the best answer that it will.

use std::{path::Path, time::Duration};

use tokio::time::{Instant, sleep_until};

use super::{
    command::PRINT_TIMEOUT,
    stored,
    stream::{Event, Stream},
};
use crate::{
    answer::Answer,
    engines::request::Attempt,
    error::{Failure, Kind},
    system::process::{Pipe, Process},
    system::progress::Phase,
};

/// Lets agy's own timeout come first, since only that makes the floor command print partial text.
const TIMEOUT_SLACK: Duration = Duration::from_secs(5);
/// After the result, stderr may still say that it was cut off; the exit may take 30 s.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// The stored result may be written just after its step is reported done.
const LOOK_AGAIN_EVERY: Duration = Duration::from_millis(50);
const LOOK_AGAIN_FOR: Duration = Duration::from_secs(2);

pub async fn follow(
    process: &mut Process,
    stream: &mut Stream,
    home: Option<&Path>,
    attempt: &Attempt<'_>,
) -> Result<Answer, Failure> {
    let stored = |stream: &Stream| -> Vec<_> {
        stream
            .searches
            .iter()
            .map(|&step| stored::read(home?, &stream.conversation, step))
            .collect()
    };
    let cited =
        |results: &[Option<Answer>]| results.iter().flatten().find(|a| !a.unsourced).cloned();
    let mut end = attempt
        .deadline
        .min(Instant::now() + PRINT_TIMEOUT + TIMEOUT_SLACK);
    let (mut next_look, mut last_look) = (None, Instant::now());
    while Instant::now() < end {
        if next_look.is_some_and(|at| at <= Instant::now()) {
            if let Some(answer) = cited(&stored(stream)) {
                return Ok(answer);
            }
            next_look = Some(Instant::now() + LOOK_AGAIN_EVERY).filter(|at| *at < last_look);
        }
        let event = tokio::select! {
            () = sleep_until(end.min(next_look.unwrap_or(end))) => None,
            line = process.line() => match line {
                Some((Pipe::Stdout, line)) => stream.stdout(&line),
                Some((Pipe::Stderr, line)) => stream.stderr(&line),
                None => break,
            },
        };
        match event {
            Some(Event::Started) => attempt
                .progress
                .enter(Phase::Plan, "agy is preparing the search"),
            Some(Event::Searching(words)) => {
                attempt
                    .progress
                    .enter(Phase::Search, format!("Searching for {words}"));
            }
            Some(Event::Searched) => {
                attempt.progress.enter(Phase::Reply, "Reading the result");
                (next_look, last_look) = (Some(Instant::now()), Instant::now() + LOOK_AGAIN_FOR);
            }
            Some(Event::Finished) => end = end.min(Instant::now() + LAST_WORDS),
            Some(Event::Abort(failure)) => return Err(failure),
            None => {}
        }
    }

    let results = stored(stream);
    if let Some(answer) = cited(&results) {
        return Ok(answer);
    }
    let silence = match process.status() {
        _ if stream.has_finished => Failure::new(Kind::Unknown, "agy finished without an answer."),
        Some(status) => Failure::new(Kind::Unknown, format!("agy gave no answer ({status}).")),
        None if stream.has_started => Failure::new(Kind::Timeout, "agy timed out."),
        None => Failure::new(
            Kind::Timeout,
            "agy timed out in silence. It may need a sign-in.",
        ),
    };
    let mut answer = stream.verdict(silence)?;
    answer.unsourced |= !results.is_empty() && results.iter().all(Option::is_some);
    Ok(answer)
}
