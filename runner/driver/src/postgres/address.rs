//! Reaching a database, and setting up each connection to it.

use anyhow::{Context, Result};
use searchbench_connect::{Refusal, Route};
use searchbench_shared::BadInput;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_postgres::{AsyncMessage, Client, Notification};

use crate::secrets::Secrets;
use crate::tls::Trust;

/// Long work must not time out, and must stop when the tool is killed. Waiting for a lock must end,
/// since every other user of that table queues up behind it. `transaction_timeout` came with PostgreSQL 17.
const SETTINGS: &str = "
    SET statement_timeout = 0; SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) <> '0';
    SET client_connection_check_interval = '1s'; SET lock_timeout = '10s'";

/// A database of the user's, as `--database-url`, the environment and libpq's files describe it.
pub(crate) struct Address(searchbench_connect::Address);

impl Address {
    pub(crate) fn parse(url: &str, trust: &Trust) -> Result<Self> {
        let address = searchbench_connect::Address::resolve(url, trust.file());
        address.map(Self).map_err(|refusal| as_bad_input(refusal.into()))
    }

    /// Finds the way to it, once `secrets` has its passwords.
    pub(super) async fn reach(&self, secrets: &Secrets) -> Result<Route> {
        self.0.passwords().into_iter().for_each(|password| secrets.add(password));
        self.0.reach().await.map_err(as_bad_input)
    }
}

/// Turns the refusal of a connection into bad input, and leaves any other error as it is.
pub fn as_bad_input(error: anyhow::Error) -> anyhow::Error {
    error.downcast().map_or_else(|other| other, |Refusal(cause)| BadInput(cause).into())
}

pub(super) async fn connect(route: &Route) -> Result<Client> {
    listen(route).await.map(|(client, _)| client)
}

/// A connection, and the notifications that reach it.
pub(super) async fn listen(route: &Route) -> Result<(Client, UnboundedReceiver<Notification>)> {
    route.in_time(open(route)).await.context("cannot connect to the database")
}

async fn open(route: &Route) -> Result<(Client, UnboundedReceiver<Notification>)> {
    let (client, mut connection) = route.config.connect(route.tls.clone()).await?;
    let (sender, notifications) = unbounded_channel();
    tokio::spawn(async move {
        while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(notification) = message {
                sender.send(notification).ok();
            }
        }
    });
    client.batch_execute(SETTINGS).await?;
    Ok((client, notifications))
}
