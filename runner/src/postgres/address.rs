//! How to reach a database: its URL, and the TLS that the URL asks for.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use searchbench_shared::{BadInput, refuse};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_postgres::config::SslMode;
use tokio_postgres::{AsyncMessage, Client, Config, Notification};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls::{self, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A database to connect to.
pub(crate) struct Address {
    pub(super) config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    /// Reads a URL. It gets TLS if it demands that or names an authority, and then the certificate
    /// and its host name are verified, whatever the mode.
    pub(crate) fn parse(url: &str, trust: &Trust) -> Result<Self> {
        let (start, query) = url.rsplit_once('?').filter(|_| url.contains("://")).unwrap_or((url, ""));
        let (mut mode, mut authority, mut others) = (None, None, Vec::new());
        // tokio-postgres knows neither these modes nor this parameter.
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", "verify-ca" | "verify-full") | ("sslrootcert", "system")) => {
                    mode = Some(SslMode::Require)
                }
                Some(("sslrootcert", file)) => {
                    authority = Some(PathBuf::from(percent_decode_str(file).decode_utf8_lossy().as_ref()));
                }
                Some((name @ ("sslcert" | "sslkey"), _)) => {
                    refuse!("--database-url has `{name}`, and searchbench sends no client certificate; use a password")
                }
                _ => others.push(parameter),
            }
        }
        let known = if others.is_empty() { start.into() } else { format!("{start}?{}", others.join("&")) };
        let example = "postgresql://user:password@db.example.com/name";
        let mut config: Config =
            known.parse().map_err(|_| BadInput(format!("--database-url is not a PostgreSQL URL such as {example}")))?;
        let uses_tls = match mode.unwrap_or(config.get_ssl_mode()) {
            SslMode::Disable => false,
            SslMode::Prefer => authority.is_some(),
            _ => true,
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        let trust = trust.clone().and(authority.as_deref().filter(|_| uses_tls))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(trust.client(uses_tls)?) })
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        self.listen().await.map(|(client, _)| client)
    }

    /// A connection, and the notifications that reach it.
    pub(super) async fn listen(&self) -> Result<(Client, UnboundedReceiver<Notification>)> {
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, self.open()).await;
        let connected = connected.unwrap_or_else(|_| bail!("it has not answered for {CONNECT_TIMEOUT:?}"));
        connected.map_err(tls::explain).context("cannot connect to the database")
    }

    async fn open(&self) -> Result<(Client, UnboundedReceiver<Notification>)> {
        let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
        let (sender, notifications) = unbounded_channel();
        tokio::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    sender.send(notification).ok();
                }
            }
        });
        // A long statement must not time out, and must stop when the tool is killed. Waiting for a
        // lock must end, since every other user of that table queues up behind it.
        let settings = "SET statement_timeout = 0; SET idle_session_timeout = 0;
                        SET client_connection_check_interval = '1s'; SET lock_timeout = '10s'";
        client.batch_execute(settings).await?;
        Ok((client, notifications))
    }
}
