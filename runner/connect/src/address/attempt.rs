//! Trying one host, with and without TLS, by libpq's rules for when to try on.

use std::error::Error as _;
use std::net::IpAddr;

use anyhow::{Error, anyhow};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::error::{DbError, SqlState};

use super::{Address, Wanted};
use crate::endpoint::Endpoint;
use crate::route::{self, Route};
use crate::tls::{self, Mode};

/// Why a host gave no route.
pub(super) struct Failure {
    pub(super) error: Error,
    /// A server that refuses the user, or that is not trusted, is no reason to ask the next one.
    pub(super) is_final: bool,
}

impl Failure {
    fn passing(error: impl Into<Error>) -> Self {
        Self { error: error.into(), is_final: false }
    }
}

/// An error with its causes, and of PostgreSQL's only the message.
pub(super) fn describe(error: &Error) -> String {
    let refusal = error.chain().find_map(|cause| cause.downcast_ref::<DbError>());
    refusal.map_or_else(|| format!("{error:#}"), |refusal| refusal.message().into())
}

impl Address {
    pub(super) async fn try_host(&self, endpoint: &Endpoint, wanted: Wanted) -> Result<Route, Failure> {
        let mut outcome = Err(Failure::passing(anyhow!("it has no address")));
        for address in self.in_order(endpoint.look_up().await.map_err(Failure::passing)?) {
            outcome = self.try_address(endpoint, address, wanted).await;
            if !matches!(outcome, Err(Failure { is_final: false, .. })) {
                break;
            }
        }
        outcome
    }

    async fn try_address(
        &self,
        endpoint: &Endpoint,
        address: Option<IpAddr>,
        wanted: Wanted,
    ) -> Result<Route, Failure> {
        let mode = if endpoint.is_socket() { Mode::Disable } else { self.tls.mode };
        let first = match mode {
            Mode::Disable | Mode::Allow => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        };
        let route = self.route(endpoint, address, first);
        let handshake = route.tls.clone();
        let failure = match try_route(route, wanted).await {
            Ok(route) => return Ok(route),
            Err(failure) => failure,
        };
        let is_turned_away = turns_away(&failure.error);
        let second = match mode {
            Mode::Allow if is_turned_away => SslMode::Prefer,
            Mode::Prefer if handshake.has_begun() && (is_turned_away || tls::is_distrust(&failure.error)) => {
                SslMode::Disable
            }
            _ => return Err(failure),
        };
        try_route(self.route(endpoint, address, second), wanted).await.map_err(|again| Failure {
            error: anyhow!("{}; and then: {}", describe(&failure.error), describe(&again.error)),
            is_final: again.is_final,
        })
    }

    fn route(&self, endpoint: &Endpoint, address: Option<IpAddr>, ssl_mode: SslMode) -> Route {
        let mut config = self.session.clone();
        config.host(&endpoint.host).port(endpoint.port).ssl_mode(ssl_mode);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        if let Some(password) = self.password(endpoint) {
            config.password(password);
        }
        if self.tls.is_direct {
            config.ssl_negotiation(SslNegotiation::Direct);
        }
        Route { config, tls: self.tls.handshake(), url: self.url(endpoint), timeout: self.timeout }
    }
}

/// Connects once. The route that it returns has TLS always or never, as that connection did.
async fn try_route(mut route: Route, wanted: Wanted) -> Result<Route, Failure> {
    let is_wanted = route.in_time(async {
        let client = route.connect().await?;
        let question = match wanted {
            Wanted::Any | Wanted::PreferStandby => return Ok(true),
            Wanted::ReadWrite => "SELECT current_setting('transaction_read_only') = 'off'",
            Wanted::ReadOnly => "SELECT current_setting('transaction_read_only') = 'on'",
            Wanted::Primary => "SELECT NOT pg_catalog.pg_is_in_recovery()",
            Wanted::Standby => "SELECT pg_catalog.pg_is_in_recovery()",
        };
        Ok(route::ask(&client, question).await? == "t")
    });
    match is_wanted.await {
        Ok(true) => {
            route.config.ssl_mode(if route.tls.has_begun() { SslMode::Require } else { SslMode::Disable });
            Ok(route)
        }
        Ok(false) => Err(Failure::passing(anyhow!("it is not {wanted}, as `target_session_attrs` demands"))),
        Err(error) => Err(Failure { is_final: is_final(&error, route.tls.has_begun()), error }),
    }
}

/// Whether the server or a pooler refused the login, which it may take with TLS or without.
fn turns_away(error: &Error) -> bool {
    let code = error.downcast_ref().and_then(tokio_postgres::Error::code);
    code.is_some_and(|code| code.code().starts_with("28") || *code == SqlState::PROTOCOL_VIOLATION)
}

fn is_final(error: &Error, has_handshake: bool) -> bool {
    // What tokio-postgres did not report is the timeout.
    let Some(error) = error.downcast_ref::<tokio_postgres::Error>() else { return false };
    match error.code() {
        Some(code) => *code != SqlState::CANNOT_CONNECT_NOW,
        None => has_handshake || !error.source().is_some_and(|cause| cause.is::<std::io::Error>()),
    }
}
