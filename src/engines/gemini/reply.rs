//! Turns a grounded reply, in which every field is optional, into an answer. Its citation marks are
//! inserted where they corrupt neither code nor a URL.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::answer::{Answer, Label, Part, Source};
use crate::engines;
use crate::error::{Failure, Kind};
use crate::json::{List, lenient};
use crate::text::one_line;

#[rustfmt::skip]
const REFUSALS: [&str; 7] = [
    "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "ESCALATION",
];
const SUSPENSION: &str = "PUP_LIMITED_DISABLED";
/// The most claims that get marks, since each may need a search of the whole text.
const MAX_SUPPORTS: usize = 1000;

lenient! {
    #[serde(rename_all = "camelCase")]
    pub struct GenerateReply {
        candidates: List<Candidate>,
        prompt_feedback: PromptFeedback,
    }

    #[serde(rename_all = "camelCase")]
    struct PromptFeedback {
        block_reason: Option<String>,
    }

    #[serde(rename_all = "camelCase")]
    struct Candidate {
        content: CandidateContent,
        finish_reason: Option<String>,
        finish_message: String,
        grounding_metadata: Grounding,
    }

    struct CandidateContent {
        parts: List<ContentPart>,
    }

    struct ContentPart {
        text: String,
        thought: bool,
    }

    #[serde(rename_all = "camelCase")]
    struct Grounding {
        grounding_chunks: List<Chunk>,
        grounding_supports: List<Support>,
        web_search_queries: List<String>,
    }

    struct Chunk {
        web: ChunkSource,
    }

    struct ChunkSource {
        uri: String,
        /// The page's title, which is usually its bare domain.
        title: String,
    }

    /// A claim in the text, with the chunks that back it.
    #[serde(rename_all = "camelCase")]
    struct Support {
        segment: Segment,
        grounding_chunk_indices: List<Option<usize>>,
    }

    #[serde(rename_all = "camelCase")]
    struct Segment {
        text: String,
        /// The claim's end in bytes, within a part that the reply does not reliably name.
        end_index: usize,
    }
}

pub fn to_answer(reply: GenerateReply) -> Result<Answer, Failure> {
    let candidate = reply.candidates.0.into_iter().next().unwrap_or_default();
    let finish_reason = candidate.finish_reason.as_deref().unwrap_or("STOP");
    let block_reason = reply.prompt_feedback.block_reason.as_deref();
    check_refusal(finish_reason, block_reason)?;

    let mut text = String::new();
    let mut part_starts = Vec::new();
    for part in candidate.content.parts.iter().filter(|part| !part.thought) {
        part_starts.push(text.len());
        text += &part.text;
    }
    if one_line(&text).is_empty() {
        let cause = format!(
            "Gemini gave no answer ({finish_reason}). {}",
            candidate.finish_message
        );
        return Err(Failure::unknown(cause));
    }

    let grounding = candidate.grounding_metadata;
    let sources = grounding.sources();
    let citations = grounding.citations(&text, &part_starts, &sources);
    let part = Part::new(
        &insert_marks(&text, citations),
        sources.into_iter().flatten().collect(),
    );
    let mut answer = Answer::from_parts(vec![part]);
    if finish_reason != "STOP" {
        answer.labels.insert(Label::Incomplete);
    }
    answer.searches = grounding
        .web_search_queries
        .iter()
        .map(|search| one_line(search))
        .collect();
    answer.searches.retain(|search| !search.is_empty());
    Ok(answer)
}

fn check_refusal(finish_reason: &str, block_reason: Option<&str>) -> Result<(), Failure> {
    let reason = block_reason.unwrap_or(finish_reason);
    if reason == SUSPENSION {
        let cause = format!("Google has limited or disabled this account ({reason}).");
        let action = "read Google's notice at https://aistudio.google.com";
        return Err(Failure::fix(Kind::Suspended, cause, action));
    }
    if block_reason.is_some() || REFUSALS.contains(&reason) {
        let advice = engines::QUERY_REFUSED;
        return Err(Failure::advise(
            Kind::Refused,
            format!("Gemini refused the query ({reason})."),
            advice,
        ));
    }
    Ok(())
}

