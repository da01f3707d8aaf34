//! A document as a flat list of nodes in reading order, in which each subtree is a range.
//!
//! Its builder guarantees that every text node of the page is in the tree, or is repeated by the text
//! that replaced it. Only an exempt tag keeps any out, whatever a rule says.

use std::ops::Range;

use dom_query::{Document, NodeRef};

use super::element::{Element, with_text};
use super::markup;
use super::meaning::{Context, Markup, Meaning, Rule};
use super::panels::Panels;
use super::role::{self, Role};
use super::{code, visibility};
use crate::text::push_without_controls;

/// An index into `Tree::nodes`.
pub type NodeId = usize;
pub const ROOT: NodeId = 0;

#[derive(Default)]
pub struct Node {
    pub kind: Markup,
    /// The context of its children.
    pub context: Context,
    pub role: Role,
    /// The rule that moves it to the rest, if its markup alone decides that.
    pub aside: Option<Rule>,
    pub parent: NodeId,
    /// The first node after its subtree.
    pub end: NodeId,
    /// The block whose line it is on: itself, or its nearest such ancestor.
    pub block: NodeId,
    /// Where the text of its subtree is in `Tree::text`.
    text: Range<usize>,
    pub language: Option<Box<str>>,
    /// Whether it or a descendant is a code block.
    pub has_code_block: bool,
}

/// An `id`, or the `name` of an anchor.
pub struct Target {
    pub name: String,
    /// The first node at or after it.
    pub node: NodeId,
}

pub struct Tree {
    pub nodes: Vec<Node>,
    pub targets: Vec<Target>,
    /// The text of all text nodes, joined.
    text: String,
}

/// What is still to be added under a parent.
enum Pending<'a> {
    Source(NodeRef<'a>),
    Text(String),
}

struct Builder<'a> {
    tree: Tree,
    panels: Panels,
    /// The nodes to add, the next one last. A page chooses its own depth, so this stands in for
    /// recursion.
    pending: Vec<(Pending<'a>, NodeId)>,
}

impl Tree {
    pub fn of(document: &Document) -> Self {
        let mut builder = Builder {
            tree: Self {
                nodes: vec![Node::default()],
                targets: Vec::new(),
                text: String::new(),
            },
            panels: Panels::default(),
            pending: Vec::new(),
        };
        builder.tree.nodes.reserve(document.tree.len());
        builder.queue_children(document.root(), ROOT);
        while let Some((next, parent)) = builder.pending.pop() {
            match next {
                Pending::Text(text) => builder.add_text(&text, parent),
                Pending::Source(node) => match Element::of(node) {
                    Some(element) => builder.add_element(&element, parent),
                    None => _ = with_text(node, |text| builder.add_text(text, parent)),
                },
            }
        }
        let mut tree = builder.tree;
        tree.summarize_subtrees();
        tree
    }

    /// A node and all its descendants.
    pub fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.nodes[id].end
    }

    pub fn holds(&self, outer: NodeId, inner: NodeId) -> bool {
        self.subtree(outer).contains(&inner)
    }

    /// A node and its descendants, without the subtree of any descendant that is skipped.
    pub fn walk(
        &self,
        root: NodeId,
        is_skipped: impl Fn(NodeId) -> bool,
    ) -> impl Iterator<Item = NodeId> {
        let end = self.nodes[root].end;
        std::iter::successors(Some(root), move |&id| {
            let mut next = id + 1;
            while next < end && is_skipped(next) {
                next = self.nodes[next].end;
            }
            (next < end).then_some(next)
        })
    }

    /// A node and the siblings after it.
    pub fn siblings_from(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let end = self.nodes[self.nodes[id].parent].end;
        let next = move |&id: &NodeId| (self.nodes[id].end < end).then_some(self.nodes[id].end);
        std::iter::successors(Some(id), next)
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let first = self.subtree(id).nth(1);
        first.into_iter().flat_map(|id| self.siblings_from(id))
    }

    /// A node, its parent, and so on up to the root.
    pub fn ancestry(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| (id != ROOT).then(|| self.nodes[id].parent))
    }

    /// The text of a subtree, with the white space of its source.
    pub fn text_of(&self, id: NodeId) -> &str {
        &self.text[self.nodes[id].text.clone()]
    }

    pub fn is_blank(&self, id: NodeId) -> bool {
        self.text_of(id).trim_start().is_empty()
    }

    /// Passes what each node knows up to its parent. Children come after parents, so one pass does
    /// it.
    fn summarize_subtrees(&mut self) {
        self.nodes[ROOT].end = self.nodes.len();
        for id in (1..self.nodes.len()).rev() {
            let (before, from) = self.nodes.split_at_mut(id);
            let child = &from[0];
            let parent = &mut before[child.parent];
            parent.end = parent.end.max(child.end);
            parent.text.end = parent.text.end.max(child.text.end);
            parent.has_code_block |= child.has_code_block;
        }
    }
}

