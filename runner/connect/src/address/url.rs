//! The URL that leads another program to the same database, whatever driver it has.

use super::Address;
use crate::endpoint::Endpoint;
use crate::parameters::Source;
use crate::syntax::{self, encode};

/// The parameters that a URL has before its `?`.
const IN_FRONT: [&str; 5] = ["user", "password", "host", "port", "dbname"];
/// Those that have done their work once the host and its password are known.
const SPENT: [&str; 4] = ["hostaddr", "service", "passfile", "load_balance_hosts"];
/// Those that are copied from the environment. A driver may refuse the others, which it can read there.
const COPIED: [&str; 7] = ["options", "channel_binding", "sslmode", "sslrootcert", "sslcrl", "sslcert", "sslkey"];
const PATHS: [&str; 5] = ["sslrootcert", "sslcrl", "sslcrldir", "sslcert", "sslkey"];

impl Address {
    /// The user's own URL if that says it all, and else one that does.
    pub(super) fn url(&self, endpoint: &Endpoint) -> String {
        if self.says_it_all(endpoint) {
            return self.text.clone();
        }
        let password = self.password(endpoint).map_or_else(String::new, |password| format!(":{}", encode(&password)));
        let is_ipv6 = endpoint.host.parse::<std::net::Ipv6Addr>().is_ok();
        let host = if is_ipv6 { format!("[{}]", endpoint.host) } else { encode(&endpoint.host) };
        let [user, dbname] = [self.user(), self.dbname()].map(encode);
        let url = format!("postgresql://{user}{password}@{host}:{}/{dbname}", endpoint.port);
        let query =
            Vec::from_iter(self.query(endpoint).iter().map(|(name, value)| format!("{name}={}", encode(value))));
        if query.is_empty() { url } else { format!("{url}?{}", query.join("&")) }
    }

    fn says_it_all(&self, endpoint: &Endpoint) -> bool {
        let parameters = &self.parameters;
        let bears_on_url = |name| IN_FRONT.contains(&name) || SPENT.contains(&name) || COPIED.contains(&name);
        syntax::after_scheme(&self.text).is_some()
            && self.endpoints.len() == 1
            && !parameters.has_repeats
            && ["user", "host", "dbname"].iter().all(|name| parameters.get(name).is_some())
            && self.password(endpoint).as_deref() == parameters.get("password")
            && parameters.iter().all(|(name, _, source)| source == Source::String || !bears_on_url(name))
            && parameters.get("service").is_none()
    }

    fn query(&self, endpoint: &Endpoint) -> Vec<(&'static str, String)> {
        let mut query = Vec::from_iter(endpoint.address.map(|address| ("hostaddr", address.to_string())));
        // Beside `sslrootcert`, drivers differ in the mode that they assume.
        if self.parameters.get("sslmode").is_none() && self.parameters.get("sslrootcert").is_some() {
            query.push(("sslmode", self.tls.mode.to_string()));
        }
        for (name, value, source) in self.parameters.iter() {
            let stays_in_environment = matches!(source, Source::Variable(_)) && !COPIED.contains(&name);
            if IN_FRONT.contains(&name) || SPENT.contains(&name) || stays_in_environment {
                continue;
            }
            // The program may work in another folder.
            let path = std::path::absolute(value).ok().filter(|_| PATHS.contains(&name) && value != "system");
            query.push((name, path.map_or_else(|| value.into(), |path| path.to_string_lossy().into())));
        }
        query
    }
}