impl Grounding {
    /// The source of each chunk, at the chunk's index. A chunk can be empty.
    fn sources(&self) -> Vec<Option<Source>> {
        let mut sources = Vec::new();
        let mut count = 0;
        for Chunk { web } in self.grounding_chunks.iter() {
            let source = Source::new(count + 1, &web.uri, &web.title);
            count += usize::from(source.is_some());
            sources.push(source);
        }
        sources
    }

    fn citations(
        &self,
        text: &str,
        part_starts: &[usize],
        sources: &[Option<Source>],
    ) -> Vec<Citation> {
        let mut citations = Vec::new();
        for support in self.grounding_supports.iter().take(MAX_SUPPORTS) {
            let Some(claim_end) = support.segment.end_in(text, part_starts) else {
                continue;
            };
            for &index in support.grounding_chunk_indices.iter().flatten() {
                if let Some(Some(source)) = sources.get(index) {
                    citations.push(Citation {
                        claim_end,
                        number: source.number,
                    });
                }
            }
        }
        citations
    }
}

impl Segment {
    /// Where the claim ends in `text`. The offset can be off, so the claim's own words decide.
    fn end_in(&self, text: &str, part_starts: &[usize]) -> Option<usize> {
        let claim = self.text.as_str();
        if claim.trim().is_empty() {
            return None;
        }
        let offset = self.end_index.saturating_sub(claim.len());
        let starts_at = |start: &usize| {
            text.get(*start..)
                .is_some_and(|rest| rest.starts_with(claim))
        };
        let exact = part_starts
            .iter()
            .map(|part| part.saturating_add(offset))
            .find(starts_at);
        let nearest = || {
            let starts = text.match_indices(claim).map(|(start, _)| start);
            starts.min_by_key(|start| start.abs_diff(offset))
        };
        Some(exact.or_else(nearest)? + claim.trim_end().len())
    }
}

/// How far around a mark a URL is looked for. It keeps the work linear.
const MAX_LOOKAROUND_BYTES: usize = 2000;

struct Citation {
    /// The byte offset at which the claim ends.
    claim_end: usize,
    number: usize,
}

/// Where marks can stand, and the white space that keeps them apart from their neighbours.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    offset: usize,
    before: &'static str,
    after: &'static str,
}

fn insert_marks(text: &str, citations: Vec<Citation>) -> String {
    let code = code_ranges(text);
    let mut numbers_by_place = BTreeMap::<Place, Vec<usize>>::new();
    for citation in citations {
        let place = place_after(text, &code, citation.claim_end);
        let numbers = numbers_by_place.entry(place).or_default();
        if !numbers.contains(&citation.number) {
            numbers.push(citation.number);
        }
    }

    let mut marked = String::new();
    let mut copied = 0;
    for (place, numbers) in numbers_by_place {
        marked += &text[copied..place.offset];
        marked += place.before;
        marked.extend(numbers.iter().map(|number| format!("[{number}]")));
        marked += place.after;
        copied = place.offset;
    }
    marked + &text[copied..]
}

/// The code spans and code blocks, in order.
fn code_ranges(text: &str) -> Vec<Range<usize>> {
    Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect()
}

fn place_after(text: &str, code: &[Range<usize>], claim_end: usize) -> Place {
    let next_code = code.get(code.partition_point(|range| range.end < claim_end));
    if let Some(range) = next_code.filter(|range| range.start < claim_end) {
        let code = text[range.clone()].trim_end();
        let is_block = code.contains('\n') || !code.ends_with('`');
        return Place {
            offset: range.start + code.len(),
            // Anything after a closing fence would keep the block open.
            before: if is_block { "\n" } else { "" },
            after: "",
        };
    }

    let earliest = text.ceil_char_boundary(claim_end.saturating_sub(MAX_LOOKAROUND_BYTES));
    let word_before = text[earliest..claim_end].rsplit(char::is_whitespace).next();
    let following = text[claim_end..].bytes().take(MAX_LOOKAROUND_BYTES);
    let word_end = claim_end + following.take_while(u8::is_ascii_graphic).count();
    let word_after = &text[claim_end..word_end];
    if word_before.is_some_and(may_hold_url) {
        return Place {
            offset: word_end,
            before: " ",
            after: "",
        };
    }
    let after = if may_hold_url(word_after) { " " } else { "" };
    Place {
        offset: claim_end,
        before: "",
        after,
    }
}

