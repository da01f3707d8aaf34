//! Joins pdftotext's two readings of a PDF. `-layout` keeps the rows of a table, but interleaves
//! columns of prose. The default reading order keeps those apart, but tears rows.

pub const MEDIA_TYPE: &str = "application/pdf";

const PAGE_BREAK: char = '\x0c';
/// Justified prose has gaps of two spaces.
const COLUMN_GAP: &str = "   ";
/// A cell with this many words is a line of prose.
const PROSE_WORDS: usize = 6;
/// How many lines make a table, or columns of prose.
const MIN_LINES: usize = 3;

/// Chooses for each page. One that has both gives its prose, and then its rows again.
pub fn merge(in_reading_order: &str, laid_out: &str) -> String {
    let mut layouts = laid_out.split(PAGE_BREAK);
    let mut pages = Vec::new();
    for page in in_reading_order.split(PAGE_BREAK) {
        let layout = layouts.next().unwrap_or_default();
        let lines: Vec<_> = layout.lines().map(cells_in).collect();
        let prose_cells = |cells: &[&str]| cells.iter().filter(|cell| is_prose(cell)).count();
        let has_columns = lines.iter().filter(|cells| prose_cells(cells) >= 2).count() >= MIN_LINES;
        let min_cells = if has_columns { 3 } else { 2 };
        let rows: Vec<_> = lines
            .iter()
            .filter(|cells| cells.len() >= min_cells && is_row(cells))
            .collect();
        pages.push(if rows.len() < MIN_LINES {
            page.into()
        } else if has_columns {
            let rows = Vec::from_iter(rows.iter().map(|cells| cells.join(" | ")));
            format!(
                "{page}\nThe rows of this page's tables:\n{}\n",
                rows.join("\n")
            )
        } else {
            layout.to_owned()
        });
    }
    pages.join("\n")
}

fn cells_in(line: &str) -> Vec<&str> {
    let cells = line.split(COLUMN_GAP).map(str::trim);
    cells.filter(|cell| !cell.is_empty()).collect()
}

fn is_prose(cell: &str) -> bool {
    cell.split_whitespace().count() >= PROSE_WORDS
}

/// A bullet before its text is no cell.
fn is_row(cells: &[&str]) -> bool {
    let has_words = |cell: &&&str| cell.contains(char::is_alphanumeric);
    cells.iter().filter(has_words).count() >= 2 && !cells.iter().all(|cell| is_prose(cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_page_gets_the_reading_that_suits_it() {
        let columns = "the tide turns at noon today     and the ferry leaves at nine\n".repeat(4);
        let table = "Gull     Dover     57\n".repeat(3);
        let laid_out = [columns.as_str(), &table, &format!("{columns}{table}")].join("\x0c");
        let rows = "Gull | Dover | 57\n".repeat(3);
        assert_eq!(
            merge("prose\x0ctorn\x0cboth", &laid_out),
            format!("prose\n{table}\nboth\nThe rows of this page's tables:\n{rows}")
        );
    }
}