impl<'a> Builder<'a> {
    fn add_element(&mut self, element: &Element<'a>, mut parent: NodeId) {
        let context = self.tree.nodes[parent].context;
        // The classes in a code block name tokens, such as `comment`.
        let is_token = context.is_in_code_block;
        if element.has_attributes() {
            self.add_target(element);
        }
        let tab_name = self.panels.take_name(element);
        if let Some(name) = &tab_name {
            parent = self.add(Markup::Block, parent);
            self.add_line(&format!("{name}:"), parent);
        }
        if element.has_attributes()
            && !is_token
            && !context.is_replaced
            && let Some(names) = self.panels.read_control(element)
        {
            if !names.is_empty() {
                let names = names.join(", ");
                self.add_line(
                    &format!("(Tabs whose text is not in this page: {names})"),
                    parent,
                );
            }
            return self.add_original(element, parent);
        }

        let mut aside = None;
        let mut replacement = None;
        let kind = match markup::read(element, context) {
            Meaning::Element(Markup::Inline | Markup::Block) if element.is_exempt() => return,
            Meaning::Aside(rule) => {
                aside = Some(rule);
                markup::kind_of(element)
            }
            Meaning::Text(text) => {
                replacement = Some(text);
                Markup::Inline
            }
            Meaning::Element(kind) => kind,
            Meaning::Enclosed(before, kind, after) => {
                // One node holds all three, so that they are sorted together.
                parent = self.add(Markup::Inline, parent);
                self.tree.nodes[parent].aside = self.hiding_of(element);
                self.add_text(before, parent);
                self.pending.push((Pending::Text(after), parent));
                kind
            }
        };
        // A hidden `<pre>` that names its language is usually another file of a code sample, so it
        // stays.
        let is_sample = kind == Markup::Preformatted && code::language(element).is_some();
        if tab_name.is_none() && !is_sample {
            aside = aside.or_else(|| self.hiding_of(element));
        }

        let id = self.add(kind, parent);
        let node = &mut self.tree.nodes[id];
        node.aside = aside;
        node.context = markup::context_within(context, element, &node.kind);
        node.has_code_block = node.kind == Markup::Preformatted;
        let can_name_language = matches!(
            node.kind,
            Markup::Preformatted | Markup::Code | Markup::Block
        );
        if element.has_attributes() && can_name_language {
            node.language = code::language(element).map(Box::from);
        }
        if !is_token {
            node.role = role::of(element, node.kind.is_block());
        }
        if let Some(text) = &replacement {
            self.add_text(text, id);
        }
        match replacement {
            _ if element.is_exempt() => {}
            Some(text) if element.is_repeated_by(&text) => {}
            Some(_) => self.add_original(element, id),
            None => self.queue_children(element.node, id),
        }
    }

    /// Keeps an element for the rest, when the content has it in another form.
    fn add_original(&mut self, element: &Element<'a>, parent: NodeId) {
        let id = self.add(Markup::Inline, parent);
        let node = &mut self.tree.nodes[id];
        node.aside = Some(Rule::Replaced);
        node.context.is_replaced = true;
        self.queue_children(element.node, id);
    }

    fn hiding_of(&self, element: &Element) -> Option<Rule> {
        let is_hidden = element.has_attributes() && visibility::is_hidden(element);
        (is_hidden && !self.panels.can_open(element)).then_some(Rule::Hidden)
    }

    fn add_line(&mut self, text: &str, parent: NodeId) {
        let paragraph = self.add(Markup::Block, parent);
        self.add_text(text, paragraph);
    }

    fn add_target(&mut self, element: &Element) {
        let anchor_name = element.attribute("name").filter(|_| element.tag() == "a");
        for name in element.attribute("id").into_iter().chain(anchor_name) {
            self.tree.targets.push(Target {
                name: name.into(),
                node: self.tree.nodes.len(),
            });
        }
    }

    fn add_text(&mut self, text: &str, parent: NodeId) {
        if text.is_empty() {
            return;
        }
        let id = self.add(Markup::Text, parent);
        push_without_controls(&mut self.tree.text, text);
        self.tree.nodes[id].text.end = self.tree.text.len();
    }

    fn add(&mut self, kind: Markup, parent: NodeId) -> NodeId {
        let id = self.tree.nodes.len();
        let Node { context, block, .. } = self.tree.nodes[parent];
        let is_own_line = kind.is_block() && !context.is_in_code_block;
        self.tree.nodes.push(Node {
            kind,
            context,
            parent,
            end: id + 1,
            block: if is_own_line { id } else { block },
            text: self.tree.text.len()..self.tree.text.len(),
            ..Node::default()
        });
        id
    }

    fn queue_children(&mut self, node: NodeRef<'a>, parent: NodeId) {
        // Between rows and cells, white space only lays out the source, even in code.
        let holds_cells = ["table", "tbody", "tr"]
            .iter()
            .any(|tag| node.has_name(tag));
        let is_read =
            |child: &NodeRef| !holds_cells || child.is_element() || child.is_nonempty_text();
        let children = node.children_it(true).filter(is_read);
        self.pending
            .extend(children.map(|child| (Pending::Source(child), parent)));
    }
}
