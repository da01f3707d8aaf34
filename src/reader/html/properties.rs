//! Seeded property tests of the conversion: it loses no word, and no markup breaks it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{convert, parse};
use crate::reader::{CharOffset, Page, Piece, Selection};
use crate::testing::{seeded, soup_of};
use crate::text::char_count;

/// Every kind of element but the exempt ones.
#[rustfmt::skip]
const TAGS: &[&str] = &[
    "div", "div", "p", "span", "a", "main", "article", "section", "nav", "aside", "header", "footer",
    "h1", "h2", "h3", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "pre", "code", "table", "tr",
    "td", "th", "caption", "form", "button", "label", "input", "select", "option", "details", "summary",
    "dialog", "noscript", "figure", "sup", "sub", "del", "q", "rt", "rp", "time", "br", "img", "x-note",
    "svg", "text", "foreignObject", "math", "mfrac", "mi", "mphantom", "annotation", "mjx-container",
];
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "", "", "", "hidden", "style=display:none", "style=display:flex", "style=white-space:pre",
    "style=user-select:none", "aria-hidden=true", "aria-expanded=false", "aria-controls=tab", "href=/x",
    "href=#tab", "id=tab", "id=comments", "id=S:1", "role=main", "role=navigation", "role=dialog",
    "role=tablist", "role=tab", "role=tabpanel", "role=table", "role=row", "role=cell", "role=heading",
    "type=checkbox", "data-math=true", "data-tex=x", "alttext=x", "alt=x", "encoding=TeX", "data-nosnippet",
];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "ad", "ads", "advert", "nav", "menu", "sidebar", "footer", "related", "share", "cookie", "modal",
    "comments", "toc", "gutter", "lineno", "tabs", "panel", "line", "code", "math", "sr", "hidden", "flex",
    "badge", "ttc", "sup", "editsection", "x9", "katex", "MathJax",
];
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "<div>", "</div>", "<p id=a>", "<main>", "<nav>", "<h1>", "</h1>", "<h3>", "<ul>", "<ol start=9223372036854775807>",
    "<li>", "</ul>", "<blockquote>", "<pre>", "</pre>", "<code>", "</code>", "<table>", "</table>", "<tr>",
    "<td rowspan=3>", "<td colspan=-1>", "<caption>", "<a href=/x>", "<a href=#x>", "</a>", "<del>", "</del>", "<sup>",
    "<dl>", "<dt>", "<dd>", "<th>", "<mfrac>", "<div class=tabs><label>", "<br>", "<svg>", "<math>", "<b hidden>",
    "<div class=comments>", "<template id=B:1></template>", "<div id=S:1>", "<template shadowrootmode=open>", "<slot>",
    "&#27;", "```", "|", " ", "\n", "潮", PROSE,
];
const PROSE: &str =
    "the harbour office publishes its tables every spring and corrects them after storms";
/// Each is replaced by a word or a number that is nowhere else in the page.
const WORD: &str = "@";

fn page(html: &str) -> Page {
    convert("https://a.test/".parse().unwrap(), &parse(html)).page
}

/// Tags that open and close in any order, with words between them.
fn any_markup() -> impl Strategy<Value = String> {
    let opening = (select(TAGS), select(ATTRIBUTES), vec(select(NAMES), 0..3));
    let token = prop_oneof![
        4 => opening.prop_map(|(tag, attribute, names)| format!("<{tag} {attribute} class='{}'>", names.join("-"))),
        2 => select(TAGS).prop_map(|tag| format!("</{tag}>")),
        3 => Just(WORD.to_owned()),
        1 => Just(format!("{WORD} {PROSE} ")),
    ];
    vec(token, 1..80).prop_map(|tokens| WORD.to_owned() + &tokens.concat())
}

fn word(number: usize) -> String {
    if number.is_multiple_of(2) {
        format!("Q{number}Z")
    } else {
        format!("77{number:03}77")
    }
}

fn with_words(markup: &str) -> String {
    let parts = markup.split(WORD).skip(1).enumerate();
    parts.map(|(number, part)| word(number) + part).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_word_is_written_once_unless_it_was_replaced(markup in any_markup()) {
        let html = with_words(&markup);
        let page = page(&html);
        // A formula or a drawing is in the content in one form, and in the rest in its own.
        let tree = super::Tree::of(&super::parse(&html));
        let has_original = tree.nodes.iter().any(|node| node.aside == Some(super::Rule::Replaced));
        for word in (0..markup.matches(WORD).count()).map(word) {
            let count = page.text.matches(&word).count();
            prop_assert!(count == 1 || (count > 1 && has_original), "{} of {} in {}", word, html, page.text);
        }
    }

    #[test]
    fn every_piece_query_and_fragment_fits_the_cap(markup in any_markup(), cap in 200..900usize) {
        let page = page(&with_words(&markup));
        let offsets = (0..char_count(&page.text)).step_by(37).map(|offset| Selection {
            offset: CharOffset(offset),
            ..Selection::default()
        });
        let queries = [word(0), word(7), "harbour tables".into()].map(|query| Selection {
            query: Some(query),
            ..Selection::default()
        });
        let fragments = ["tab", "comments", "L2-L3"].map(|fragment| Selection {
            fragment: Some(fragment.into()),
            ..Selection::default()
        });
        let both = ["tab", "L2-L3"].map(|fragment| Selection {
            query: Some("harbour zeppelin".into()),
            fragment: Some(fragment.into()),
            ..Selection::default()
        });
        for selection in offsets.chain(queries).chain(fragments).chain(both) {
            let piece = Piece::of(&page, &[], &selection, cap).unwrap();
            prop_assert!(char_count(&piece.render()) <= cap, "{selection:?}");
        }
    }

    #[test]
    fn any_markup_converts_and_its_places_are_in_its_text(html in soup_of(TOKENS)) {
        let page = page(&format!("<h1>Top</h1>{html}"));
        prop_assert!(!page.text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        let headings: Vec<_> = page.headings.iter().map(|heading| heading.range.clone()).collect();
        let links: Vec<_> = page.links.iter().map(|link| link.range.clone()).collect();
        let tables: Vec<_> = page.tables.iter().map(|table| table.range.clone()).collect();
        prop_assert!(page.headings.iter().all(|heading| page.text.get(heading.range.end..heading.section_end).is_some()));
        for ranges in [&headings, &links, &tables, &page.code_blocks, &page.struck] {
            prop_assert!(ranges.iter().all(|range| page.text.get(range.clone()).is_some()));
            prop_assert!(ranges.is_sorted_by(|a, b| a.end <= b.start));
        }
        prop_assert!(page.anchors.iter().all(|anchor| page.text.is_char_boundary(anchor.offset)));
    }
}
