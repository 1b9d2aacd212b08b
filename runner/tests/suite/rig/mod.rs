//! What the tests run in and against.

mod database;
mod proxy;
mod sandbox;
mod script;
mod server;

pub use database::Postgres;
pub use proxy::{Passed, Proxy, Search};
pub use sandbox::{Finished, Running, Sandbox, eventually};
pub use script::Scripted;
pub use server::{Loaded, OWNER_TOKEN, Server};
