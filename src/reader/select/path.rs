//! What a passage belongs to: its headings, its list items, or the blocks of code around it.

use crate::reader::page::Page;
use crate::reader::text::indentation;
use crate::text::clip;

/// How many of the headings or keys above a passage are written.
pub const MAX_PATH_LEN: usize = 16;
/// The mark for skipped lines. Without it, a passage would pass for the start of its function.
const ELISION: &str = "[…]\n";
/// How far back a list item's first line is looked for.
const MAX_ITEM_BYTES: usize = 20_000;

impl Page {
    /// The lines that say what the text at `start` belongs to, each of at most `max_chars`. In prose,
    /// a heading that the reader already has is left out, unless the text would then seem to belong
    /// to another.
    pub fn path_to(
        &self,
        start: usize,
        max_chars: usize,
        is_known: impl Fn(usize) -> bool,
    ) -> String {
        let mut above = Vec::from_iter(self.headings_above(start).take(MAX_PATH_LEN));
        let body = above
            .first()
            .map_or(0, |&inner| self.headings[inner].range.end.min(start));
        let openers;
        let has_gap;
        if self.is_outlined_by_indentation {
            openers = self.short_blocks_around(body, start);
            has_gap = !self.text[body..start].trim_start().is_empty();
        } else {
            let last_begun = self.headings_before(start + 1).last();
            let follows_subsection = last_begun.is_some_and(|last| last.section_end <= start);
            let repeated = above.first().copied().filter(|_| follows_subsection);
            above.retain(|&heading| !is_known(heading) || Some(heading) == repeated);
            openers = self.items_around(start);
            has_gap = !openers.is_empty();
        }
        let mut lines = Vec::from_iter(openers.into_iter().map(String::from));
        lines.extend(above.iter().map(|&heading| self.heading_line(heading)));
        let path = String::from_iter(
            lines
                .iter()
                .rev()
                .map(|line| clip(line, max_chars) + "\n\n"),
        );
        if has_gap && !path.is_empty() {
            return path + ELISION;
        }
        path
    }

    fn heading_line(&self, index: usize) -> String {
        let heading = &self.headings[index];
        let source = &self.text[heading.range.clone()];
        let marker = &source[..source.len() - source.trim_start_matches(['#', ' ', '\t']).len()];
        format!("{marker}{}", heading.title.trim_start_matches('#'))
    }

    /// The lines after `body` that open a block around `start`, the innermost first.
    fn short_blocks_around(&self, body: usize, start: usize) -> Vec<&str> {
        let line_start = self.line_start(start).max(body);
        let first_word = self.next_word(line_start);
        // Two characters show whether the line is an item of a list.
        let to_first_word = &self.text[body..self.text.ceil_char_boundary(first_word + 2)];
        let mut names = indentation::short_blocks_around(to_first_word.trim_end_matches('\n'));
        if start > first_word {
            names.insert(0, &self.text[line_start..start]);
        }
        names
    }

    /// The first line of each list item around `start`, the innermost first.
    fn items_around(&self, start: usize) -> Vec<&str> {
        let indent_at = |offset| {
            let line_start = self.line_start(self.next_word(offset));
            self.next_word(line_start) - line_start
        };
        let mut indent = indent_at(start);
        if let Some(block) = self.code_block_around(self.next_word(start) + 1) {
            // A fence may stand at the margin within an item, which then goes on after it.
            indent = indent_at(block.start).max(indent_at(block.end));
        } else if !self.text[self.line_start(start)..start].trim().is_empty() {
            indent += 1;
        }
        let mut items = Vec::new();
        let mut end = start;
        while indent > 0 && start - end < MAX_ITEM_BYTES {
            let line_start = self.line_start(end);
            let line = &self.text[line_start..end];
            let words = line.trim_start();
            let is_code = self.code_block_around(end - words.len() + 1).is_some();
            if !words.is_empty() && !is_code && line.len() - words.len() < indent {
                indent = line.len() - words.len();
                if is_list_item(words) {
                    items.push(line);
                }
            }
            let Some(previous_end) = line_start.checked_sub(1) else {
                break;
            };
            end = previous_end;
        }
        items
    }
}

fn is_list_item(line: &str) -> bool {
    let marker = line.split(' ').next().unwrap_or_default();
    let number = marker.strip_suffix(['.', ')']).unwrap_or_default();
    ["-", "*", "+", "•"].contains(&marker) || number.len() == 1 || number.parse::<u16>().is_ok()
}

#[cfg(test)]
mod tests {
    use crate::reader::text::markdown;

    /// `^` shows where the passage begins.
    #[test]
    fn paths_in_prose() {
        for (example, expected) in [
            ("# A\n## B\nOne.\n\n^Two.", "# A|## B|"),
            ("- a\n  one\n- b\n  two\n^  three", "- b|[…]\n"),
            (
                "1. a\n   - b\n     one\n   - c\n^     two",
                "1. a|   - c|[…]\n",
            ),
            ("- a\n  one\n^- b", ""),
            ("- a, one. ^Two.", "- a, one. |[…]\n"),
            ("- a\n\n```\n- x\n```\n\n^  one", "- a|[…]\n"),
            ("- a\n\n```\nx\n^  y\n```\n\n  one", "- a|[…]\n"),
            ("- a\n\nText.\n\n```\nx\n^  y\n```\n\nMore.", ""),
            ("- a\n\nText.\n^  One.", ""),
        ] {
            let page = markdown::read(
                "https://a.test/".parse().unwrap(),
                &example.replace('^', ""),
            );
            let path = page.path_to(example.find('^').unwrap(), 99, |_| false);
            assert_eq!(path.replace("\n\n", "|"), expected, "{example}");
        }
    }
}
