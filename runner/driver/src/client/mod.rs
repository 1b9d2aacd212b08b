//! The one way in which requests reach a server, timed or not.

mod answer;
mod body;
mod http;
mod interface;
mod patience;

pub(crate) use answer::Answer;
pub(crate) use body::Unreadable;
pub(crate) use interface::{Call, Client, Received};
pub(crate) use patience::LIMIT_RETRIES;

pub(crate) use self::http::Http;
