//! A JSON object that keeps its text: numbers are never rounded, repeated names stay visible,
//! and nesting costs no stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Object {
    text: String,
    members: Vec<Member>,
    /// A bit for each name, so that most absent ones need no search.
    name_bits: u64,
}

/// Its value is what stands between its name and the next.
#[derive(Clone, Debug)]
struct Member {
    /// With its quotes.
    name: Range<usize>,
    sketch: u64,
}

/// A name's length and start, which for most names is all of it.
#[inline]
fn sketch(name: &str) -> u64 {
    let length = name.len().min(u8::MAX.into()) as u64;
    name.bytes().take(SKETCHED_BYTES).fold(length, |sketch, byte| sketch << 8 | u64::from(byte))
        << (8 * SKETCHED_BYTES.saturating_sub(name.len()))
}

const SKETCHED_BYTES: usize = 7;

#[inline]
fn mix(digest: u64, sketch: u64) -> u64 {
    (digest.rotate_left(29) ^ sketch).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
fn name_bit(sketch: u64) -> u64 {
    1 << (mix(0, sketch) >> 58)
}

/// The name appears more than once, and parsers disagree on which counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repeated;

impl Object {
    /// The error never quotes the text, which may be a secret.
    pub fn parse(text: String) -> Result<Self, String> {
        let mut parser = serde_json::Deserializer::from_str(&text);
        let members = parser.deserialize_map(Members(&text));
        match members.and_then(|members| parser.end().map(|()| members)) {
            Ok(members) => {
                let name_bits = members.iter().fold(0, |bits, it| bits | name_bit(it.sketch));
                Ok(Self { text, members, name_bits })
            }
            Err(error) if error.is_data() => Err("it is JSON of another kind".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline(always)]
    pub fn get(&self, name: &str) -> Result<Option<Json<'_>>, Repeated> {
        let wanted = sketch(name);
        if self.name_bits & name_bit(wanted) == 0 { Ok(None) } else { self.search(name, wanted) }
    }

    fn search(&self, name: &str, wanted: u64) -> Result<Option<Json<'_>>, Repeated> {
        let mut found = None;
        for (index, member) in self.members.iter().enumerate() {
            if member.sketch == wanted
                && (name.len() <= SKETCHED_BYTES || self.name(member) == name)
                && found.replace(index).is_some()
            {
                return Err(Repeated);
            }
        }
        Ok(found.map(|index| self.value(index)))
    }

    pub fn members(&self) -> impl Iterator<Item = (Cow<'_, str>, Json<'_>)> {
        self.members
            .iter()
            .enumerate()
            .map(|(index, member)| (self.name(member), self.value(index)))
    }

    /// A cheap digest of its names, at any depth. Values do not count.
    pub fn outline(&self) -> u64 {
        let mut outline = self.members.iter().map(|member| member.sketch).fold(0, mix);
        let text = self.text.as_bytes();
        for brace in memchr::memchr_iter(b'{', text).skip(1) {
            let owner = self.members.partition_point(|member| member.name.start < brace);
            let end = self.members.get(owner).map_or(text.len(), |next| next.name.start);
            // A name is what stands between the two quotes before a colon.
            let (mut since_quote, mut last_quoted) = (0_u64, 0);
            outline = mix(outline, owner as u64);
            for &byte in text[brace + 1..end].iter().take_while(|&&byte| byte != b'{') {
                match byte {
                    b'"' => last_quoted = std::mem::take(&mut since_quote),
                    b':' if since_quote == 0 => outline = mix(outline, last_quoted),
                    ..=b' ' => {}
                    _ => since_quote = since_quote.rotate_left(7) ^ u64::from(byte),
                }
            }
        }
        outline
    }

    pub fn as_json(&self) -> Json<'_> {
        Json(self.text.trim_ascii())
    }

    pub fn heap_bytes(&self) -> usize {
        self.text.capacity() + self.members.capacity() * size_of::<Member>()
    }

    fn name(&self, member: &Member) -> Cow<'_, str> {
        Json(&self.text[member.name.clone()]).name()
    }

    fn value(&self, index: usize) -> Json<'_> {
        let end = self.members.get(index + 1).map_or(self.text.len(), |next| next.name.start);
        // From the colon to the comma, or to the closing brace.
        let between = self.text[self.members[index].name.end..end].trim_ascii();
        Json(between[1..between.len() - 1].trim_ascii())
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
        if memchr::memchr(b'\\', inner.as_bytes()).is_some() {
            serde_json::from_str::<String>(self.0).ok().map(Cow::Owned)
        } else {
            Some(inner.into())
        }
    }

    /// A name that is not valid Unicode stands as it was written.
    fn name(self) -> Cow<'a, str> {
        self.string().unwrap_or(self.0.into())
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
        self.texts().any(|text| text == wanted)
    }

    /// Those of its [`Self::items`] that are not null, as [`Self::text`].
    pub fn texts(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.items().filter(|item| !item.is_null()).filter_map(Self::text)
    }

    /// An array's items, or any other value itself.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let (items, itself) =
            if self.is_array() { (self.inside(), None) } else { ("", Some(self)) };
        itself.into_iter().chain(Values(items))
    }

    /// An object's members, or an array's items under their positions. Other values have none.
    pub fn children(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let (mut values, mut positions) = (Values(self.inside()), 0usize..);
        std::iter::from_fn(move || {
            let first = values.next()?;
            match self.is_array() {
                true => Some((positions.next()?.to_string().into(), first)),
                false => Some((first.name(), values.next()?)),
            }
        })
    }

    /// Between the brackets or braces.
    fn inside(self) -> &'a str {
        if self.0.starts_with(['[', '{']) { &self.0[1..self.0.len() - 1] } else { "" }
    }
}

