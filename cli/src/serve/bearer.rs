//! Finding a request's token (RFC 6750 section 2.1).

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, COOKIE};

#[derive(Debug, PartialEq)]
pub enum NoToken {
    Absent,
    /// The upstream might read another one than the one that was checked.
    Several,
    Malformed,
}

pub fn token<'a>(headers: &'a HeaderMap, cookie: Option<&str>) -> Result<&'a str, NoToken> {
    let mut authorizations = headers.get_all(AUTHORIZATION).iter();
    let token = match (authorizations.next(), authorizations.next(), cookie) {
        (Some(header), None, _) => {
            credentials(header.as_bytes(), "Bearer").ok_or(NoToken::Absent)?
        }
        (Some(_), Some(_), _) => return Err(NoToken::Several),
        (None, _, Some(name)) => from_cookie(headers, name)?,
        (None, _, None) => return Err(NoToken::Absent),
    };
    str::from_utf8(token).or(Err(NoToken::Malformed))
}

/// What follows the scheme in an `Authorization` header.
pub fn credentials<'a>(header: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (start, rest) = header.split_at_checked(scheme.len())?;
    let is_scheme =
        start.eq_ignore_ascii_case(scheme.as_bytes()) && rest.first()?.is_ascii_whitespace();
    is_scheme.then(|| rest.trim_ascii())
}

fn from_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a [u8], NoToken> {
    let lines = headers.get_all(COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let value = |pair: &'a [u8]| {
        let value =
            pair.trim_ascii().strip_prefix(name.as_bytes())?.trim_ascii().strip_prefix(b"=")?;
        // Frameworks quote or encode a value such as "Bearer ...".
        let value =
            value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
        Some(value.strip_prefix(b"Bearer%20").unwrap_or(value).trim_ascii())
    };
    let mut values = pairs.filter_map(value);
    match values.next() {
        Some(first) if values.any(|other| other != first) => Err(NoToken::Several),
        first => first.filter(|value| !value.is_empty()).ok_or(NoToken::Absent),
    }
}
