//! The HMAC secret in `secret-file` or `refresh-secret-file`.

use super::material::Material;
use super::{Key, KeyRole, KeySet, decode_base64, public_forms};
use crate::base::setting::words;
use crate::base::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretEncoding {
    Text,
    Raw,
    Base64,
    Hex,
}

words!(SecretEncoding {
    "text" => Self::Text,
    "raw" => Self::Raw,
    "base64" => Self::Base64,
    "hex" => Self::Hex,
});

pub fn read_secret(
    file: &[u8],
    encoding: SecretEncoding,
    role: KeyRole,
    allow_weak: bool,
) -> Result<KeySet, String> {
    refuse_key_file(file)?;
    let text =
        || text::decode(file).ok_or("it is not text: for exact bytes, set secret-encoding raw");
    let secret = match encoding {
        SecretEncoding::Raw => file.to_vec(),
        SecretEncoding::Text => without_line_end(&text()?).into(),
        SecretEncoding::Base64 => {
            decode_base64(&text()?).ok_or("it is not base64, as secret-encoding says")?
        }
        SecretEncoding::Hex => hex::decode(text()?.split_whitespace().collect::<String>())
            .map_err(|_| "it is not hex, as secret-encoding says")?,
    };
    refuse_key_file(&secret)?;
    let is_padded = encoding == SecretEncoding::Text && secret.trim_ascii() != secret;
    let setting = if role == KeyRole::Refresh { "refresh-secret-file" } else { "secret-file" };
    let note = || {
        format!(
            "{setting} has spaces or blank lines around its text, and they are part of the secret"
        )
    };
    Ok(KeySet {
        keys: vec![Key::new(None, (Material::Secret(secret), None), role, allow_weak)?],
        notes: Vec::from_iter(is_padded.then(note)),
        ..KeySet::default()
    })
}

fn without_line_end(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}

/// Anyone who has the public key could sign with it (RFC 8725 section 2.1).
fn refuse_key_file(bytes: &[u8]) -> Result<(), String> {
    if public_forms::is_public_key(bytes) {
        return Err("it holds a PEM, DER, JWK, SSH or XML key, and a public key must never serve \
                    as an HMAC secret: use key-file"
            .into());
    }
    Ok(())
}
