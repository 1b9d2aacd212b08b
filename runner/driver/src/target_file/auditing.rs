//! The rules of a target file for an audit. It can hold nothing but accounts, a search and a read.

use http::Method;
use searchbench_shared::document::{Check, Problem, require, total, within};
use searchbench_shared::scenario::check_name;
use serde_json::Value;

use super::model::TargetFile;
use super::validate::validate_request;

const MAX_ACCOUNTS: u64 = 32;
/// The keys that each table may have.
const KEYS: [(&str, &[&str]); 4] = [
    ("", &["name", "accounts", "headers", "rate_limit", "operations"]),
    ("headers", &["user"]),
    ("operations", &["search", "next_page", "read_item"]),
    (
        "operations.search",
        &[
            "get",
            "post",
            "query",
            "headers",
            "json",
            "form",
            "hits",
            "page_size",
            "cursor",
            "capped",
            "total",
            "estimates_counts",
            "expect",
            "schema",
            "no_hits_status",
            "matching",
            "indexing_delay_s",
        ],
    ),
];

impl TargetFile {
    /// `written` is the file as it is written.
    pub(super) fn validate_audit(&self, written: &Value) -> Check {
        let remedy = "an audit needs a target file with accounts; `searchbench init --audit` writes one";
        require(!self.accounts.is_empty(), "accounts", remedy)?;
        KEYS.into_iter().try_for_each(|(table, keys)| require_only(written, table, keys))?;
        check_name("name", &self.name)?;
        self.validate_accounts()?;
        for (name, request) in self.operations.requests() {
            let key = format!("operations.{name}");
            validate_request(&key, request)?;
            let is_harmless = matches!(request.line(), Some((Method::GET | Method::POST, _)));
            require(is_harmless, key, "an audit only searches and reads; use `get` or `post`")?;
        }
        let remedy = "the request does not send `query`; add it";
        require(self.operations.search.request.uses("query"), "operations.search", remedy)?;
        self.validate_read_item()?;
        self.validate_sizes()?;
        self.validate_operations()
    }

    fn validate_accounts(&self) -> Check {
        total("accounts", self.accounts.len() as u64, 2..=MAX_ACCOUNTS, &["accounts"])?;
        let operations = &self.operations;
        let of_requests = operations.requests().flat_map(|(_, request)| request.names());
        let of_headers = self.headers.user.values().flat_map(|header| &header.written.names);
        let tells_apart = of_requests.chain(of_headers).any(|name| name.split('.').next() == Some("user"));
        let has_visitor = self.accounts.values().any(|members| members.is_empty());
        let remedy =
            "all accounts would send the same request; send a member of `user`, as in `Bearer {{ user.token }}`";
        require(tells_apart || has_visitor && !self.headers.user.is_empty(), "headers.user", remedy)
    }

    fn validate_read_item(&self) -> Check {
        let key = "operations.read_item";
        let Some(read) = &self.operations.read_item else {
            return Err(Problem::new(key, "add the request that reads one item, such as get = \"/items/{{ id }}\""));
        };
        require(
            read.request.uses("id") || read.request.uses("hit"),
            key,
            "the request names no item; send `id` or `hit`",
        )?;
        within(&format!("{key}.rate"), read.rate, 0.01..=10_000.0)?;
        require(
            read.refused_status.iter().all(|code| (204..500).contains(code) && *code != 429),
            format!("{key}.refused_status"),
            "list statuses from 204 to 499 other than 429; an overloaded server has refused nothing",
        )
    }
}

fn require_only(written: &Value, table: &str, keys: &[&str]) -> Check {
    let path = table.split('.').filter(|name| !name.is_empty());
    let given = path.clone().fold(written, |value, name| &value[name]).as_object();
    match given.into_iter().flatten().find(|(name, _)| !keys.contains(&name.as_str())) {
        Some((name, _)) => Err(Problem::new(
            Vec::from_iter(path.chain([name.as_str()])).join("."),
            format!("an audit has no use for this; remove it. It takes {}", keys.join(", ")),
        )),
        None => Ok(()),
    }
}
