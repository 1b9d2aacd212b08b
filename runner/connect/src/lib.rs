//! Reaches a PostgreSQL as psql does: from a connection string, the environment and libpq's files.
//!
//! tokio-postgres speaks the protocol. It reads neither the environment nor a file, and knows only some
//! of libpq's parameters. An [`Address`] is all that the user has said, and a [`Route`] the one way to the
//! database that it came to.

/// Returns a [`Refusal`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Refusal(format!($($message)*)).into())
    };
}

mod address;
mod endpoint;
mod files;
mod parameters;
mod passfile;
mod pooler;
mod route;
mod service;
mod session;
mod syntax;
mod tls;

pub use address::Address;
pub use parameters::variables;
pub use route::Route;
pub use tls::{authorities, provider};

/// What the user asked for cannot be done. The text names the cause, and never quotes a password.
#[derive(Clone, Debug)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}
