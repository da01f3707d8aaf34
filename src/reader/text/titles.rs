//! The outline of reStructuredText, RFCs and other plain prose: underlined or numbered titles.

use super::lines_with_offsets;
use crate::reader::page::{ENTRY_LEVEL, Heading};
use crate::text::one_line;

const MAX_TITLE_BYTES: usize = 160;
const MIN_UNDERLINE_LEN: usize = 3;

/// The document's titles, or none if there is only one.
pub fn headings(text: &str) -> Vec<Heading> {
    let lines: Vec<_> = lines_with_offsets(text).collect();
    let mut headings = underlined(&lines);
    if headings.len() < 2 {
        headings = numbered(&lines);
    }
    if headings.len() < 2 {
        headings.clear();
    }
    headings
}

/// As in reStructuredText, each new style of line ranks below those before it.
fn underlined(lines: &[(usize, &str)]) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    let mut styles = Vec::new();
    for (index, pair) in lines.windows(2).enumerate() {
        let [(start, title), (rule_start, rule)] = *pair else {
            continue;
        };
        let Some(mark) = mark_of(rule) else { continue };
        let (above_start, above) = if index == 0 {
            (0, "")
        } else {
            lines[index - 1]
        };
        let is_taken = headings
            .last()
            .is_some_and(|last| last.range.end > above_start);
        let has_overline = above == rule && !is_taken;
        let stands_apart =
            (above.trim().is_empty() || is_taken) && !title.starts_with(char::is_whitespace);
        if !is_title(title) || !(has_overline || stands_apart) {
            continue;
        }
        let style = (mark, has_overline);
        if !styles.contains(&style) {
            styles.push(style);
        }
        let level = styles.iter().take_while(|known| **known != style).count() + 1;
        let start = if has_overline { above_start } else { start };
        headings.push(Heading {
            title: one_line(title),
            ..Heading::new(level.min(ENTRY_LEVEL - 1), start..rule_start + rule.len())
        });
    }
    headings
}

/// The punctuation mark that a line only repeats.
fn mark_of(line: &str) -> Option<char> {
    let line = line.trim_end();
    let mark = line
        .chars()
        .next()
        .filter(|mark| "=-~^*#+\"'._".contains(*mark))?;
    (line.len() >= MIN_UNDERLINE_LEN && line.chars().all(|c| c == mark)).then_some(mark)
}

/// Such as `4.1.2.  Errors` or `Appendix A.  Grammar`, at the margin and after a blank line. Where
/// the text is indented, as in an RFC, a title there needs no number.
fn numbered(lines: &[(usize, &str)]) -> Vec<Heading> {
    let count = |test: fn(char) -> bool| {
        lines
            .iter()
            .filter(|(_, line)| line.starts_with(test))
            .count()
    };
    let is_text_indented = count(char::is_whitespace) > count(char::is_alphanumeric);
    let is_blank = |index: usize| {
        lines
            .get(index)
            .is_none_or(|(_, line)| line.trim().is_empty())
    };
    let mut headings = Vec::new();
    for (index, &(start, line)) in lines.iter().enumerate() {
        // A numbered sentence is a list item, and a line that ends in a page number is from a table
        // of contents.
        let may_be_title = (index == 0 || is_blank(index - 1))
            && is_title(line)
            && !line.trim_end().ends_with(['.', ',', ':', ';'])
            && !line.contains("...");
        if !may_be_title {
            continue;
        }
        // A page's header or footer has wide gaps.
        let stands_out = is_text_indented
            && !headings.is_empty()
            && line.starts_with(char::is_uppercase)
            && is_blank(index + 1)
            && !line.contains("   ");
        if let Some(depth) = depth_of_number(line).or(stands_out.then_some(1)) {
            let level = (depth + 1).min(ENTRY_LEVEL - 1);
            headings.push(Heading::new(level, start..start + line.len()));
        }
    }
    headings
}

/// How many parts the number has that a title begins with. An appendix has a letter for its first.
fn depth_of_number(line: &str) -> Option<usize> {
    let appendix = line
        .strip_prefix("Appendix ")
        .or_else(|| line.strip_prefix("Annex "));
    let (number, words) = appendix.unwrap_or(line).split_once(' ')?;
    let parts = Vec::from_iter(number.split_terminator('.'));
    let is_number = |part: &&str| part.parse::<u8>().is_ok();
    let (first, others) = parts.split_first()?;
    let is_letter = first.len() == 1 && first.starts_with(char::is_uppercase);
    let begins_well = if is_letter {
        appendix.is_some() || !others.is_empty()
    } else {
        is_number(first) && number.contains('.')
    };
    let has_words = words
        .trim_start()
        .starts_with(|c: char| c.is_alphabetic() || c.is_ascii_punctuation());
    (begins_well && has_words && others.iter().all(is_number)).then_some(parts.len())
}

fn is_title(line: &str) -> bool {
    line.len() <= MAX_TITLE_BYTES && line.contains(char::is_alphanumeric)
}
