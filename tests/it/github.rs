//! `web_fetch` on a stand-in for GitHub.

use serde_json::{Value, json};

use crate::support::*;

const REPOSITORY: &str = "https://github.com/o/r";
const ISSUE: &str = "/o/r/issues/7";
const COMMENTS: &str = "/repos/o/r/issues/7/comments";
const HEADER: &str = "<div id=repository-container-header>Fork Star You must be signed in</div>";

fn page(html: &str) -> Response {
    Response::html(format!("<main>{HEADER}{html}</main>"))
}

fn page_with_data(data: Value) -> Response {
    let data = json!({"payload": {"queries": [data]}});
    page(&format!(
        "<p>The opening post, as the page shows it.</p>\
         <script type=application/json data-target=react-app.embeddedData>{data}</script>"
    ))
}

/// The page has comment 1, and `page_info` says whether there are more.
fn issue(page_info: Value) -> Response {
    let comment = json!({
        "__typename": "IssueComment", "databaseId": 1, "author": {"login": "gull"},
        "authorAssociation": "MEMBER", "createdAt": "2026-03-02T09:00:00Z", "bodyHTML": "<h1>Fix</h1>Bail it out.",
    });
    page_with_data(json!({
        "title": "The boat leaks", "state": "CLOSED", "stateReason": "NOT_PLANNED", "bodyHTML": "<p>Since May.",
        "author": {"login": "tern"}, "createdAt": "2026-03-01T09:00:00Z",
        "frontTimelineItems": {"edges": [{"node": comment}, {"node": {"__typename": "LabeledEvent"}}], "pageInfo": page_info},
    }))
}

fn long_issue() -> Response {
    issue(json!({"hasNextPage": true}))
}

fn api_page(ids: &[u64]) -> Response {
    let comment =
        |id| json!({"id": id, "user": {"login": "auk"}, "body_html": format!("Reply {id}.")});
    Response::json(200, ids.iter().map(comment).collect())
}

