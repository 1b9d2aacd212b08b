//! Whom the tool trusts, towards the server and the database alike. Every certificate is verified.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use searchbench_shared::{BadInput, refuse, whole_file};

const MAX_PEM_MIB: u64 = 16;

/// The certificate authorities that count beside the system's.
#[derive(Clone, Default)]
pub(crate) struct Trust(Vec<CertificateDer<'static>>);

impl Trust {
    /// These authorities and those in a PEM file.
    pub(crate) fn and(mut self, file: Option<&Path>) -> Result<Self, BadInput> {
        let Some(file) = file else { return Ok(self) };
        let unreadable = |error: &dyn std::error::Error| {
            BadInput(format!("cannot read certificates from {}: {error}", file.display()))
        };
        let text = whole_file::text(file, MAX_PEM_MIB).map_err(|error| unreadable(&error))?;
        let read = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
        let mut certificates = read.map_err(|error| unreadable(&error))?;
        let (valid, invalid) = RootCertStore::empty().add_parsable_certificates(certificates.clone());
        if valid == 0 || invalid > 0 {
            refuse!("{} is not a PEM file of certificates; name that of your certificate authority", file.display());
        }
        self.0.append(&mut certificates);
        Ok(self)
    }

    /// The settings of a client. One that makes no TLS connection needs no certificate on this host.
    pub(crate) fn client(&self, uses_tls: bool) -> Result<ClientConfig> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
        if !uses_tls {
            return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
        }
        let verifier = Verifier::new_with_extra_roots(self.0.clone(), builder.crypto_provider().clone());
        let verifier = verifier.context("this host trusts no certificate authority; name one with --ca-file")?;
        // rustls calls every verifier but its own dangerous. This is the operating system's.
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }
}

/// Whether a certificate was refused. That is a matter of the set-up, and no finding.
pub(crate) fn is_distrust(error: &anyhow::Error) -> bool {
    says(error, "invalid peer certificate")
}

/// An I/O error hides the TLS error inside it from the chain of causes, but shows its text.
fn says(error: &anyhow::Error, text: &str) -> bool {
    error.chain().any(|cause| cause.to_string().contains(text))
}

/// Adds the remedy to an error that a certificate caused.
pub(crate) fn explain(error: anyhow::Error) -> anyhow::Error {
    if says(&error, "UnknownIssuer") {
        return error.context("its certificate is from an unknown authority; name that with --ca-file");
    }
    error
}
