//! Walks the chosen content, and tells the writer what each element means.

use url::Url;

use super::{
    content::Content,
    element::Kind,
    table::Table,
    tree::{NodeId, Tree},
    writer::{Gap, Writer},
};
use crate::{answer::join_web_url, fetch::page::Page, text::one_line};

const STRUCK: &str = "~~";
/// A highlighter names the language on the code, or on one of this many wrappers around it.
const LANGUAGE_DEPTH: usize = 3;

/// Whether the walk goes into an element's children.
#[derive(PartialEq)]
enum Visit {
    Children,
    Done,
}

struct Walker<'a> {
    tree: &'a Tree,
    /// The address that relative links start from.
    base: &'a Url,
    writer: Writer,
    /// For each open list, the number of its next item, or `None` for bullets.
    lists: Vec<Option<i64>>,
    /// The open table of data. Such a table has no other in it.
    table: Option<Table>,
    /// The open heading or cell, whose content must stay on one line.
    single_line: Option<NodeId>,
}

pub fn write(tree: &Tree, content: &Content, url: Url, base: &Url) -> Page {
    let mut walker = Walker {
        tree,
        base,
        writer: Writer::new(url, content.is_mostly_links),
        lists: Vec::new(),
        table: None,
        single_line: None,
    };
    let mut open: Vec<NodeId> = Vec::new();
    let mut id = content.root;
    while id < tree.nodes[content.root].end {
        walker.anchors(id..id + 1);
        if !content.is_removed[id] && walker.open(id) == Visit::Children {
            open.push(id);
            id += 1;
        } else {
            walker.anchors(id + 1..tree.nodes[id].end);
            id = tree.nodes[id].end;
        }
        while let Some(ended) = open.pop_if(|element| tree.nodes[*element].end <= id) {
            walker.close(ended);
        }
    }
    walker.writer.finish()
}

impl<'a> Walker<'a> {
    fn open(&mut self, id: NodeId) -> Visit {
        let node = &self.tree.nodes[id];
        match &node.kind {
            Kind::Text(text) => self.writer.prose(&self.escape_in_table(text)),
            Kind::Inline => {}
            Kind::Link { href } => return self.open_link(id, href),
            Kind::Code if node.has_code_block => {}
            Kind::Code | Kind::Preformatted => {
                self.code(id);
                return Visit::Done;
            }
            Kind::Superscript => self.open_superscript(id),
            Kind::Struck => self.writer.open_span(STRUCK),
            _ if self.single_line.is_some() => self.writer.gap(Gap::Space),
            _ => self.open_block(id),
        }
        Visit::Children
    }

    fn close(&mut self, id: NodeId) {
        match self.tree.nodes[id].kind {
            Kind::Text(_) | Kind::Inline | Kind::Code | Kind::Superscript | Kind::LineBreak => {}
            Kind::Link { .. } => self.writer.close_link(),
            Kind::Struck => self.writer.close_span(STRUCK),
            _ if self.single_line.is_some_and(|line| line != id) => self.writer.gap(Gap::Space),
            _ => self.close_block(id),
        }
    }

    fn open_block(&mut self, id: NodeId) {
        match (&self.tree.nodes[id].kind, &mut self.table) {
            (Kind::Row, Some(table)) => table.open_row(&mut self.writer),
            (Kind::Cell { .. }, Some(table)) => {
                table.open_cell(&mut self.writer);
                self.single_line = Some(id);
            }
            (Kind::Cell { .. }, None) => self.writer.gap(Gap::Space),
            (Kind::LineBreak, _) => self.writer.gap(Gap::Line),
            (Kind::Heading { level }, _) => {
                self.writer.open_heading(*level);
                self.single_line = Some(id);
            }
            (Kind::Table, _) => {
                self.writer.gap(Gap::Paragraph);
                self.table = Table::of_data(self.tree, id);
            }
            (Kind::Quote, _) => {
                self.separate_blocks();
                self.writer.indent("> ".into(), "> ".into());
            }
            (Kind::List { start }, _) => {
                self.separate_blocks();
                self.lists.push(*start);
            }
            (Kind::Item { value }, _) => self.open_item(*value),
            _ => self.separate_blocks(),
        }
    }

