//! What happens to each TCP connection as it is accepted.

use std::sync::atomic::{AtomicU64, Ordering};

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::TcpListener;

static ACCEPTED: AtomicU64 = AtomicU64::new(0);

/// A connection's place in the order in which they were accepted, from 1.
#[derive(Clone, Copy)]
pub struct Connection(pub u64);

impl Connected<IncomingStream<'_, TcpListener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        if let Err(error) = stream.io().set_nodelay(true) {
            eprintln!("cannot set TCP_NODELAY: {error}");
        }
        Self(ACCEPTED.fetch_add(1, Ordering::Relaxed) + 1)
    }
}
