//! Guesses where a page's content is. The guess may trim the ends, but never cuts a hole.
//!
//! The *body* is what the page marks as main, or else the subtree with the most prose and the fewest
//! links. The content is the body, widened to take in the *headline*. Its *text* runs from the
//! headline to the last prose. Outside the text, one sign of furniture is enough to leave an element
//! out. Inside it, an element needs a second sign, or one that is certain.

use std::ops::Range;

use url::Url;

use super::markup::Markup;
use super::signs::Role;
use super::table::Grid;
use super::tree::{NodeId, ROOT, Tree};
use crate::fetch::terms::is_cjk;
use crate::text::one_line;

// Lengths are in Latin letters. CJK text is denser, so each character counts as several.
const CJK_LENGTH: i32 = 3;
/// Charged for each line, so that many short labels do not outweigh a paragraph. A link that is
/// only an icon counts as this long.
const LABEL_LENGTH: i32 = 12;
/// A line with this much outside its links is prose.
const PROSE_LENGTH: i32 = 40;
/// No banner or form has this much prose, so its name no longer counts against an element.
const PASSAGE_LENGTH: i32 = 500;
/// With this much prose of its own, a page is an article even if its comments have more.
const ARTICLE_LENGTH: i32 = 1500;
/// Fewer links may be a sentence or a signature.
const MIN_LISTED_LINKS: i32 = 3;
/// Fewer links within the page may be cross-references, and no table of its contents.
const MIN_CONTENTS_LINKS: i32 = 5;
/// In an address, these say that the comments are the content.
#[rustfmt::skip]
const THREAD_NAMES: &[&str] = &[
    "forum", "community", "discussion", "thread", "topic", "comment", "issue", "pull",
];

pub struct Content {
    pub root: NodeId,
    /// For each node, whether it is left out.
    pub is_removed: Vec<bool>,
    /// If so, the addresses of its links are what a reader wants from it.
    pub is_mostly_links: bool,
}

/// The sums over one subtree.
#[derive(Clone, Copy, Default)]
struct Measure {
    length: i32,
    link_length: i32,
    /// Of the links that stay within the page.
    local_link_length: i32,
    links: i32,
    /// Of the lines that are prose.
    prose: i32,
    /// Prose adds to it, and links take from it.
    score: i32,
    has_field: bool,
    has_post: bool,
    /// Whether the node's own line is prose. It is not passed up.
    is_prose: bool,
}

impl Measure {
    fn is_mostly_links(self) -> bool {
        self.link_length * 2 > self.length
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

struct Chooser<'a> {
    tree: &'a Tree,
    title: &'a str,
    /// What each node adds by itself.
    own: Vec<Measure>,
    /// Of each subtree, with nothing left out.
    whole: Vec<Measure>,
    main: Option<NodeId>,
    /// What is certain to be furniture.
    is_removed: Vec<bool>,
    /// That, and what may be.
    is_suspect: Vec<bool>,
}

/// Where the parts of the content are.
struct Layout {
    body: NodeId,
    headline: Option<NodeId>,
    /// From the headline or the body, whichever is first, to the end of all that may be content.
    extent: Range<NodeId>,
    /// From the first prose to the last. It is empty, and at the end, if there is none.
    prose: Range<NodeId>,
    /// For each node, whether a child of it is prose.
    has_paragraphs: Vec<bool>,
    /// The body's length without the suspects.
    trusted_length: i32,
}

enum Decision {
    Remove,
    KeepWhole,
    /// Each of its children is judged in turn.
    Enter,
}

pub fn choose(tree: &Tree, url: &Url, title: &str) -> Content {
    let mut chooser = Chooser::new(tree, title);
    chooser.remove_certain_furniture();
    let is_thread = is_thread_address(url);
    if !is_thread {
        chooser.remove_comments_of_an_article();
    }
    chooser.find_suspects(is_thread);
    let trusted = chooser.measure(&chooser.is_suspect);
    let body = chooser.body(&trusted);
    let headline = chooser.headline(body);
    let root = chooser.root(body, headline);

    let layout = chooser.layout(root, body, headline, &trusted);
    let mut id = root + 1;
    while id < tree.nodes[root].end {
        match chooser.judge(id, &layout) {
            Decision::Remove => chooser.remove(id),
            Decision::KeepWhole => {}
            Decision::Enter => {
                id += 1;
                continue;
            }
        }
        id = tree.nodes[id].end;
    }
    chooser.remove_bereft_headings(root, headline);
    Content {
        root,
        is_mostly_links: chooser.measure(&chooser.is_removed)[root].is_mostly_links(),
        is_removed: chooser.is_removed,
    }
}

impl<'a> Chooser<'a> {
    fn new(tree: &'a Tree, title: &'a str) -> Self {
        let nothing = vec![false; tree.nodes.len()];
        let mut chooser = Self {
            tree,
            title,
            own: own_measures(tree),
            whole: Vec::new(),
            main: None,
            is_removed: nothing.clone(),
            is_suspect: nothing,
        };
        chooser.whole = chooser.measure(&chooser.is_removed);
        let length = |id: NodeId| chooser.whole[id].length;
        let marked = tree.subtree(ROOT).filter(|&id| {
            let is_in_dialog = || {
                tree.ancestry(id)
                    .any(|id| chooser.role(id) == Role::Furniture)
            };
            chooser.role(id) == Role::Main && !is_in_dialog()
        });
        let main = marked.max_by_key(|&id| length(id));
        // Some pages mark only a small part, such as their title.
        chooser.main = main.filter(|&id| length(id) * 5 > chooser.whole[ROOT].prose);
        chooser
    }

