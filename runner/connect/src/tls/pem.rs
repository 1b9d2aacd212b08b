//! Certificates, keys and revocation lists in files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use webpki::{CertRevocationList, OwnedCertRevocationList};

use super::crypto::provider;
use crate::files;
use crate::refusal::Refusal;

/// The certificates of the authorities in a PEM file.
pub fn authorities(file: &Path) -> Result<Vec<CertificateDer<'static>>, Refusal> {
    let certificates = all::<CertificateDer>("certificates", file)?;
    if certificates.iter().any(|certificate| webpki::anchor_from_trusted_cert(certificate).is_err()) {
        refuse!("{} has a certificate that cannot be read; name that of your certificate authority", file.display());
    }
    Ok(certificates)
}

pub(super) fn revocations(files: &[PathBuf]) -> Result<Vec<CertRevocationList<'static>>, Refusal> {
    let mut lists = Vec::new();
    for file in files {
        for list in all::<CertificateRevocationListDer>("revocation lists", file)? {
            match OwnedCertRevocationList::from_der(&list) {
                Ok(list) => lists.push(list.into()),
                Err(error) => refuse!("{} is not a revocation list of version 2: {error}", file.display()),
            }
        }
    }
    Ok(lists)
}

/// A client's chain of certificates with its key, which may be PEM or DER.
pub(super) fn certified_key(certificate: &Path, key: &Path) -> Result<CertifiedKey, Refusal> {
    let bytes = files::read("a key", key)?;
    // Root may share its key with a group.
    if key.metadata().is_ok_and(|file| file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } != 0) {
        refuse!("the key {} is open to other users; `chmod 600` it", key.display());
    }
    let parsed = PrivateKeyDer::from_pem_slice(&bytes).ok().or_else(|| PrivateKeyDer::try_from(bytes).ok());
    let Some(signer) = parsed.and_then(|parsed| provider().key_provider.load_private_key(parsed).ok()) else {
        refuse!("`sslkey` {} is not an unencrypted key of RSA, P-256, P-384 or Ed25519", key.display());
    };
    Ok(CertifiedKey::new(all("certificates", certificate)?, signer))
}

/// The objects of one kind in a PEM file, which must have some.
fn all<T: PemObject>(what: &str, file: &Path) -> Result<Vec<T>, Refusal> {
    match T::pem_slice_iter(&files::read(what, file)?).collect::<Result<Vec<_>, _>>() {
        Ok(objects) if objects.is_empty() => refuse!("{} is not a PEM file of {what}", file.display()),
        Ok(objects) => Ok(objects),
        Err(error) => refuse!("cannot read {what} from {}: {error}", file.display()),
    }
}
