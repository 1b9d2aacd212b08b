//! Whether a certificate is for a host. Unlike a browser, libpq also takes the common name.

use std::net::IpAddr;

use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::rejection::Rejection;

pub(super) fn check(certificate: &Certificate, host: &str) -> Result<(), Rejection> {
    let fields = &certificate.tbs_certificate;
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let alternatives = fields.get::<SubjectAltName>()?.map_or_else(Vec::new, |(_, names)| names.0);
    let is_alternative = alternatives.iter().any(|name| match name {
        GeneralName::DnsName(name) => covers(name.as_bytes(), host),
        GeneralName::IpAddress(octets) => Some(octets.as_bytes()) == address.as_deref(),
        _ => false,
    });
    // The common name counts only if no alternative name is of the host's kind.
    let has_its_kind = alternatives.iter().any(|name| match name {
        GeneralName::DnsName(_) => address.is_none(),
        GeneralName::IpAddress(_) => address.is_some(),
        _ => false,
    });
    let common = fields.subject.0.iter().flat_map(|part| part.0.iter()).find(|field| field.oid == COMMON_NAME);
    if is_alternative || (!has_its_kind && common.is_some_and(|name| covers(name.value.value(), host))) {
        return Ok(());
    }
    Err(Rejection::Distrusted(format!("is not valid for name \"{host}\"")))
}

/// A leading `*` stands for one label.
fn covers(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => !domain.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes()),
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_exactly_one_label() {
        let hosts = ["DB.Example.com", "a.db.example.com", "example.com", "db.example.com.example.org"];
        assert_eq!(hosts.map(|host| covers(b"*.example.com", host)), [true, false, false, false]);
        assert!(!covers(b"db*.example.com", "db1.example.com"));
    }
}
