//! Sorts a page's nodes into its content and the rest. A wrong guess moves text, and loses none.
//!
//! The content is in the page's *main* element, if it has one. Its *text* runs from the headline to
//! the last prose. Within the text, and after it in a main element, a sign of boilerplate sets aside
//! only a list of links or a form that has no prose, code, table or heading. Outside the text of a
//! page that has no main element, one sign is enough. A list of links to other pages stays wherever a
//! heading announces it.

use std::ops::Range;

use derive_more::AddAssign;
use url::{Position, Url};

use super::meaning::{Markup, Numbering, Rule};
use super::role::Role;
use super::tree::{NodeId, ROOT, Tree};
use crate::text::{char_count, one_line};

/// A line with this many characters outside its links is prose.
const PROSE_LENGTH: usize = 40;
/// Content without prose is a mistake if the page has this many times as much prose elsewhere.
const MAX_SHRINKAGE: usize = 20;

pub struct Sorted {
    /// For each node, the rule that sets it aside with its subtree.
    pub rules: Vec<Option<Rule>>,
    /// The content is an index, so its links are written with their URLs.
    pub is_mostly_links: bool,
    /// How many characters the content has outside its links.
    pub own_length: usize,
}

/// The sums over one subtree. Lengths are in characters, without white space.
#[derive(Clone, Copy, Default, AddAssign)]
struct Measure {
    length: usize,
    link_length: usize,
    /// The length of the links that lead to other pages.
    outward_length: usize,
    /// The length of the lines that are prose or code.
    prose: usize,
    headings_and_tables: usize,
    fields: usize,
    items: usize,
    /// Dates, fields and list items, which readers' comments have.
    signs_of_posts: usize,
}

/// Where the page's text is.
struct Layout {
    main: NodeId,
    headline: Option<NodeId>,
    /// The nodes from the first line of prose to the last.
    prose: Range<NodeId>,
    /// The end of the `<article>` that holds all of the prose, or else of the main element.
    article_end: NodeId,
    /// The end of the smallest element that holds all of the prose.
    container_end: NodeId,
    measures: Vec<Measure>,
}

struct Sorter<'a> {
    tree: &'a Tree,
    /// What each node adds by itself.
    own: Vec<Measure>,
    rules: Vec<Option<Rule>>,
}

pub fn sort(tree: &Tree, title: &str, url: &Url) -> Sorted {
    let mut sorter = Sorter {
        tree,
        own: measure_nodes(tree, url),
        rules: tree.nodes.iter().map(|node| node.aside).collect(),
    };
    let main = sorter.main();
    sorter.set_aside_comments(main);
    sorter.set_aside_boilerplate(&sorter.layout(main, title));

    // If the rules set almost all of the prose aside, they guessed wrong, so the whole page is
    // content.
    let mut content = sorter.measure_subtrees()[ROOT];
    let is_number = |id: NodeId| tree.nodes[id].aside == Some(Rule::LineNumber);
    let whole = sorter.measure_without(is_number)[ROOT];
    if content.length == 0 || (content.prose == 0 && content.length * MAX_SHRINKAGE < whole.prose) {
        for rule in &mut sorter.rules {
            rule.take_if(|rule| *rule != Rule::LineNumber || whole.length == 0);
        }
        content = whole;
    }
    Sorted {
        rules: sorter.rules,
        is_mostly_links: content.is_mostly_links(),
        own_length: content.length - content.link_length,
    }
}