    fn close_block(&mut self, id: NodeId) {
        self.single_line = None;
        match (&self.tree.nodes[id].kind, &mut self.table) {
            (Kind::Row, Some(table)) => return table.close_row(&mut self.writer),
            (Kind::Cell { columns, rows }, Some(table)) => {
                return table.close_cell(&mut self.writer, *columns, *rows);
            }
            (Kind::Cell { .. }, None) => return self.writer.gap(Gap::Space),
            (Kind::Heading { .. }, _) => self.writer.close_heading(),
            (Kind::Table, _) => {
                self.table = None;
                self.writer.gap(Gap::Paragraph);
            }
            (Kind::Quote | Kind::Item { .. }, _) => self.writer.outdent(),
            (Kind::List { .. }, _) => _ = self.lists.pop(),
            _ => {}
        }
        self.separate_blocks();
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
            Some(Some(next)) => {
                let number = value.unwrap_or(*next);
                *next = number.saturating_add(1);
                format!("{number}. ")
            }
            _ => "- ".into(),
        };
        self.writer.gap(Gap::Line);
        let continuation = " ".repeat(marker.len());
        self.writer.indent(marker, continuation);
    }

    fn open_link(&mut self, id: NodeId, href: &str) -> Visit {
        if href.starts_with('#') {
            let is_permalink = matches!(self.only_text_in(id), "#" | "§" | "¶" | "🔗" | "\u{200B}");
            return if is_permalink {
                Visit::Done
            } else {
                Visit::Children
            };
        }
        if let Some(url) = join_web_url(self.base, href) {
            self.writer.open_link(url);
        }
        Visit::Children
    }

    /// Without its mark, 10³ would read as 103.
    fn open_superscript(&mut self, id: NodeId) {
        let is_exponent = self
            .only_text_in(id)
            .starts_with(|c: char| c.is_ascii_digit() || "-−+n".contains(c));
        if is_exponent {
            self.writer.word("^");
        }
    }

    /// The text of an element that holds nothing else. Otherwise it is empty.
    fn only_text_in(&self, id: NodeId) -> &str {
        match &self.tree.nodes[self.tree.subtree(id)] {
            [_, only] => match &only.kind {
                Kind::Text(text) => text.trim(),
                _ => "",
            },
            _ => "",
        }
    }

    fn code(&mut self, id: NodeId) {
        let code = self.tree.text_of(id).replace('\u{A0}', " ");
        if code.trim().is_empty() {
            return self.writer.prose(&code);
        }
        let nodes = &self.tree.nodes[self.tree.subtree(id)];
        let has_lines = nodes
            .iter()
            .any(|node| node.kind.is_block() || node.kind == Kind::LineBreak);
        if has_lines && self.single_line.is_none() {
            return self.writer.code_block(
                code.trim_start_matches('\n').trim_end(),
                self.language_of(id),
            );
        }
        if code.starts_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
        self.writer
            .inline_code(&self.escape_in_table(&one_line(&code)));
        if code.ends_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
    }

    fn language_of(&self, code: NodeId) -> &'a str {
        let nodes = &self.tree.nodes;
        let inside = self.tree.subtree(code).take(1 + LANGUAGE_DEPTH);
        let around = std::iter::successors(Some(code), |&id| Some(nodes[id].parent))
            .skip(1)
            .take(LANGUAGE_DEPTH);
        inside
            .chain(around)
            .find_map(|id| nodes[id].language.as_deref())
            .unwrap_or_default()
    }

    fn escape_in_table(&self, text: &str) -> String {
        if self.table.is_some() {
            text.replace('|', "\\|")
        } else {
            text.into()
        }
    }

    fn anchors(&mut self, ids: std::ops::Range<NodeId>) {
        for id in self.tree.nodes[ids]
            .iter()
            .filter_map(|node| node.id.as_deref())
        {
            self.writer.anchor(id);
        }
    }
}
