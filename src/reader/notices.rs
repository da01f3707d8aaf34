//! Recognises a short page that only stands in the way of the real one: a redirect, a check for
//! robots or a shell that a script fills.
//!
//! These are guesses. So a page is refused only if the error can quote all of it, and otherwise it
//! comes with a warning.

use super::html::WebPage;
use super::page::Page;
use super::{Converted, MAX_QUOTED_CHARS, page_failure, quoted, site_says};
use crate::error::{Failure, Kind};
use crate::text::{char_count, is_cjk, one_line};

/// A page with more content than this is no notice, whatever it mentions.
const MAX_NOTICE_CHARS: usize = 600;
/// The longest placeholder, such as "Loading…" with the name of the app.
const MAX_PLACEHOLDER_CHARS: usize = 30;
/// With this many bytes of script for each character, a short page is probably not complete.
const MAX_SCRIPT_RATIO: usize = 20;
/// A later refresh ends a session or reloads a status, and moves nothing.
const MAX_REDIRECT_SECONDS: f32 = 59.0;
/// The phrases that address a visitor. One shows a check for robots.
#[rustfmt::skip]
const CHALLENGES: &[&str] = &[
    "you are human", "you're human", "you are a human", "you are not a robot", "you're not a robot",
    "you are not a bot", "you're not a bot", "are you a robot", "are you human", "checking your browser",
    "verifying your browser", "是真人", "不是机器人", "请完成验证", "请完成安全验证",
];
/// The phrases that a real page can have as its subject. It takes two to show a check.
#[rustfmt::skip]
const CHECK_TOPICS: &[&str] = &[
    "human verification", "security check", "captcha", "unusual traffic",
    "环境异常", "完成验证", "安全验证", "人机验证", "访问验证", "滑块验证", "拖动滑块",
];
#[rustfmt::skip]
const DEMANDS: &[&str] = &[
    "enable javascript", "turn on javascript", "requires javascript", "needs javascript", "without javascript",
    "javascript is required", "javascript is disabled", "javascript enabled", "启用javascript", "启用 javascript",
    "开启javascript", "开启 javascript",
];

pub fn judge(web_page: WebPage) -> Result<Converted, Failure> {
    let WebPage {
        mut page,
        refresh,
        description,
        markdown_href,
        script_bytes,
    } = web_page;
    let description = description.as_deref().and_then(quoted);
    let about = description.map(|words| format!("It describes itself as {words}"));
    page.notes.extend(about.clone());
    let about = about.map_or(String::new(), |about| format!(" {about}"));
    let length = length_of(page.content());
    let has_structure = !page.code_blocks.is_empty() || !page.tables.is_empty();
    if length > MAX_NOTICE_CHARS {
        return Ok(Converted::Page(Box::new(page)));
    }
    if let Some(target) = refresh.and_then(|refresh| page.url_of(redirect_target(&refresh)?))
        && target != page.url
    {
        return Ok(Converted::Redirect(target));
    }

    let markdown_url = markdown_href.and_then(|href| page.url_of(&href));
    let markdown_url = markdown_url.filter(|url| url.as_str().len() <= MAX_QUOTED_CHARS);
    let offer = markdown_url.map(|url| format!("It links to Markdown at {url}"));
    let is_quotable = length_of(&page.text) <= MAX_QUOTED_CHARS && !has_structure;
    if is_robot_check(&page) {
        if is_quotable {
            return Ok(Converted::RobotCheck(page.text));
        }
        page.notes
            .push("This may be a check for robots, and not the page.".into());
    } else if script_bytes.is_some() && is_quotable && is_shell(&page) {
        let cause = format!(
            "the page needs JavaScript to show its content.{}{about}",
            site_says(&page.text)
        );
        let advice = "Try another source, or a plain version such as the site's API or repository.";
        return Err(Failure::advise(
            Kind::Unreadable,
            cause,
            offer.as_deref().unwrap_or(advice),
        ));
    } else if page.text.is_empty() {
        return Err(page_failure(
            Kind::Unreadable,
            format!("the page has no text. It may need JavaScript.{about}"),
        ));
    } else if script_bytes
        .is_some_and(|bytes| bytes > length * MAX_SCRIPT_RATIO || mentions(&page.text, DEMANDS))
        && !has_structure
    {
        page.notes.insert(
            0,
            "There is little text, so the page may need JavaScript to show more.".into(),
        );
        page.notes.extend(offer);
    }
    Ok(Converted::Page(Box::new(page)))
}

/// A CJK character says about as much as three letters.
fn length_of(text: &str) -> usize {
    char_count(text) + 2 * text.chars().filter(|c| is_cjk(*c)).count()
}

/// The URL in `0; url=/new`, where `url=` is optional. It is empty for the page itself.
fn redirect_target(refresh: &str) -> Option<&str> {
    let rest = refresh.trim_start_matches(|c: char| c.is_ascii_digit() || " .".contains(c));
    let seconds = refresh[..refresh.len() - rest.len()]
        .trim()
        .parse()
        .unwrap_or(0.0);
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let target = match rest.split_once('=') {
        Some((name, target)) if name.trim().eq_ignore_ascii_case("url") => target,
        _ => rest,
    };
    (seconds <= MAX_REDIRECT_SECONDS).then(|| target.trim_matches([' ', '"', '\'']))
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let words = one_line(text).to_lowercase().replace('’', "'");
    phrases.iter().any(|phrase| words.contains(phrase))
}

fn is_robot_check(page: &Page) -> bool {
    let words = format!("{} {}", page.title, page.content());
    let topics = CHECK_TOPICS
        .iter()
        .filter(|topic| mentions(&words, &[topic]));
    mentions(&words, CHALLENGES) || topics.count() > 1
}

fn is_shell(page: &Page) -> bool {
    let is_placeholder = char_count(&page.text) <= MAX_PLACEHOLDER_CHARS
        && mentions(&page.text, &["loading", "加载"]);
    page.text.is_empty() || is_placeholder || mentions(page.content(), DEMANDS)
}
