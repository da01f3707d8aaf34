//! Examples of the whole conversion. `properties` has the invariant.

use super::*;

const PROSE: &str =
    "The harbour office publishes its tables every spring, and corrects them after storms. ";

fn url() -> Url {
    "https://a.test/docs/page".parse().unwrap()
}

fn page(html: &str) -> Page {
    convert(url(), &parse(html)).page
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
            "| A | B | B |\n|---|---|---|\n| A | 1 | 2 |",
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
        assert_eq!(page(html).content().trim_end(), expected, "{html}");
    }
}

fn assert_converts(examples: &[(&str, &str)]) {
    for (html, expected) in examples {
        assert_eq!(page(html).content().trim_end(), *expected, "{html}");
    }
}

#[test]
#[rustfmt::skip]
fn code_and_its_line_numbers() {
    let fenced = "```\na\n\n  b\n```";
    assert_converts(&[
        ("<div class=fragment><div class=line><span class=lineno> 1</span>a</div>\n <div class=line></div>\n<div class=line>  b</div><div class=ttc>Tip</div></div>", fenced),
        ("<table><tr><td class=blob-num><td class=blob-code>a<tr><td class=blob-num><td class=blob-code><tr><td class=blob-num>3<td class=blob-code>  b</table>", fenced),
        ("<pre><code>a</code><code></code><code>  b</code></pre>", fenced),
        ("<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line>  b</span></pre>", fenced),
        ("<pre><span class=line>a</span><span class=line></span><span class=line>  b</span></pre>", fenced),
        ("<div style='white-space: pre'><div>a</div><br><div>  b</div></div>", fenced),
        ("<div><code>a\n\n  b</code></div>", fenced),
        ("<pre><span style='user-select:none'>1</span>a\n<span class=ln>2</span>\n  b</pre>", fenced),
        ("<table><tr><td class=gutter><pre>1\n2</pre><td class=code><pre>a\n\n  b</pre></table>", fenced),
        ("<p>Try:</p><textarea>a\n b</textarea><p>Done.", "Try:\n\n```\na\n b\n```\n\nDone."),
        ("<pre><span class='line diff remove'>a</span>\n<span class='line diff add'>b</span></pre>", "```\n~~a~~\nb\n```"),
        ("<pre><span class=gutter>$ </span>2<sup>31</sup> <del>old</del></pre>", "```\n$ 2^31 ~~old~~\n```"),
        ("<div class=poem><div class=line>Roll on</div><div class=line>deep sea</div></div>", "Roll on\n\ndeep sea"),
        ("<div class=gutter>12</div><p>Bus", "12\n\nBus"),
        ("<pre><code class=line-numbers>42</code></pre>", "```\n42\n```"),
        ("<pre>1\n2</pre><pre>a\nb</pre>", "```\n1\n2\n```\n\n```\na\nb\n```"),
        ("<p>Run:</p><button><code>make all</code></button>", "Run:\n\n`make all`"),
        ("<p>Run:</p><input readonly value='make all'><input value=typed>", "Run:\n\nmake all"),
    ]);
}

#[test]
#[rustfmt::skip]
fn code_stays_code() {
    let fenced = "```\na\n  b\n```";
    assert_converts(&[
        ("<figure><span></span><code>a\n  b\n</code></figure>", fenced),
        ("<p>Run: <code>a\n  b</code>", "Run:\n\n```\na\n  b\n```"),
        ("<p>Then run <code>make\nall</code> twice.", "Then run `make all` twice."),
        ("<div class=whitespace-pre><b>a</b>\n <b> b</b>\n  <p>c</div>", "a\n  b\n\nc"),
        ("<div class=mermaid>a\n  b</div>", fenced),
        ("<table><tr><td class=lines-num><td><td class=lines-code><code>a\n</code><tr><td class=lines-num><td><td class=lines-code><code>  b\n</code></table>", fenced),
        ("<code>f(</code><code>a, </code><code>b)</code> or <code>-x</code> <code>-y</code>", "`f(a, b)` or `-x` `-y`"),
        ("<code>name</code><code>string</code>", "`name` `string`"),
        ("<pre><span class=tooltip>a<span class=tooltiptext>int</span></span>\n  <span class=type-popup>char</span>b</pre>", fenced),
        ("<pre>npm i <a data-cfemail=2a5a6a1b>[email protected]</a></pre>", "```\nnpm i p@1\n```"),
    ]);
}

