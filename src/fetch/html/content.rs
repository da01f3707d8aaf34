//! Chooses a page's main content.
//!
//! First, what is named like boilerplate or comments is removed. Each block then scores for its prose
//! and loses for its links, and the subtree with the best total is the content. It is widened to take
//! in the headline and, on a page of questions, the answers. The weights were fitted to real pages;
//! docs/performance.md has the scores.

use std::ops::Range;

use url::Url;

use super::{
    element::Kind,
    tree::{NodeId, ROOT, Tree},
};
use crate::{fetch::terms::is_cjk, text::one_line};

// Lengths and scores are in Latin letters. CJK text is denser, so each character counts as several.
const CJK_LENGTH: f32 = 3.0;
/// Charged for each block, so that many short labels do not add up to prose.
const BLOCK_COST: f32 = 12.0;
/// For each letter of a block that is mostly links.
const LINK_COST: f32 = 0.7;
/// For each removed letter, so that a subtree with less removed from it wins a tie.
const REMOVED_COST: f32 = 0.1;
/// An element marked as main counts as that only with this share of the page's prose.
const MIN_MAIN_SHARE: f32 = 0.2;
const MAIN_BONUS: f32 = 1.2;
/// Sites also give names like `has-sidebar` to the wrapper of the article. So nothing with this
/// share of the prose is removed for its name.
const MAX_BOILERPLATE_SHARE: f32 = 0.5;
/// With this score, or half of the total, a page is an article and its comments go.
const MIN_ARTICLE_SCORE: f32 = 1500.0;
/// A smaller subtree is preferred if it keeps this share of the score, and loses no more than
/// `MAX_NARROWING_LOSS`.
const NARROWING_SHARE: f32 = 0.9;
const MAX_NARROWING_LOSS: f32 = 250.0;
/// All that surrounds the headline is taken in if this share of the score remains.
const WIDENING_SHARE: f32 = 0.8;
/// With less, a page has no prose to choose from, and is given whole.
const MIN_PROSE_SCORE: f32 = 300.0;
/// A page with less than this score is an index, if its main element is a list of links.
const MAX_INDEX_SCORE: f32 = 1000.0;
/// With this share of its letters in links, an element is a list of links.
const LINK_LIST_SHARE: f32 = 0.7;
/// A list of links stays if it is this much of the content.
const MAX_DROPPED_LIST_SHARE: f32 = 0.3;

pub struct Content {
    pub root: NodeId,
    /// For each node, whether it is left out.
    pub is_removed: Vec<bool>,
    /// If so, the addresses of its links are what a reader wants from it.
    pub is_mostly_links: bool,
}

/// The sums over one subtree, without what is removed.
#[derive(Clone, Copy, Default)]
struct Measure {
    length: f32,
    link_length: f32,
    score: f32,
}

impl Measure {
    fn prose(self) -> f32 {
        self.length - self.link_length
    }

    fn is_mostly_links(self) -> bool {
        self.link_length > self.length / 2.0
    }

    fn is_link_list(self) -> bool {
        self.link_length > self.length * LINK_LIST_SHARE
    }

    fn add(&mut self, other: Self) {
        self.length += other.length;
        self.link_length += other.link_length;
        self.score += other.score;
    }
}

struct Chooser<'a> {
    tree: &'a Tree,
    /// The length of each text node.
    lengths: Vec<f32>,
    is_removed: Vec<bool>,
    measures: Vec<Measure>,
}

pub fn choose(tree: &Tree, url: &Url) -> Content {
    let mut chooser = Chooser::new(tree);
    let main = chooser.main_element();
    chooser.remove_boilerplate(main);
    if !is_thread_address(url) {
        chooser.remove_comments_of_an_article(main);
    }

    let best = chooser.narrow(chooser.best_subtree());
    let score = chooser.measures[best].score;
    let is_index =
        score < MAX_INDEX_SCORE && main.is_some_and(|main| chooser.measures[main].is_link_list());
    let root;
    if score < MIN_PROSE_SCORE || is_index {
        root = main.unwrap_or(ROOT);
        if let Some(main) = main {
            chooser.restore_table_of_contents(main);
        }
    } else {
        root = chooser.widen(best);
        chooser.remove_link_lists(root);
    }
    chooser.measure();
    Content {
        root,
        is_mostly_links: chooser.measures[root].is_mostly_links(),
        is_removed: chooser.is_removed,
    }
}

