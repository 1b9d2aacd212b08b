//! One way to one database. Every connection of a program takes it, so none lands on another host.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use crate::refusal::Refusal;
use crate::session::DEFAULT_TIMEOUT;
use crate::tls::Handshake;

/// The arguments for tokio-postgres that lead to a database.
pub struct Route {
    /// It has one host.
    pub config: Config,
    /// What to pass to [`Config::connect`].
    pub tls: Handshake,
    /// Leads another program to the same database. It holds the password.
    pub url: String,
    /// How long a new connection may take.
    pub timeout: Duration,
}

impl Route {
    /// The route that a URL spells out, without TLS. Neither the environment nor a file bears on it.
    pub fn plain(url: &str) -> Result<Self> {
        let mut config: Config = url.parse()?;
        config.ssl_mode(SslMode::Disable);
        let tls = Handshake::new(Err(Refusal("this connection has no TLS".into())));
        Ok(Self { config, tls, url: url.into(), timeout: DEFAULT_TIMEOUT })
    }

    /// The outcome of the first steps on a connection, unless they take longer than connecting may.
    pub async fn in_time<T>(&self, steps: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::time::timeout(self.timeout, steps).await;
        outcome.unwrap_or_else(|_| bail!("it has not answered for {:?}", self.timeout))
    }

    pub(crate) async fn connect(&self) -> Result<Client> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        tokio::spawn(connection);
        Ok(client)
    }
}

/// The one value that `query` gives, as text. It prepares no statement, which could stay behind in a pool.
pub(crate) async fn ask(client: &Client, query: &str) -> Result<String> {
    let value = client.simple_query(query).await?.into_iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(String::from),
        _ => None,
    });
    value.with_context(|| format!("`{query}` gave no value"))
}