/// The values in text that is known to be well-formed, between its commas and colons. This only
/// finds their ends, which is several times quicker than parsing them again.
struct Values<'a>(&'a str);

impl<'a> Iterator for Values<'a> {
    type Item = Json<'a>;

    fn next(&mut self) -> Option<Json<'a>> {
        let (bytes, mut end, mut depth) = (self.0.as_bytes(), 0, 0usize);
        while let Some(&byte) = bytes.get(end) {
            match byte {
                b',' | b':' if depth == 0 => break,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                b'"' => {
                    end += 1;
                    while bytes[end] != b'"' {
                        end += if bytes[end] == b'\\' { 2 } else { 1 };
                    }
                }
                _ => {}
            }
            end += 1;
        }
        let value = self.0[..end].trim_ascii();
        self.0 = self.0.get(end + 1..).unwrap_or_default();
        (!value.is_empty()).then_some(Json(value))
    }
}

struct Members<'a>(&'a str);

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Vec<Member>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let offset = |part: &str| part.as_ptr().addr() - self.0.as_ptr().addr();
        let has_escapes = memchr::memchr(b'\\', self.0.as_bytes()).is_some();
        let mut members = Vec::with_capacity(16);
        loop {
            // A raw value is parsed twice, but only a name without escapes can be borrowed.
            let member = if has_escapes {
                map.next_key::<&RawValue>()?.map(RawValue::get).map(|raw| Member {
                    name: offset(raw)..offset(raw) + raw.len(),
                    sketch: sketch(&Json(raw).name()),
                })
            } else {
                map.next_key::<&str>()?.map(|name| Member {
                    name: offset(name) - 1..offset(name) + name.len() + 1,
                    sketch: sketch(name),
                })
            };
            let Some(member) = member else { return Ok(members) };
            map.next_value::<IgnoredAny>()?;
            members.push(member);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(text: &str) -> Object {
        Object::parse(text.into()).unwrap()
    }

    #[test]
    fn an_outline_goes_by_names_and_their_places_and_not_by_values() {
        let outline = |text| object(text).outline();
        assert_eq!(
            outline(r#"{"a":{"b":"x:y","c":[1]},"d":1}"#),
            outline(r#"{"a": {"b" : "z", "c": []}, "d": "e"}"#)
        );
        let outlines = std::collections::BTreeSet::from(
            [
                r#"{"a":{},"b":{"c":1}}"#,
                r#"{"a":{"c":1},"b":{}}"#,
                r#"{"a":{"c":"{id}","d":1},"b":{}}"#,
                r#"{"a":{"c":"{id}","e":1},"b":{}}"#,
                r#"{"a":[{"c":{"d":{"e":{"f":1}}}}]}"#,
                r#"{"a":[{"c":{"d":{"e":{"g":1}}}}]}"#,
            ]
            .map(outline),
        );
        assert_eq!(outlines.len(), 6);
    }

    #[test]
    fn an_escaped_name_is_the_same_name() {
        assert_eq!(object(r#"{"\u0073ub": 1}"#).get("sub"), Ok(Some(Json("1"))));
        assert_eq!(object(r#"{"sub": 1, "\u0073ub": 2}"#).get("sub"), Err(Repeated));
    }

    #[test]
    fn a_value_is_its_own_text_however_the_object_is_spaced() {
        let values = ["1", r#"":,}""#, r#"{"a": [1, {}]}"#, "null", r#""\\""#];
        for (space, count) in [("", 4), (" \t\r\n", 4), ("", 5), (" \t\r\n", 5)] {
            let values = &values[..count];
            let member = |(n, value)| format!("{space}\"name{n}\"{space}:{space}{value}{space}");
            let members: Vec<_> = values.iter().enumerate().map(member).collect();
            let object = object(&format!("{space}{{{}}}{space}", members.join(",")));
            for (n, value) in values.iter().enumerate() {
                assert_eq!(object.get(&format!("name{n}")), Ok(Some(Json(value))));
            }
            assert_eq!(object.get("name9"), Ok(None));
            assert!(object.as_json().children().eq(object.members()));
        }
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