/// Whether a word could be a URL. A wrong yes costs only a space, so anything like `a/b` or `a.bc`
/// counts.
fn may_hold_url(word: &str) -> bool {
    word.contains('/') || word.as_bytes().windows(4).any(is_domain_ending)
}

fn is_domain_ending(bytes: &[u8]) -> bool {
    bytes[0].is_ascii_alphanumeric()
        && bytes[1] == b'.'
        && bytes[2..].iter().all(u8::is_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::json;
    use crate::testing::{seeded, token_soup};

    fn answer(text: &str, supports: Value) -> Answer {
        let chunks = json!([{"web": {"uri": "https://a.test/"}}, 7, {"web": {"uri": "https://b.test/", "title": 3}}]);
        let candidate = json!({
            "content": {"parts": [null, {"text": text, "thought": "no"}]},
            "groundingMetadata": {"groundingChunks": chunks, "groundingSupports": supports, "webSearchQueries": {}},
        });
        let reply = json!({"candidates": [candidate], "promptFeedback": []});
        to_answer(json::parse(&reply.to_string()).unwrap()).unwrap()
    }

    #[test]
    fn strange_fields_cost_only_themselves() {
        let support = json!({"segment": {"text": "Nine.", "endIndex": "5"}, "groundingChunkIndices": [-1, 1, 2, 9]});
        assert_eq!(answer("Nine.", json!([false, support])).text(), "Nine.[2]");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_mark_follows_its_claim(claims in vec("[A-Zé潮🌊 ]{0,40}", 1..10), error in 0..3usize) {
            let mut text = String::new();
            let mut expected = String::new();
            let mut supports = Vec::new();
            for (index, words) in claims.iter().enumerate() {
                let claim = format!("§{index}{words}。");
                text += &claim;
                expected += &format!("{claim}[2]");
                let segment = json!({"endIndex": text.len() + error, "text": claim});
                supports.push(json!({"segment": segment, "groundingChunkIndices": [2]}));
            }
            prop_assert_eq!(answer(&text, supports.into()).text(), expected);
        }
    }

    /// `^` shows where the claim ends.
    #[test]
    fn places() {
        for (text, expected) in [
            ("Use argv[2].^ Next", "Use argv[2].[1] Next"),
            ("It is 4.0.6.^", "It is 4.0.6.[1]"),
            ("At https://a.test/x^ now", "At https://a.test/x [1] now"),
            ("At https://a.test/x.^", "At https://a.test/x. [1]"),
            (
                "See [it](https://a.te^st/x)，好",
                "See [it](https://a.test/x) [1]，好",
            ),
            ("On a.test^", "On a.test [1]"),
            ("见此。^https://a.test/", "见此。[1] https://a.test/"),
            ("Run `x^ = 1` now", "Run `x = 1`[1] now"),
            ("```\nx = a^\n```\nNext", "```\nx = a\n```\n[1]\nNext"),
        ] {
            let citation = Citation {
                claim_end: text.find('^').unwrap(),
                number: 1,
            };
            assert_eq!(
                insert_marks(&text.replace('^', ""), vec![citation]),
                expected,
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_but_marks_and_white_space_is_added(text in token_soup(), ends in vec(0..200usize, 0..6)) {
            let cite = |end: usize| Citation { claim_end: text.floor_char_boundary(end), number: 77777 };
            let marked = insert_marks(&text, ends.into_iter().map(cite).collect());
            let unmarked = marked.replace("[77777]", "");
            prop_assert_eq!(unmarked.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