impl Sorter<'_> {
    /// The measure of each subtree, without what is set aside within it.
    fn measure_subtrees(&self) -> Vec<Measure> {
        self.measure_without(|id| self.rules[id].is_some())
    }

    fn measure_without(&self, is_left_out: impl Fn(NodeId) -> bool) -> Vec<Measure> {
        let mut measures = self.own.clone();
        for id in (1..measures.len()).rev().filter(|&id| !is_left_out(id)) {
            let measure = measures[id];
            measures[self.tree.nodes[id].parent] += measure;
        }
        measures
    }

    fn main(&self) -> NodeId {
        let measures = self.measure_subtrees();
        let shown = self.tree.walk(ROOT, |id| self.rules[id].is_some());
        let marked = shown.filter(|&id| self.tree.nodes[id].role == Role::Main);
        marked.max_by_key(|&id| measures[id].length).unwrap_or(ROOT)
    }

    /// Readers' comments follow an article. If they are most of the page, they are a discussion.
    fn set_aside_comments(&mut self, main: NodeId) {
        let tree = self.tree;
        let measures = self.measure_subtrees();
        let is_comments = |id: NodeId| {
            let node = &tree.nodes[id];
            node.role == Role::Comments && measures[id].signs_of_posts > 0 && !node.has_code_block
        };
        let article = self.measure_without(|id| self.rules[id].is_some() || is_comments(id))[main];
        if article.prose * 2 >= measures[main].prose {
            for id in tree.subtree(main).filter(|&id| is_comments(id)) {
                self.rules[id].get_or_insert(Rule::Comments);
            }
        }
    }

    fn layout(&self, main: NodeId, title: &str) -> Layout {
        let tree = self.tree;
        let mut layout = Layout {
            main,
            headline: None,
            prose: tree.subtree(main),
            article_end: tree.nodes[main].end,
            container_end: tree.nodes[main].end,
            measures: self.measure_subtrees(),
        };
        let is_doubtful = |id: NodeId| self.rules[id].is_some() || layout.is_suspect(tree, id);
        let prose = tree
            .walk(main, is_doubtful)
            .filter(|&id| self.own[id].prose > 0);
        layout.prose = span(prose, tree).unwrap_or(tree.subtree(main));
        let prose = layout.prose.clone();
        let containers = || tree.ancestry(prose.end - 1).filter(|&id| id <= prose.start);
        layout.container_end = tree.nodes[containers().next().unwrap_or(ROOT)].end;
        if let Some(article) = containers().find(|&id| tree.nodes[id].role == Role::Article) {
            layout.article_end = tree.nodes[article].end;
        }
        layout.headline = self.headline(title, layout.prose.end);
        layout
    }

    /// The last `<h1>` before `end` that the title repeats. An earlier one may name the site.
    fn headline(&self, title: &str, end: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let subject = title.split(['|', '(', '–', '—']).next()?.trim();
        let is_headline = |&id: &NodeId| {
            if tree.nodes[id].kind != (Markup::Heading { level: 1 }) || tree.is_blank(id) {
                return false;
            }
            let words = one_line(tree.text_of(id));
            title.contains(&words) || (!subject.is_empty() && words.contains(subject))
        };
        let shown = tree.walk(ROOT, |id| self.rules[id].is_some());
        shown.take_while(|&id| id < end).filter(is_headline).last()
    }

    fn set_aside_boilerplate(&mut self, layout: &Layout) {
        let tree = self.tree;
        let mut has_heading = false;
        // True if the last text that was kept is a subheading or a `<summary>`.
        let mut is_announced = false;
        let mut id = ROOT + 1;
        while let Some(node) = tree.nodes.get(id) {
            let rule = layout.rule_for(tree, id);
            let is_wanted = is_announced || (has_heading && node.role == Role::Contents);
            let is_kept_list = is_wanted
                && matches!(rule, Some(Rule::Boilerplate | Rule::LinksOrForm))
                && layout.is_list_of_pages(tree, id);
            if !is_kept_list {
                self.rules[id] = self.rules[id].or(rule);
            }
            let is_one_part = is_kept_list
                || node.role == Role::Summary
                || matches!(
                    node.kind,
                    Markup::Text | Markup::Heading { .. } | Markup::Term | Markup::Preformatted
                );
            if is_one_part && self.rules[id].is_none() && !tree.is_blank(id) {
                has_heading |= matches!(node.kind, Markup::Heading { .. });
                is_announced = node.role == Role::Summary
                    || matches!(node.kind, Markup::Heading { level: 2.. });
            }
            id = if self.rules[id].is_some() || is_one_part {
                node.end
            } else {
                id + 1
            };
        }
    }
}

impl Layout {
    /// Whether an element has a sign of boilerplate.
    fn is_suspect(&self, tree: &Tree, id: NodeId) -> bool {
        let measure = self.measures[id];
        let has_sign = match tree.nodes[id].role {
            Role::Navigation | Role::Landmark => true,
            Role::Named | Role::Contents => {
                tree.nodes[id].kind != Markup::Table && !tree.nodes[id].has_code_block
            }
            Role::Form => measure.fields > 0,
            _ => false,
        };
        // Sites also give names like `has-sidebar` to the wrapper of the text.
        let has_most_prose = measure.prose * 2 > self.measures[self.main].prose;
        let is_wrapper = tree.holds(id, self.main) || (tree.holds(self.main, id) && has_most_prose);
        // On an index, the links are the content.
        let main = self.measures[self.main];
        let is_index = self.main != ROOT && main.prose == 0 && measure.length * 2 > main.length;
        has_sign && !is_wrapper && !is_index
    }

