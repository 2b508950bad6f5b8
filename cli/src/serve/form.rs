//! A request's body, as OAuth sends it.

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::{HeaderMap, StatusCode};

use super::reply::{self, Reply};

const MAX_BODY_BYTES: usize = 128 << 10;
const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

pub struct Form(Vec<(String, String)>);

pub enum BadForm {
    TooLarge,
    Unreadable,
    Missing(&'static str),
    Repeated(&'static str),
}

impl Form {
    pub async fn read(headers: &HeaderMap, body: Incoming) -> Result<Self, BadForm> {
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(BadForm::TooLarge);
        }
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() { BadForm::TooLarge } else { BadForm::Unreadable }
        })?;
        let media_type =
            headers.get(CONTENT_TYPE).map(|header| header.as_bytes().to_ascii_lowercase());
        if media_type.is_some_and(|given| !given.starts_with(MEDIA_TYPE.as_bytes())) {
            return Err(BadForm::Unreadable);
        }
        Ok(Self(form_urlencoded::parse(&body.to_bytes()).into_owned().collect()))
    }

    /// An empty field is absent, and none may be repeated (RFC 6749 section 3.2).
    pub fn optional(&self, name: &'static str) -> Result<Option<&str>, BadForm> {
        let mut values = self.0.iter().filter(|(field, value)| field == name && !value.is_empty());
        match (values.next(), values.next()) {
            (first, None) => Ok(first.map(|(_, value)| value.as_str())),
            _ => Err(BadForm::Repeated(name)),
        }
    }

    pub fn required(&self, name: &'static str) -> Result<&str, BadForm> {
        self.optional(name)?.ok_or(BadForm::Missing(name))
    }
}

impl BadForm {
    pub fn reply(&self) -> Reply {
        match self {
            Self::TooLarge => reply::empty(StatusCode::PAYLOAD_TOO_LARGE),
            Self::Unreadable => reply::invalid_request(&format!("the body must be {MEDIA_TYPE}")),
            Self::Missing(name) => reply::invalid_request(&format!("the form lacks {name}")),
            Self::Repeated(name) => reply::invalid_request(&format!("the form repeats {name}")),
        }
    }
}
