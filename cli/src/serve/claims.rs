//! A token's claims, and their text for a header. Numbers keep their digits, however many.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hyper::header::HeaderValue;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Non-ASCII bytes are always encoded.
const ENCODED: &AsciiSet = &CONTROLS.add(b'%').add(b',');

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A JSON object's members, in their order and unparsed.
pub struct Object<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_str(json).deserialize_map(Members)
    }

    pub fn member(&self, name: &str) -> Option<&'a RawValue> {
        self.0.iter().rfind(|(member, _)| member == name).map(|(_, value)| *value)
    }

    /// As the module does: a claim of that very name, or else a dotted path or a JSON Pointer.
    pub fn find(&self, path: &str) -> Option<&'a RawValue> {
        self.member(path).or_else(|| match path.strip_prefix('/') {
            Some(pointer) => {
                let unescaped = |step: &str| step.replace("~1", "/").replace("~0", "~");
                self.descend(pointer.split('/').map(unescaped), true)
            }
            None => self.descend(path.split('.'), false),
        })
    }

    fn descend(
        &self,
        mut steps: impl Iterator<Item = impl AsRef<str>>,
        enters_arrays: bool,
    ) -> Option<&'a RawValue> {
        let first = self.member(steps.next()?.as_ref())?;
        steps.try_fold(first, |outer, step| match items(outer).filter(|_| enters_arrays) {
            Some(items) => items.get(step.as_ref().parse::<usize>().ok()?).copied(),
            None => Object::parse(outer.get()).ok()?.member(step.as_ref()),
        })
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Object<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut members = Vec::with_capacity(16);
        while let Some((Text(name), value)) = map.next_entry()? {
            members.push((name, value));
        }
        Ok(Object(members))
    }
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

/// Anybody may have written it.
pub fn unverified_payload(token: &str) -> Option<String> {
    let encoded = token.split('.').nth(1)?.trim_end_matches('=');
    String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

/// A string's contents, and any other value's JSON. Empty for `null`.
pub fn text(value: &RawValue) -> Cow<'_, str> {
    match value.get() {
        "null" => "".into(),
        json => serde_json::from_str(json).map_or(json.into(), |Text(text)| text),
    }
}

/// An array's items, or else the value itself.
pub fn each(value: &RawValue) -> Vec<&RawValue> {
    items(value).unwrap_or_else(|| vec![value])
}

/// A time, which some issuers write with a fraction or in a string.
pub fn seconds(value: &RawValue) -> Option<f64> {
    text(value).trim().parse().ok().filter(|seconds: &f64| seconds.is_finite())
}

/// Empty if the claim is absent or `null`.
pub fn header_value(claim: Option<&RawValue>) -> HeaderValue {
    let text = match claim.map(|claim| (claim, items(claim))) {
        None => String::new(),
        Some((_, Some(items))) => items.into_iter().map(encoded).collect::<Vec<_>>().join(","),
        Some((claim, None)) => encoded(claim),
    };
    HeaderValue::try_from(text).expect("only printable ASCII is left")
}

fn encoded(value: &RawValue) -> String {
    let mut text: String = percent_encode(text(value).as_bytes(), ENCODED).collect();
    // HTTP drops the spaces around a value, which would turn "admin " into "admin".
    if text.ends_with(' ') {
        text.replace_range(text.len() - 1.., "%20");
    }
    if text.starts_with(' ') {
        text.replace_range(..1, "%20");
    }
    text
}
