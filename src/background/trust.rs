//! Whether a key server's certificate is trusted, and if not, what to do about it.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::Decode;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::ext::pkix::SubjectAltName;

use crate::base::text::quoted;
use crate::keys::Certificates;

#[derive(Debug)]
pub(super) struct Trust {
    pub roots: Arc<RootCertStore>,
    /// Those in `jwks-ca-file`. A server that shows one of these very certificates needs no chain.
    pub listed: Certificates,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    fn judge(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), String> {
        let unreadable = || "it is no well-formed X.509 version 3 certificate: issue a new one";
        let parsed = ParsedCertificate::try_from(der).map_err(|_| unreadable())?;
        // Only for a listed certificate must this second parser succeed.
        let decoded = CertificateInner::<Raw>::from_der(der).ok();
        let fields = decoded.as_ref().map(CertificateInner::tbs_certificate);
        if let Some(validity) = fields.map(|fields| fields.validity()) {
            let (from, until) = (validity.not_before, validity.not_after);
            let seconds = from.to_unix_duration().as_secs()..=until.to_unix_duration().as_secs();
            if !seconds.contains(&now.as_secs()) {
                return Err(format!(
                    "it is valid from {from} until {until}: renew it, or set this machine's clock"
                ));
            }
        }
        if self.listed.iter().any(|listed| listed[..] == der[..]) {
            let mut extensions = fields.ok_or_else(unreadable)?.extensions().into_iter().flatten();
            // As `openssl req -x509` makes it, it names no host.
            if !extensions.any(|extension| extension.extn_id == SubjectAltName::OID) {
                return Ok(());
            }
        } else {
            let (roots, all) = (&self.roots, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)
                .map_err(|error| {
                    let issuer = fields.map(|fields| fields.issuer().to_string());
                    self.why_untrusted(&quoted(&issuer.unwrap_or_default()), &error)
                })?;
        }
        verify_server_name(&parsed, name).map_err(|error| why_misnamed(name, &error))
    }

    fn why_untrusted(&self, issuer: &str, error: &Error) -> String {
        let (among, cure) = match (self.listed.is_empty(), self.roots.is_empty()) {
            (false, _) => ("jwks-ca-file", "add that CA's certificate, or the server's own"),
            (true, false) => ("the system's CAs", "put that CA's certificate in jwks-ca-file"),
            (true, true) => {
                ("the system's CAs", "there are none, so install them or set jwks-ca-file")
            }
        };
        match error {
            Error::InvalidCertificate(CertificateError::ExpiredContext { .. }) => {
                format!(
                    "a certificate of its issuer {issuer} has expired: renew the server's chain"
                )
            }
            _ => format!("no valid chain leads from its issuer {issuer} to {among}: {cure}"),
        }
    }
}

fn why_misnamed(name: &ServerName, error: &Error) -> String {
    let names = match error {
        Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented, ..
        }) => presented.join(" ").replace("DnsName(", "").replace("IpAddress(", ""),
        _ => String::new(),
    };
    format!(
        "it is not valid for name {}, and its subjectAltName has {}: use a name of those in the \
         URL, or issue it anew",
        quoted(&name.to_str()),
        quoted(&names.replace(['"', ')'], ""))
    )
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.judge(certificate, intermediates, name, now)
            .map(|()| ServerCertVerified::assertion())
            .map_err(|why| Error::General(format!("invalid peer certificate: {why}")))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
