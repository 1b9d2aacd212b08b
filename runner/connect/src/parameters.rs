//! libpq's parameters. Each comes from the first place that has it: the connection string, the service
//! that it names, or the environment.

use std::collections::BTreeMap;
use std::env::{self, VarError};
use std::str::FromStr;

use strum::VariantNames;

use self::Support::{All, Only};
use crate::refusal::Refusal;
use crate::service;
use crate::syntax::{self, Pairs};

/// The values of a parameter that can be honoured.
enum Support {
    All,
    /// These and no others, for the reason that follows.
    Only(&'static [&'static str], &'static str),
}

const NO_OAUTH: Support = Only(&[], "has no OAuth; use a password or a client certificate");
const NO_SCRAM_KEYS: Support = Only(&[], "takes no SCRAM keys; use a password");

/// Each parameter of libpq 18, with its variable if it has one.
const KNOWN: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), All),
    ("hostaddr", Some("PGHOSTADDR"), All),
    ("port", Some("PGPORT"), All),
    ("dbname", Some("PGDATABASE"), All),
    ("user", Some("PGUSER"), All),
    ("password", Some("PGPASSWORD"), All),
    ("passfile", Some("PGPASSFILE"), All),
    ("service", Some("PGSERVICE"), All),
    ("options", Some("PGOPTIONS"), All),
    ("application_name", Some("PGAPPNAME"), All),
    ("fallback_application_name", None, All),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), All),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), All),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), All),
    ("tcp_user_timeout", None, All),
    ("keepalives", None, All),
    ("keepalives_idle", None, All),
    ("keepalives_interval", None, All),
    ("keepalives_count", None, All),
    // tokio-postgres's name for `keepalives_count`.
    ("keepalives_retries", None, All),
    ("channel_binding", Some("PGCHANNELBINDING"), All),
    ("sslmode", Some("PGSSLMODE"), All),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), All),
    ("sslrootcert", Some("PGSSLROOTCERT"), All),
    ("sslcrl", Some("PGSSLCRL"), All),
    ("sslcrldir", Some("PGSSLCRLDIR"), All),
    ("sslcert", Some("PGSSLCERT"), All),
    ("sslkey", Some("PGSSLKEY"), All),
    ("sslsni", Some("PGSSLSNI"), All),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), All),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), All),
    // These ask for nothing: no supported server compresses, and one that demands GSSAPI is an error.
    ("sslcompression", Some("PGSSLCOMPRESSION"), All),
    ("krbsrvname", Some("PGKRBSRVNAME"), All),
    ("gsslib", Some("PGGSSLIB"), All),
    ("gssdelegation", Some("PGGSSDELEGATION"), All),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"], "has no GSSAPI; use TLS")),
    ("client_encoding", Some("PGCLIENTENCODING"), Only(&["utf8", "utf-8", "unicode", "auto"], "speaks UTF8 only")),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["disable", "allow"], "cannot insist on being asked for one")),
    ("sslpassword", None, Only(&[], "reads no encrypted key; decrypt it with `openssl pkey`")),
    ("sslkeylogfile", None, Only(&[], "logs no TLS keys")),
    (
        "require_auth",
        Some("PGREQUIREAUTH"),
        Only(&[], "cannot limit the methods; channel_binding=require insists on SCRAM"),
    ),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[], "does not ask who owns a socket")),
    ("replication", None, Only(&["0", "false", "no", "off"], "needs an ordinary connection")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"], "speaks version 3.0")),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Only(&["3.0", "3.2", "latest"], "speaks version 3.0")),
    ("scram_client_key", None, NO_SCRAM_KEYS),
    ("scram_server_key", None, NO_SCRAM_KEYS),
    ("oauth_issuer", None, NO_OAUTH),
    ("oauth_client_id", None, NO_OAUTH),
    ("oauth_client_secret", None, NO_OAUTH),
    ("oauth_scope", None, NO_OAUTH),
];

/// The variables that give a setting of the session, and that setting.
pub(crate) const SESSION_VARIABLES: [(&str, &str); 3] =
    [("PGDATESTYLE", "datestyle"), ("PGTZ", "timezone"), ("PGGEQO", "geqo")];
/// The older way to say `PGSSLMODE=require`.
const REQUIRE_SSL: &str = "PGREQUIRESSL";

