//! Walks the content and then the rest, and tells the writer what each element means.

use std::collections::HashMap;
use std::ops::Range;

use super::meaning::{Markup, Numbering, Numerals, Rule};
use super::sort::Sorted;
use super::table::{Grid, Row};
use super::tree::{NodeId, ROOT, Tree};
use super::writer::{Gap, STRUCK, Writer};
use crate::reader::page::{ENTRY_LEVEL, Page};
use crate::text::one_line;

/// A highlighter names the language on the code, or on one of this many wrappers around it.
const LANGUAGE_DEPTH: usize = 3;
/// How many nodes after a term its definition is looked for. It keeps the work linear.
const MAX_TERM_DISTANCE: usize = 64;
/// A spanning cell is repeated in each row and column, or as `SAME` if it is longer than this.
const MAX_REPEATED_BYTES: usize = 80;
const SAME: &str = "(same)";

/// Whether the walk goes into an element's children.
#[derive(PartialEq)]
enum Descent {
    Children,
    Done,
}

struct Walker<'a> {
    tree: &'a Tree,
    /// Each node that has a rule is written in a walk of its own, and skipped in the others.
    rules: &'a [Option<Rule>],
    /// The node at which the current walk began.
    root: NodeId,
    writer: Writer,
    /// The index of the next fragment target to record.
    next_target: usize,
    lists: Vec<Numbering>,
    /// The open entries, the innermost last.
    entries: Vec<OpenEntry>,
    flow: Flow,
    /// The code blocks in the cells of this row, which are written after it.
    deferred_code: Vec<NodeId>,
}

/// What is being written. A heading and a cell must each stay on one line.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Free,
    Heading,
    Cell,
}

struct OpenEntry {
    /// Its index among the page's headings.
    heading: usize,
    end: NodeId,
}

/// The cells of one table that are repeated in each row and column that they span.
struct SpannedCells {
    /// The text to repeat for each cell.
    texts: HashMap<NodeId, String>,
    /// The bytes that repeated cells may still take.
    allowance: usize,
}

/// Fills an empty page.
pub fn write(tree: &Tree, sorted: &Sorted, page: Page) -> Page {
    let rules = &sorted.rules;
    let mut walker = Walker {
        tree,
        rules,
        root: ROOT,
        writer: Writer::new(page, sorted.is_mostly_links),
        next_target: 0,
        lists: Vec::new(),
        entries: Vec::new(),
        flow: Flow::Free,
        deferred_code: Vec::new(),
    };
    walker.walk_from(ROOT);
    walker.writer.end_content();
    for (id, rule) in rules.iter().enumerate() {
        let Some(rule) = rule else { continue };
        let previous = &tree.nodes[walker.root];
        let is_same_line = previous.end == id && previous.parent == tree.nodes[id].parent;
        if !is_same_line {
            walker.writer.gap(Gap::Line);
        }
        let start = walker.writer.len();
        walker.walk_from(id);
        walker.writer.note_set_aside(*rule, start);
    }
    walker.writer.finish()
}

impl<'a> Walker<'a> {
    fn walk_from(&mut self, root: NodeId) {
        self.root = root;
        self.next_target = self.first_target_from(root);
        self.walk(self.tree.subtree(root));
    }

    fn first_target_from(&self, id: NodeId) -> usize {
        self.tree.targets.partition_point(|target| target.node < id)
    }

    fn is_skipped(&self, id: NodeId) -> bool {
        self.rules[id].is_some() && id != self.root
    }

    /// Skips a node that is written in the rest. A block takes its fragment targets along. Those of
    /// an inline node, such as a permalink, stay here.
    fn skip(&mut self, id: NodeId) {
        let node = &self.tree.nodes[id];
        if node.kind.is_block() && !self.tree.is_blank(id) {
            self.place_targets(id - 1);
            self.next_target = self.next_target.max(self.first_target_from(node.end));
        }
        if node.kind.is_block() && self.rules[id] != Some(Rule::Hidden) {
            self.break_line(Gap::Line);
        }
    }

