//! Key files, key sets and signatures. Keys are prepared once, when they are read.
#![forbid(unsafe_code)]

mod algorithm;
mod der;
mod discovery;
mod document;
mod jwk;
mod key;
mod material;
mod private_forms;
mod proof_key;
mod public_forms;
mod roots;
mod secret;
mod url;
mod verifier;

pub use algorithm::Algorithm;
pub use discovery::{Discovery, Metadata, Publisher};
pub use document::{KeySet, Origin};
pub use key::{Key, KeyLabel, KeyRole};
pub use proof_key::ProofKey;
pub use roots::{Certificates, read_certificates};
pub use secret::{SecretEncoding, read_secret};
pub use url::{KeyUrl, shown_url};
pub use verifier::Verifier;

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// Base64 as key material is published: either alphabet, padded or not, on several lines.
fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let url_safe = text.split_whitespace().collect::<String>().replace('+', "-").replace('/', "_");
    GeneralPurpose::new(&URL_SAFE, LENIENT).decode(url_safe).ok()
}
