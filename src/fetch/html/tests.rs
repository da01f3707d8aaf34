//! Examples and seeded property tests of the whole conversion.

use proptest::prelude::*;

use super::*;
use crate::{
    fetch::page::Page,
    testing::{seeded, soup_of},
};

const PROSE: &str =
    "The harbour office publishes its tables every spring, and corrects them after storms. ";

fn url() -> Url {
    "https://a.test/docs/page".parse().unwrap()
}

fn page(html: &str) -> Page {
    match convert(url(), html) {
        Ok(Converted::Page(page)) => page,
        _ => panic!("no page came of {html}"),
    }
}

fn paragraphs(count: usize) -> String {
    format!("<p>{}</p>", PROSE.repeat(3)).repeat(count)
}

#[test]
fn markdown() {
    for (html, expected) in [
        (
            "<p>a_b * 2 &lt; [c]\n <b>#1</b></p><p></p><p>x<br>y</p>",
            "a_b * 2 < [c] #1\n\nx\ny",
        ),
        (
            "<h2>Top<br>line <a href='#top'>¶</a></h2>text",
            "## Top line\n\ntext",
        ),
        (
            "Read all of <a href='/x'>this</a> first.",
            "Read all of this first.",
        ),
        (
            "Run<code> a`b </code>or <code></code>not",
            "Run `` a`b `` or not",
        ),
        ("<p>```</p>", "\\```"),
        ("10<sup>3</sup> at <del>9</del> 8<s></s>", "10^3 at ~~9~~ 8"),
        (
            "<blockquote><p>a</p><p>b</p></blockquote>c",
            "> a\n\n> b\n\nc",
        ),
        (
            "<ol start=9><li>a<ul><li>b</ul><li><p>c<p>d<li value=20>e</ol>",
            "9. a\n   - b\n10. c\n    d\n20. e",
        ),
        (
            "<ol><li><pre>make</pre><li>b</ol>",
            "1. \n\n```\nmake\n```\n\n2. b",
        ),
        (
            "<pre><code class='language-c'>\nif (a)\n\t<i class=comment>b;</i>\n</code></pre>",
            "```c\nif (a)\n\tb;\n```",
        ),
        (
            "<div class=highlight-sh><pre><div>a</div><div>&nbsp; ```</div></pre></div>",
            "````sh\na\n  ```\n````",
        ),
        (
            "<pre><span class=lineno>1</span>a<br>b<button>Copy</button></pre>",
            "```\na\nb\n```",
        ),
        (
            "<table><tr><th>A<th>B<tr><td><p>1<p>2<td><code>a|b</code></table>",
            "| A | B |\n|---|---|\n| 1 2 | `a\\|b` |",
        ),
        (
            "<table><tr><td rowspan=2>A<td colspan=2>B<tr><td>1<td>2</table>",
            "| A | B | |\n|---|---|---|\n| | 1 | 2 |",
        ),
        (
            "<table><tr><td>Run:<td><pre>make</pre></table>",
            "Run:\n\n```\nmake\n```",
        ),
        (
            "<base href=/v2/><ul><li><a href=a>First</a><li><a href='javascript:x'>No</a></ul>",
            "- [First](https://a.test/v2/a)\n- No",
        ),
        (
            "<a href=a><h3>Card</h3><p>Text</p></a>",
            "### [Card](https://a.test/docs/a)\n\nText",
        ),
    ] {
        assert_eq!(page(html).text, expected, "{html}");
    }
}