    /// Asks for a line break, or for a space where the text must stay on one line.
    fn break_line(&mut self, gap: Gap) {
        let is_free = self.flow == Flow::Free;
        self.writer.gap(if is_free { gap } else { Gap::Space });
    }

    /// The recursion is bounded: only a table, and a line within it, call this again.
    fn walk(&mut self, nodes: Range<NodeId>) {
        let tree = self.tree;
        let mut open: Vec<NodeId> = Vec::new();
        let mut id = nodes.start;
        while id < nodes.end {
            if self.is_skipped(id) {
                self.skip(id);
                id = tree.nodes[id].end;
            } else if self.open(id) == Descent::Children {
                open.push(id);
                id += 1;
            } else {
                id = tree.nodes[id].end;
            }
            while let Some(ended) = open.pop_if(|element| tree.nodes[*element].end <= id) {
                self.close(ended);
                if self.flow == Flow::Cell && ended != nodes.start {
                    self.separate_in_cell(ended);
                }
            }
            while let Some(entry) = self.entries.pop_if(|entry| entry.end <= id) {
                self.writer.end_section(entry.heading);
            }
        }
    }

    fn walk_as(&mut self, flow: Flow, nodes: Range<NodeId>) {
        self.flow = flow;
        self.walk(nodes);
        self.flow = Flow::Free;
    }

    /// Records the current offset for each fragment target up to this node.
    fn place_targets(&mut self, last: NodeId) {
        while let Some(target) = self.tree.targets.get(self.next_target)
            && target.node <= last
        {
            self.writer.anchor(&target.name);
            self.next_target += 1;
        }
    }

    fn open(&mut self, id: NodeId) -> Descent {
        let node = &self.tree.nodes[id];
        self.place_targets(id);
        self.writer.is_struck = node.context.is_struck;
        match &node.kind {
            Markup::Text if node.context.keeps_lines && self.flow == Flow::Free => {
                self.writer.lines(self.tree.text_of(id))
            }
            Markup::Text => self.prose(self.tree.text_of(id)),
            Markup::Inline => {}
            Markup::Link { href } if href.starts_with('#') => {}
            Markup::Link { href } => self.writer.open_link(href),
            Markup::Frame { src } => {
                self.break_line(Gap::Paragraph);
                self.writer.frame(src);
            }
            Markup::Code if node.has_code_block => {}
            Markup::Code | Markup::Preformatted => self.code(id),
            _ if self.flow != Flow::Free => self.writer.gap(Gap::Space),
            _ => return self.open_block(id),
        }
        match node.kind {
            Markup::Text | Markup::Preformatted => Descent::Done,
            Markup::Code if !node.has_code_block => Descent::Done,
            _ => Descent::Children,
        }
    }

    fn close(&mut self, id: NodeId) {
        match self.tree.nodes[id].kind {
            Markup::Inline | Markup::Code | Markup::LineBreak => {}
            Markup::Link { .. } => self.writer.close_link(),
            Markup::Cell(_) => self.writer.gap(Gap::Space),
            _ if self.flow != Flow::Free => self.writer.gap(Gap::Space),
            Markup::Quote | Markup::Item { .. } => {
                self.writer.outdent();
                self.separate_blocks();
            }
            Markup::List(_) => {
                self.lists.pop();
                self.separate_blocks();
            }
            _ => self.separate_blocks(),
        }
    }

