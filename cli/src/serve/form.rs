//! A request's body, as OAuth sends it.

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::{HeaderMap, StatusCode};

use super::reply::{self, Reply};

const MAX_BODY_BYTES: usize = 128 << 10;
/// A field takes far more memory than the two bytes that it takes to send one.
const MAX_FIELDS: usize = 100;
const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

pub struct Form(Vec<(String, String)>);

pub enum BadForm {
    TooLarge,
    Unreadable,
    TooManyFields,
    Missing(&'static str),
    Repeated(&'static str),
}

impl Form {
    pub async fn read(headers: &HeaderMap, body: &mut Incoming) -> Result<Self, BadForm> {
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(BadForm::TooLarge);
        }
        // Each piece is copied, since one byte of it would keep a whole buffer alive.
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let piece = frame.or(Err(BadForm::Unreadable))?.into_data().unwrap_or_default();
            if bytes.len() + piece.len() > MAX_BODY_BYTES {
                return Err(BadForm::TooLarge);
            }
            bytes.extend_from_slice(&piece);
        }
        let media_type =
            headers.get(CONTENT_TYPE).map(|header| header.as_bytes().to_ascii_lowercase());
        if media_type.is_some_and(|given| !given.starts_with(MEDIA_TYPE.as_bytes())) {
            return Err(BadForm::Unreadable);
        }
        let mut fields = form_urlencoded::parse(&bytes).into_owned();
        let form = Self(fields.by_ref().take(MAX_FIELDS).collect());
        if fields.next().is_some() { Err(BadForm::TooManyFields) } else { Ok(form) }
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
            Self::TooManyFields => {
                reply::invalid_request(&format!("the form has more than {MAX_FIELDS} fields"))
            }
            Self::Missing(name) => reply::invalid_request(&format!("the form lacks {name}")),
            Self::Repeated(name) => reply::invalid_request(&format!("the form repeats {name}")),
        }
    }
}
