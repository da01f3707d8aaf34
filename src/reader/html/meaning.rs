//! The vocabulary in which `markup` and its helpers say what an element means.

/// The elements that are written differently from each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Markup {
    Text,
    #[default]
    Inline,
    Link {
        href: String,
    },
    Code,
    LineBreak,
    Block,
    Heading {
        level: usize,
    },
    /// The name of an entry, and then its text.
    Term,
    Definition,
    Quote,
    List(Numbering),
    Item {
        value: Option<i64>,
    },
    Table,
    Row,
    Cell(Span),
    Preformatted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbering {
    Bullets,
    Numbers {
        next: i64,
        step: i64,
        numerals: Numerals,
    },
}

/// The text may refer to an item as "(b)" or "IV".
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numerals {
    Decimal,
    LowerAlpha,
    UpperAlpha,
    LowerRoman,
    UpperRoman,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub columns: usize,
    pub rows: usize,
    pub is_header: bool,
}

/// What an element stands in, as far as that changes its meaning.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub is_in_code_block: bool,
    pub is_in_cell: bool,
    pub is_in_heading: bool,
    pub is_in_link: bool,
    pub is_struck: bool,
}

pub enum Meaning {
    /// Neither it nor anything in it is read.
    Nothing,
    /// This text is read in its place.
    Text(String),
    Element(Markup),
    /// It is read between these two texts.
    Enclosed(&'static str, Markup, String),
}

impl Markup {
    /// Whether it begins a new line. A table's cells share their row's.
    pub fn is_block(&self) -> bool {
        use Markup::*;
        !matches!(
            self,
            Text | Inline | Link { .. } | Code | LineBreak | Cell(_)
        )
    }
}
