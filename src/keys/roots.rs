//! The certificates in `jwks-ca-file`.

use std::sync::Arc;

use super::document::pem_blocks;
use crate::base::text;

/// In DER.
pub type Certificates = Arc<[Vec<u8>]>;

pub fn read_certificates(file: &[u8]) -> Result<Certificates, String> {
    let blocks = pem_blocks(&text::decode(file).ok_or("it is not PEM text")?)?;
    let certificates = blocks.into_iter().filter(|block| block.tag() == "CERTIFICATE");
    let certificates: Certificates = certificates.map(pem::Pem::into_contents).collect();
    if certificates.is_empty() {
        Err("it holds no PEM certificate".into())
    } else {
        Ok(certificates)
    }
}
