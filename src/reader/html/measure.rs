//! How much prose and how many links each part of a page has.

use super::meaning::Markup;
use super::tree::Tree;
use crate::reader::select::terms::is_cjk;

// Lengths are in Latin letters. CJK text is denser, so each character counts as several.
const CJK_LENGTH: i32 = 3;
/// Charged for each line, so that many short labels do not outweigh a paragraph. A link that is
/// only an icon counts as this long.
const LABEL_LENGTH: i32 = 12;
/// A line with this much outside its links is prose.
const PROSE_LENGTH: i32 = 40;

/// The sums over one subtree.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    pub length: i32,
    pub link_length: i32,
    /// Of the links that stay within the page.
    pub local_link_length: i32,
    pub links: i32,
    /// Of the lines that are prose.
    pub prose: i32,
    /// Prose adds to it, and links take from it.
    pub score: i32,
    pub has_field: bool,
    pub has_post: bool,
    /// Whether the node's own line is prose. It is not passed up.
    pub is_prose: bool,
}

impl Measure {
    pub fn is_mostly_links(self) -> bool {
        self.link_length * 2 > self.length
    }

    pub fn is_mostly_prose(self) -> bool {
        self.prose * 4 >= self.length * 3
    }

    pub fn stays_in_page(self) -> bool {
        self.local_link_length * 10 >= self.length * 9
    }

    fn add(&mut self, other: Self) {
        self.length += other.length;
        self.link_length += other.link_length;
        self.local_link_length += other.local_link_length;
        self.links += other.links;
        self.prose += other.prose;
        self.score += other.score;
        self.has_field |= other.has_field;
        self.has_post |= other.has_post;
    }
}

/// The measure of each subtree, without the nodes that are left out.
pub fn of_subtrees(tree: &Tree, own: &[Measure], is_left_out: &[bool]) -> Vec<Measure> {
    let mut measures = vec![Measure::default(); own.len()];
    for id in (1..own.len()).rev().filter(|&id| !is_left_out[id]) {
        let mut subtree = own[id];
        subtree.add(measures[id]);
        measures[id] = subtree;
        measures[tree.nodes[id].parent].add(subtree);
    }
    measures
}

/// What each node adds by itself.
pub fn of_nodes(tree: &Tree) -> Vec<Measure> {
    let mut measures = vec![Measure::default(); tree.nodes.len()];
    // The text on each block's own line, without that of the blocks in it.
    let mut lines = measures.clone();
    let mut is_local_link = false;
    for (id, node) in tree.nodes.iter().enumerate() {
        let own = &mut measures[id];
        own.has_field = node.signs.is_field;
        own.has_post = node.signs.marks_post;
        match &node.kind {
            Markup::Text => own.length = length_in_letters(tree.text_of(id)),
            Markup::Link { href } => {
                is_local_link = href.starts_with('#') && !href.starts_with("#/");
                own.links = 1;
                if tree.is_blank(id) && !is_local_link {
                    own.length = LABEL_LENGTH;
                }
            }
            _ => continue,
        }
        if node.context.is_in_link && !node.context.is_in_code_block {
            own.link_length = own.length;
            own.local_link_length = if is_local_link { own.length } else { 0 };
        }
        lines[node.block].add(*own);
    }
    for (id, line) in lines.iter().enumerate().filter(|(_, line)| line.length > 0) {
        let own = &mut measures[id];
        let unlinked = line.length - line.link_length;
        if line.is_mostly_links() {
            own.score = -line.link_length * 2 / 3 - LABEL_LENGTH;
            continue;
        }
        own.score = unlinked - LABEL_LENGTH;
        own.is_prose = unlinked >= PROSE_LENGTH || tree.nodes[id].kind == Markup::Preformatted;
        own.prose = if own.is_prose { unlinked } else { 0 };
    }
    measures
}

fn length_in_letters(text: &str) -> i32 {
    let visible = text.chars().filter(|c| !c.is_whitespace());
    visible
        .map(|c| if is_cjk(c) { CJK_LENGTH } else { 1 })
        .sum()
}
