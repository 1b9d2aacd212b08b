//! Reaches a PostgreSQL as psql does: from a connection string, the environment and libpq's files.
//!
//! tokio-postgres speaks the protocol. It reads neither the environment nor a file, and knows only some
//! of libpq's parameters. An [`Address`] is all that the user has said, and a [`Route`] the one way to the
//! database that it came to.

#[macro_use]
mod refusal;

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
pub use refusal::Refusal;
pub use route::Route;
pub use tls::{authorities, provider};
