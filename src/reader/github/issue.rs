//! An issue's thread, from the data in its page and from the REST API.

use std::collections::HashSet;

use dom_query::Document;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::escape;
use crate::json::{self, List, lenient};
use crate::text::one_line;

const DATE_LEN: usize = "2026-01-31".len();
/// The state and three relations. More would crowd the text out of a result.
const MAX_STATUS_NOTES: usize = 4;
const CLOSING_PULL_REQUEST: &str = "Pull request that closes it if merged:";

/// The API's replies, which are parsed only in the converter.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Comments {
    pub replies: Vec<String>,
    /// The last reply said that there is no further one.
    pub is_complete: bool,
}

/// An issue in a page's data. If a required field is missing, the form is not one that we know.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    title: String,
    state: String,
    state_reason: Option<String>,
    front_timeline_items: Timeline,
    back_timeline_items: Option<Timeline>,
    #[serde(rename = "bodyHTML")]
    body_html: Option<String>,
    body: Option<String>,
    author: Option<Author>,
    created_at: Option<String>,
    #[serde(default, deserialize_with = "json::or_default")]
    number: Option<u64>,
    #[serde(default, deserialize_with = "json::or_default")]
    duplicate_of: Subject,
    #[serde(default, deserialize_with = "json::or_default")]
    linked_pull_requests: Subjects,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Timeline {
    edges: List<Edge>,
    #[serde(default)]
    page_info: PageInfo,
    #[serde(default, deserialize_with = "json::or_default")]
    total_count: usize,
}

lenient! {
    struct PageInfo {
        #[serde(rename = "hasNextPage")]
        has_next_page: Option<bool>,
    }

    struct Edge {
        node: Post,
    }

    /// A comment, by its names in the page and in the API. In the page, other events have this type
    /// too.
    #[derive(Clone)]
    struct Post {
        #[serde(rename = "__typename")]
        kind: String,
        #[serde(rename = "databaseId")]
        database_id: Option<u64>,
        id: Option<u64>,
        #[serde(alias = "user")]
        author: Option<Author>,
        #[serde(alias = "authorAssociation")]
        author_association: String,
        #[serde(alias = "createdAt")]
        created_at: String,
        body: Option<String>,
        #[serde(alias = "bodyHTML")]
        body_html: Option<String>,
        #[serde(rename = "isHidden")]
        is_hidden: bool,
        /// The API's reason for hiding it.
        minimized: Option<IgnoredAny>,
        /// Whether a cross-reference's `inner_source` closes the issue once it is merged.
        #[serde(rename = "willCloseTarget")]
        will_close_target: bool,
        #[serde(rename = "innerSource")]
        inner_source: Subject,
        /// What closed the issue, in the event of its closing.
        closer: Subject,
        /// The original, in the event of marking a duplicate.
        canonical: Subject,
    }

    /// Another issue, or a pull request.
    #[derive(Clone)]
    struct Subject {
        number: Option<u64>,
        url: String,
        state: String,
    }

    struct Subjects {
        nodes: List<Subject>,
    }

    #[derive(Clone)]
    struct Author {
        login: String,
    }
}

pub struct Thread {
    pub html: String,
    /// The issue's state and what closes it, which every result must have.
    pub status: Vec<String>,
    /// Comments are missing.
    pub is_cut_short: bool,
    /// The page lacks events, of which the API gives only the comments.
    pub lacks_events: bool,
}

impl Issue {
    pub fn to_thread(&self, later: Option<&Comments>) -> Thread {
        let comments_in = |timeline: &Timeline| {
            let events = timeline.edges.iter().map(|edge| edge.node.clone());
            Vec::from_iter(events.filter(|event| event.kind == "IssueComment" || event.has_body()))
        };
        let mut comments = comments_in(&self.front_timeline_items);
        let Timeline {
            page_info,
            total_count,
            ..
        } = &self.front_timeline_items;
        let event_count = self.events().count();
        let mut is_cut_short = page_info.has_next_page != Some(false) || event_count < *total_count;
        let mut lacks_events = is_cut_short;
        if let Some(later) = later {
            let replies = later
                .replies
                .iter()
                .map(|reply| json::parse::<Vec<Post>>(reply).ok());
            let replies: Vec<_> = replies.map_while(|reply| reply).collect();
            let has_all_replies = later.is_complete && replies.len() == later.replies.len();
            let from_api = replies.concat();
            is_cut_short = !has_all_replies || from_api.len() < comments.len();
            comments.extend(from_api);
        }
        comments.extend(self.back_timeline_items.iter().flat_map(comments_in));
        is_cut_short |= !comments.iter().all(Post::has_body);
        let mut seen = HashSet::new();
        comments.retain(|comment| {
            comment.has_body() && comment.number().is_none_or(|number| seen.insert(number))
        });

        // The API may have given all that the page lacked.
        let other_events = self.events().filter(|event| !event.has_body()).count();
        lacks_events &= comments.len() + other_events != *total_count;

        let mut status = self.status();
        let mut html = self.opening_html(&status);
        status.truncate(MAX_STATUS_NOTES);
        html.extend(comments.iter().map(Post::comment_html));
        Thread {
            html,
            status,
            is_cut_short,
            lacks_events,
        }
    }