    fn role(&self, id: NodeId) -> Role {
        self.tree.nodes[id].signs.role
    }

    fn holds(&self, id: NodeId, inner: Option<NodeId>) -> bool {
        inner.is_some_and(|inner| self.tree.subtree(id).contains(&inner))
    }

    /// The measure of each subtree, without the nodes that are left out.
    fn measure(&self, is_left_out: &[bool]) -> Vec<Measure> {
        let nodes = &self.tree.nodes;
        let mut measures = vec![Measure::default(); nodes.len()];
        let mut id = ROOT;
        while id < nodes.len() {
            if is_left_out[id] {
                id = nodes[id].end;
                continue;
            }
            measures[id] = self.own[id];
            id += 1;
        }
        for id in (1..nodes.len()).rev() {
            let subtree = measures[id];
            measures[nodes[id].parent].add(subtree);
        }
        measures
    }

    /// Sites also give names like `has-sidebar` to the wrapper of the article, or hide it until a
    /// script has run. So no sign counts against what holds most of the text.
    fn is_minor(&self, id: NodeId) -> bool {
        let whole = match self.main {
            Some(main) if self.holds(id, Some(main)) => return false,
            Some(main) if !self.holds(main, Some(id)) => return true,
            main => self.whole[main.unwrap_or(ROOT)],
        };
        let measure = self.whole[id];
        let is_major = measure.prose * 2 > whole.prose;
        let is_long = measure.prose >= ARTICLE_LENGTH;
        let holds_headline = || {
            let is_h1 = |id: NodeId| self.tree.nodes[id].kind == Markup::Heading { level: 1 };
            let mut inner = self.tree.subtree(id);
            inner.any(|id| is_h1(id) && self.names_subject(id))
        };
        let is_content = match (is_major, is_long) {
            (true, true) => true,
            // On a short page, a banner can have most of the prose.
            (true, false) => self.role(id) != Role::Frame || holds_headline(),
            (false, true) => holds_headline(),
            (false, false) => false,
        };
        !is_content && measure.length < whole.length
    }

    fn remove(&mut self, id: NodeId) {
        if !self.is_removed[id] {
            self.is_removed[self.tree.subtree(id)].fill(true);
        }
    }