/// The environment variables that change where or how a client of PostgreSQL connects.
pub fn variables() -> impl Iterator<Item = &'static str> {
    let of_parameters = KNOWN.iter().filter_map(|(_, variable, _)| *variable);
    of_parameters.chain(SESSION_VARIABLES.map(|(variable, _)| variable)).chain([REQUIRE_SSL])
}

/// The value of an environment variable.
pub(crate) fn variable(name: &str) -> Result<Option<String>, Refusal> {
    match env::var(name) {
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => refuse!("{name} is not UTF-8"),
    }
}

/// Where a value came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    String,
    Service,
    Variable(&'static str),
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::String => "--database-url",
            Self::Service => "the service file",
            Self::Variable(name) => name,
        })
    }
}

#[derive(Default)]
pub(crate) struct Parameters {
    values: BTreeMap<&'static str, (String, Source)>,
    /// Whether the connection string has a parameter twice, which drivers read in different ways.
    pub(crate) has_repeats: bool,
    /// The passwords of all places, those that another one overrides too.
    pub(crate) passwords: Vec<String>,
}

impl Parameters {
    pub(crate) fn gather(text: &str) -> Result<Self, Refusal> {
        let mut parameters = Self::default();
        let given = syntax::parse(text)?;
        let given_count = given.len();
        // In a string the last value counts, and in a service the first.
        parameters.fill(given.into_iter().rev().collect(), Source::String)?;
        parameters.has_repeats = parameters.values.len() < given_count;

        let named = parameters.values.get("service").map(|(name, _)| name.clone());
        if let Some(name) = named.or(variable("PGSERVICE")?).filter(|name| !name.is_empty()) {
            parameters.fill(service::find(&name)?, Source::Service)?;
        }
        let of_parameters = KNOWN.iter().filter_map(|(name, variable, _)| Some((*name, (*variable)?)));
        for (name, from) in of_parameters.chain([("requiressl", REQUIRE_SSL)]) {
            let pair = variable(from)?.map(|value| (name.into(), value));
            parameters.fill(Pairs::from_iter(pair), Source::Variable(from))?;
        }
        parameters.refuse_unsupported()?;
        Ok(parameters)
    }

    /// Takes the pairs whose parameter has no value yet.
    fn fill(&mut self, pairs: Pairs, source: Source) -> Result<(), Refusal> {
        for (name, value) in pairs {
            let (name, value) = match name.as_str() {
                "requiressl" => ("sslmode", if value.starts_with('1') { "require" } else { "prefer" }.into()),
                name => (name, value),
            };
            let Some((name, ..)) = KNOWN.iter().find(|(known, ..)| *known == name) else {
                refuse!("{source} has `{name}`, which is no connection parameter of PostgreSQL");
            };
            if *name == "password" {
                self.passwords.push(value.clone());
            }
            self.values.entry(name).or_insert((value, source));
        }
        Ok(())
    }

    fn refuse_unsupported(&self) -> Result<(), Refusal> {
        for (name, _, support) in KNOWN {
            if let (Only(values, reason), Some(value)) = (support, self.get(name))
                && !values.contains(&value.to_lowercase().as_str())
            {
                refuse!("cannot honour {}: searchbench {reason}", self.describe(name));
            }
        }
        Ok(())
    }

    /// The value of a parameter. An empty one stands for the default.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|(value, _)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub(crate) fn source(&self, name: &str) -> Option<Source> {
        self.values.get(name).map(|(_, source)| *source)
    }

    /// The parameters that have a value.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&'static str, &str, Source)> {
        let all = self.values.iter().map(|(name, (value, source))| (*name, value.as_str(), *source));
        all.filter(|(_, value, _)| !value.is_empty())
    }

    /// A parameter and where it came from, for a message.
    pub(crate) fn describe(&self, name: &str) -> String {
        self.source(name).map_or_else(|| format!("`{name}`"), |source| format!("`{name}` from {source}"))
    }

    /// The items of a value that has one per host.
    pub(crate) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map_or_else(Vec::new, |value| value.split(',').collect())
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<i32>, Refusal> {
        let number = self.get(name).map(|value| value.trim().parse()).transpose();
        number.map_err(|_| Refusal(format!("{} is not a whole number", self.describe(name))))
    }

    /// One of a set of words. An empty value is none of them, so an unset shell variable weakens nothing.
    pub(crate) fn choice<T: FromStr + VariantNames>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let choice = self.values.get(name).map(|(value, _)| value.parse()).transpose();
        choice.map_err(|_| Refusal(format!("{} must be one of {}", self.describe(name), T::VARIANTS.join(", "))))
    }
}
