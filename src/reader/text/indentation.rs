//! The outline of source code, YAML, JSON and man pages, with no parser for any of them.
//!
//! A line that opens a deeper block is an *entry*, and the block is its text.

use std::ops::Range;

use super::lines_with_offsets;
use crate::reader::page::{ENTRY_LEVEL, Heading};

/// A shorter block is one passage, so the blocks in it need no entries.
const MIN_DIVIDED_BYTES: usize = 1000;
/// A file with more entries keeps only its long ones, which bounds the outline's size.
const MAX_ENTRIES: usize = 200_000;
const TAB_WIDTH: usize = 8;
const CLOSING_WORDS: [&str; 4] = ["end", "done", "fi", "esac"];

struct Block {
    indent: usize,
    line: Range<usize>,
    has_body: bool,
}

pub fn entries(text: &str) -> Vec<Heading> {
    let mut entries = Vec::new();
    let mut open: Vec<Block> = Vec::new();
    let mut end = 0;
    for (start, line) in lines_with_offsets(text) {
        let words = line.trim();
        // Comments and preprocessor lines often stand at the margin within a block.
        if words.is_empty() || words.starts_with('#') {
            continue;
        }
        let indent = indent_of(line);
        let has_ended = |block: &mut Block| {
            let opening = text[block.line.clone()].trim_start();
            block.indent > indent || (block.indent == indent && !continues(opening, words))
        };
        while let Some(block) = open.pop_if(has_ended) {
            close(block, end, text, &mut entries);
        }
        end = start + line.trim_end().len();
        let indent = indent + usize::from(is_item_with_key(words));
        match open.last_mut() {
            Some(block) if block.indent == indent => continue,
            Some(block) => block.has_body = true,
            None => {}
        }
        open.push(Block {
            indent,
            line: start..end,
            has_body: false,
        });
    }
    while let Some(block) = open.pop() {
        close(block, end, text, &mut entries);
    }
    if entries.len() > MAX_ENTRIES {
        entries.retain(|entry| entry.section_end - entry.range.start >= MIN_DIVIDED_BYTES);
    }
    entries.sort_by_key(|entry| entry.range.start);
    entries
}

/// The `[sections]` of TOML or INI, each of which reaches to the next.
pub fn sections(text: &str) -> Vec<Heading> {
    let mut sections: Vec<Heading> = Vec::new();
    let mut is_in_array = false;
    for (start, line) in lines_with_offsets(text) {
        let words = line.split(['#', ';']).next().unwrap_or_default().trim();
        // The last row of an array is in brackets too.
        let is_row = is_in_array && line.starts_with([' ', '\t']);
        if !words.is_empty() {
            is_in_array = words.ends_with([',', '[']);
        }
        if words.starts_with('[') && words.ends_with(']') && !is_row {
            if let Some(previous) = sections.last_mut() {
                previous.section_end = start;
            }
            sections.push(Heading::new(ENTRY_LEVEL, start..start + line.len()));
        }
    }
    sections
}

/// Whether a line belongs to the block that `opening` began at the same indentation.
fn continues(opening: &str, line: &str) -> bool {
    // A brace opens the body of a function, or else the next object of a list.
    let opens_body = line.starts_with('{') && !opening.starts_with('{');
    opens_body || begins_by_closing(line) || line == "where"
}

/// Whether a line begins with the end of a block: a bracket, or a word such as `done`.
fn begins_by_closing(words: &str) -> bool {
    let (first, rest) = words.split_once([' ', ';']).unwrap_or((words, ""));
    let is_keyword = CLOSING_WORDS.contains(&first) && !rest.starts_with(['=', ':']);
    is_keyword || words.starts_with([')', ']', '}'])
}

/// Whether a line ends a block and begins nothing, as `} else {` would.
pub fn only_closes(words: &str) -> bool {
    begins_by_closing(words) && (words.starts_with(char::is_alphabetic) || !is_name(words))
}

/// Whether a YAML item begins with a key that opens a block. The item's other keys are not in it.
fn is_item_with_key(words: &str) -> bool {
    words.starts_with("- ") && words.ends_with(':')
}

/// Whether a line that opens a block says what that is, as a bare bracket does not.
fn is_name(words: &str) -> bool {
    words.contains(|c: char| !"{}[](),;- \t".contains(c)) && !words.starts_with("/*")
}

/// The names of the short blocks that the last line of `text` is in, the innermost first. Such
/// blocks have no entries.
pub fn short_blocks_around(text: &str) -> Vec<&str> {
    let mut lines = text.rsplit('\n');
    let mut indent = lines.next().map_or(0, indent_of);
    let mut names = Vec::new();
    let mut distance = 0;
    for line in lines {
        distance += line.len() + 1;
        if distance > MIN_DIVIDED_BYTES {
            break;
        }
        let words = line.trim();
        if words.is_empty()
            || words.starts_with('#')
            || only_closes(words)
            || indent_of(line) >= indent
        {
            continue;
        }
        let opens_block = indent_of(line) + usize::from(is_item_with_key(words)) < indent;
        if opens_block && is_name(words) {
            names.push(line.trim_end());
        }
        indent = indent_of(line);
    }
    names
}

/// The start of the last of the least indented lines, other than the first, that begin something.
pub fn outermost_line(text: &str) -> Option<usize> {
    let mut best = None;
    let mut least = usize::MAX;
    for (start, line) in lines_with_offsets(text).skip(1) {
        let words = line.trim_start();
        if !words.is_empty() && !begins_by_closing(words) && indent_of(line) <= least {
            least = indent_of(line);
            best = Some(start);
        }
    }
    best
}

/// The items of a YAML list may stand at the indentation of their key.
fn indent_of(line: &str) -> usize {
    let words = line.trim_start();
    let blanks = line[..line.len() - words.len()].chars();
    let width: usize = blanks.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum();
    width + usize::from(words.starts_with("- "))
}

/// The entries within a block are the last ones, since they were closed just before it.
fn close(block: Block, end: usize, text: &str, entries: &mut Vec<Heading>) {
    let line = text[block.line.clone()].trim_start();
    let is_entry = block.has_body && is_name(line);
    let is_short = end - block.line.start < MIN_DIVIDED_BYTES;
    if is_short {
        while entries
            .pop_if(|inner| inner.range.start > block.line.start)
            .is_some()
        {}
    }
    if is_entry && block.line.len() < MIN_DIVIDED_BYTES {
        entries.push(Heading {
            section_end: end,
            ..Heading::new(ENTRY_LEVEL, block.line)
        });
    }
}
