//! The accounts of an audit, and their requests.

use anyhow::Result;
use searchbench_history::Members;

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
        let account = |(name, given): (&'a String, &Templates)| {
            let mut members = Members::from([("name".into(), name.clone())]);
            for (member, template) in given {
                members.insert(member.clone(), template.render(&scope)?);
            }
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