#[test]
fn main_content() {
    let article = paragraphs(8);
    let links = "<li><a href=/other>Some other page to read</a>".repeat(60);
    for (html, kept, removed) in [
        (
            format!("<div class=mainNav>Menu</div><div>{article}</div><footer>Legal</footer>"),
            "harbour",
            "Menu Legal",
        ),
        (
            format!("<div class=has-sidebar>{article}</div><p hidden>Secret</p>"),
            "harbour",
            "Secret",
        ),
        (
            format!("<div>{article}<div id=comments><p>Nice. {PROSE}</div></div>"),
            "harbour",
            "Nice",
        ),
        (
            format!("<h1>Why?</h1><div class=comment>Because. {article}</div>"),
            "Why? Because.",
            "",
        ),
        (
            format!(
                "<ul>{links}</ul><h1><a href=/q>Title</a></h1><p>Question?</p><div>{article}</div>"
            ),
            "Title Question?",
            "other",
        ),
        (
            format!(
                "<title>Help - Forum</title><ul>{links}</ul><h2>Help</h2>Question?<div>{article}</div>"
            ),
            "Question?",
            "other",
        ),
        (
            format!(
                "<div><h1>Why?</h1>{article}</div><h2>Comments</h2><div class=answer>Because.</div><ul>{links}</ul>"
            ),
            "Why? Because.",
            "other Comments",
        ),
        (
            format!("<main><h1>Index</h1><nav><ul>{links}</ul></nav></main>"),
            "(https://a.test/other)",
            "",
        ),
        (
            format!("<main>{}<ul>{links}</ul></main>", paragraphs(2)),
            "harbour (https://a.test/other)",
            "",
        ),
    ] {
        let text = page(&html).text;
        for word in kept.split_whitespace() {
            assert!(text.contains(word), "{word} is missing from {text}");
        }
        for word in removed.split_whitespace() {
            assert!(!text.contains(word), "{word} is in {text}");
        }
    }
}

#[test]
fn a_forum_keeps_the_replies_to_a_long_post() {
    let html = format!(
        "<div>{}<div class=comment>Reply. {}</div></div>",
        paragraphs(12),
        paragraphs(2)
    );
    let Ok(Converted::Page(page)) = convert("https://a.test/discussion/1".parse().unwrap(), &html)
    else {
        panic!("no page came of it");
    };
    assert!(page.text.contains("Reply."));
}

#[test]
fn titles_and_anchors() {
    let page = page(
        "<svg><title>Icon</title></svg><h1>Top</h1><p>a <a name=old></a>b</p><div id=new><pre>c</pre></div>",
    );
    assert_eq!(page.title, "Top");
    assert!(page.text[page.find_fragment("old").unwrap()..].starts_with("a b"));
    assert!(page.text[page.find_fragment("new").unwrap()..].starts_with("```\nc"));
}

#[test]
fn pages_without_content() {
    for (html, expected) in [
        (
            "<div id=root></div><script src=a.js></script>",
            "needs JavaScript",
        ),
        (
            "<noscript>Please enable JavaScript.</noscript><script></script>",
            "needs JavaScript",
        ),
        ("<p>Loading…</p><script></script>", "needs JavaScript"),
        ("<img src=a.png>", "has no text"),
        (
            "<meta http-equiv=Refresh content=\"0;URL='../new'\">Moved",
            "https://a.test/new",
        ),
    ] {
        let outcome = match convert(url(), html) {
            Ok(Converted::Page(page)) => page.text,
            Ok(Converted::Redirect(target)) => target.into(),
            Err(failure) => failure.cause,
        };
        assert!(outcome.contains(expected), "{html}: {outcome}");
    }
}

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "<div>", "</div>", "<p id=a>", "<main>", "<nav>", "<h1>", "</h1>", "<h3>", "<ul>", "<ol start=9223372036854775807>",
    "<li>", "</ul>", "<blockquote>", "<pre>", "</pre>", "<code>", "</code>", "<table>", "</table>", "<tr>",
    "<td rowspan=3>", "<td colspan=-1>", "<caption>", "<a href=/x>", "<a href=#x>", "</a>", "<del>", "</del>", "<sup>",
    "<br>", "<svg>", "<math>", "<div class=comment>", "&#27;", "```", "|", " ", "\n", "潮", PROSE,
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_markup_converts_and_its_places_are_in_its_text(html in soup_of(TOKENS)) {
        let page = page(&format!("<h1>Top</h1>{html}"));
        prop_assert!(!page.text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        let headings: Vec<_> = page.headings.iter().map(|heading| heading.range.clone()).collect();
        let links: Vec<_> = page.links.iter().map(|link| link.range.clone()).collect();
        for ranges in [&headings, &links, &page.code_blocks] {
            prop_assert!(ranges.iter().all(|range| page.text.get(range.clone()).is_some()));
            prop_assert!(ranges.is_sorted_by(|a, b| a.end <= b.start));
        }
        prop_assert!(page.anchors.iter().all(|anchor| page.text.is_char_boundary(anchor.offset)));
    }
}