    fn remove_certain_furniture(&mut self) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            // The other forms of an example are often hidden by a script's own means.
            let is_hidden = node.is_hidden && !node.has_code_block;
            if (is_hidden || self.role(id) == Role::Furniture) && self.is_minor(id) {
                self.remove(id);
            }
        }
    }

    /// Keeps them if too little else remains, as on a page that is one discussion.
    fn remove_comments_of_an_article(&mut self) {
        let earlier = self.is_removed.clone();
        for id in self.tree.subtree(ROOT) {
            let is_comment = matches!(self.role(id), Role::Comment | Role::Comments);
            if is_comment && self.is_post(id) && !self.holds(id, self.main) {
                self.remove(id);
            }
        }
        if self.is_removed == earlier {
            return;
        }
        let page = self.main.unwrap_or(ROOT);
        let remaining = self.measure(&self.is_removed)[page].prose;
        if remaining < ARTICLE_LENGTH.min(self.whole[page].prose / 2) {
            self.is_removed = earlier;
        }
    }

    /// Whether something in it gives an author or a date, or takes a reply.
    fn is_post(&self, id: NodeId) -> bool {
        self.tree.children(id).any(|part| self.whole[part].has_post)
    }

    fn find_suspects(&mut self, is_thread: bool) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            let measure = self.whole[id];
            let is_passage = measure.prose >= PASSAGE_LENGTH && self.holds_paragraphs_only(id);
            let has_sign = match self.role(id) {
                Role::Navigation | Role::Frame => true,
                Role::Doubtful => !is_passage,
                Role::Comments => !is_thread && !self.is_post(id),
                _ => false,
            };
            self.is_suspect[id] = self.is_removed[id]
                || self.is_suspect[node.parent]
                || (has_sign && self.is_minor(id));
        }
    }

    fn holds_paragraphs_only(&self, id: NodeId) -> bool {
        let measure = self.whole[id];
        measure.prose * 4 >= measure.length * 3
    }

    fn body(&self, trusted: &[Measure]) -> NodeId {
        if let Some(main) = self.main {
            let prose_outside = trusted[ROOT].prose - trusted[main].prose;
            if prose_outside < self.whole[main].length.max(PASSAGE_LENGTH) {
                return main;
            }
        }
        let best = self.tree.subtree(ROOT).max_by_key(|&id| trusted[id].score);
        let Some(best) = best.filter(|&best| trusted[best].score >= PASSAGE_LENGTH) else {
            return ROOT;
        };
        let mut around = self.tree.ancestry(best);
        around
            .find(|&id| self.role(id) == Role::Article)
            .unwrap_or(best)
    }

    /// The least that holds the body, its series, the headline and every answer.
    fn root(&self, body: NodeId, headline: Option<NodeId>) -> NodeId {
        let mut later = self.tree.subtree(ROOT).skip(body);
        let last_answer = later.rfind(|&id| self.role(id) == Role::Answer);
        let holds_all = |&id: &NodeId| {
            let mut wanted = headline.iter().chain(&last_answer);
            wanted.all(|part| self.tree.subtree(id).contains(part))
        };
        let series = self.series_around(body).unwrap_or(body);
        self.tree.ancestry(series).find(holds_all).unwrap_or(ROOT)
    }

    /// What holds the body and others like it, such as the short replies to a long post.
    fn series_around(&self, body: NodeId) -> Option<NodeId> {
        let nodes = &self.tree.nodes;
        let has_twin = |&id: &NodeId| {
            let template = nodes[id].signs.template;
            let is_twin = |other: NodeId| other != id && nodes[other].signs.template == template;
            template.is_some() && self.tree.children(nodes[id].parent).any(is_twin)
        };
        let mut around = self
            .tree
            .ancestry(body)
            .take_while(|&id| Some(id) != self.main);
        around.find(has_twin).map(|member| nodes[member].parent)
    }

    /// Whether a heading says what the title begins with. The rest of a title usually names the site.
    fn names_subject(&self, heading: NodeId) -> bool {
        let subject = self
            .title
            .split([':', '|', '(', '–', '—'])
            .next()
            .unwrap_or_default();
        let subject = subject.split(" - ").next().unwrap_or_default().trim();
        let text = one_line(self.tree.text_of(heading));
        !text.is_empty()
            && !subject.is_empty()
            && (self.title.starts_with(&text) || text.contains(subject))
    }

    /// The heading that the title repeats, or else the nearest of the first level.
    fn headline(&self, body: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let rank = |id: NodeId| {
            let Markup::Heading { level } = tree.nodes[id].kind else {
                return None;
            };
            if self.is_removed[id] || tree.is_blank(id) {
                return None;
            }
            let text = one_line(tree.text_of(id));
            let rank = match (level, self.is_suspect[id]) {
                (1, false) if self.names_subject(id) || self.title.contains(&text) => 0,
                _ if id >= tree.nodes[body].end => return None,
                (1, true) if self.names_subject(id) => 1,
                (1, false) if id >= body => 2,
                (_, false) if self.names_subject(id) => 3,
                (1, false) => 4,
                (_, false) if id < body && self.main.is_none() => 5,
                _ => return None,
            };
            Some((rank, !self.holds(body, Some(id)), id.abs_diff(body)))
        };
        let candidates = tree.subtree(ROOT).filter_map(|id| Some((rank(id)?, id)));
        candidates.min().map(|(_, id)| id)
    }

    fn layout(
        &self,
        root: NodeId,
        body: NodeId,
        headline: Option<NodeId>,
        trusted: &[Measure],
    ) -> Layout {
        let nodes = &self.tree.nodes;
        let start = headline.unwrap_or(root).min(body);
        // What stands beside an article under its own headline is less likely to be content.
        let is_article = |&id: &NodeId| {
            self.role(id) == Role::Article && trusted[id].prose * 2 > trusted[body].prose
        };
        let around = self.tree.ancestry(headline.unwrap_or(body));
        let article = around.take_while(|&id| id > body).filter(is_article).last();
        let is_declared = self.main == Some(body) && headline < Some(nodes[body].end);
        let end = nodes[if is_declared { body } else { root }].end;
        let mut prose = end..end;
        let mut has_paragraphs = vec![false; nodes.len()];
        for id in (start..end).filter(|&id| trusted[id].is_prose) {
            prose = prose.start.min(id)..id + 1;
            has_paragraphs[nodes[id].parent] = true;
        }
        Layout {
            body: article.unwrap_or(body),
            headline,
            extent: start..end,
            prose,
            has_paragraphs,
            trusted_length: trusted[body].length,
        }
    }

    /// Left behind, the heading of a removed list would stand over whatever comes next.
    fn remove_bereft_headings(&mut self, root: NodeId, headline: Option<NodeId>) {
        let nodes = &self.tree.nodes;
        for id in self.tree.subtree(root).filter(|&id| Some(id) != headline) {
            if !matches!(nodes[id].kind, Markup::Heading { .. }) || self.is_removed[id] {
                continue;
            }
            let is_text = |&next: &NodeId| self.own[next].length > 0;
            let ends_section = |&next: &NodeId| nodes[next].kind == nodes[id].kind;
            let later = self.tree.siblings_from(id).skip(1);
            let section = later.take_while(|next| !ends_section(next));
            let mut texts = section
                .flat_map(|next| self.tree.subtree(next))
                .filter(is_text)
                .peekable();
            if texts.peek().is_some() && texts.all(|text| self.is_removed[text]) {
                self.remove(id);
            }
        }
    }

    fn judge(&self, id: NodeId, layout: &Layout) -> Decision {
        let node = &self.tree.nodes[id];
        if self.holds(id, layout.headline) || self.holds(id, Some(layout.body)) {
            return Decision::Enter;
        }
        if self.is_removed[id] || node.end <= layout.extent.start || id >= layout.extent.end {
            return Decision::Remove;
        }
        let measure = self.whole[id];
        let is_in_body = self.holds(layout.body, Some(id));
        let follows_headline = id > layout.headline.unwrap_or(layout.body);
        let is_in_text =
            layout.prose.contains(&id) || (is_in_body && layout.has_paragraphs[node.parent]);
        let stays_in_page = measure.local_link_length * 10 >= measure.length * 9;
        let is_data =
            node.kind == Markup::Table && Grid::of(self.tree, &self.is_removed, id).is_some();
        if is_data && is_in_text {
            return Decision::KeepWhole;
        }
        if self.is_suspect[id] && self.role(id).is_suspicious() {
            // Where the body holds little but navigation, that is what the page offers.
            let is_contents = self.role(id) == Role::Navigation && !stays_in_page;
            if is_contents
                && is_in_body
                && follows_headline
                && measure.length > layout.trusted_length
            {
                return Decision::KeepWhole;
            }
            let is_form = measure.has_field && measure.prose < PASSAGE_LENGTH;
            let has_second_sign = (measure.is_mostly_links() || is_form) && !node.has_code_block;
            let is_outer_frame = self.role(id) == Role::Frame && !is_in_body;
            if has_second_sign || is_outer_frame || !is_in_text {
                return Decision::Remove;
            }
        }
        match node.kind {
            Markup::Heading { .. } | Markup::Term | Markup::Preformatted => {
                return Decision::KeepWhole;
            }
            Markup::Table if is_data && is_in_body => return Decision::KeepWhole,
            Markup::List(_) if stays_in_page && measure.links >= MIN_CONTENTS_LINKS => {
                return Decision::Remove;
            }
            _ => {}
        }
        let is_link_list = node.kind.is_block()
            && measure.is_mostly_links()
            && measure.links >= MIN_LISTED_LINKS
            && measure.prose == 0;
        let leads = !follows_headline && node.end <= layout.prose.start;
        let trails =
            id >= layout.prose.end && !is_in_body && self.role(layout.body) == Role::Article;
        let is_at_an_end = (leads && layout.trusted_length > measure.length * 2)
            || (!is_in_body && (leads || trails));
        if is_link_list && is_at_an_end {
            Decision::Remove
        } else {
            Decision::Enter
        }
    }
}

fn own_measures(tree: &Tree) -> Vec<Measure> {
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

fn is_thread_address(url: &Url) -> bool {
    let subdomain = url.host_str().and_then(|host| host.split('.').next());
    let mut names = subdomain.into_iter().chain(url.path().split('/'));
    names.any(|name| THREAD_NAMES.contains(&name.trim_end_matches('s')))
}

fn length_in_letters(text: &str) -> i32 {
    let visible = text.chars().filter(|c| !c.is_whitespace());
    visible
        .map(|c| if is_cjk(c) { CJK_LENGTH } else { 1 })
        .sum()
}
