//! Public keys in DER: SubjectPublicKeyInfo, PKCS#1 and certificates.

use x509_cert::certificate::{CertificateInner, Raw, TbsCertificateInner};
use x509_cert::der::Decode;
use x509_cert::der::asn1::{ObjectIdentifier, UintRef};
use x509_cert::der::referenced::OwnedToRef;
use x509_cert::ext::pkix::{AuthorityKeyIdentifier, BasicConstraints, SubjectKeyIdentifier};
use x509_cert::spki::SubjectPublicKeyInfoRef;

use super::material::{Curve, Material};

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");
const EC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const P384: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.34");
const P521: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.35");

/// Goes by the structure, since people put the wrong PEM label on the right bytes. `None` if it is
/// no public key at all; an error if it is one of a kind that no algorithm uses.
///
/// A certificate is only an envelope here: its dates and its issuer are not judged.
pub(super) fn public_key(der: &[u8]) -> Option<Result<Material, String>> {
    if let Ok(info) = SubjectPublicKeyInfoRef::from_der(der) {
        Some(from_info(&info))
    } else if let Ok(certificate) = CertificateInner::<Raw>::from_der(der) {
        Some(from_info(&certificate.tbs_certificate().subject_public_key_info().owned_to_ref()))
    } else {
        pkcs1(der).map(Ok)
    }
}

pub(super) struct Certificate(CertificateInner<Raw>);

impl Certificate {
    pub fn read(der: &[u8]) -> Option<Self> {
        CertificateInner::from_der(der).ok().map(Self)
    }

    /// Self-signed certificates of one name, as in a rotation, have not issued each other.
    pub fn has_issued(&self, other: &Self) -> bool {
        let (own, other) = (self.0.tbs_certificate(), other.0.tbs_certificate());
        let names_this_key = || {
            let (_, own) = own.get_extension::<SubjectKeyIdentifier>().ok()??;
            let (_, named) = other.get_extension::<AuthorityKeyIdentifier>().ok()??;
            Some(named.key_identifier? == own.0)
        };
        own.subject() == other.issuer()
            && own.subject_public_key_info() != other.subject_public_key_info()
            && (other.issuer() != other.subject()
                || names_this_key().unwrap_or_else(|| is_ca(own) && !is_ca(other)))
    }
}

fn is_ca(certificate: &TbsCertificateInner<Raw>) -> bool {
    matches!(certificate.get_extension::<BasicConstraints>(), Ok(Some((_, limits))) if limits.ca)
}

fn from_info(info: &SubjectPublicKeyInfoRef) -> Result<Material, String> {
    let bits = info.subject_public_key.raw_bytes();
    let curve = match (info.algorithm.oid, info.algorithm.parameters_oid().ok()) {
        (RSA | RSA_PSS, _) => return pkcs1(bits).ok_or_else(|| "its RSA key is damaged".into()),
        (EC, Some(P256)) => Curve::P256,
        (EC, Some(P384)) => Curve::P384,
        (EC, Some(P521)) => Curve::P521,
        (ED25519, _) => Curve::Ed25519,
        _ => return Err("it is none of RSA, P-256, P-384, P-521 and Ed25519".into()),
    };
    Ok(Material::Point(curve, bits.to_vec()))
}

fn pkcs1(der: &[u8]) -> Option<Material> {
    match Vec::<UintRef>::from_der(der).ok()?.as_slice() {
        [n, e] => {
            Some(Material::Rsa { modulus: n.as_bytes().into(), exponent: e.as_bytes().into() })
        }
        _ => None,
    }
}