#[test]
#[rustfmt::skip]
fn formulas() {
    assert_converts(&[
        (r"<span class=katex><math><mi>x</mi><annotation encoding=application/x-tex>\sqrt x</annotation></math><span>x</span></span>", r"$\sqrt x$"),
        (r"<span class=mwe-math-element><span style=display:none><math alttext='{\displaystyle a^2}'></math></span><img alt=a^2></span>", "$a^2$"),
        ("<span class=MathJax_Preview>a</span><span class=MathJax>a</span><script type=math/tex>a_1</script>", "$a_1$"),
        ("So <img class=math alt=a/b> and <span data-tex=c><svg></svg></span>", "So $a/b$ and $c$"),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mrow><mi>n</mi><mo>+</mo><mn>2</mn></mrow></mfrac></math>", "$1 (1/(n+2))$"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup><msqrt><mn>2</mn></msqrt></math>", "$10^6 √(2)$"),
        ("<span class=katex><span class=mfrac><span class=vlist><span>9</span><span></span><span>q</span></span></span></span>", "$(q/9)$"),
        (r"<p><img src=a.png alt='\pi r'><p><img src=b.png alt=$n$><p><img src=//a.test/latex.php?x alt=x>", "$\\pi r$\n\n$n$\n\n$x$"),
        ("<mjx-container class=MathJax><svg><g data-latex=a+b><g data-latex=a></g></g></svg></mjx-container>", "$a+b$"),
        ("So <mjx-container class=MathJax><svg><path></path></svg></mjx-container> holds", "So [a formula that is only drawn] holds"),
    ]);
}

#[test]
#[rustfmt::skip]
fn nothing_joins_a_number() {
    assert_converts(&[
        ("2<sup><b>8</b></sup> and 11<sub>2</sub>.", "2^8 and 11_2."),
        ("2<sup>n+1</sup>, 2<sup>3</sup>4, 5<span style='vertical-align:super'>-2</span>", "2^(n+1), 2^(3)4, 5^-2"),
        ("4.5<sup><a href=#n1>1</a></sup> 6<a href=#n2>2</a> 7<a href=#n3><sup>3</sup></a> 8<sup>[4]</sup>", "4.5[^1] 6[^2] 7[^3] 8[4]"),
        ("The 1<sup>st</sup>, in part <a href=#p2>2</a> of Tide<sup>®</sup>", "The 1st, in part 2 of Tide®"),
        ("Deck 4<span class=badge>2 left</span>", "Deck 4 2 left"),
        ("<span aria-hidden=true>9</span><span class=sr-only>9 seats</span>", "9 seats"),
        ("2<span class=sup>8</span> and 11<small style=vertical-align:sub>2</small>", "2^8 and 11_2"),
        ("<div class=flex><span>4</span><b>128</b></div><p><span>4</span><b>128</b>", "4 128\n\n4128"),
        ("<p>Deck 4<span class=d-block>2 left</span>", "Deck 4 2 left"),
    ]);
}

