//! A token's outer form (RFC 7515 section 7.1). Nothing here is trusted yet.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use base64::engine::{DecodePaddingMode, GeneralPurposeConfig, Simd};
use base64::{DecodeError, Engine};

use super::rejection::Rejection;
use crate::base::json::{Json, Object};

static BASE64URL: LazyLock<Simd> = LazyLock::new(|| {
    Simd::url_safe(
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    )
});

/// A command's token argument, without what people and clients put around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Presented<'a> {
    /// The hash tag that routed the command in a cluster, without its braces.
    pub tag: Option<&'a [u8]>,
    pub token: &'a [u8],
}

impl<'a> Presented<'a> {
    pub fn read(argument: &'a [u8], max_size: usize) -> Result<Self, Rejection> {
        Self::read_after(&["Bearer"], argument, max_size)
    }

    /// For a token whose proof is seen to.
    pub fn read_bound(argument: &'a [u8], max_size: usize) -> Result<Self, Rejection> {
        Self::read_after(&["Bearer", "DPoP"], argument, max_size)
    }

    #[inline]
    fn read_after(
        schemes: &[&str],
        argument: &'a [u8],
        max_size: usize,
    ) -> Result<Self, Rejection> {
        let too_long = || Rejection::TooLong { max_token_size: max_size };
        // A tag is part of the subject, so it is shorter than the token.
        if argument.len() > 2 * max_size + 64 {
            return Err(too_long());
        }
        let (mut tag, mut token) = (None, argument.trim_ascii());
        // A subject can have a brace, and a token cannot.
        if let Some(rest) = token.strip_prefix(b"{")
            && let Some(end) = memchr::memrchr(b'}', rest)
        {
            (tag, token) = (Some(&rest[..end]), rest[end + 1..].trim_ascii_start());
        }
        let after = |scheme: &&str| {
            let (word, rest) = token.split_at_checked(scheme.len())?;
            let is_it =
                rest.first()?.is_ascii_whitespace() && word.eq_ignore_ascii_case(scheme.as_bytes());
            is_it.then(|| rest.trim_ascii_start())
        };
        let token = schemes.iter().find_map(after).unwrap_or(token);
        if token.len() > max_size { Err(too_long()) } else { Ok(Self { tag, token }) }
    }
}

pub struct Jws<'a> {
    pub(super) header: Rc<Header>,
    payload: &'a [u8],
    /// `header.payload`, as it came.
    pub(super) signed: &'a [u8],
    /// Empty if its length or last character is one that no encoder writes.
    pub(super) signature: Vec<u8>,
}

pub struct Header {
    pub(super) alg: String,
    pub(super) kid: Option<String>,
    pub(super) typ: Option<Arc<str>>,
    members: Object,
    encoded: Box<[u8]>,
}

/// An issuer's tokens have one header, which is then parsed once.
#[derive(Default)]
pub struct LastHeader(Option<Rc<Header>>);

impl LastHeader {
    fn parse(&mut self, encoded: &[u8]) -> Result<Rc<Header>, Rejection> {
        match &self.0 {
            Some(last) if *last.encoded == *encoded => Ok(last.clone()),
            _ => Ok(self.0.insert(Header::parse(encoded)?.into()).clone()),
        }
    }
}

impl Header {
    fn parse(encoded: &[u8]) -> Result<Self, Rejection> {
        let members = decode_object("header", encoded)?;
        refuse_extensions(&members)?;
        let text = |name| -> Result<_, Rejection> {
            Ok(member(&members, name)?.and_then(Json::text).filter(|text| !text.is_empty()))
        };
        Ok(Self {
            alg: text("alg")?.ok_or(Rejection::NoAlg)?.into(),
            kid: text("kid")?.map(Cow::into_owned),
            typ: text("typ")?.map(Into::into),
            encoded: encoded.into(),
            members,
        })
    }
}

impl<'a> Jws<'a> {
    pub fn parse(token: &'a [u8]) -> Result<Self, Rejection> {
        Self::parse_after(token, &mut LastHeader::default())
    }

    pub fn parse_after(token: &'a [u8], last: &mut LastHeader) -> Result<Self, Rejection> {
        let parsed = Self::parse_segments(token, last);
        parsed.map_err(|why| scheme_of(token).map_or(why, Rejection::Scheme))
    }

    fn parse_segments(token: &'a [u8], last: &mut LastHeader) -> Result<Self, Rejection> {
        let mut dots = memchr::memchr_iter(b'.', token);
        let (Some(first), Some(second), None) = (dots.next(), dots.next(), dots.next()) else {
            let segments = memchr::memchr_iter(b'.', token).count() + 1;
            return Err(if token.is_empty() {
                Rejection::Empty
            } else {
                Rejection::Segments(segments)
            });
        };
        let header = last.parse(&token[..first])?;
        let signature = match BASE64URL.decode(&token[second + 1..]) {
            Err(DecodeError::InvalidByte(..)) => {
                return Err(Rejection::NotBase64 { segment: "signature" });
            }
            decoded => decoded.unwrap_or_default(),
        };
        Ok(Self { header, payload: &token[first + 1..second], signed: &token[..second], signature })
    }

    pub fn header(&self) -> &str {
        self.header.members.text()
    }

    pub(super) fn header_member(&self, name: &'static str) -> Result<Option<Json<'_>>, Rejection> {
        member(&self.header.members, name)
    }

    pub(super) fn has_nonce(&self) -> bool {
        self.header.members.get("nonce") != Ok(None)
    }

    /// The payload, whether or not anyone signed it.
    pub fn unverified_payload(&self) -> Result<Object, Rejection> {
        decode_object("payload", self.payload)
    }
}

/// A short word before a space. The start of a token is never taken for one, so it is safe to show.
fn scheme_of(token: &[u8]) -> Option<String> {
    let word = &token[..token.iter().take(12).position(u8::is_ascii_whitespace)?];
    let is_scheme = word.iter().all(u8::is_ascii_alphabetic) && !word.starts_with(b"ey");
    is_scheme.then(|| String::from_utf8_lossy(word).into())
}

fn decode_object(segment: &'static str, encoded: &[u8]) -> Result<Object, Rejection> {
    let bytes = BASE64URL.decode(encoded).map_err(|_| Rejection::NotBase64 { segment })?;
    String::from_utf8(bytes)
        .map_err(|_| "it is not UTF-8".to_owned())
        .and_then(Object::parse)
        .map_err(|why| Rejection::NoObject { segment, why })
}

fn member<'a>(header: &'a Object, name: &'static str) -> Result<Option<Json<'a>>, Rejection> {
    let value = header.get(name).map_err(|_| Rejection::RepeatedInHeader { name })?;
    Ok(value.filter(|value| !value.is_null()))
}

fn refuse_extensions(header: &Object) -> Result<(), Rejection> {
    if member(header, "zip")?.is_some() {
        return Err(Rejection::Compressed);
    }
    // RFC 7515 section 4.1.11: the module understands no extension.
    match member(header, "crit")? {
        None => Ok(()),
        Some(critical) => Err(Rejection::Critical { extensions: critical.raw().into() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wrapping_comes_off() {
        let read = |text: &'static str| Presented::read(text.as_bytes(), 5).unwrap();
        for text in ["a.b.c", " a.b.c\r\n", "Bearer a.b.c", "\tbEARER  a.b.c "] {
            assert_eq!(read(text), Presented { tag: None, token: b"a.b.c" });
        }
        assert_eq!(read("{a{ b}Bearer a.b.c"), Presented { tag: Some(b"a{ b"), token: b"a.b.c" });
        assert!(Presented::read(b"a.b.cd", 5).is_err());
    }
}
