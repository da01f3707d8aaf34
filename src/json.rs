//! Tolerant reading of JSON that other programs write.
//!
//! serde fails a whole object over one field of the wrong type. Wire types are therefore declared
//! with `lenient!`, so that a strange field costs only itself.

use derive_more::Deref;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const ESCAPE_LEN: usize = r"\uD800".len();

/// Declares structs in which a field that is missing, or of another type, has its default.
macro_rules! lenient {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $(#[$meta])*
        $vis struct $name {$(
            $(#[$field_meta])*
            #[serde(deserialize_with = "crate::json::or_default")]
            $field_vis $field: $type,
        )*}
    )*};
}
pub(crate) use lenient;

/// A list in which a strange item becomes the default, so that the others keep their index.
#[derive(Default, Deref)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items: Vec<Box<RawValue>> = or_default(deserializer)?;
        let read = |item: Box<RawValue>| serde_json::from_str(item.get()).unwrap_or_default();
        Ok(Self(items.into_iter().map(read).collect()))
    }
}

/// Reads one JSON value. Half a surrogate pair, which JavaScript and Python write when they cut a
/// string, becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(&replace_lone_surrogates(text))
}

/// Like `parse`, but ignores whatever follows the value.
pub fn parse_first<T: DeserializeOwned>(text: &str) -> Option<T> {
    let text = replace_lone_surrogates(text);
    T::deserialize(&mut serde_json::Deserializer::from_str(&text)).ok()
}

/// Reads a field, or gives its default if it has another type.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    // Raw text, unlike a `Value`, can be of any depth and hold any number.
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

/// Writes each escaped character beyond ASCII as itself, and leaves all else as it is.
pub fn unescape_letters(json: &str) -> String {
    replace_escapes(json, |c| c.filter(|c| !c.is_ascii() && !c.is_control()))
}

fn replace_lone_surrogates(json: &str) -> String {
    replace_escapes(json, |c| c.is_none().then_some(char::REPLACEMENT_CHARACTER))
}

/// `replacement` is given the character of each `\uXXXX` or pair of them, or `None` for half a
/// pair.
fn replace_escapes(json: &str, replacement: fn(Option<char>) -> Option<char>) -> String {
    let mut replaced = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(backslash) = rest.find('\\') {
        let (before, escape) = rest.split_at(backslash);
        replaced += before;
        let mut length = crate::text::byte_offset(escape, 2);
        let mut new = None;
        if let Some(unit) = code_unit(escape) {
            let units = [unit].into_iter().chain(code_unit(&escape[ESCAPE_LEN..]));
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            length = ESCAPE_LEN * character.map_or(1, char::len_utf16);
            new = replacement(character);
        }
        match new {
            Some(character) => replaced.push(character),
            None => replaced += &escape[..length],
        }
        rest = &escape[length..];
    }
    replaced + rest
}

/// The number in a leading `\uXXXX`.
fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix(r"\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surrogates() {
        for (json, expected) in [
            (r#""\ud83c\udf0a""#, "🌊"),
            (r#""a\ud83c""#, "a\u{FFFD}"),
            (r#""\udf0a\ud83c\n""#, "\u{FFFD}\u{FFFD}\n"),
            (r#""\\ud83c \u00e9""#, r"\ud83c é"),
        ] {
            assert_eq!(parse::<String>(json).unwrap(), expected, "{json}");
        }
    }
}