    /// A list or a table within a cell must stay on one line, so its items are separated by
    /// punctuation.
    fn separate_in_cell(&mut self, id: NodeId) {
        let tree = self.tree;
        let parent = tree.nodes[id].parent;
        let after = |id| tree.siblings_from(id).skip(1);
        let has_more = |id| after(id).any(|next| !tree.is_blank(next));
        let is_cell = |id: NodeId| matches!(tree.nodes[id].kind, Markup::Cell(_));
        match tree.nodes[id].kind {
            Markup::Cell(_) if after(id).any(is_cell) => self.writer.prose(" · "),
            _ if tree.is_blank(id) => {}
            Markup::Item { .. } if has_more(id) => self.writer.end_item(),
            Markup::Row if has_more(id) || has_more(parent) => self.writer.end_item(),
            _ => {}
        }
    }

    fn open_block(&mut self, id: NodeId) -> Descent {
        let node = &self.tree.nodes[id];
        match node.kind {
            Markup::Cell(_) => self.writer.gap(Gap::Space),
            Markup::LineBreak => self.writer.gap(Gap::Line),
            Markup::Heading { level } if !node.has_code_block => {
                self.heading(id, level);
                return Descent::Done;
            }
            Markup::Term if !node.has_code_block => return self.open_entry(id),
            Markup::Table => return self.open_table(id),
            Markup::Quote => {
                self.separate_blocks();
                self.writer.indent("> ".into(), "> ".into());
            }
            Markup::List(numbering) => {
                self.separate_blocks();
                self.lists.push(numbering);
            }
            Markup::Item { value } => self.open_item(value),
            _ => self.separate_blocks(),
        }
        Descent::Children
    }

    /// A list is written tightly, to save the model's context.
    fn separate_blocks(&mut self) {
        self.writer.gap(if self.lists.is_empty() {
            Gap::Paragraph
        } else {
            Gap::Line
        });
    }

    fn open_item(&mut self, value: Option<i64>) {
        let marker = match self.lists.last_mut() {
            Some(Numbering::Numbers {
                next,
                step,
                numerals,
            }) => {
                let number = value.unwrap_or(*next);
                *next = number.saturating_add(*step);
                format!("{}. ", numeral(number, *numerals))
            }
            _ => "- ".into(),
        };
        self.writer.gap(Gap::Line);
        let continuation = " ".repeat(marker.len());
        self.writer.indent(marker, continuation);
    }

    /// Returns its index among the page's headings, unless it has no words.
    fn heading(&mut self, id: NodeId, level: usize) -> Option<usize> {
        let end = self.tree.nodes[id].end;
        self.writer.gap(Gap::Paragraph);
        self.place_targets(end - 1);
        self.writer.open_heading(level);
        self.walk_as(Flow::Heading, id + 1..end);
        self.writer.close_heading()
    }

    fn open_entry(&mut self, term: NodeId) -> Descent {
        let Some(end) = self.end_of_entry(term) else {
            self.separate_blocks();
            return Descent::Children;
        };
        if let Some(heading) = self.heading(term, ENTRY_LEVEL) {
            self.entries.push(OpenEntry { heading, end });
        }
        Descent::Done
    }

    /// Where a term's entry ends, or `None` if it has no definition. Consecutive terms share one.
    fn end_of_entry(&self, term: NodeId) -> Option<NodeId> {
        let nodes = &self.tree.nodes;
        let mut near = self.tree.siblings_from(term).take(MAX_TERM_DISTANCE);
        let definition = near.find(|&id| nodes[id].kind == Markup::Definition)?;
        let mut later = self.tree.siblings_from(definition);
        let next_term = later.find(|&id| nodes[id].kind == Markup::Term);
        Some(next_term.unwrap_or(nodes[nodes[term].parent].end))
    }

