//! Whom the tool trusts, towards the server and the database alike. Every certificate is verified.

use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

/// For a client that makes no TLS connection. It trusts nobody, and so reads no certificate.
pub(crate) fn unused() -> ClientConfig {
    builder().with_root_certificates(RootCertStore::empty()).with_no_client_auth()
}

fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    builder.with_safe_default_protocol_versions().expect("ring supports them")
}
