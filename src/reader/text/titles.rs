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

/// Such as `4.1.2.  Errors`, at the margin and after a blank line.
fn numbered(lines: &[(usize, &str)]) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut follows_blank = true;
    for &(start, line) in lines {
        if let Some((number, words)) = line.split_once(' ')
            && follows_blank
            && number.contains('.')
            && number.split_terminator('.').all(|part| part.parse::<u8>().is_ok())
            && words.trim_start().starts_with(|c: char| c.is_alphabetic() || c.is_ascii_punctuation())
            // A step of a list is a sentence, and a line of the contents ends in its page.
            && is_title(line)
            && !line.trim_end().ends_with(['.', ',', ':', ';'])
            && !words.contains("...")
        {
            let depth = number.split_terminator('.').count();
            headings.push(Heading::new(
                (depth + 1).min(ENTRY_LEVEL - 1),
                start..start + line.len(),
            ));
        }
        follows_blank = line.trim().is_empty();
    }
    headings
}

fn is_title(line: &str) -> bool {
    line.len() <= MAX_TITLE_BYTES && line.contains(char::is_alphanumeric)
}
