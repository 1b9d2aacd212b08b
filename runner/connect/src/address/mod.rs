//! All that the user has said about a database.

mod attempt;
mod search;
mod url;

use std::path::Path;
use std::time::Duration;

use rand::seq::SliceRandom;
use strum::{Display, EnumString, VariantNames};
use tokio_postgres::Config;

use crate::endpoint::Endpoint;
use crate::parameters::Parameters;
use crate::passfile::Passfile;
use crate::refusal::Refusal;
use crate::session;
use crate::tls::Policy;

/// `target_session_attrs`: the kind of server to settle on.
#[derive(Clone, Copy, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Wanted {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

#[derive(PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum LoadBalance {
    Disable,
    Random,
}

/// A database as a connection string, the environment and libpq's files describe it.
pub struct Address {
    text: String,
    parameters: Parameters,
    endpoints: Vec<Endpoint>,
    /// As in libpq, a file that cannot be used stops nothing, since the server may ask for no password.
    passfile: Result<Passfile, Refusal>,
    session: Config,
    tls: Policy,
    timeout: Duration,
    wanted: Wanted,
    shuffles: bool,
}

impl Address {
    /// Reads a URL or `key=value` pairs, and all that completes them. The authorities in `ca_file` count
    /// beside the others.
    pub fn resolve(text: &str, ca_file: Option<&Path>) -> Result<Self, Refusal> {
        let parameters = Parameters::gather(text)?;
        let endpoints = Endpoint::list(&parameters)?;
        Ok(Self {
            text: text.into(),
            passfile: Passfile::open(&parameters),
            session: session::config(&parameters)?,
            tls: Policy::read(&parameters, ca_file, !endpoints.iter().all(Endpoint::is_socket))?,
            timeout: session::timeout(&parameters)?,
            wanted: parameters.choice("target_session_attrs")?.unwrap_or(Wanted::Any),
            shuffles: parameters.choice("load_balance_hosts")? == Some(LoadBalance::Random),
            endpoints,
            parameters,
        })
    }

    /// The passwords that it has come across, wherever they stood.
    pub fn passwords(&self) -> Vec<String> {
        let used = self.endpoints.iter().filter_map(|endpoint| self.password(endpoint));
        used.chain(self.parameters.passwords.iter().cloned()).collect()
    }

    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.shuffles {
            items.shuffle(&mut rand::rng());
        }
        items
    }

    fn user(&self) -> &str {
        self.session.get_user().unwrap_or_default()
    }

    fn dbname(&self) -> &str {
        self.session.get_dbname().unwrap_or_default()
    }

    fn password(&self, endpoint: &Endpoint) -> Option<String> {
        let port = endpoint.port.to_string();
        let line = [endpoint.passfile_host(), &port, self.dbname(), self.user()];
        self.parameters.get("password").map(String::from).or_else(|| self.passfile.as_ref().ok()?.password(line))
    }
}
