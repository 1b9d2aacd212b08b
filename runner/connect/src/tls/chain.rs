//! Whether an authority vouches for a certificate.
//!
//! webpki decides, but for two kinds that it never takes from a server: a self-signed one that is itself
//! in the root file, and one of version 1, which `openssl x509 -req` made until OpenSSL 3.2.

use std::time::Duration;

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use webpki::{
    CertRevocationList, EndEntityCert, ExpirationPolicy, KeyUsage, RawPublicKeyEntity, RevocationOptionsBuilder,
};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use super::crypto::provider;
use super::rejection::Rejection::{self, Distrusted, Unchecked};

const UNKNOWN_AUTHORITY: &str = "is from an unknown authority; name that with --ca-file or `sslrootcert`";
const OUT_OF_DATE: &str = "has expired, or is not valid yet";

/// The authorities that are trusted, and what they have revoked.
#[derive(Debug)]
pub(super) struct Roots {
    pub(super) certificates: Vec<CertificateDer<'static>>,
    pub(super) revocations: Vec<CertRevocationList<'static>>,
}

impl Roots {
    pub(super) fn vouch_for(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Rejection> {
        let parsed = Certificate::from_der(leaf)?;
        let fields = &parsed.tbs_certificate;
        let is_self_issued = fields.issuer == fields.subject;
        let is_root = is_self_issued && self.certificates.iter().any(|root| root == leaf);
        if !is_root && fields.version != Version::V1 {
            return self.by_webpki(leaf, intermediates, now).map_err(|error| rejection(error, is_self_issued));
        }
        if !is_root && !self.certificates.iter().any(|root| has_issued(root, &parsed)) {
            return Err(match intermediates {
                [] => Distrusted(UNKNOWN_AUTHORITY.into()),
                _ => Unchecked("it is of version 1, so the root file must hold the authority that signed it".into()),
            });
        }
        if !self.revocations.is_empty() {
            return Err(Unchecked("`sslcrl` works only for one of version 3 that is not self-signed".into()));
        }
        let life = fields.validity.not_before.to_unix_duration()..=fields.validity.not_after.to_unix_duration();
        if life.contains(&Duration::from_secs(now.as_secs())) { Ok(()) } else { Err(Distrusted(OUT_OF_DATE.into())) }
    }

    fn by_webpki(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), webpki::Error> {
        let anchors = Vec::from_iter(self.certificates.iter().flat_map(webpki::anchor_from_trusted_cert));
        let lists = Vec::from_iter(&self.revocations);
        let revocation = RevocationOptionsBuilder::new(&lists).ok();
        let revocation = revocation.map(|options| options.with_expiration_policy(ExpirationPolicy::Enforce).build());
        let algorithms = provider().signature_verification_algorithms.all;
        EndEntityCert::try_from(leaf)?
            .verify_for_usage(algorithms, &anchors, intermediates, now, KeyUsage::server_auth(), revocation, None)
            .map(drop)
    }
}

fn rejection(error: webpki::Error, is_self_issued: bool) -> Rejection {
    use webpki::Error::*;
    match error {
        UnknownIssuer | InvalidSignatureForPublicKey => Distrusted(UNKNOWN_AUTHORITY.into()),
        CaUsedAsEndEntity if is_self_issued => Distrusted(UNKNOWN_AUTHORITY.into()),
        CertExpired { .. } | CertNotValidYet { .. } => Distrusted(OUT_OF_DATE.into()),
        CertRevoked => Distrusted("is revoked".into()),
        CrlExpired { .. } | UnknownRevocationStatus => Distrusted("has no current revocation list in `sslcrl`".into()),
        other => Unchecked(other.to_string()),
    }
}

/// Whether `root` itself has signed `leaf`. A root that may sign only for some names does not count.
fn has_issued(root: &CertificateDer<'_>, leaf: &Certificate) -> bool {
    let attempt = || {
        let is_unconstrained = webpki::anchor_from_trusted_cert(root).ok()?.name_constraints.is_none();
        let is_issuer = Certificate::from_der(root).ok()?.tbs_certificate.subject == leaf.tbs_certificate.issuer;
        let algorithms = provider().signature_verification_algorithms.all;
        let signed = leaf.tbs_certificate.to_der().ok()?;
        let key = public_key(root).ok()?;
        Some(is_unconstrained && is_issuer && has_signed(&key, algorithms, &signed, leaf.signature.as_bytes()?))
    };
    attempt().unwrap_or(false)
}

pub(super) fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Rejection> {
    Ok(Certificate::from_der(certificate)?.tbs_certificate.subject_public_key_info.to_der()?.into())
}

/// Whether the owner of `key` has signed `message`, by one of `algorithms`.
pub(super) fn has_signed(
    key: &SubjectPublicKeyInfoDer<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(key).is_ok_and(|key| {
        algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}
