//! The hosts that the parameters list.

use std::io;
use std::net::IpAddr;
use std::path::Path;

use crate::parameters::Parameters;
use crate::refusal::Refusal;

const DEFAULT_PORT: u16 = 5432;
/// Where the packages of Debian and Red Hat keep the socket.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";

/// One host of the list.
pub(crate) struct Endpoint {
    /// A name, an address, or the folder of a socket.
    pub(crate) host: String,
    /// Its `hostaddr`, which takes the place of looking `host` up.
    pub(crate) address: Option<IpAddr>,
    pub(crate) port: u16,
}

impl Endpoint {
    pub(crate) fn list(parameters: &Parameters) -> Result<Vec<Self>, Refusal> {
        let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|name| parameters.list(name));
        let count = hosts.len().max(addresses.len()).max(1);
        for (name, items) in [("host", &hosts), ("hostaddr", &addresses), ("port", &ports)] {
            let serves_all = items.is_empty() || (name == "port" && items.len() == 1);
            if !serves_all && items.len() != count {
                refuse!("{} lists {} for {count} hosts", parameters.describe(name), items.len());
            }
        }
        let nth = |at: usize| {
            let [host, address, port] = [hosts.get(at), addresses.get(at), ports.get(at).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
            Self::read(host, address, port, parameters)
        };
        (0..count).map(nth).collect()
    }

    fn read(host: Option<&str>, address: Option<&str>, port: Option<&str>, all: &Parameters) -> Result<Self, Refusal> {
        let Ok(port @ 1..) = port.map_or(Ok(DEFAULT_PORT), |port| port.trim().parse()) else {
            refuse!("{} is not a number from 1 to 65535", all.describe("port"));
        };
        let host = host.filter(|host| address.is_none() || !host.starts_with('/'));
        let host = host.or(address).unwrap_or_else(|| default_sockets());
        if host.starts_with('@') {
            refuse!("cannot honour {}: searchbench opens no abstract socket; name a folder", all.describe("host"));
        }
        let Ok(address) = address.map(str::parse).transpose() else {
            refuse!("{} is not an IP address", all.describe("hostaddr"));
        };
        Ok(Self { host: host.into(), address, port })
    }

    pub(crate) fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    /// The host as a password file names it.
    pub(crate) fn passfile_host(&self) -> &str {
        if self.host == default_sockets() { "localhost" } else { &self.host }
    }

    /// The addresses to try in turn. For a socket that is one try without an address.
    pub(crate) async fn look_up(&self) -> io::Result<Vec<Option<IpAddr>>> {
        if self.is_socket() || self.address.is_some() {
            return Ok(vec![self.address]);
        }
        Ok(tokio::net::lookup_host((self.host.as_str(), self.port)).await?.map(|found| Some(found.ip())).collect())
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}, port {}", self.host, self.port)
    }
}

/// libpq has this folder compiled in. PostgreSQL's own default is `/tmp`.
fn default_sockets() -> &'static str {
    if Path::new(PACKAGED_SOCKETS).is_dir() { PACKAGED_SOCKETS } else { "/tmp" }
}
