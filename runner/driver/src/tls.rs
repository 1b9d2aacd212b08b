//! Whom the tool trusts beside the system's authorities, and its TLS towards the server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use searchbench_connect::{Refusal, authorities, provider};
use searchbench_shared::BadInput;

/// The certificate authorities that count beside the system's.
#[derive(Clone, Default)]
pub struct Trust {
    file: Option<PathBuf>,
    certificates: Vec<CertificateDer<'static>>,
}

impl Trust {
    /// The authorities in a PEM file, if there is one.
    pub fn read(file: Option<&Path>) -> Result<Self, BadInput> {
        let Some(file) = file else { return Ok(Self::default()) };
        let certificates = authorities(file).map_err(|Refusal(cause)| BadInput(cause))?;
        Ok(Self { file: Some(std::path::absolute(file).unwrap_or_else(|_| file.into())), certificates })
    }

    /// Where they are, from any working folder.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The settings of a client. One that makes no TLS connection needs no certificate on this host.
    pub(crate) fn client(&self, uses_tls: bool) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        if !uses_tls {
            return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
        }
        let verifier = Verifier::new_with_extra_roots(self.certificates.clone(), builder.crypto_provider().clone());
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
