//! Guesses where a page's content is. The guess may trim the ends, but never cuts a hole.
//!
//! The *body* is what the page marks as main, or else the subtree with the most prose and the fewest
//! links. The content is the body, widened to take in the *headline*. Its *text* runs from the
//! headline to the last prose. Outside the text, one sign of furniture is enough to leave an element
//! out. Inside it, an element needs a second sign, or one that is certain.

use std::ops::Range;

use url::Url;

use super::meaning::Markup;
use super::measure::{self, Measure};
use super::signs::Role;
use super::table::Grid;
use super::tree::{NodeId, ROOT, Tree};
use crate::text::one_line;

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

struct Chooser<'a> {
    tree: &'a Tree,
    title: &'a str,
    own: Vec<Measure>,
    /// Of each subtree, with nothing left out.
    whole: Vec<Measure>,
    /// What the page declares to be its main content.
    main: Option<NodeId>,
    is_removed: Vec<bool>,
    /// What is removed, and what has one sign of furniture.
    is_suspect: Vec<bool>,
}

/// Where the parts of the content are.
struct Layout {
    root: NodeId,
    body: NodeId,
    headline: Option<NodeId>,
    /// Nothing outside it is content.
    extent: Range<NodeId>,
    /// From the headline or the first prose, to the last prose.
    text: Range<NodeId>,
    /// For each node, whether a child of it is prose.
    has_paragraphs: Vec<bool>,
    /// The body's length without the suspects.
    trusted_length: i32,
}

/// How likely a heading is to be the headline, the most likely first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Candidate {
    RepeatedH1,
    RepeatedH1InBanner,
    H1InBody,
    RepeatedHeading,
    H1BeforeBody,
    HeadingBeforeBody,
}

#[derive(PartialEq)]
enum Decision {
    Remove,
    KeepWhole,
    /// Each of its children is judged in turn.
    Enter,
}

pub fn choose(tree: &Tree, url: &Url, title: &str) -> Content {
    let mut chooser = Chooser::new(tree, title);
    chooser.remove_certain_furniture();
    if !is_thread_address(url) {
        chooser.remove_comments_of_an_article();
    }
    chooser.find_suspects();
    let layout = chooser.layout();
    chooser.trim(&layout);
    chooser.remove_bereft_headings(&layout);
    Content {
        root: layout.root,
        is_mostly_links: chooser.without(&chooser.is_removed)[layout.root].is_mostly_links(),
        is_removed: chooser.is_removed,
    }
}

impl<'a> Chooser<'a> {
    fn new(tree: &'a Tree, title: &'a str) -> Self {
        let nothing = vec![false; tree.nodes.len()];
        let own = measure::of_nodes(tree);
        let whole = measure::of_subtrees(tree, &own, &nothing);
        Self {
            tree,
            title,
            main: declared_main(tree, &whole),
            own,
            whole,
            is_removed: nothing.clone(),
            is_suspect: nothing,
        }
    }

    fn role(&self, id: NodeId) -> Role {
        self.tree.nodes[id].signs.role
    }

    fn holds(&self, id: NodeId, inner: Option<NodeId>) -> bool {
        inner.is_some_and(|inner| self.tree.subtree(id).contains(&inner))
    }

    fn without(&self, is_left_out: &[bool]) -> Vec<Measure> {
        measure::of_subtrees(self.tree, &self.own, is_left_out)
    }

    fn remove(&mut self, id: NodeId) {
        if !self.is_removed[id] {
            self.is_removed[self.tree.subtree(id)].fill(true);
        }
    }

    /// Sites also give names like `has-sidebar` to the wrapper of the article, or hide it until a
    /// script has run. No sign counts against such a wrapper.
    fn wraps_content(&self, id: NodeId) -> bool {
        let page = match self.main {
            Some(main) if self.holds(id, Some(main)) => return true,
            Some(main) if !self.holds(main, Some(id)) => return false,
            main => self.whole[main.unwrap_or(ROOT)],
        };
        let measure = self.whole[id];
        let is_major = measure.prose * 2 > page.prose;
        let is_long = measure.prose >= ARTICLE_LENGTH;
        // On a short page, a banner can have most of the prose.
        if measure.length == page.length || (is_major && (is_long || self.role(id) != Role::Frame))
        {
            return true;
        }
        let mut inner = self.tree.subtree(id);
        (is_major || is_long) && inner.any(|id| self.level(id) == Some(1) && self.is_repeated(id))
    }

