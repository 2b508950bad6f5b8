//! A JSON object that keeps its text: numbers are never rounded, repeated names stay visible,
//! and nesting costs no stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Debug)]
pub struct Object {
    text: String,
    members: Vec<Member>,
}

#[derive(Debug)]
struct Member {
    /// With its quotes.
    name: Range<usize>,
    value: Range<usize>,
    name_has_escapes: bool,
}

/// The name appears more than once, and parsers disagree on which counts.
#[derive(Debug, PartialEq)]
pub struct Repeated;

impl Object {
    /// The error never quotes the text, which may be a secret.
    pub fn parse(text: String) -> Result<Self, String> {
        let mut parser = serde_json::Deserializer::from_str(&text);
        let members = parser.deserialize_map(Members(&text));
        match members.and_then(|members| parser.end().map(|()| members)) {
            Ok(members) => Ok(Self { text, members }),
            Err(error) if error.is_data() => Err("it is JSON of another kind".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get(&self, name: &str) -> Result<Option<Json<'_>>, Repeated> {
        let mut found = self.members.iter().filter(|member| {
            if member.name_has_escapes {
                self.at(&member.name).string().is_some_and(|own| own == name)
            } else {
                member.name.len() == name.len() + 2
                    && self.text.as_bytes()[member.name.start + 1..].starts_with(name.as_bytes())
            }
        });
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(|member| self.at(&member.value))),
            _ => Err(Repeated),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = (Cow<'_, str>, Json<'_>)> {
        self.members.iter().map(|member| {
            let name = self.at(&member.name);
            (name.string().unwrap_or(name.0.into()), self.at(&member.value))
        })
    }

    pub fn heap_bytes(&self) -> usize {
        self.text.capacity() + self.members.capacity() * size_of::<Member>()
    }

    fn at(&self, span: &Range<usize>) -> Json<'_> {
        Json(&self.text[span.clone()])
    }
}

/// One well-formed JSON value, as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// `None` for other values, and for a string with half a surrogate pair.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') {
            serde_json::from_str::<String>(self.0).ok().map(Cow::Owned)
        } else {
            Some(inner.into())
        }
    }

    /// A string's contents, or any other value's JSON text.
    pub fn text(self) -> Option<Cow<'a, str>> {
        if self.0.starts_with('"') { self.string() } else { Some(self.0.into()) }
    }

    pub fn object(self) -> Option<Object> {
        Object::parse(self.0.to_owned()).ok()
    }

    /// Whether the value is `wanted`, or an array that contains it.
    pub fn holds(self, wanted: &str) -> bool {
        let mut found = false;
        self.for_each(|item| found |= !item.is_null() && item.text().is_some_and(|t| t == wanted));
        found
    }

    /// Visits an array's items, or any other value itself.
    pub fn for_each(self, mut visit: impl FnMut(Json<'a>)) {
        if self.is_array() {
            let walked = serde_json::Deserializer::from_str(self.0).deserialize_seq(Items(visit));
            walked.expect("the array was parsed before");
        } else {
            visit(self);
        }
    }
}

struct Members<'a>(&'a str);

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Vec<Member>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let span = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - self.0.as_ptr().addr();
            start..start + part.get().len()
        };
        let escapes_anywhere = self.0.contains('\\');
        let mut members = Vec::with_capacity(12);
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let name_has_escapes = escapes_anywhere && name.get().contains('\\');
            members.push(Member { name: span(name), value: span(value), name_has_escapes });
        }
        Ok(members)
    }
}

struct Items<F>(F);

impl<'a, F: FnMut(Json<'a>)> Visitor<'a> for Items<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(Json(item.get()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(text: &str) -> Object {
        Object::parse(text.into()).unwrap()
    }

    #[test]
    fn an_escaped_name_is_the_same_name() {
        assert_eq!(object(r#"{"\u0073ub": 1}"#).get("sub"), Ok(Some(Json("1"))));
        assert_eq!(object(r#"{"sub": 1, "\u0073ub": 2}"#).get("sub"), Err(Repeated));
    }

    #[test]
    fn a_value_holds_itself_and_an_array_its_own_items() {
        let value = Json(r#"[ "a\/b", 12345678901234567890123, true, null, ["deep"] ]"#);
        for wanted in ["a/b", "12345678901234567890123", "true"] {
            assert!(value.holds(wanted), "{wanted}");
        }
        for unwanted in ["a", "null", "deep", ""] {
            assert!(!value.holds(unwanted), "{unwanted}");
        }
        assert!(Json("\"a\"").holds("a"));
    }

    #[test]
    fn nesting_costs_no_stack() {
        let deep = object(&format!(r#"{{"a":{}{}}}"#, "[".repeat(500_000), "]".repeat(500_000)));
        assert!(!deep.get("a").unwrap().unwrap().holds("a"));
    }

    #[test]
    fn errors_quote_nothing() {
        for text in [r#""hunter2""#, r#"{"a": hunter2}"#, "{} hunter2"] {
            assert!(!Object::parse(text.into()).unwrap_err().contains("hunter2"));
        }
    }
}