fn with_next_page(response: Response) -> Response {
    response.with_header("link", r#"<https://elsewhere.test/2>; rel="next""#)
}

fn world(path: &str, response: Response) -> World {
    let world = World::new(&[]);
    world.web.route(path, [response]);
    world
}

fn read(world: &World, path: &str) -> String {
    let url = format!("https://github.com{path}");
    world.serve(&[]).fetch(url).unwrap_or_else(|error| error)
}

#[test]
fn a_short_issue_is_its_whole_thread_without_the_api() {
    let world = world(ISSUE, issue(json!({"hasNextPage": false})));
    let comment = "## Comment by gull (member) on 2026-03-02\n\n### Fix\n\nBail it out.";
    let opening = "# The boat leaks\n\nState: closed (not planned).\n\nOpened by tern on 2026-03-01.\n\nSince May.";
    let text = read(&world, ISSUE);
    assert_contains(&text, &[opening, comment]);
    assert_lacks(&text, &["missing", "Fork"]);
    assert_eq!(world.web.paths(), [ISSUE]);

    let section = read(&world, &format!("{ISSUE}#issuecomment-1"));
    assert_contains(&section, &[comment]);
    assert_contains(&section, &["State: closed (not planned)."]);
    assert_lacks(&section, &["Since May."]);
    assert_eq!(text.matches("State:").count(), 1);
}

#[test]
fn a_long_thread_is_read_from_the_api_without_a_token() {
    let world = world(ISSUE, long_issue());
    let pages = [with_next_page(api_page(&[1, 2])), api_page(&[3])];
    world.web.route(COMMENTS, pages);
    let mut command = world.command(&["fetch", &format!("https://github.com{ISSUE}")]);
    let text = run(command.env("GITHUB_TOKEN", "made-up"), "").stdout;
    assert_contains(&text, &["Bail it out.", "Reply 2.", "Reply 3."]);
    assert_contains(&text, &["Every comment is here, but later events"]);
    assert_lacks(&text, &["Reply 1.", "comments are missing"]);
    let head = &world.web.requests()[2].head;
    assert_contains(head, &["api.github.com", "&page=2 "]);
    assert_lacks(head, &["authorization"]);
}

#[test]
fn comments_that_are_missing_are_said_to_be() {
    for (reply, requests) in [
        (
            Response::json(403, json!({"message": "API rate limit exceeded"})),
            1,
        ),
        (Response::json(200, json!({"comments": "moved"})), 1),
        (Response::redirect("http://elsewhere.test/"), 1),
        (Response::stall(), 1),
        (with_next_page(api_page(&[1, 2])), 5),
    ] {
        let world = world(ISSUE, long_issue());
        world.web.route(COMMENTS, [reply]);
        let url = format!("https://github.com{ISSUE}");
        let text = world.serve(&["--timeout=10"]).fetch(url).unwrap();
        assert_contains(&text, &["Later comments are missing", "Bail it out."]);
        assert_eq!(world.web.requests().len(), 1 + requests);
    }
}

#[test]
fn a_page_that_may_hide_comments_says_so() {
    let unknown = world(ISSUE, page_with_data(json!({"thread": []})));
    let text = read(&unknown, ISSUE);
    assert_contains(&text, &["are missing", "The opening post"]);

    let folded = page("<p>First review.<form class=ajax-pagination-form>9 hidden items</form>");
    let text = read(&world("/o/r/pull/8", folded), "/o/r/pull/8");
    assert_contains(&text, &["conversation is missing", "First review."]);
}

#[test]
fn a_directory_lists_its_entries_and_a_name_gives_its_url() {
    let items = json!([{"name": "deck", "contentType": "directory"}, {"name": "oar.rs", "contentType": "file"}]);
    let listing = page_with_data(json!({"tree": {"items": items, "totalCount": 1200}}));
    let world = world("/o/r/tree/main/src", listing);
    let text = read(&world, "/o/r/tree/main/src");
    assert_contains(&text, &["only 2 of the 1200", "- `deck/`\n- `oar.rs`"]);
    let query = json!({"url": format!("{REPOSITORY}/tree/main/src"), "query": "oar.rs"});
    let text = world.serve(&[]).fetch(query).unwrap();
    assert_contains(&text, &[&format!("({REPOSITORY}/blob/main/src/oar.rs)")]);
}

#[test]
fn a_wrong_path_names_the_directory_to_look_in() {
    let world = World::new(&[]);
    for url in [
        "https://github.com/o/r/blob/main/src/no.rs",
        "https://raw.githubusercontent.com/o/r/main/src/no.rs",
    ] {
        let error = world.serve(&[]).fetch(url).unwrap_err();
        assert!(
            error.ends_with(&format!("{REPOSITORY}/tree/main/src")),
            "{error}"
        );
    }
}

#[test]
fn changes_are_a_diff_even_if_their_patch_is_refused() {
    let table = "<h1>Mend the oar</h1><table>\
        <tr><td class=blob-num><td class='blob-code blob-code-deletion'><span class=blob-code-inner>  old</span>\
        <tr><td class=blob-num><td class='blob-code-inner blob-code-addition'>  new</table>";
    let world = world("/o/r/commit/0a1", page(table));
    let patch = "Subject: Mend the oar\n\n@@ -1 +1 @@\n-old\n+new";
    let replies = [
        Response::new(200, "text/plain", patch),
        Response::new(429, "text/plain", ""),
    ];
    world.web.route("/o/r/commit/0a1.patch", replies);
    assert_contains(&read(&world, "/o/r/commit/0a1"), &[patch]);
    let fence = "```diff\n-  old\n+  new\n```";
    assert_contains(&read(&world, "/o/r/commit/0a1"), &[fence]);
}

#[test]
fn a_page_begins_with_its_subject() {
    let html = "<h1>Add a sail</h1><span class=State>Merged</span><p>It is quicker than rowing.";
    let text = read(&world("/o/r/pull/8", page(html)), "/o/r/pull/8");
    assert_contains(&text, &["/pull/8\n\n# Add a sail\n\nMerged"]);
    assert_lacks(&text, &["Fork"]);
}

#[test]
fn a_gist_keeps_its_comments() {
    let html = "<pre>row()</pre><div class=js-discussion><div class=timeline-comment>\
                <time>May</time><p>This sinks the boat.</div></div>";
    let world = world("/gull/0a1", page(html));
    let text = world.serve(&[]).fetch("https://gist.github.com/gull/0a1");
    assert_contains(&text.unwrap(), &["row()", "This sinks the boat."]);
}

#[test]
fn a_file_whose_raw_form_is_refused_comes_whole_from_its_page() {
    let path = "/o/r/blob/main/oars.py";
    let lines = Vec::from_iter((1..=1100).map(|n| format!("oar{n}x")));
    let data = json!({"blob": {"truncated": true}, "source": {"rawLines": lines}});
    let whole = world(path, page_with_data(data));
    let text = read(&whole, &format!("{path}#L1099-L1100"));
    assert_contains(
        &text,
        &["\n\noar1099x\noar1100x\n", "end of this file is missing"],
    );

    let shown = world(path, page("<div class=react-code-lines>oar1x</div>"));
    assert_contains(&read(&shown, path), &["only the first 1,000", "oar1x"]);
}

#[test]
fn a_pointer_to_a_large_file_is_named_as_one() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    let world = world("/o/r/main/a.csv", Response::new(200, "text/plain", pointer));
    assert_contains(
        &read(&world, "/o/r/blob/main/a.csv"),
        &["only a Git LFS pointer"],
    );
}

