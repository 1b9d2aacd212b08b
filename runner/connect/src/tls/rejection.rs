//! The refusal of a server's certificate, and its way through the errors of rustls.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

use rustls::{CertificateError, OtherError};

/// Why a certificate was not taken.
#[derive(Clone, Debug)]
pub(super) enum Rejection {
    /// libpq would not take it either.
    Distrusted(String),
    /// It cannot be checked here, though libpq might take it. That is no reason to go on in clear text.
    Unchecked(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Distrusted(cause) => write!(formatter, "its certificate {cause}"),
            Self::Unchecked(cause) => write!(formatter, "its certificate cannot be checked: {cause}"),
        }
    }
}

impl Error for Rejection {}

impl From<x509_cert::der::Error> for Rejection {
    fn from(error: x509_cert::der::Error) -> Self {
        Self::Unchecked(error.to_string())
    }
}

impl From<Rejection> for rustls::Error {
    fn from(rejection: Rejection) -> Self {
        CertificateError::Other(OtherError(Arc::new(rejection))).into()
    }
}

/// The error of a handshake, or the [`Rejection`] that rustls has wrapped in it.
pub(super) fn in_plain_words(error: io::Error) -> Box<dyn Error + Send + Sync> {
    if let Some(rustls::Error::InvalidCertificate(CertificateError::Other(OtherError(cause)))) =
        error.get_ref().and_then(|cause| cause.downcast_ref())
        && let Some(rejection) = cause.downcast_ref::<Rejection>()
    {
        return Box::new(rejection.clone());
    }
    error.into()
}

/// Whether a connection failed on a certificate that libpq would not take either.
pub(crate) fn is_distrust(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| matches!(cause.downcast_ref(), Some(Rejection::Distrusted(_))))
}