    fn remove_certain_furniture(&mut self) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            // The other forms of an example are often hidden by a script's own means.
            let is_hidden = node.is_hidden && !node.has_code_block;
            if (is_hidden || self.role(id) == Role::Furniture) && !self.wraps_content(id) {
                self.remove(id);
            }
        }
    }

    /// Keeps them if too little else remains, as on a page that is one discussion.
    fn remove_comments_of_an_article(&mut self) {
        let earlier = self.is_removed.clone();
        for id in self.tree.subtree(ROOT) {
            if self.is_readers_comment(id) && !self.holds(id, self.main) {
                self.remove(id);
            }
        }
        let page = self.main.unwrap_or(ROOT);
        let enough = ARTICLE_LENGTH.min(self.whole[page].prose / 2);
        if self.is_removed != earlier && self.without(&self.is_removed)[page].prose < enough {
            self.is_removed = earlier;
        }
    }

    /// Documentation has comments too, but not in lists, and without authors, dates or replies.
    fn is_readers_comment(&self, id: NodeId) -> bool {
        let has_post = || self.tree.children(id).any(|part| self.whole[part].has_post);
        let mut inner = self.tree.subtree(id);
        match self.role(id) {
            Role::Comment => has_post(),
            Role::Comments => has_post() || inner.any(|part| self.role(part) == Role::Comment),
            _ => false,
        }
    }

    fn find_suspects(&mut self) {
        for (id, node) in self.tree.nodes.iter().enumerate() {
            let is_passage =
                self.whole[id].prose >= PASSAGE_LENGTH && self.whole[id].is_mostly_prose();
            let has_sign = match self.role(id) {
                Role::Navigation | Role::Frame => true,
                Role::Doubtful | Role::Aside | Role::Header => !is_passage,
                _ => false,
            };
            let is_inherited = self.is_removed[id] || self.is_suspect[node.parent];
            self.is_suspect[id] = is_inherited || (has_sign && !self.wraps_content(id));
        }
    }

    fn layout(&self) -> Layout {
        let nodes = &self.tree.nodes;
        let trusted = self.without(&self.is_suspect);
        let body = self.body(&trusted);
        let headline = self.headline(body);
        let root = self.root(body, headline);
        let ends_with_body = self.main == Some(body) && headline < Some(nodes[body].end);
        let last = if ends_with_body { body } else { root };
        let extent = headline.unwrap_or(root).min(body)..nodes[last].end;

        let mut text = headline.map_or(extent.end..extent.end, |headline| headline..headline);
        let mut has_paragraphs = vec![false; nodes.len()];
        for id in extent.clone().filter(|&id| trusted[id].is_prose) {
            text = text.start.min(id)..id + 1;
            has_paragraphs[nodes[id].parent] = true;
        }
        // An article under its own headline is a closer mark than the main element around it.
        let around = self.tree.ancestry(headline.unwrap_or(body));
        let articles = around.filter(|&id| id > body && self.role(id) == Role::Article);
        let article = articles
            .filter(|&id| trusted[id].prose * 2 > trusted[body].prose)
            .last();
        Layout {
            root,
            body: article.unwrap_or(body),
            headline,
            extent,
            text,
            has_paragraphs,
            trusted_length: trusted[body].length,
        }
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
        let article = self
            .tree
            .ancestry(best)
            .find(|&id| self.role(id) == Role::Article);
        article.unwrap_or(best)
    }

    /// The least that holds the body, the headline, every answer, and any others like the body, such
    /// as the short replies to a long post.
    fn root(&self, body: NodeId, headline: Option<NodeId>) -> NodeId {
        let tree = self.tree;
        let mut within_main = tree.ancestry(body).take_while(|&id| Some(id) != self.main);
        let member = within_main.find(|&id| has_twin(tree, id));
        let series = member.map_or(body, |member| tree.nodes[member].parent);
        let last_answer = (body..tree.nodes.len()).rfind(|&id| self.role(id) == Role::Answer);
        let parts = [headline, last_answer].map(|part| part.or(Some(body)));
        let holds_all = |&id: &NodeId| parts.iter().all(|part| self.holds(id, *part));
        tree.ancestry(series).find(holds_all).unwrap_or(ROOT)
    }

    fn level(&self, id: NodeId) -> Option<usize> {
        match self.tree.nodes[id].kind {
            Markup::Heading { level } if !self.tree.is_blank(id) => Some(level),
            _ => None,
        }
    }

    /// Whether a heading says what the title begins with. The rest of a title usually names the site.
    fn is_repeated(&self, heading: NodeId) -> bool {
        let title = self.title.replace(" - ", "|");
        let subject = title.split([':', '|', '(', '–', '—']).next();
        let subject = subject.unwrap_or_default().trim();
        let text = one_line(self.tree.text_of(heading));
        !subject.is_empty() && (self.title.starts_with(&text) || text.contains(subject))
    }

    /// Of equal candidates, it is the first in the body, or else the nearest.
    fn headline(&self, body: NodeId) -> Option<NodeId> {
        let candidates = self.tree.subtree(ROOT).filter_map(|id| {
            let is_outside = !self.holds(body, Some(id));
            Some((self.candidate(id, body)?, is_outside, id.abs_diff(body), id))
        });
        candidates.min().map(|(.., id)| id)
    }

    fn candidate(&self, id: NodeId, body: NodeId) -> Option<Candidate> {
        let level = self.level(id).filter(|_| !self.is_removed[id])?;
        let is_repeated = self.is_repeated(id);
        let is_in_title = || self.title.contains(&one_line(self.tree.text_of(id)));
        match (level, self.is_suspect[id]) {
            (1, false) if is_repeated || is_in_title() => Some(Candidate::RepeatedH1),
            _ if id >= self.tree.nodes[body].end => None,
            (1, true) if is_repeated => Some(Candidate::RepeatedH1InBanner),
            (1, false) if id >= body => Some(Candidate::H1InBody),
            (_, false) if is_repeated => Some(Candidate::RepeatedHeading),
            (1, false) => Some(Candidate::H1BeforeBody),
            (_, false) if id < body && self.main.is_none() => Some(Candidate::HeadingBeforeBody),
            _ => None,
        }
    }

    fn trim(&mut self, layout: &Layout) {
        let nodes = &self.tree.nodes;
        let mut id = layout.root + 1;
        while id < nodes[layout.root].end {
            let decision = self.judge(id, layout);
            if decision == Decision::Remove {
                self.remove(id);
            }
            id = match decision {
                Decision::Enter => id + 1,
                _ => nodes[id].end,
            };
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
        let is_in_body = self.holds(layout.body, Some(id));
        // An aside is as often a warning as a sidebar.
        let is_beside_text = layout.has_paragraphs[node.parent] || self.role(id) == Role::Aside;
        let is_in_text = layout.text.contains(&id) || (is_in_body && is_beside_text);
        let is_data =
            node.kind == Markup::Table && Grid::of(self.tree, &self.is_removed, id).is_some();
        if (is_data && is_in_text) || (is_in_body && self.is_contents(id, layout)) {
            return Decision::KeepWhole;
        }
        if self.is_suspect[id] && self.role(id).is_suspicious() {
            let is_outer_frame = self.role(id) == Role::Frame && !is_in_body;
            if !is_in_text || is_outer_frame || self.has_second_sign(id) {
                return Decision::Remove;
            }
        }
        let measure = self.whole[id];
        let is_own_contents = measure.stays_in_page() && measure.links >= MIN_CONTENTS_LINKS;
        match node.kind {
            Markup::Heading { .. } | Markup::Term | Markup::Preformatted => Decision::KeepWhole,
            Markup::Table if is_data && is_in_body => Decision::KeepWhole,
            Markup::List(_) if is_own_contents && !self.ends_sentence(id) => Decision::Remove,
            _ if node.kind.is_block() && self.is_outer_link_list(id, layout) => Decision::Remove,
            _ => Decision::Enter,
        }
    }

    fn has_second_sign(&self, id: NodeId) -> bool {
        let measure = self.whole[id];
        let is_form = measure.has_field && measure.prose < PASSAGE_LENGTH;
        (measure.is_mostly_links() || is_form)
            && !self.tree.nodes[id].has_code_block
            && !self.is_title(id)
    }

    /// The title of a release or of a post is often a link to it.
    fn is_title(&self, id: NodeId) -> bool {
        let is_heading = |inner| self.level(inner).is_some();
        self.role(id) == Role::Header
            && (self.whole[id].links < MIN_LISTED_LINKS || self.tree.subtree(id).any(is_heading))
    }

    /// Whether a list completes a sentence, such as one that ends "are deprecated:".
    fn ends_sentence(&self, list: NodeId) -> bool {
        let nodes = &self.tree.nodes;
        let Some(text) = (ROOT..list).rfind(|&id| self.own[id].length > 0) else {
            return false;
        };
        let has_colon = self.tree.text_of(text).trim_end().ends_with([':', '：']);
        has_colon && self.own[nodes[text].block].is_prose
    }

    /// Where the body holds little but navigation, that is what the page offers.
    fn is_contents(&self, id: NodeId, layout: &Layout) -> bool {
        let measure = self.whole[id];
        let is_most = measure.length > layout.trusted_length && !measure.stays_in_page();
        self.role(id) == Role::Navigation && is_most && Some(id) > layout.headline
    }

    /// Whether it is a list of links before the text, or after an article.
    fn is_outer_link_list(&self, id: NodeId, layout: &Layout) -> bool {
        let measure = self.whole[id];
        if !measure.is_mostly_links() || measure.links < MIN_LISTED_LINKS || measure.prose > 0 {
            return false;
        }
        let is_before = self.tree.nodes[id].end <= layout.text.start;
        if self.holds(layout.body, Some(id)) {
            return is_before
                && layout.headline.is_some()
                && measure.length * 2 < layout.trusted_length;
        }
        is_before || (id >= layout.text.end && self.role(layout.body) == Role::Article)
    }

    /// Left behind, the heading of a removed list would stand over whatever comes next.
    fn remove_bereft_headings(&mut self, layout: &Layout) {
        let tree = self.tree;
        for id in tree.subtree(layout.root) {
            if self.level(id).is_none() || Some(id) == layout.headline {
                continue;
            }
            let later = tree.siblings_from(id).skip(1);
            let section = later.take_while(|&next| self.level(next) != self.level(id));
            let nodes = section.flat_map(|next| tree.subtree(next));
            let mut texts = nodes.filter(|&node| self.own[node].length > 0).peekable();
            if texts.peek().is_some() && texts.all(|text| self.is_removed[text]) {
                self.remove(id);
            }
        }
    }
}

fn declared_main(tree: &Tree, whole: &[Measure]) -> Option<NodeId> {
    let role = |id: NodeId| tree.nodes[id].signs.role;
    let marked = tree.subtree(ROOT).filter(|&id| role(id) == Role::Main);
    let outside_dialogs =
        marked.filter(|&id| tree.ancestry(id).all(|id| role(id) != Role::Furniture));
    let main = outside_dialogs.max_by_key(|&id| whole[id].length)?;
    // Some pages mark only a small part, such as their title.
    (whole[main].length * 5 > whole[ROOT].prose).then_some(main)
}

fn has_twin(tree: &Tree, id: NodeId) -> bool {
    let template = tree.nodes[id].signs.template;
    let mut siblings = tree.children(tree.nodes[id].parent);
    template.is_some()
        && siblings.any(|other| other != id && tree.nodes[other].signs.template == template)
}

fn is_thread_address(url: &Url) -> bool {
    let subdomain = url.host_str().and_then(|host| host.split('.').next());
    let mut names = subdomain.into_iter().chain(url.path().split('/'));
    names.any(|name| THREAD_NAMES.contains(&name.trim_end_matches('s')))
}