#[test]
fn a_warning_that_the_page_shows_is_a_note() {
    let html = "<div class=flash-warn>This repository was archived.</div>\
                <div hidden><div class=flash-warn>Reload.</div></div><p>A library for rowing.";
    let text = read(&world("/o/r", page(html)), "/o/r");
    assert_contains(
        &text,
        &["/o/r\nGitHub warns: “This repository was archived.”\n\n"],
    );
    assert_lacks(&text, &["Reload"]);
}

#[test]
fn an_issue_names_its_fix_and_its_original() {
    let subject = |number| json!({"number": number, "url": format!("{REPOSITORY}/pull/{number}"), "state": "MERGED"});
    let mention = |number, closes| json!({"node": {"willCloseTarget": closes, "innerSource": subject(number)}});
    let timeline = json!({"edges": [mention(41, true), mention(42, false)], "pageInfo": {"hasNextPage": false}});
    let mut issue = json!({"title": "Leak", "state": "CLOSED", "duplicateOf": {"number": 3}, "frontTimelineItems": timeline});
    issue["bodyHTML"] = format!("{}<p>Bail it out.", "<p>It leaks.".repeat(2000)).into();
    let world = world(ISSUE, page_with_data(issue));
    for query in ["", "bail"] {
        let arguments = json!({"url": format!("https://github.com{ISSUE}"), "query": query});
        let text = world.serve(&[]).fetch(arguments).unwrap();
        let fix = format!("#41 (merged) {REPOSITORY}/pull/41");
        assert_contains(&text, &["State: closed.", "Duplicate of #3", &fix]);
        assert_lacks(&text, &["#42", "missing"]);
    }
}

#[test]
fn events_and_threads_that_the_page_lacks_are_announced_and_hidden_comments_marked() {
    let timeline = json!({"edges": null, "totalCount": 1, "pageInfo": {"hasNextPage": false}});
    let issue = json!({"title": "Leak", "state": "OPEN", "frontTimelineItems": timeline});
    let world = world(ISSUE, page_with_data(issue));
    assert_contains(&read(&world, ISSUE), &["comments are missing"]);
    let spam = json!([{"id": 1, "body": "Buy oars.", "minimized": {"reason": "spam"}}]);
    world.web.route(COMMENTS, [Response::json(200, spam)]);
    let text = read(&world, ISSUE);
    assert_contains(&text, &["(hidden by a maintainer)"]);
    assert_lacks(&text, &["missing"]);

    let threads = "<div data-hidden-comment-ids=1>a.rs</div><div data-hidden-comment-ids=2><p class=comment-body>No.</div>";
    world.web.route("/o/r/pull/8", [page(threads)]);
    assert_contains(
        &read(&world, "/o/r/pull/8"),
        &["1 resolved or outdated review thread are missing"],
    );
}

#[test]
fn a_job_gives_its_errors_and_its_steps() {
    let path = "/o/r/actions/runs/1/job/2";
    let html = "<h1>Row</h1><div data-target=job-annotations.bodyContainer hidden>The oar broke.</div>\
                <check-step data-name=Pull data-conclusion=failure></check-step><check-step data-name=Rest></check-step>";
    let text = read(&world(path, page(html)), path);
    assert_contains(
        &text,
        &[
            "log is missing",
            "The oar broke.",
            "Step Pull: failure\n\nStep Rest: not finished",
        ],
    );
}

#[test]
fn our_own_rewrite_is_no_redirect() {
    let diff = Response::new(200, "text/plain", "diff --git a/x b/x\n+sail");
    let world = world("/raw/8.diff", diff);
    let moved = Response::redirect("https://raw.githubusercontent.com/raw/8.diff");
    world.web.route("/o/r/pull/8.diff", [moved]);
    let text = read(&world, "/o/r/pull/8/files");
    assert_contains(&text, &["+sail"]);
    assert_lacks(&text, &["redirected"]);
}

#[test]
fn a_missing_page_may_be_private() {
    let world = world("/", Response::new(404, "text/plain", "Not Found"));
    for path in [ISSUE, "/o/r", "/o/r/blob/main/src/a.rs"] {
        assert_contains(&read(&world, path), &["404", "private"]);
    }
}
