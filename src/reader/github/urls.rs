//! GitHub's URLs. Each one that is asked for is built from the page's URL, and never from its data.

use url::Url;

use crate::web_url::web_url;

const RAW_HOST: &str = "raw.githubusercontent.com";

pub fn is_page(url: &Url) -> bool {
    matches!(
        url.host_str(),
        Some("github.com" | "www.github.com" | "gist.github.com")
    )
}

pub fn is_own_host(url: &Url) -> bool {
    let host = format!(".{}", url.host_str().unwrap_or_default());
    host.ends_with(".github.com") || host.ends_with(".githubusercontent.com")
}

pub fn is_issue(url: &Url) -> bool {
    comments_url(url, 1).is_some()
}

pub fn is_directory(url: &Url) -> bool {
    matches!(path_of(url).as_slice(), [_, _, "tree", _, ..])
}

pub fn is_file(url: &Url) -> bool {
    matches!(path_of(url).as_slice(), [_, _, "blob", _, _, ..])
}

/// The plain text behind the page of a file or of changes. A patch keeps the commits' messages.
pub fn source_url(url: &Url) -> Option<Url> {
    let path = path_of(url);
    let [owner, repository, rest @ ..] = path.as_slice() else {
        return None;
    };
    let is_source = rest
        .last()
        .is_some_and(|name| name.ends_with(".diff") || name.ends_with(".patch"));
    let source = match rest {
        ["blob", file @ ..] => {
            return web_url(&format!(
                "https://{RAW_HOST}/{owner}/{repository}/{}",
                file.join("/")
            ));
        }
        _ if is_source => return None,
        ["commit", hash] => format!("commit/{hash}.patch"),
        ["pull", _, "commits" | "changes", hash] if !hash.contains("..") => {
            format!("commit/{hash}.patch")
        }
        ["compare", _, ..] => format!("{}.diff", rest.join("/")),
        ["pull", number, "files" | "changes"] => format!("pull/{number}.diff"),
        ["pull", number, "commits"] => format!("pull/{number}.patch"),
        _ => return None,
    };
    web_url(&format!("https://github.com/{owner}/{repository}/{source}"))
}

/// One page of an issue's comments in the REST API, counted from 1.
pub fn comments_url(issue: &Url, page: usize) -> Option<Url> {
    let [owner, repository, "issues", number] = path_of(issue)[..] else {
        return None;
    };
    let number: u64 = number.parse().ok()?;
    web_url(&format!(
        "https://api.github.com/repos/{owner}/{repository}/issues/{number}/comments?per_page=100&page={page}"
    ))
}

/// The directory in which a file or a directory was looked for.
pub fn directory_around(url: &Url) -> Option<Url> {
    let mut path = path_of(url);
    if url.host_str() == Some(RAW_HOST) {
        path = segments_of(url);
        path.insert(path.len().min(2), "blob");
    }
    let (owner, repository, directory) = match path.as_slice() {
        [
            owner,
            repository,
            "blob",
            "refs",
            "heads" | "tags",
            directory @ ..,
            _,
        ]
        | [
            owner,
            repository,
            "blob" | "raw" | "tree",
            directory @ ..,
            _,
        ] => (owner, repository, directory.join("/")),
        _ => return None,
    };
    if directory.is_empty() {
        return None;
    }
    web_url(&format!(
        "https://github.com/{owner}/{repository}/tree/{directory}"
    ))
}

/// The segments of a path on github.com, or none for another host.
fn path_of(url: &Url) -> Vec<&str> {
    match url.host_str() {
        Some("github.com" | "www.github.com") => segments_of(url),
        _ => Vec::new(),
    }
}

pub fn segments_of(url: &Url) -> Vec<&str> {
    url.path()
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(rewrite: fn(&Url) -> Option<Url>, url: &str) -> String {
        let url = rewrite(&format!("https://{url}").parse().unwrap());
        url.map_or(String::new(), |url| url[url::Position::BeforeHost..].into())
    }

    #[test]
    #[rustfmt::skip]
    fn sources() {
        for (page, expected) in [
            ("github.com/o/r/blob/main/a b.rs?plain=1", "raw.githubusercontent.com/o/r/main/a%20b.rs"),
            ("github.com/o/r/blob/main/a.patch", "raw.githubusercontent.com/o/r/main/a.patch"),
            ("www.github.com/o/r/commit/0a1/", "github.com/o/r/commit/0a1.patch"),
            ("github.com/o/r/compare/v1...feature/x?w=1", "github.com/o/r/compare/v1...feature/x.diff"),
            ("github.com/o/r/pull/8/changes", "github.com/o/r/pull/8.diff"),
            ("github.com/o/r/pull/8/commits", "github.com/o/r/pull/8.patch"),
            ("github.com/o/r/pull/8/commits/0a1", "github.com/o/r/commit/0a1.patch"),
            ("github.com/o/r/commit/0a1.diff", ""),
            ("github.com/o/r/pull/8", ""),
            ("github.com.a.test/o/r/blob/main/a", ""),
        ] {
            assert_eq!(rewritten(source_url, page), expected, "{page}");
        }
    }

    #[test]
    #[rustfmt::skip]
    fn directories() {
        for (file, expected) in [
            ("github.com/o/r/blob/main/src/a.rs", "github.com/o/r/tree/main/src"),
            ("raw.githubusercontent.com/o/r/refs/heads/main/a.rs", "github.com/o/r/tree/main"),
            ("github.com/o/r/tree/main/src/b", "github.com/o/r/tree/main/src"),
            ("github.com/o/r/tree/main", ""),
            ("raw.githubusercontent.com/o", ""),
        ] {
            assert_eq!(rewritten(directory_around, file), expected, "{file}");
        }
    }
}