    fn open_table(&mut self, table: NodeId) -> Descent {
        self.writer.gap(Gap::Paragraph);
        let Some(grid) = Grid::of(self.tree, self.rules, table) else {
            return Descent::Children;
        };
        // What stands outside the rows, such as the caption, comes first.
        let mut from = table + 1;
        for row in &grid.rows {
            self.write_loose_text(from..row.node);
            from = self.tree.nodes[row.node].end;
        }
        self.write_loose_text(from..self.tree.nodes[table].end);

        let mut spanned = SpannedCells {
            texts: HashMap::new(),
            allowance: grid.cell_count * MAX_REPEATED_BYTES,
        };
        let mut is_in_header = true;
        self.writer.gap(Gap::Paragraph);
        let rows = grid.rows.iter().filter(|row| !self.tree.is_blank(row.node));
        for (index, row) in rows.enumerate() {
            self.write_row(row, grid.width, &mut spanned);
            if index == 0 {
                self.writer.begin_table(
                    grid.width,
                    row.cells.last().map_or(0, |cell| cell.columns.end),
                );
            } else if is_in_header && row.is_header {
                self.writer.extend_header();
            }
            is_in_header &= row.is_header;
            self.write_deferred_code();
            self.writer.extend_table();
        }
        self.writer.gap(Gap::Paragraph);
        Descent::Done
    }

    fn write_loose_text(&mut self, nodes: Range<NodeId>) {
        let tree = self.tree;
        let mut id = nodes.start;
        while id < nodes.end {
            // An element that contains a row is descended into, and not written as a whole.
            let end = tree.nodes[id].end;
            if end <= nodes.end && !tree.is_blank(id) {
                self.walk_as(Flow::Heading, id..end);
            }
            id = if end <= nodes.end { end } else { id + 1 };
        }
    }

    fn write_row(&mut self, row: &Row, width: usize, spanned: &mut SpannedCells) {
        self.writer.gap(Gap::Line);
        self.place_targets(row.node);
        self.writer.cell_border();
        let mut column = 0;
        for cell in &row.cells {
            for _ in column..cell.columns.start {
                self.writer.cell_border();
            }
            for place in cell.columns.clone() {
                if place == cell.columns.start && cell.node > row.node {
                    let start = self.writer.len();
                    self.walk_as(Flow::Cell, self.tree.subtree(cell.node));
                    let text = self.writer.cell_since(start);
                    let is_short = text.len() <= MAX_REPEATED_BYTES;
                    let repeated = if is_short { text } else { SAME };
                    spanned.texts.insert(cell.node, repeated.into());
                } else if cell.columns.len() < width {
                    // An empty cell would read as a missing value.
                    let text = spanned.texts.get(&cell.node).map_or("", String::as_str);
                    let fits = text.len() <= spanned.allowance.max(SAME.len());
                    spanned.allowance = spanned.allowance.saturating_sub(text.len());
                    self.writer.prose(if fits { text } else { SAME });
                }
                self.writer.cell_border();
            }
            column = cell.columns.end;
        }
    }

    fn write_deferred_code(&mut self) {
        for (index, id) in std::mem::take(&mut self.deferred_code).iter().enumerate() {
            self.writer.gap(Gap::Paragraph);
            self.writer.prose(&format!("Code {}:", index + 1));
            self.code(*id);
        }
    }

    fn prose(&mut self, text: &str) {
        if self.flow == Flow::Cell && text.contains('|') {
            self.writer.prose(&text.replace('|', "\\|"));
        } else {
            self.writer.prose(text);
        }
    }

    fn code(&mut self, id: NodeId) {
        let code = self.code_text(id);
        if code.trim().is_empty() {
            return self.writer.prose(&code);
        }
        let node = &self.tree.nodes[id];
        let is_block = self
            .tree
            .walk(id, |inner| self.is_skipped(inner))
            .any(|inner| {
                let kind = &self.tree.nodes[inner].kind;
                kind.is_block() || *kind == Markup::LineBreak
            });
        let lines = code.trim_start_matches('\n').trim_end();
        if is_block && self.flow == Flow::Free {
            self.place_targets(node.end - 1);
            return self.writer.code_block(lines, self.language_of(id));
        }
        if node.kind == Markup::Preformatted && self.flow == Flow::Cell && lines.contains('\n') {
            self.deferred_code.push(id);
            let number = self.deferred_code.len();
            return self.writer.prose(&format!(" (code {number}, below) "));
        }
        if is_block {
            self.writer.gap(Gap::Space);
        }
        // If the whole block is struck out, the writer adds the marks.
        let mut text = one_line(&code);
        if node.context.is_struck {
            text = text.replace(STRUCK, "");
        }
        if self.flow == Flow::Cell {
            text = text.replace('|', "\\|");
        }
        if code.starts_with(char::is_whitespace) {
            self.writer.space_in_code();
        }
        self.writer.inline_code(&text);
        if is_block {
            self.writer.gap(Gap::Space);
        } else if code.ends_with(char::is_whitespace) {
            self.writer.space_in_code();
        }
    }

