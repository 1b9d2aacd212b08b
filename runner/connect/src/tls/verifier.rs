//! libpq's checks of a server's certificate, in the place of rustls's. Those are made for the web, and
//! take none of the certificates that PostgreSQL's manual shows how to make.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;

use super::chain::{self, Roots};
use super::crypto::provider;
use super::host_name;
use super::rejection::Rejection;

/// Whatever else it checks, the server must prove that it has the certificate's key.
#[derive(Debug)]
pub(super) struct Verifier {
    /// Without these, any certificate will do.
    pub(super) roots: Option<Roots>,
    pub(super) checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            roots.vouch_for(leaf, intermediates, now)?;
        }
        if self.checks_name {
            host_name::check(&Certificate::from_der(leaf).map_err(Rejection::from)?, &host.to_str())?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = chain::public_key(leaf)?;
        let mut schemes = provider().signature_verification_algorithms.mapping.iter();
        let is_signed = schemes.any(|(scheme, algorithms)| {
            *scheme == signed.scheme && chain::has_signed(&key, algorithms, message, signed.signature())
        });
        if is_signed { Ok(HandshakeSignatureValid::assertion()) } else { Err(CertificateError::BadSignature.into()) }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = provider().signature_verification_algorithms;
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &chain::public_key(leaf)?, signed, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
