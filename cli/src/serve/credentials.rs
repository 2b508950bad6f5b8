//! Finding a request's token (RFC 6750 section 2.1), and its proof (RFC 9449 section 7.1).

use std::borrow::Cow;
use std::collections::BTreeMap;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName, COOKIE};

use super::config::Policy;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Bearer,
    Dpop,
}

pub struct Credentials<'a> {
    pub scheme: Scheme,
    pub token: Cow<'a, str>,
}

pub enum NoToken {
    Absent,
    /// There are credentials, but none of a kind that the policy reads. The text says which.
    Unread(&'static str),
    /// The upstream might read another one than the one that was checked.
    Several,
    Malformed,
}

/// What a DPoP proof is held against.
pub struct Proof<'a> {
    pub proof: &'a str,
    pub method: &'a str,
    /// Without the query, which a proof does not cover.
    pub path: &'a str,
}

pub fn find<'a>(headers: &'a HeaderMap, policy: &Policy) -> Result<Credentials<'a>, NoToken> {
    let mut lines = headers.get_all(&policy.header).iter();
    let (line, None) = (lines.next(), lines.next()) else { return Err(NoToken::Several) };
    if let Some((scheme, token)) = line.and_then(|line| from_header(line.as_bytes())) {
        return Ok(Credentials { scheme, token: text(token)?.into() });
    }
    let cookie = policy.cookie.as_deref().map(|name| from_cookie(headers, name));
    match (cookie.transpose()?.flatten(), line) {
        (Some(token), _) => Ok(Credentials { scheme: Scheme::Bearer, token }),
        (None, Some(_)) => Err(NoToken::Unread("the header holds no token, or has another scheme")),
        (None, None) if headers.contains_key(AUTHORIZATION) => {
            Err(NoToken::Unread("the policy reads another header than Authorization"))
        }
        (None, None) => Err(NoToken::Absent),
    }
}

/// The error is a sentence for the log.
pub fn proof(headers: &HeaderMap) -> Result<Proof<'_>, &'static str> {
    let proof = only(headers, "dpop").ok_or("the request needs exactly one DPoP header")?;
    let method =
        only(headers, "x-forwarded-method").ok_or("the gateway must set X-Forwarded-Method")?;
    // Anything but a path would lengthen the resource's host.
    let target = only(headers, "x-forwarded-uri").filter(|target| target.starts_with('/'));
    let target = target.ok_or("the gateway must set X-Forwarded-Uri to the request's path")?;
    Ok(Proof { proof, method, path: target.split_once('?').map_or(target, |(path, _)| path) })
}

fn only(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut lines = headers.get_all(name).iter();
    str::from_utf8(lines.next().filter(|_| lines.next().is_none())?.as_bytes()).ok()
}

/// What follows the scheme in an `Authorization` header.
pub fn after_scheme<'a>(header: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (start, rest) = header.split_at_checked(scheme.len())?;
    let is_scheme =
        start.eq_ignore_ascii_case(scheme.as_bytes()) && rest.first()?.is_ascii_whitespace();
    is_scheme.then(|| rest.trim_ascii())
}

/// Load balancers and AWS's clients send the token without a scheme.
fn from_header(header: &[u8]) -> Option<(Scheme, &[u8])> {
    let is_bare = || header.contains(&b'.') && !header.iter().any(u8::is_ascii_whitespace);
    let bearer = after_scheme(header, "Bearer").or_else(|| is_bare().then_some(header));
    let bearer = bearer.map(|token| (Scheme::Bearer, token));
    bearer.or_else(|| Some((Scheme::Dpop, after_scheme(header, "DPoP")?)))
}

/// A token too long for one cookie comes in the chunks `name.0`, `name.1` and so on.
fn from_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<Cow<'a, str>>, NoToken> {
    let lines = headers.get_all(COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut parts = BTreeMap::new();
    for (chunk, value) in pairs.filter_map(|pair| part_of(pair, name)) {
        if parts.insert(chunk, value).is_some_and(|other| other != value) {
            return Err(NoToken::Several);
        }
    }
    let chunks = (0..=u8::MAX).map_while(|chunk| parts.get(&Some(chunk)));
    let joined = chunks.map(|chunk| text(chunk)).collect::<Result<String, _>>()?;
    match parts.get(&None).map(|whole| text(whole)).transpose()? {
        Some(whole) if joined.is_empty() || joined == whole => Ok(Some(whole.into())),
        Some(_) => Err(NoToken::Several),
        None if !joined.is_empty() => Ok(Some(joined.into())),
        None if parts.is_empty() => Ok(None),
        None => Err(NoToken::Unread("the cookie lacks its first chunk")),
    }
}

/// The chunk's number, if it is one, and its value. An emptied cookie is no part.
fn part_of<'a>(pair: &'a [u8], name: &str) -> Option<(Option<u8>, &'a [u8])> {
    let rest = pair.trim_ascii().strip_prefix(name.as_bytes())?;
    let (suffix, value) = rest.split_at(rest.iter().position(|&byte| byte == b'=')?);
    let chunk = match suffix.trim_ascii() {
        [] => None,
        suffix => Some(str::from_utf8(suffix.strip_prefix(b".")?).ok()?.parse().ok()?),
    };
    // Frameworks quote or encode a value such as "Bearer ...".
    let value = &value[1..];
    let value =
        value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
    let value = value.strip_prefix(b"Bearer%20").unwrap_or(value).trim_ascii();
    (!value.is_empty()).then_some((chunk, value))
}

fn text(token: &[u8]) -> Result<&str, NoToken> {
    str::from_utf8(token).or(Err(NoToken::Malformed))
}