#[test]
#[rustfmt::skip]
fn items_keep_the_numerals_that_the_text_refers_to() {
    assert_converts(&[
        ("<ol reversed><li>b<li>a</ol>", "2. b\n1. a"),
        ("<ol type=a start=26><li>Bus<li>Boat</ol>", "z. Bus\n27. Boat"),
        ("<ol class=upperalpha><li>Bus<li>Boat</ol>", "A. Bus\nB. Boat"),
        ("<ol style='list-style-type: lower-roman'><li>Bus<li value=49>Boat</ol>", "i. Bus\nxlix. Boat"),
        ("<ol type=I start=0><li>Bus<li>Boat</ol>", "0. Bus\nI. Boat"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_line_keeps_what_stands_for_its_words() {
    assert_converts(&[
        ("Tap <span><picture><img alt=Share></picture></span> twice.", "Tap Share twice."),
        ("<ul><li><img alt=No><span>Pets</span></ul>", "- No Pets"),
        ("<h2><img alt=Fares></h2><p><img alt='A gull'><p>Two coins.", "## Fares\n\nTwo coins."),
        ("Leave at <select><option>nine<option>ten</select> daily.", "Leave at nine ten daily."),
        ("<h3><code>ebb()</code> <span role=img aria-label=Deprecated></span></h3>", "### `ebb()` Deprecated"),
        ("<div><span><svg aria-label=failed></svg></span><b>Build</b></div>", "failed Build"),
        ("<div><svg aria-label=Share></svg><b>Share it</b></div><div><img alt=Gull><b>Tern</b></div>", "Share it\n\nTern"),
        ("See <a href=#law>§</a> 12.", "See § 12."),
    ]);
}

#[test]
#[rustfmt::skip]
fn struck_text_is_marked_on_each_line() {
    assert_converts(&[
        ("<b style='color:red; text-decoration: Line-Through'>9</b>7", "~~9~~7"),
        ("<del><p>a <code>b</code></p><ul><li>c<br>d</ul><pre>e\n f</pre></del>g", "~~a `b`~~\n\n- ~~c~~\n  ~~d~~\n\n```\n~~e~~\n ~~f~~\n```\n\ng"),
        ("<table><tr style=text-decoration:line-through><td>a<td>b</table>", "| ~~a~~ | ~~b~~ |\n|---|---|"),
    ]);
}

#[test]
#[rustfmt::skip]
fn every_panel_follows_its_name() {
    let panels = "Bus:\n\nAt nine.\n\nBoat:\n\nAt ten.";
    assert_converts(&[
        ("<div role=tablist><button aria-controls=a>Bus</button><button aria-controls=b>Boat</button></div><p id=a>At nine.<p id=b hidden>At ten.", panels),
        ("<div><ul role=tablist><li role=tab>Bus<li role=tab>Boat</ul></div><div><p role=tabpanel>At nine.<p role=tabpanel hidden>At ten.</div>", panels),
        ("<ul class='nav nav-tabs'><li><a href=#a>Bus</a><li><a href=#b>Boat</a></ul><div><p id=a>At nine.<p id=b style=display:none>At ten.</div>", panels),
        ("<div role=tablist><div><b role=tab>Bus</b><b role=tab>Boat</b></div><button></button></div><p role=tabpanel>At nine.<p role=tabpanel hidden>At ten.", panels),
        ("<div class=tabbed-labels><label for=a>Bus</label><label for=b>Boat</label></div><div><div>At nine.</div><div>At ten.</div></div>", panels),
        ("<div role=tablist><button role=tab>Bus</button><button role=tab>Boat</button></div><p>At nine.", "Bus Boat\n\nAt nine."),
        ("<h3><button>Pets</button></h3><p hidden=until-found>Yes.</p><button>Bikes?</button><p hidden>No.", "### Pets\n\nYes.\n\nBikes?\n\nNo."),
        ("<p>Press <button>Book</button> now.<p hidden>Sold out.</p><button>Copy</button>", "Press Book now."),
    ]);
}

#[test]
fn rustdoc_gives_the_version_after_the_item() {
    let html = "<section><span class=rightside><span class=since title=Stable>1.2.0</span> · \
                <a href=/src>Source</a></span><h4 class=code-header>fn sail()</h4></section>\
                <div class=rightside>Beside it.</div>";
    assert_converts(&[(html, "#### fn sail()\n\nSince 1.2.0\n\nBeside it.")]);
}

#[test]
#[rustfmt::skip]
fn every_cell_is_in_its_column() {
    let table = |rows: &str| page(&format!("<table><thead><tr><th>A<th>B<th>C<tbody>{rows}</table>")).content().trim_end().to_owned();
    for (rows, expected) in [
        ("<tr><td class=ad><td class=tags><a href=#x>b</a><td class=line-number>3", "| | b | 3 |"),
        ("<tr><td class=comment><time>May</time><td>b<td>c", "| May | b | c |"),
        ("<tr><td>1<td rowspan=0>b<td>2<tr><td>3<td>4<tr><td>5", "| 1 | b | 2 |\n| 3 | b | 4 |\n| 5 | b |"),
        ("<tr><td colspan=99>All<tr><td colspan=2>Yes<td>No", "| All | | |\n| Yes | Yes | No |"),
        ("<tr><td><img alt=Yes><td><svg><title>No</title></svg><td><i class='fa fa-check'></i>", "| Yes | No | check |"),
        ("<tr><td><pre>x</pre><td><pre>y\nz</pre><td>c", "| `x` | (code 1, below) | c |\n\nCode 1:\n\n```\ny\nz\n```"),
        ("<tr><td>a<td hidden>0<td><table><tr><td>b<td>b</table><td>c", "| a | b · b | c |"),
        ("<tr><td><ul><li>a b<li>c.<li>d</ul><td><table><tr><td>1<td>2<tr><td>3<td>4</table><td>c", "| a b; c. d | 1 · 2; 3 · 4 | c |"),
        ("<tr><td><i class=fa-star></i><i class=fa-star></i><td><i class=fa-check></i><br><td><i class=fa-bus></i><b>c</b>", "| star star | check | c |"),
        ("<tr><td><h2>a</h2><td><div><svg><path></path></svg></div><td>", "| a | (icon) | |"),
    ] {
        assert_eq!(table(rows), format!("| A | B | C |\n|---|---|---|\n{expected}"), "{rows}");
    }
    let tall = table(&format!("<tr><td rowspan=300>a{}", "<td>b<td>c<tr>".repeat(300)));
    assert!(tall.ends_with("\n| a | b | c |"));
}

#[test]
fn no_table_or_formula_multiplies_the_output() {
    let wide = format!("<td rowspan=0 colspan=1000>{}", "w".repeat(70));
    for html in [
        format!(
            "<table><tr>{}{}",
            wide.repeat(500),
            "<tr><td>x".repeat(2000)
        ),
        format!(
            "<table><tr>{}{}",
            "<th>h".repeat(900),
            "<tr><td colspan=899>x<td>y".repeat(900)
        ),
        format!("<table><tr>{}{}", wide.repeat(20), "<tr><td>x".repeat(2000)),
        format!("<math>{}", "<mfrac><mi>xy</mi>".repeat(500)),
    ] {
        assert!(page(&html).text.len() < html.len() * 40);
    }
}

/// The content and the rest, each on one line.
fn parts(html: &str) -> [String; 2] {
    let page = page(html);
    [page.content(), &page.text[page.content_end..]].map(crate::text::one_line)
}

#[test]
#[rustfmt::skip]
fn a_page_is_assembled_as_a_browser_would() {
    for (html, expected) in [
        ("<p>Top</p><!--$?--><template id=B:a></template>Wait<!--/$--><p>End</p><div hidden id=S:a><p>Late</div>", ["Top Late End", "Wait"]),
        ("<table><tr><th>A<th>B</tr><template id=P:1></template></table><table hidden><tbody id=S:1><tr><td>1<td>2</table>", ["| A | B | |---|---| | 1 | 2 |", ""]),
        ("<x-card><template shadowrootmode=open><h2>Fares</h2><slot>None</slot></template>Two coins.</x-card>", ["## Fares Two coins.", "None"]),
        ("<p>Top</p><iframe src=map>Fallback</iframe><iframe src=/t height=0></iframe>", ["Top [Frame: https://a.test/docs/map]", ""]),
        ("<frameset><frame src=a><frame src=b></frameset>", ["[Frame: https://a.test/docs/a] [Frame: https://a.test/docs/b]", ""]),
        ("<p>Top<template><p>Inert</template>", ["Top", ""]),
        ("<p class='md:hidden'>Narrow<p class='hidden md:block'>Wide<p class=hidden>Never", ["Wide", "Narrow Never"]),
        ("<p class=d-md-none>Narrow<p class='d-none d-lg-flex'>Wide", ["Wide", "Narrow"]),
        ("<p>Top</p><noscript><iframe src=/t></noscript><p>End", ["Top End", ""]),
    ] {
        assert_eq!(parts(html), expected, "{html}");
    }
}

#[test]
#[rustfmt::skip]
fn nothing_gets_another_meaning() {
    assert_converts(&[
        ("<p>It costs $<a href=#plans>20</a> a month.", "It costs $20 a month."),
        ("<p>Top</p><div class=tabs><button>On</button><button>Off</button></div><div>Wide</div><div>Deep</div>", "Top\n\nWide\n\nDeep"),
        ("<div role=tablist><b role=tab><style>b{}</style>Bus</b></div><p role=tabpanel>At nine.", "Bus:\n\nAt nine."),
        ("<p>Top</p><pre hidden>Failed</pre><pre hidden class=lang-css>a{}</pre>", "Top\n\n```css\na{}\n```"),
        ("<p>Top</p><div hidden>It failed.<pre>trace</pre></div>", "Top"),
        ("<math><mfrac linethickness=0.5px><mn>7</mn><mn>2</mn></mfrac></math>", "$(7/2)$"),
        ("<math><mfrac linethickness=0px><mn>7</mn><mn>2</mn></mfrac></math>", "$7 choose 2$"),
        ("<p>Boats: <span data-formula='=COUNT(B2:B40)'>4</span>", "Boats: 4"),
        ("<p data-math=true>Sums are shown.", "Sums are shown."),
        ("<ul><li><input type=checkbox checked> Oars<li><input type=checkbox> Sail</ul>", "- [x] Oars\n- [ ] Sail"),
        ("<p>Our guides to the islands are <a href=/a>Skye</a><a href=/b>Mull</a> so far.", "Our guides to the islands are Skye Mull so far."),
        ("<p style=white-space:pre-line>One\nTwo", "One\nTwo"),
        ("<button><b>404</b><div><p>No such pier</div></button>", "404 No such pier"),
        ("<table><tr><th>Plan<th>Price<tr><td>Day<td><button>Free</button></table>", "| Plan | Price |\n|---|---|\n| Day | Free |"),
        ("<div role=table><div role=row><div role=cell>Pets</div><div role=cell><svg></svg></div></div></div>", "| Pets | (icon) |\n|---|---|"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_another_form_lacks_is_in_the_rest() {
    for (html, expected) in [
        ("<pre><span class=ln>1</span>a\n<span class=ln>2</span>b</pre>", ["``` a b ```", "1 2"]),
        ("<p>So <math alttext=x><mn>7</mn></math> and <math><mn>8</mn></math>", ["So $x$ and $8$", "7"]),
        ("<p>So <math alttext=x40><mn>4</mn></math>", ["So $x40$", "4"]),
        ("<div class=MathJax><span>If calm</span><math><mi>x</mi></math></div>", ["$x$", "If calmx"]),
        ("<p>Top</p><svg><text>North</text><text>South</text><style>a{}</style></svg>", ["Top", "North South"]),
        ("<p><math><mn>7</mn><annotation encoding=text/plain>seven</annotation></math>", ["$7$", "7 seven"]),
        ("<pre>port = <b data-nosnippet>80</b></pre><pre class='lang-text line-numbers'>42</pre>", ["``` port = 80 ``` ```text 42 ```", ""]),
        ("<table><tr><th>A<th>B<tr><td class=lineno>1<td class=sku-code>b<tr><td role=dialog>c<td>d</table>", ["| A | B | |---|---| | 1 | b | | | d |", "c"]),
    ] {
        assert_eq!(parts(html), expected, "{html}");
    }
}

/// Each stands in the middle of an article, and at its end.
#[test]
#[rustfmt::skip]
fn within_the_text_only_links_and_forms_are_set_aside() {
    let within = |part: &str| [2, 0].map(|after| parts(&format!("<main><h1>Top</h1>{}{part}{}</main>", paragraphs(2), paragraphs(after))));
    for part in [
        "<div class=member-signature>void Kept()</div>",
        "<aside>Kept</aside>",
        "<figure><figcaption>Kept</figcaption></figure>",
        "<ul><li><a href=/1>Kept</a><li><a href=/2>Two</a><li><a href=/3>Three</a></ul>",
        "<div class=section id=related-objects><h2><a href=/x>Kept</a></h2></div>",
        "<h2 id=file-menu><a href=/x>Kept</a></h2>",
        "<div id=comments><h2>Comments</h2>Kept</div>",
        "<div class=doc-comment>Kept</div>",
        "<div class=share-price>Kept</div>",
        "<div class=ad-x_Table><table><tr><td><a href=/x>Kept</a><td><a href=/y>Too</a></table></div>",
        "<div class=sidebar><pre><a href=/x>Kept</a></pre></div>",
        "<p>Fill in <a class=popup href=/f>Kept</a> today.",
        "<header><div><h2><a href=/v2>Kept</a></h2></div></header>",
        "<blockquote>Sail on.<footer>Kept</footer></blockquote>",
        "<table><tr><td>a<td>b<tr class=recommended><td><a href=/x>Kept</a><td></table>",
        "<details><summary>Needs</summary><ul class=menu><li class=menu-item><a href=/x>Kept</a></ul></details>",
        "<h2>See also</h2><nav><ul><li><a href=/x>Kept</a></ul></nav>",
        "<div class=toc><a href=other#top>Kept</a></div>",
        "<ol><li>a<li class=menu><a href=/x>Kept</a></ol>",
        &format!("<form><p>Kept. {PROSE}</p><input></form>"),
        &format!("<aside><p>Kept. {PROSE}</p></aside>"),
    ] {
        for [content, _] in within(part) {
            assert!(content.contains("Kept"), "{part}");
        }
    }
    for part in [
        "<div class=share><a href=/a>Aside</a></div>",
        "<nav><a href=/a>Aside</a></nav>",
        "<div class=toc><a href=page#top>Aside</a></div>",
        "<h2>Contents</h2><nav><ul><li><a href=#top>Aside</a></ul></nav>",
        "<form>Aside<input></form>",
        "<div role=dialog>Aside</div>",
    ] {
        for [_, rest] in within(part) {
            assert_eq!(rest.trim_start_matches("- "), "Aside", "{part}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn what_surrounds_the_text_is_the_rest() {
    let article = paragraphs(8);
    let links = "<li><a href=/other>Some other page to read</a>".repeat(60);
    for (html, in_content, in_rest) in [
        (format!("<div class=mainNav>Menu</div><div>{article}</div><footer>Legal</footer>"), "harbour", "Menu Legal"),
        (format!("<div class=has-sidebar>{article}</div><p hidden>Secret</p>"), "harbour", "Secret"),
        (format!("<div>{article}<div id=comments><time>May</time><p>Nice. {PROSE}</div></div>"), "harbour", "Nice"),
        (format!("<h1>Why?</h1><div class=comments><time>May</time>Because. {article}</div>"), "Why? Because.", ""),
        (format!("<div>{article}<div class=comment>Reply. {PROSE}</div></div>"), "Reply.", ""),
        (format!("<title>Title</title><ul class=menu>{links}</ul><h1>Title</h1><p>Question?</p>{article}"), "Title Question?", "other"),
        (format!("<main><h1>Index</h1><nav><ul>{links}</ul></nav></main>"), "(https://a.test/other)", ""),
        (format!("<main>{}<ul>{links}</ul></main>", paragraphs(2)), "harbour (https://a.test/other)", ""),
        (format!("<title>Ebb</title><header><h1>Class Ebb</h1></header><main>{article}</main>"), "Class", ""),
        (format!("<main>{article}</main><aside>Myself. {PROSE}</aside>"), "harbour", "Myself"),
        (format!("<title>Ebb</title><main><aside>Outdated. {PROSE}</aside><h1>Ebb</h1>{article}</main>"), "Outdated.", ""),
        (format!("<main><article>{article}</article><div class=related><h2>More</h2><a href=/a>Another</a></div></main>"), "harbour", "More Another"),
        (format!("<h1>Manual</h1><p>{PROSE}</p><div class=toc><ul>{links}</ul></div>"), "(https://a.test/other)", ""),
        (format!("<main>{article}<iframe src=/{}></iframe></main>", "x".repeat(300)), "harbour", "Frame"),
        (format!("<div>{article}<div class=post-popup>Reply. {PROSE}</div></div><div class=popup>Join. {PROSE}</div>"), "Reply.", "Join."),
        (format!("<main>Wait</main><div>{article}</div>"), "harbour", ""),
    ] {
        let [content, rest] = parts(&html);
        for word in in_content.split_whitespace() {
            assert!(content.contains(word), "{word} is missing from {content}");
        }
        for word in in_rest.split_whitespace() {
            assert!(rest.contains(word) && !content.contains(word), "{word} is not only in {rest}");
        }
    }
}

#[test]
fn titles_and_anchors() {
    let page = page(
        "<svg><title>Icon</title></svg><h1>Top</h1><p>a <a name=old></a>b</p><div id=new><pre>c</pre></div>",
    );
    assert_eq!(page.title, "Top");
    assert!(page.text[page.find_fragment("old").unwrap()].starts_with("a b"));
    assert!(page.text[page.find_fragment("new").unwrap()].starts_with("```\nc"));
}

#[test]
fn a_fragment_is_its_section_or_its_entry() {
    let page = page(
        "<h2>Boats<a id=boats></a></h2><dl><dt id=a>a<dt id=b>b<dd>Both.<dl><dt id=in>in<dd>Inner.</dl>\
         <h2>Note</h2>Noted.<dt id=c>c<dd>Third.</dl><p id=p>After.<h2>Rafts</h2>",
    );
    for (fragment, expected) in [
        (
            "boats",
            "## Boats a b Both. in Inner. ## Note Noted. c Third. After.",
        ),
        ("a", "a b Both. in Inner. ## Note Noted."),
        ("b", "b Both. in Inner. ## Note Noted."),
        ("in", "in Inner."),
        ("c", "c Third."),
        ("p", "After."),
    ] {
        let section = &page.text[page.find_fragment(fragment).unwrap()];
        assert_eq!(crate::text::one_line(section), expected);
    }
}