    /// Whether it is a list whose links mostly lead to other pages.
    fn is_list_of_pages(&self, tree: &Tree, id: NodeId) -> bool {
        let measure = self.measures[id];
        let is_list = measure.items > 0 || tree.nodes[id].role == Role::Contents;
        is_list && measure.outward_length * 2 > measure.length
    }

    fn rule_for(&self, tree: &Tree, id: NodeId) -> Option<Rule> {
        let node = &tree.nodes[id];
        let headline = self.headline.unwrap_or(self.main);
        if tree.holds(id, self.main) || tree.holds(id, headline) {
            return None;
        }
        if node.end <= headline.min(self.main) || id >= tree.nodes[self.main].end {
            return Some(Rule::OutsideMain);
        }
        if !self.is_suspect(tree, id) {
            return None;
        }
        let text_start = self
            .headline
            .unwrap_or(self.prose.start)
            .min(self.prose.start);
        let is_before_text = node.end <= text_start;
        // A class name is weak evidence, so inside the prose's container it counts as inside `<main>`.
        let is_named_in_container =
            node.role == Role::Named && !is_before_text && id < self.container_end;
        let is_in_main = self.main != ROOT || is_named_in_container;
        if !is_in_main && (is_before_text || id >= self.prose.end) {
            return Some(Rule::Boilerplate);
        }
        // A table of contents has a heading too, and so have the links that follow an article.
        let measure = self.measures[id];
        let is_apart = node.end <= self.prose.start
            || id >= self.article_end
            || matches!(node.role, Role::Navigation | Role::Contents);
        let may_be_menu = is_apart && measure.is_mostly_links();
        let has_text = measure.prose > 0 || (measure.headings_and_tables > 0 && !may_be_menu);
        if has_text || is_structural(tree, id) {
            return None;
        }
        if is_before_text {
            return Some(Rule::Boilerplate);
        }
        let is_links_or_form = measure.is_mostly_links() || measure.fields > 0;
        is_links_or_form.then_some(Rule::LinksOrForm)
    }
}

/// True for a heading, a row or a numbered item, whose removal would change the text around it.
fn is_structural(tree: &Tree, id: NodeId) -> bool {
    let node = &tree.nodes[id];
    match node.kind {
        Markup::Heading { .. } | Markup::Row => true,
        Markup::Item { .. } => matches!(
            tree.nodes[node.parent].kind,
            Markup::List(Numbering::Numbers { .. })
        ),
        _ => false,
    }
}

/// From the first of these nodes to the end of the last.
fn span(nodes: impl Iterator<Item = NodeId>, tree: &Tree) -> Option<Range<NodeId>> {
    let subtrees = nodes.map(|id| tree.subtree(id));
    subtrees.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

impl Measure {
    fn is_mostly_links(self) -> bool {
        self.link_length * 2 > self.length
    }
}

fn leads_elsewhere(href: &str, page: &Url) -> bool {
    let page = &page[..Position::AfterQuery];
    href.split_once('#')
        .is_none_or(|(path, _)| !page.ends_with(path))
}

fn measure_nodes(tree: &Tree, url: &Url) -> Vec<Measure> {
    let mut measures = vec![Measure::default(); tree.nodes.len()];
    // The text on each block's own line, without that of the blocks in it.
    let mut lines = measures.clone();
    let mut is_link_outward = false;
    for (id, node) in tree.nodes.iter().enumerate() {
        if let Markup::Link { href } = &node.kind {
            is_link_outward = leads_elsewhere(href, url);
        }
        let own = &mut measures[id];
        own.fields = usize::from(node.role == Role::Field);
        own.items = usize::from(matches!(node.kind, Markup::Item { .. }));
        own.signs_of_posts = own.fields + own.items + usize::from(node.role == Role::Time);
        own.headings_and_tables =
            usize::from(matches!(node.kind, Markup::Heading { .. } | Markup::Table));
        if node.kind == Markup::Text {
            own.length = tree.text_of(id).split_whitespace().map(char_count).sum();
            if node.context.is_in_link && !node.context.is_in_code_block {
                own.link_length = own.length;
                own.outward_length = if is_link_outward { own.length } else { 0 };
            }
            lines[node.block] += *own;
        }
    }
    for (own, node) in measures.iter_mut().zip(&tree.nodes) {
        let line = lines[node.block];
        let is_prose = line.length - line.link_length >= PROSE_LENGTH && !line.is_mostly_links();
        if is_prose || node.context.is_in_code_block {
            own.prose = own.length;
        }
    }
    measures
}
