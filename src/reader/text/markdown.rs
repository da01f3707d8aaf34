//! Reads Markdown. Its text passes through, except for blocks that are mostly HTML markup, and the
//! targets of a changelog's links. Those move to the rest.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use url::Url;

use crate::reader::html;
use crate::reader::page::{Anchor, Heading, Line, Page, Table};

const OPTIONS: Options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS.union(Options::ENABLE_TABLES);
/// A block of HTML smaller than this costs little context, and is left as it is.
const MIN_HTML_BYTES: usize = 200;
/// The tags that only lay text out. Any other may be a type's parameter, or a component whose
/// attributes are its content.
#[rustfmt::skip]
const LAYOUT_TAGS: &[&str] = &[
    "a", "b", "br", "center", "code", "div", "em", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "i", "img",
    "kbd", "li", "ol", "p", "picture", "small", "source", "span", "strong", "sub", "sup", "table",
    "tbody", "td", "th", "thead", "tr", "ul",
];

pub fn read(url: Url, markdown: &str) -> Page {
    let page = read_as_written(url, markdown);
    if !page.has_releases() || !markdown.contains("](") {
        return page;
    }
    // Links to commits and issues can be most of a changelog.
    let (text, links) = without_targets(markdown);
    let mut page = read_as_written(page.url, &text);
    page.append_to_rest(&links);
    page
}

/// The text in which each inline link is only its words, and those links, one on each line.
fn without_targets(markdown: &str) -> (String, String) {
    let mut text = String::new();
    let mut links = String::new();
    let mut copied = 0;
    for (event, range) in Parser::new_ext(markdown, OPTIONS).into_offset_iter() {
        let Event::Start(Tag::Link {
            link_type: LinkType::Inline,
            ..
        }) = event
        else {
            continue;
        };
        let link = &markdown[range.clone()];
        // A target on another line stays, so that the lines keep their numbers.
        if let Some((words, target)) = link[1..].rsplit_once("](")
            && !target.contains('\n')
            && range.start >= copied
        {
            text.extend([&markdown[copied..range.start], words]);
            links.extend([link, "\n"]);
            copied = range.end;
        }
    }
    (text + &markdown[copied..], links)
}

fn read_as_written(url: Url, markdown: &str) -> Page {
    let mut page = Page::from_text(url, markdown);
    convert_html_blocks(&mut page);
    let content = &page.text[..page.content_end];
    for (event, range) in Parser::new_ext(content, OPTIONS).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        let range = range.start..range.start + content[range].trim_end().len();
        match tag {
            Tag::Heading { level, .. } => page.headings.push(Heading::new(level as usize, range)),
            Tag::Table(_) => {
                let header = content[range.clone()].split_inclusive('\n').take(2);
                let header_end = range.start + header.collect::<String>().trim_end().len();
                page.tables.push(Table { range, header_end });
            }
            Tag::CodeBlock(_) => page.code_blocks.push(range),
            _ => {}
        }
    }
    page.finish_outline();
    page.use_first_heading_as_title();
    page
}

/// Writes each such block as Markdown. Its source becomes the rest, so that no URL or attribute is
/// lost.
fn convert_html_blocks(page: &mut Page) {
    let source = std::mem::take(&mut page.text);
    let mut rest = String::new();
    let mut copied = 0;
    let mut line_number = 1;
    for block in html_blocks(&source) {
        page.text += &source[copied..block.start];
        let converted = html::convert_fragment(page.url.clone(), &source[block.clone()]);
        let start = page.text.len();
        let anchors = converted.anchors.into_iter();
        let anchors = anchors.filter(|anchor| anchor.offset <= converted.content_end);
        page.anchors.extend(anchors.map(|anchor| Anchor {
            offset: start + anchor.offset,
            ..anchor
        }));
        page.text += &converted.text[..converted.content_end];
        page.text.push('\n');
        rest.extend(["\n", &source[block.clone()]]);
        line_number += source[copied..block.end].matches('\n').count();
        page.moved_lines.push(Line {
            number: line_number,
            offset: page.text.len(),
        });
        copied = block.end;
    }
    page.text += &source[copied..];
    if page.text.trim().is_empty() {
        *page = Page::from_text(page.url.clone(), &source);
        return;
    }
    page.content_end = page.text.len();
    page.text += &rest;
}

/// The blocks at the top level that are mostly layout tags.
fn html_blocks(markdown: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    if !markdown.contains('<') {
        return blocks;
    }
    let mut top_level_end = 0;
    for (event, range) in Parser::new_ext(markdown, OPTIONS).into_offset_iter() {
        if range.start < top_level_end {
            continue;
        }
        top_level_end = range.end;
        let can_be_html = matches!(event, Event::Start(Tag::HtmlBlock | Tag::Paragraph));
        if can_be_html && is_mostly_layout(markdown[range.clone()].trim()) {
            blocks.push(range);
        }
    }
    blocks
}

fn is_mostly_layout(block: &str) -> bool {
    if block.len() < MIN_HTML_BYTES || !block.starts_with('<') || block.contains('`') {
        return false;
    }
    let mut text_len = 0;
    for part in block.split('<').skip(1) {
        let (tag, text) = part.split_once('>').unwrap_or((part, ""));
        let name = tag
            .trim_start_matches('/')
            .split([' ', '\n', '\t', '/'])
            .next();
        if !name.is_some_and(|name| LAYOUT_TAGS.contains(&name)) {
            return false;
        }
        text_len += text.trim().len();
    }
    text_len * 2 < block.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(text: &str) -> Page {
        read("https://a.test/".parse().unwrap(), text)
    }

    #[test]
    fn a_wall_of_logos_moves_to_the_rest_and_lines_keep_their_numbers() {
        let logos = "<a href='/s'><img src='logo.png' width=40></a>\n".repeat(9);
        let page = page(&format!("<h3>Sponsors</h3>\n{logos}\n# Tides\nText\n"));
        assert_eq!(page.content(), "### Sponsors\n\n# Tides\nText\n");
        assert!(page.text.ends_with(&logos));
        assert_eq!(&page.text[page.find_fragment("L13-L13").unwrap()], "Text\n");
    }

    #[test]
    fn what_only_looks_like_html_stays() {
        let filler = "data-x='y' ".repeat(30);
        for text in [
            format!("<T> is {filler} a Vec<T>."),
            format!("<Param name='depth' {filler}/>"),
            format!("<p {filler}><!-- added: 2.1 --></p>"),
            format!("```\n<p {filler}></p>\n```"),
        ] {
            assert_eq!(page(&text).text, text);
        }
    }
}
