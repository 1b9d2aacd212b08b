//! The choice of a cryptographic library.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The cryptography behind every TLS connection.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc")]
    rustls::crypto::ring::default_provider().into()
}
