//! A target says how to talk to one server. It holds no workload.

mod access;
mod auditing;
mod built_in;
mod columns;
mod fingerprint;
mod functions;
mod identity;
mod inquiries;
mod limits;
mod members;
mod model;
mod names;
mod openapi;
mod operations;
mod page;
mod particulars;
mod path_size;
mod request;
mod schema;
mod scope;
mod selector;
mod step;
mod target;
mod template;
#[cfg(test)]
mod tests;
mod validate;
mod variants;
mod vetting;

pub(crate) use access::RULE;
pub use built_in::{MAIN_FILE, built_in};
pub(crate) use columns::{ColumnSpec, Entity, Field, Source};
pub(crate) use fingerprint::harmless_step;
pub(crate) use members::{
    CHANNEL_MEMBERS, CHANNELS_OF, MESSAGE_MEMBERS, NAMED_MEMBERS, PERIOD_MEMBERS, POST_ID, PREFIX, SPACE_MEMBERS,
    USER_MEMBERS,
};
pub(crate) use model::{Copy, Database, Headers, Notifications, SearchIndex, Seed, Server, Sql, TargetFile, Uploads};
pub(crate) use operations::{CreateMessage, CreatePost, ListMessages, ReadItem, ReadThread, Search};
pub(crate) use page::Page;
pub(crate) use request::{Rendered, Request};
pub(crate) use scope::Scope;
pub(crate) use selector::{Selector, paths_of};
pub(crate) use step::{Actor, Step};
pub use target::Target;
pub(crate) use template::{Template, Templates};