    fn events(&self) -> impl Iterator<Item = &Post> {
        let timelines = [&self.front_timeline_items]
            .into_iter()
            .chain(&self.back_timeline_items);
        timelines.flat_map(|timeline| timeline.edges.iter().map(|edge| &edge.node))
    }

    /// A line for the state, the issue that this one duplicates, and each pull request that closes it.
    fn status(&self) -> Vec<String> {
        let mut relations = vec![("Duplicate of", &self.duplicate_of)];
        for event in self.events() {
            relations.push(("Marked as a duplicate of", &event.canonical));
            relations.push(("Closed by", &event.closer));
            if event.will_close_target {
                relations.push((CLOSING_PULL_REQUEST, &event.inner_source));
            }
        }
        let linked = self.linked_pull_requests.nodes.iter();
        relations.extend(linked.map(|subject| (CLOSING_PULL_REQUEST, subject)));

        let reason = self.state_reason.as_deref().unwrap_or_default();
        let mut lines = vec![format!(
            "State: {}{}.",
            in_words(&self.state),
            in_brackets(reason)
        )];
        let mut seen = HashSet::from([self.number]);
        for (relation, Subject { number, url, state }) in relations {
            if let Some(shown) = number
                && seen.insert(*number)
            {
                lines.push(format!("{relation} #{shown}{} {url}", in_brackets(state)));
            }
        }
        lines.iter().map(|line| one_line(line)).collect()
    }

    fn opening_html(&self, status: &[String]) -> String {
        let post = Post {
            author: self.author.clone(),
            created_at: self.created_at.clone().unwrap_or_default(),
            body: self.body.clone(),
            body_html: self.body_html.clone(),
            ..Post::default()
        };
        let title = escape(&self.title);
        let status =
            String::from_iter(status.iter().map(|line| format!("<p>{}</p>", escape(line))));
        let byline = post.byline();
        format!(
            "<h1>{title}</h1>{status}<p>Opened by {byline}.</p>{}",
            post.text_html()
        )
    }
}

impl Post {
    fn number(&self) -> Option<u64> {
        self.database_id.or(self.id)
    }

    fn has_body(&self) -> bool {
        self.body.is_some() || self.body_html.is_some()
    }

    fn comment_html(&self) -> String {
        let number = self.number().unwrap_or_default();
        let mark = if self.is_hidden || self.minimized.is_some() {
            " (hidden by a maintainer)"
        } else {
            ""
        };
        format!(
            "<h2 id=issuecomment-{number}>Comment by {}{mark}</h2>{}",
            self.byline(),
            self.text_html()
        )
    }

    fn byline(&self) -> String {
        // GitHub's own name for a deleted account.
        let mut byline = self
            .author
            .as_ref()
            .map_or("ghost", |author| &author.login)
            .to_owned();
        if self.author_association != "NONE" {
            byline += &in_brackets(&self.author_association);
        }
        if let Some(date) = self.created_at.get(..DATE_LEN) {
            byline += &format!(" on {date}");
        }
        escape(&byline)
    }

    fn text_html(&self) -> String {
        let as_written = || {
            let markdown = escape(self.body.as_deref().unwrap_or_default());
            format!("<pre data-lang=markdown>{markdown}</pre>")
        };
        format!(
            "<div class=post>{}</div>",
            self.body_html.clone().unwrap_or_else(as_written)
        )
    }
}

/// Turns `NOT_PLANNED` into "not planned".
fn in_words(constant: &str) -> String {
    constant.to_lowercase().replace('_', " ")
}

fn in_brackets(constant: &str) -> String {
    match constant {
        "" => String::new(),
        _ => format!(" ({})", in_words(constant)),
    }
}

/// Keeps a post's own headings from ending its section.
pub fn demote_headings(document: &Document) {
    for level in (1..=4).rev() {
        let headings = document.select(&format!("#subject > .post h{level}"));
        headings.rename(&format!("h{}", level + 2));
    }
}
