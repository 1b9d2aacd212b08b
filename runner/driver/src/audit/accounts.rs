//! The accounts of an audit, and their requests.

use std::collections::HashMap;

use anyhow::Result;
use searchbench_history::Members;
use searchbench_shared::refuse;

use crate::client::{Call, Client};
use crate::job::AuditJob;
use crate::target_file::{Rendered, Request, Scope, Templates};

pub(super) struct Account<'a> {
    pub(super) name: &'a str,
    /// The names that every template has, with this account as `user`.
    pub(super) scope: Scope,
    /// The headers by which it identifies itself. Absent for who is not signed in.
    credentials: Option<&'a Templates>,
    base: &'a str,
}

impl<'a> Account<'a> {
    /// The accounts of the job's target, in order.
    pub(super) fn all(job: &'a AuditJob) -> Result<Vec<Self>> {
        let scope = Scope::reporting_to(&job.secrets);
        let mut names_by_members = HashMap::new();
        let account = |(name, given): (&'a String, &Templates)| {
            let mut members = Members::new();
            for (member, template) in given {
                members.insert(member.clone(), template.render(&scope)?);
            }
            // Two names for one user would pass for a test of one against the other.
            if let Some(twin) = names_by_members.insert(members.clone(), name) {
                let key = job.target.document.locate(&format!("accounts.{name}"));
                refuse!("{key}: this is the same account as `{twin}`; give each its own token");
            }
            members.entry("name".into()).or_insert_with(|| name.clone());
            let credentials = (!given.is_empty()).then_some(&job.target.file.headers.user);
            Ok(Self { name, scope: scope.clone().with("user", members), credentials, base: &job.url })
        };
        job.target.file.accounts.iter().map(account).collect()
    }

    pub(super) fn is_signed_in(&self) -> bool {
        self.credentials.is_some()
    }

    /// Fills in a request of this account. `scope` is its own, with what the request needs beyond that.
    pub(super) fn prepare(&self, client: &dyn Client, request: &Request, scope: &Scope) -> Result<Rendered> {
        let none = Templates::new();
        let credentials = self.credentials.unwrap_or(&none);
        client.prepare(Call { request, base: self.base, credentials, scope, closes_connection: false })
    }
}