impl<'a> Chooser<'a> {
    fn new(tree: &'a Tree) -> Self {
        let length_of = |kind: &Kind| match kind {
            Kind::Text(text) => length_in_letters(text),
            _ => 0.0,
        };
        let mut chooser = Self {
            tree,
            lengths: tree
                .nodes
                .iter()
                .map(|node| length_of(&node.kind))
                .collect(),
            is_removed: vec![false; tree.nodes.len()],
            measures: Vec::new(),
        };
        chooser.measure();
        chooser
    }

    /// Extends each removal to the whole subtree, and sums up what remains.
    fn measure(&mut self) {
        let nodes = &self.tree.nodes;
        let mut measures = vec![Measure::default(); nodes.len()];
        // The text on each block's own line, without that of the blocks in it.
        let mut lines = measures.clone();
        for (id, node) in nodes.iter().enumerate() {
            self.is_removed[id] |= self.is_removed[node.parent];
            let length = self.lengths[id];
            if self.is_removed[id] {
                measures[id].score = -REMOVED_COST * length;
                continue;
            }
            measures[id].length = length;
            measures[id].link_length = if node.is_in_link { length } else { 0.0 };
            lines[node.block].add(measures[id]);
        }
        for id in (1..nodes.len()).rev() {
            measures[id].score += line_score(lines[id]);
            let subtree = measures[id];
            measures[nodes[id].parent].add(subtree);
        }
        self.measures = measures;
    }

    fn main_element(&self) -> Option<NodeId> {
        let prose = |id: NodeId| self.measures[id].prose();
        let marked = self
            .tree
            .subtree(ROOT)
            .filter(|&id| self.tree.nodes[id].hints.is_main);
        let main = marked.max_by(|&a, &b| prose(a).total_cmp(&prose(b)))?;
        (prose(main) > prose(ROOT) * MIN_MAIN_SHARE).then_some(main)
    }

