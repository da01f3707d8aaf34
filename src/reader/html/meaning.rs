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
    /// Another page that is shown within this one.
    Frame {
        src: String,
    },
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
    pub is_in_button: bool,
    pub is_in_cell: bool,
    pub is_in_heading: bool,
    pub is_in_link: bool,
    /// It is part of an original that was replaced, and is read without any rule.
    pub is_replaced: bool,
    pub is_struck: bool,
    /// A style keeps the source's line breaks and indentation.
    pub keeps_lines: bool,
}

/// Why an element is in the rest, and not in the content. The debug log names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Hidden,
    /// A button, a field's choices or a dialog.
    Control,
    /// A permalink, a link for editing, a tooltip, or a symbol that words beside it repeat.
    Decoration,
    LineNumber,
    /// The original of a formula, a drawing or a strip of tabs, which the content has in another form.
    Replaced,
    OutsideMain,
    Boilerplate,
    LinksOrForm,
    Comments,
}

/// No meaning can leave text unread.
pub enum Meaning {
    /// The element is read, but in the rest.
    Aside(Rule),
    /// This text is read in its place. The element goes to the rest, unless the text repeats it.
    Text(String),
    Element(Markup),
    /// The element is read between these two texts.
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
