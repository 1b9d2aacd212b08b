//! Whether a connection gets TLS, and how much of the server's certificate is checked.

mod chain;
mod crypto;
mod handshake;
mod host_name;
mod pem;
mod rejection;
mod verifier;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use strum::{Display, EnumString, VariantNames};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::chain::Roots;
pub use self::crypto::provider;
pub use self::handshake::Handshake;
pub use self::pem::authorities;
pub(crate) use self::rejection::is_distrust;
use self::verifier::Verifier;
use crate::files;
use crate::parameters::{Parameters, Source};
use crate::refusal::Refusal;

/// `sslmode`, from the weakest to the strictest.
#[derive(Clone, Copy, PartialEq, PartialOrd, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Negotiation {
    Postgres,
    Direct,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, EnumString, VariantNames)]
#[strum(ascii_case_insensitive)]
enum Version {
    #[strum(serialize = "TLSv1")]
    V10,
    #[strum(serialize = "TLSv1.1")]
    V11,
    #[strum(serialize = "TLSv1.2")]
    V12,
    #[strum(serialize = "TLSv1.3")]
    V13,
}

/// What the parameters say about TLS.
pub(crate) struct Policy {
    pub(crate) mode: Mode,
    /// Whether the handshake starts without asking the server first.
    pub(crate) is_direct: bool,
    /// Where TLS is optional, a file that cannot be used matters only to a server that offers it.
    connector: Result<MakeRustlsConnect, Refusal>,
}

impl Policy {
    /// `has_tcp` is false if all hosts are sockets, which never get TLS.
    pub(crate) fn read(parameters: &Parameters, ca_file: Option<&Path>, has_tcp: bool) -> Result<Self, Refusal> {
        let mode = mode(parameters)?;
        let is_direct = parameters.choice("sslnegotiation")? == Some(Negotiation::Direct);
        if is_direct && mode < Mode::Require {
            refuse!("{} is `direct`, which needs sslmode=require or stricter", parameters.describe("sslnegotiation"));
        }
        let connector = match client(parameters, mode, ca_file) {
            Err(refusal) if mode >= Mode::Require && has_tcp => return Err(refusal),
            client => client.map(MakeRustlsConnect::new),
        };
        Ok(Self { mode, is_direct, connector })
    }

    pub(crate) fn handshake(&self) -> Handshake {
        Handshake::new(self.connector.clone())
    }
}

fn mode(parameters: &Parameters) -> Result<Mode, Refusal> {
    let is_in_string = parameters.source("sslrootcert") == Some(Source::String);
    Ok(match (parameters.choice("sslmode")?, parameters.get("sslrootcert")) {
        (Some(Mode::Disable), Some("system")) => {
            refuse!("{} is `system`, which needs sslmode=verify-full", parameters.describe("sslrootcert"))
        }
        (_, Some("system")) => Mode::VerifyFull,
        (Some(mode), _) => mode,
        // libpq would go on in clear text with a server that this very authority does not vouch for.
        (None, Some(_)) if is_in_string => Mode::Require,
        (None, _) => Mode::Prefer,
    })
}

fn client(parameters: &Parameters, mode: Mode, ca_file: Option<&Path>) -> Result<ClientConfig, Refusal> {
    let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&versions(parameters)?);
    let builder = builder.map_err(|error| Refusal(error.to_string()))?;
    // rustls calls every verifier but its own dangerous.
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier(parameters, mode, ca_file)?));
    let mut client = match identity(parameters)? {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(identity)),
        None => builder.with_no_client_auth(),
    };
    client.enable_sni = parameters.get("sslsni").is_none_or(|value| value.starts_with('1'));
    client.alpn_protocols = vec![b"postgresql".into()];
    Ok(client)
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, Refusal> {
    let lowest = parameters.choice("ssl_min_protocol_version")?.unwrap_or(Version::V12);
    let highest = parameters.choice("ssl_max_protocol_version")?.unwrap_or(Version::V13);
    let spoken = [(Version::V12, &TLS12), (Version::V13, &TLS13)].into_iter();
    let versions =
        Vec::from_iter(spoken.filter(|(version, _)| (lowest..=highest).contains(version)).map(|pair| pair.1));
    if versions.is_empty() {
        refuse!("{} leaves neither TLSv1.2 nor TLSv1.3", parameters.describe("ssl_max_protocol_version"));
    }
    Ok(versions)
}

/// With a root file the chain is checked in every mode. The system's authorities vouch for anybody's
/// host, so wherever they count, the name is checked too.
fn verifier(parameters: &Parameters, mode: Mode, ca_file: Option<&Path>) -> Result<Verifier, Refusal> {
    let wants_system = parameters.get("sslrootcert") == Some("system");
    let root_file = file(parameters, "sslrootcert", "root.crt").filter(|_| !wants_system);
    let ca_file = ca_file.filter(|_| mode >= Mode::Require);
    let trusts_system = ca_file.is_some() || (root_file.is_none() && mode >= Mode::VerifyCa);
    if root_file.is_none() && !trusts_system {
        return Ok(Verifier { roots: None, checks_name: false });
    }
    if mode == Mode::VerifyFull && parameters.get("host").is_none() && parameters.get("hostaddr").is_some() {
        refuse!("sslmode=verify-full needs a `host` to check, beside {}", parameters.describe("hostaddr"));
    }
    let mut certificates = if trusts_system { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    for file in root_file.as_deref().into_iter().chain(ca_file) {
        certificates.extend(authorities(file)?);
    }
    let roots = Roots { certificates, revocations: pem::revocations(&revocation_files(parameters)?)? };
    Ok(Verifier { roots: Some(roots), checks_name: trusts_system || mode == Mode::VerifyFull })
}

fn revocation_files(parameters: &Parameters) -> Result<Vec<PathBuf>, Refusal> {
    let Some(folder) = parameters.get("sslcrldir") else {
        return Ok(Vec::from_iter(file(parameters, "sslcrl", "root.crl")));
    };
    // `openssl rehash` names a list by a hash, with an ending such as `r0`.
    let is_list = |path: &PathBuf| {
        let number = path.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let lists = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_list));
    if lists.is_empty() {
        refuse!("{} is no folder of revocation lists as `openssl rehash` leaves it", parameters.describe("sslcrldir"));
    }
    Ok(lists.into_iter().chain(parameters.get("sslcrl").map(PathBuf::from)).collect())
}

/// The client's certificate and key. As in libpq, it has none if the certificate's file is missing.
fn identity(parameters: &Parameters) -> Result<Option<SingleCertAndKey>, Refusal> {
    let is_disabled = parameters.get("sslcertmode").is_some_and(|mode| mode.eq_ignore_ascii_case("disable"));
    let certificate = file(parameters, "sslcert", "postgresql.crt").filter(|path| path.exists() && !is_disabled);
    let Some(certificate) = certificate else { return Ok(None) };
    let Some(key) = file(parameters, "sslkey", "postgresql.key") else {
        refuse!("the client certificate {} has no key; name one with `sslkey`", certificate.display());
    };
    Ok(Some(pem::certified_key(&certificate, &key)?.into()))
}

/// The file that a parameter names, or else its default in `~/.postgresql`, if that exists.
fn file(parameters: &Parameters, name: &str, default: &str) -> Option<PathBuf> {
    parameters.get(name).map(PathBuf::from).or_else(|| files::in_home(&format!(".postgresql/{default}")))
}