    fn remove_boilerplate(&mut self, main: Option<NodeId>) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            // The other tabs of a code example are hidden too.
            let is_unwanted =
                node.hints.is_boilerplate || (node.hints.is_hidden && !node.has_code_block);
            let context = main
                .filter(|&main| self.tree.subtree(main).contains(&id))
                .unwrap_or(ROOT);
            let is_minor =
                self.measures[id].prose() < self.measures[context].prose() * MAX_BOILERPLATE_SHARE;
            self.is_removed[id] = is_unwanted && is_minor && !self.holds(id, main);
        }
        self.measure();
    }

    /// Undoes the removal if too little remains, as it does on a page that is one discussion.
    fn remove_comments_of_an_article(&mut self, main: Option<NodeId>) {
        let removed_before = self.is_removed.clone();
        let has_answers = self.tree.nodes.iter().any(|node| node.hints.is_answer);
        let score_before = self.highest_score();
        for (id, node) in self.tree.nodes.iter().enumerate() {
            let is_comments =
                node.hints.is_comments || (has_answers && self.is_comments_heading(id));
            self.is_removed[id] |= is_comments && !self.holds(id, main);
        }
        self.measure();
        if self.highest_score() < (score_before / 2.0).min(MIN_ARTICLE_SCORE) {
            self.is_removed = removed_before;
            self.measure();
        }
    }

    /// Left behind on a page of questions, it would stand over the next answer.
    fn is_comments_heading(&self, id: NodeId) -> bool {
        const TITLE: &str = "Comments";
        let is_heading = matches!(self.tree.nodes[id].kind, Kind::Heading { .. });
        is_heading
            && self.measures[id].length == TITLE.len() as f32
            && self.tree.text_of(id).trim() == TITLE
    }

    fn holds(&self, id: NodeId, descendant: Option<NodeId>) -> bool {
        descendant.is_some_and(|descendant| self.tree.subtree(id).contains(&descendant))
    }

    fn highest_score(&self) -> f32 {
        self.measures
            .iter()
            .map(|measure| measure.score)
            .fold(0.0, f32::max)
    }

    fn best_subtree(&self) -> NodeId {
        let rank = |id: NodeId| {
            let bonus = if self.tree.nodes[id].is_in_main {
                MAIN_BONUS
            } else {
                1.0
            };
            self.measures[id].score * bonus
        };
        let remaining = self.tree.subtree(ROOT).filter(|&id| !self.is_removed[id]);
        remaining
            .max_by(|&a, &b| rank(a).total_cmp(&rank(b)))
            .unwrap_or(ROOT)
    }

    /// Sheds the wrappers around the content, as long as that costs little of the score of `best`.
    fn narrow(&self, best: NodeId) -> NodeId {
        let score = self.measures[best].score;
        let enough = (score * NARROWING_SHARE).max(score - MAX_NARROWING_LOSS);
        let has_enough = |&id: &NodeId| {
            let kind = &self.tree.nodes[id].kind;
            // The text around a long example or list says what it is.
            let is_container = matches!(
                kind,
                Kind::Group | Kind::Block | Kind::Inline | Kind::Cell { .. }
            );
            is_container && enough > 0.0 && self.measures[id].score >= enough
        };
        self.tree
            .subtree(best)
            .rev()
            .find(has_enough)
            .unwrap_or(best)
    }

    /// Extends the content back to the headline and on to the last answer. A thread's question lies
    /// between its headline and the answers, which usually outscore it.
    fn widen(&mut self, best: NodeId) -> NodeId {
        let nodes = &self.tree.nodes;
        let is_answer = |&id: &NodeId| nodes[id].hints.is_answer && !self.is_removed[id];
        let last_answer = (nodes[best].end..nodes.len()).rev().find(is_answer);
        let wanted =
            self.headline_before(best).unwrap_or(best)..nodes[last_answer.unwrap_or(best)].end;
        let mut ancestor = best;
        while ancestor > wanted.start || nodes[ancestor].end < wanted.end {
            ancestor = nodes[ancestor].parent;
        }
        if self.measures[ancestor].score < self.measures[best].score * WIDENING_SHARE {
            self.keep_only(wanted);
        }
        ancestor
    }

    fn keep_only(&mut self, wanted: Range<NodeId>) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            self.is_removed[id] |= node.end <= wanted.start || id >= wanted.end;
        }
        self.measure();
    }

    /// `None` if there is none, or if `best` has its own.
    fn headline_before(&self, best: NodeId) -> Option<NodeId> {
        let is_headline = |&id: &NodeId| match self.tree.nodes[id].kind {
            _ if self.measures[id].length == 0.0 => false,
            Kind::Heading { level: 1 } => true,
            Kind::Heading { .. } => self.opens_title(id),
            _ => false,
        };
        if self.tree.subtree(best).any(|id| is_headline(&id)) {
            return None;
        }
        (ROOT..best).rev().find(is_headline)
    }

    fn opens_title(&self, heading: NodeId) -> bool {
        let title = &self.tree.metadata.title;
        let could_fit = self.measures[heading].length <= title.len() as f32;
        could_fit && title.starts_with(&one_line(&self.tree.text_of(heading)))
    }

    /// Removes lists such as "related articles" from within the content.
    fn remove_link_lists(&mut self, root: NodeId) {
        let max_length = self.measures[root].length * MAX_DROPPED_LIST_SHARE;
        let headline = self
            .tree
            .subtree(root)
            .find(|&id| self.tree.nodes[id].kind == Kind::Heading { level: 1 });
        for id in self.tree.subtree(root).skip(1) {
            let node = &self.tree.nodes[id];
            let is_group = matches!(node.kind, Kind::Group | Kind::List { start: None });
            let measure = self.measures[id];
            let is_minor_list = measure.is_link_list() && measure.length < max_length;
            self.is_removed[id] |=
                is_group && is_minor_list && !node.has_code_block && !self.holds(id, headline);
        }
    }

    /// Where the main element holds little but navigation, that navigation is what the page offers.
    fn restore_table_of_contents(&mut self, main: NodeId) {
        let whole_length: f32 = self.lengths[self.tree.subtree(main)].iter().sum();
        if self.measures[main].length < whole_length * (1.0 - LINK_LIST_SHARE) {
            for id in self.tree.subtree(main) {
                self.is_removed[id] = self.tree.nodes[id].hints.is_hidden && id != main;
            }
        }
    }
}

/// Under such an address, what is marked as comments is the discussion itself.
fn is_thread_address(url: &Url) -> bool {
    let subdomain = url.host_str().and_then(|host| host.split('.').next());
    let mut names = subdomain.into_iter().chain(url.path().split('/'));
    names.any(|name| {
        let name = name.trim_end_matches('s');
        matches!(
            name,
            "forum" | "discussion" | "thread" | "comment" | "issue" | "pull"
        )
    })
}

fn line_score(line: Measure) -> f32 {
    if line.length == 0.0 {
        0.0
    } else if line.link_length < line.length / 2.0 {
        line.prose() - BLOCK_COST
    } else {
        -LINK_COST * line.link_length - BLOCK_COST
    }
}

fn length_in_letters(text: &str) -> f32 {
    let visible = text.chars().filter(|c| !c.is_whitespace());
    visible
        .map(|c| if is_cjk(c) { CJK_LENGTH } else { 1.0 })
        .sum()
}
