//! A document as a flat list of nodes in reading order, in which each subtree is a range.

use std::ops::Range;

use dom_query::{Document, Element, NodeData, NodeRef};

use super::element::{self, Hints, Kind, attribute};
use crate::text::{one_line, strip_controls};

/// An index into `Tree::nodes`.
pub type NodeId = usize;
pub const ROOT: NodeId = 0;

#[derive(Default)]
pub struct Node {
    pub kind: Kind,
    pub hints: Hints,
    pub parent: NodeId,
    /// The first node after its subtree.
    pub end: NodeId,
    /// The block whose line it is on: itself, or its nearest such ancestor.
    pub block: NodeId,
    /// Its `id`, or the `name` of an anchor.
    pub id: Option<String>,
    pub language: Option<String>,
    pub is_in_main: bool,
    pub is_in_link: bool,
    is_in_code_block: bool,
    /// It or a descendant is a code block.
    pub has_code_block: bool,
    /// It or a descendant is a table.
    pub has_table: bool,
}

/// What the document says about itself.
#[derive(Default)]
pub struct Metadata {
    pub title: String,
    /// The address that relative links start from.
    pub base: Option<String>,
    /// The content of `<meta http-equiv="refresh">`.
    pub refresh: Option<String>,
    pub has_scripts: bool,
}

pub struct Tree {
    pub nodes: Vec<Node>,
    pub metadata: Metadata,
}

impl Tree {
    pub fn parse(html: &str) -> Self {
        let document = Document::from(html);
        let mut nodes = vec![Node::default()];
        let mut pending: Vec<_> = document
            .root()
            .children_it(true)
            .map(|child| (child, ROOT))
            .collect();
        while let Some((source, parent)) = pending.pop() {
            let id = nodes.len();
            let node = source.query(|source| Node::new(&source.data, id, parent, &nodes[parent]));
            if let Some(node) = node.flatten() {
                nodes.push(node);
                pending.extend(source.children_it(true).map(|child| (child, id)));
            }
        }
        summarize_subtrees(&mut nodes);
        Self {
            nodes,
            metadata: Metadata::read(&document),
        }
    }

    /// A node and all its descendants.
    pub fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.nodes[id].end
    }

    /// The text of a subtree as it is written, with a newline for each line break.
    pub fn text_of(&self, id: NodeId) -> String {
        let mut text = String::new();
        for node in &self.nodes[self.subtree(id)] {
            match &node.kind {
                Kind::Text(words) => text += words,
                Kind::LineBreak => text.push('\n'),
                // Some highlighters make each line a block.
                kind if kind.is_block() && !text.is_empty() && !text.ends_with('\n') => {
                    text.push('\n')
                }
                _ => {}
            }
        }
        text
    }
}

impl Node {
    /// `None` for what holds nothing to read.
    fn new(source: &NodeData, id: NodeId, parent_id: NodeId, parent: &Self) -> Option<Self> {
        let mut node = Self {
            parent: parent_id,
            end: id + 1,
            block: parent.block,
            is_in_main: parent.is_in_main,
            is_in_link: parent.is_in_link,
            is_in_code_block: parent.is_in_code_block,
            ..Self::default()
        };
        match source {
            NodeData::Text { contents } => node.kind = Kind::Text(strip_controls(contents)),
            NodeData::Element(element) => {
                node.kind = Kind::of(element)?;
                node.read_attributes(element, id);
            }
            _ => return None,
        }
        Some(node)
    }

    fn read_attributes(&mut self, element: &Element, id: NodeId) {
        self.id = attribute(element, "id").map(String::from);
        if self.id.is_none() && &*element.name.local == "a" {
            self.id = attribute(element, "name").map(String::from);
        }
        if matches!(
            self.kind,
            Kind::Preformatted | Kind::Code | Kind::Group | Kind::Block
        ) {
            self.language = element::language(element);
        }
        // The classes in a code block name tokens, such as `comment`.
        if self.is_in_code_block {
            return;
        }
        if self.kind.is_block() {
            self.block = id;
        }
        match self.kind {
            Kind::Preformatted => {
                self.is_in_code_block = true;
                self.has_code_block = true;
                return;
            }
            Kind::Table => self.has_table = true,
            Kind::Link { .. } => self.is_in_link = true,
            // Signatures link every type, and must not score as navigation for that.
            Kind::Code => self.is_in_link = false,
            _ => {}
        }
        self.hints = Hints::of(element, self.is_in_main);
        self.is_in_main |= self.hints.is_main;
    }
}

/// Passes what each node knows up to its parent. Children come after parents, so one pass does it.
fn summarize_subtrees(nodes: &mut [Node]) {
    nodes[ROOT].end = nodes.len();
    for id in (1..nodes.len()).rev() {
        let Node {
            parent,
            end,
            has_code_block,
            has_table,
            ..
        } = nodes[id];
        let parent = &mut nodes[parent];
        parent.end = parent.end.max(end);
        parent.has_code_block |= has_code_block;
        parent.has_table |= has_table;
    }
}

impl Metadata {
    fn read(document: &Document) -> Self {
        let mut metadata = Self::default();
        for node in document.root().descendants_it() {
            let owned = |name| node.attr(name).map(String::from);
            match tag_of(&node).as_deref() {
                Some("title") if metadata.title.is_empty() => {
                    metadata.title = one_line(&node.text())
                }
                Some("base") if metadata.base.is_none() => metadata.base = owned("href"),
                Some("meta")
                    if owned("http-equiv")
                        .is_some_and(|name| name.eq_ignore_ascii_case("refresh")) =>
                {
                    metadata.refresh = owned("content");
                }
                Some("script") => metadata.has_scripts = true,
                _ => {}
            }
        }
        metadata
    }
}

/// The tag of an HTML element. An SVG image can have a `title` of its own.
fn tag_of(node: &NodeRef) -> Option<dom_query::LocalName> {
    let name = node.qual_name_ref()?;
    name.ns.ends_with("xhtml").then(|| name.local.clone())
}
