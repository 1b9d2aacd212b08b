//! The TLS that tokio-postgres starts once a server has agreed to it.

use std::convert::Infallible;
use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Socket;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::refusal::Refusal;

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

/// A connector that remembers whether it was called on, which tokio-postgres does not tell. Clones
/// share that memory.
#[derive(Clone)]
pub struct Handshake {
    connector: Result<MakeRustlsConnect, Refusal>,
    host: String,
    has_begun: Arc<AtomicBool>,
}

impl Handshake {
    pub(crate) fn new(connector: Result<MakeRustlsConnect, Refusal>) -> Self {
        Self { connector, host: String::new(), has_begun: Arc::default() }
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun.load(Ordering::Relaxed)
    }
}

impl MakeTlsConnect<Socket> for Handshake {
    type Stream = Stream;
    type TlsConnect = Self;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Self, Infallible> {
        Ok(Self { host: host.into(), ..self.clone() })
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = Stream;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, Self::Error>> + Send>>;

    fn connect(self, socket: Socket) -> Self::Future {
        self.has_begun.store(true, Ordering::Relaxed);
        Box::pin(async move {
            let Ok(tls) = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.connector?, &self.host);
            tls.connect(socket).await.map_err(super::rejection::in_plain_words)
        })
    }
}
