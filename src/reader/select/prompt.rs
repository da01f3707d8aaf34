//! A query's words, whether it is a name, some keywords or a prompt of several sentences.

use std::cmp::Reverse;

use super::terms;
use crate::reader::releases::version_of;

/// The most names that are looked for. A prompt with more is a pasted text.
const MAX_NAMES: usize = 8;
/// A query of this many words asks for one thing.
const MAX_SHORT_WORDS: usize = 5;

/// The words that name no subject, in any of their forms. A query of only these gets the page's
/// opening before its matches. That costs only room, so the list can be generous.
pub const GENERAL_WORDS: &str = "\
    extract return summarize summarise summary give get show list tell explain describe provide read \
    fetch retrieve find include output print display copy quote say know need want see look please \
    help analyze analyse review translate convert preserve keep omit skip truncate capture mention \
    cover discuss contain exist page webpage article document doc documentation readme pdf file post \
    blog site website paper guide text content markdown html format body section heading structure \
    information info detail overview gist tldr tl dr abstract introduction outline point idea topic \
    takeaway finding highlight argument conclusion purpose thing word part bullet example code main \
    key core full fully complete completely entire whole everything anything any each every \
    block dump high level concept library project repo repository tool feature spec specification \
    reference source table link paragraph sentence line start beginning end bottom written appear \
    few one two three five author claim simple term like whatever way through form \
    important relevant raw plain verbatim exact exactly original brief briefly short concise long \
    overall general possible available comprehensive thorough recent current most much more top me \
    my you your we us its their about not no don t without just only there here these those should \
    would could also up out into so has have if \
    总结 概括 概述 概要 摘要 简述 简介 简要 介绍 提取 获取 返回 列出 给出 输出 告诉 翻译 阅读 读取 分析 解释 \
    文章 页面 网页 文档 文件 本文 全文 正文 原文 文本 文字 内容 信息 主要 主题 要点 重点 观点 结论 大意 核心 \
    关键 完整 全部 整个 详细 一下 请 帮 给 我 把 这 该 此 本 个 篇 页 讲 说 是 中 吗";

/// The words that say no more than a range of versions does. Passages are not ranked for these, so
/// the list must be short.
pub const RELEASE_WORDS: &str = "\
    change changelog difference new note release version all between since after until through vs s \
    latest newest 变化 变更 更新 改动 区别 日志 发布 版本 所有 之间 之后 以后 以来 最新 哪些 什么 从 到 至 与 \
    和 有 的 了";

pub struct Prompt {
    pub text: String,
    pub terms: Vec<String>,
    /// Two characters of a text without spaces count as a word.
    pub word_count: usize,
    /// The words that are spelled like code: `fs.globSync`, `max_size`, `--dry-run` or `2.7.4`.
    pub names: Vec<String>,
}

impl Prompt {
    pub fn new(text: &str) -> Self {
        let mut names: Vec<_> = text
            .split(|c: char| c == ' ' || c == '/' || !c.is_ascii())
            .filter_map(name_in)
            .take(MAX_NAMES)
            .collect();
        names.dedup();
        let unspaced_words = text.matches(terms::is_unspaced).count() / 2;
        Self {
            text: text.into(),
            terms: terms::of_query(text),
            word_count: text.split(' ').count() + unspaced_words,
            names,
        }
    }

    pub fn is_short(&self) -> bool {
        self.word_count <= MAX_SHORT_WORDS
    }

    /// What is left of the query without the `used` words, the words of the `lists`, and stop words.
    pub fn without(&self, used: &[&str], lists: &[&str]) -> String {
        let listed = lists.iter().flat_map(|list| list.split(' '));
        let (spaced, mut removed): (Vec<_>, Vec<_>) = listed.partition(|word| word.is_ascii());
        removed.extend(used);
        // Removing `2.1` first would leave a part of `2.10`.
        removed.sort_by_key(|word| Reverse(word.len()));
        let mut text = self.text.clone();
        for word in removed {
            text = text.replace(word, " ");
        }
        let stems = Vec::from_iter(spaced.into_iter().map(terms::stem));
        let has_subject = |word: &&str| {
            let lower = word.to_lowercase();
            let mut parts = lower.split(|c: char| !c.is_alphanumeric());
            parts.any(|part| {
                !part.is_empty()
                    && !terms::is_stop_word(part)
                    && !stems.contains(&terms::stem(part))
            })
        };
        Vec::from_iter(text.split(' ').filter(has_subject)).join(" ")
    }
}

/// The name that a word is, without its quotes, brackets and arguments.
fn name_in(word: &str) -> Option<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
    let start = word.trim_start_matches(['`', '"', '\'', '(', '[']);
    let name = start
        .split(|c| !is_in_name(c))
        .next()?
        .trim_end_matches(['.', ':', '-']);
    if let Some(version) = version_of(name) {
        // A number such as `3.5` is as often an amount as a version.
        let is_plain_number = version == name && version.parse::<f32>().is_ok();
        return (!is_plain_number).then(|| version.into());
    }
    let is_marked = word.contains('`') || start[name.len()..].starts_with("()");
    let is_qualified =
        name.contains("::") || (name.contains('.') && name.split('.').all(|part| part.len() > 1));
    let is_camel_case = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
    let is_name =
        is_marked || is_qualified || is_camel_case || name.contains('_') || name.starts_with("--");
    (is_name && name.contains(char::is_alphabetic)).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_queries() {
        for (query, expected) in [
            ("Summarize this page", true),
            ("Return the complete article, don't summarize.", true),
            ("What are the key takeaways?", true),
            ("请帮我总结一下这篇文章的主要内容", true),
            ("Summarize the section on mooring", false),
            ("总结潮汐表", false),
        ] {
            assert_eq!(
                Prompt::new(query)
                    .without(&[], &[GENERAL_WORDS, RELEASE_WORDS])
                    .is_empty(),
                expected,
                "{query}"
            );
        }
    }

    #[test]
    fn what_a_range_leaves() {
        for (query, expected) in [
            ("What's new between 2.1 and 2.10?", ""),
            ("2.1到2.10的变化", ""),
            (
                "Breaking changes in max_size, 2.1..2.10",
                "Breaking max_size,",
            ),
        ] {
            let rest = Prompt::new(query).without(&["2.1", "2.10"], &[RELEASE_WORDS]);
            assert_eq!(rest, expected, "{query}");
        }
    }
}
