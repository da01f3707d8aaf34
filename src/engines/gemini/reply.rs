//! Turns a grounded reply into an answer. Every field is optional.

use serde_json::Value;

use crate::{
    answer::{Answer, Draft, Source},
    error::{Failure, Kind},
    text::clip,
};

const REFUSALS: [&str; 5] = [
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
];
/// Each may need a search of the whole text.
const MAX_SUPPORTS: usize = 1000;

pub fn parse(body: &str) -> Result<Answer, Failure> {
    let reply: Value = serde_json::from_str(body).map_err(|_| {
        Failure::new(
            Kind::Network,
            format!("the Gemini API's reply is not JSON: {}", clip(body, 200)),
        )
    })?;
    let candidate = &reply["candidates"][0];
    let finish = candidate["finishReason"].as_str().unwrap_or("STOP");
    let refusal = REFUSALS.contains(&finish).then_some(finish);
    if let Some(reason) = refusal.or(reply["promptFeedback"]["blockReason"].as_str()) {
        return Err(Failure::new(
            Kind::Refused,
            format!("Gemini refused the query ({reason})."),
        ));
    }

    let (mut text, mut part_starts) = (String::new(), Vec::new());
    for part in items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true) {
        part_starts.push(text.len());
        text += part["text"].as_str().unwrap_or_default();
    }
    let grounding = &candidate["groundingMetadata"];
    let mut draft = Draft::new(&text);
    let chunks: Vec<Option<usize>> = items(&grounding["groundingChunks"])
        .map(|chunk| {
            let title = chunk["web"]["title"].as_str().unwrap_or_default();
            draft.add(Source::new(chunk["web"]["uri"].as_str()?, title)?)
        })
        .collect();
    for support in items(&grounding["groundingSupports"]).take(MAX_SUPPORTS) {
        let Some(end) = claim_end(&text, &part_starts, &support["segment"]) else {
            continue;
        };
        let indices = items(&support["groundingChunkIndices"]);
        for source in indices.filter_map(|index| *chunks.get(index.as_u64()? as usize)?) {
            draft.cite(end, source);
        }
    }
    // A mark that the model wrote itself would point at the wrong line.
    draft.lift_marks(Vec::new(), false);

    let mut answer = draft.finish();
    if answer.text.trim().is_empty() {
        let why = candidate["finishMessage"].as_str().unwrap_or_default();
        return Err(Failure::new(
            Kind::Unknown,
            format!("Gemini gave no answer ({finish}). {why}"),
        ));
    }
    answer.incomplete = finish != "STOP";
    answer.unsourced = answer.sources.is_empty();
    let searches = items(&grounding["webSearchQueries"]).filter_map(Value::as_str);
    answer.searches = searches.map(String::from).collect();
    Ok(answer)
}

/// Offsets count bytes within some part and can be off, so the segment's own text decides.
fn claim_end(text: &str, part_starts: &[usize], segment: &Value) -> Option<usize> {
    let claim = segment["text"]
        .as_str()
        .filter(|claim| !claim.trim().is_empty())?;
    let end = segment["endIndex"].as_u64().unwrap_or_default() as usize;
    let offset = end.saturating_sub(claim.len());
    let mut starts = part_starts.iter().map(|part| part.saturating_add(offset));
    let exact = starts.find(|&start| {
        text.get(start..)
            .is_some_and(|rest| rest.starts_with(claim))
    });
    let found = text.match_indices(claim).map(|(start, _)| start);
    let start = exact.or_else(|| found.min_by_key(|start| start.abs_diff(offset)))?;
    Some(start + claim.trim_end().len())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