    /// The text of code as it is shown, with a newline for each line break.
    fn code_text(&self, code: NodeId) -> String {
        let tree = self.tree;
        let mut text = String::new();
        // The end of the last block, after which a new line begins.
        let mut line_end = None;
        for id in tree.walk(code, |id| self.is_skipped(id)).skip(1) {
            let node = &tree.nodes[id];
            let follows_block = line_end.take_if(|end| *end <= id).is_some();
            let is_newline = node.kind == Markup::Text && tree.text_of(id).starts_with('\n');
            // White space between two blocks only lays out the source.
            let next = tree.nodes.get(node.end);
            let precedes_block = next.is_some_and(|next| next.kind.is_block());
            if follows_block && is_newline && precedes_block && tree.is_blank(id) {
                continue;
            }
            let starts_line = node.kind.is_block() || (follows_block && !is_newline);
            if starts_line && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            match node.kind {
                Markup::Text if node.context.is_struck => {
                    text.extend(tree.text_of(id).split_inclusive('\n').map(struck_line))
                }
                Markup::Text => text += tree.text_of(id),
                Markup::LineBreak => text.push('\n'),
                _ if node.kind.is_block() => {
                    line_end = Some(node.end);
                    if self.is_empty_line(id) {
                        text.push('\n');
                    }
                }
                _ => {}
            }
        }
        text.replace('\u{A0}', " ")
    }

    fn is_empty_line(&self, line: NodeId) -> bool {
        let mut inner = self.tree.walk(line, |id| self.is_skipped(id)).skip(1);
        inner.all(|id| {
            let kind = &self.tree.nodes[id].kind;
            !matches!(kind, Markup::Text | Markup::LineBreak) && !kind.is_block()
        })
    }

    fn language_of(&self, code: NodeId) -> &'a str {
        let tree = self.tree;
        let inside = tree.subtree(code).take(3 * LANGUAGE_DEPTH);
        let around = tree.ancestry(code).skip(1).take(LANGUAGE_DEPTH);
        inside
            .chain(around)
            .find_map(|id| tree.nodes[id].language.as_deref())
            .unwrap_or_default()
    }
}

fn struck_line(code: &str) -> String {
    match code.trim() {
        "" => code.into(),
        words => code.replacen(words, &format!("{STRUCK}{words}{STRUCK}"), 1),
    }
}

/// Outside the range of its numerals, a number is written in digits.
fn numeral(number: i64, numerals: Numerals) -> String {
    const ROMAN_UNITS: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    const ROMAN_TENS: [&str; 10] = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"];
    let roman = |number: usize| [ROMAN_TENS[number / 10], ROMAN_UNITS[number % 10]].concat();
    match (numerals, number) {
        (Numerals::LowerAlpha, 1..=26) => char::from(b'a' + number as u8 - 1).into(),
        (Numerals::UpperAlpha, 1..=26) => char::from(b'A' + number as u8 - 1).into(),
        (Numerals::LowerRoman, 1..=99) => roman(number as usize),
        (Numerals::UpperRoman, 1..=99) => roman(number as usize).to_ascii_uppercase(),
        _ => number.to_string(),
    }
}
