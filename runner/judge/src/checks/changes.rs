//! Search follows each write and each change of rights within the indexing delay.

use anyhow::Result;
use searchbench_history::{Change, Occasion, Search, Seen, is_among};
use searchbench_shared::rights::Rights;

use crate::check::{Check, Context};
use crate::finding::{Findings, Kind, some_hits};
use crate::written_message::Expectation;

#[derive(Default)]
pub(super) struct Changes {
    /// Who may read what while a grant is taken away.
    revoked: Option<Rights>,
}

impl Check for Changes {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Grant { user_index, space_index, is_held } => {
                self.revoked = (!is_held).then(|| context.oracle.rights_without(*user_index, *space_index));
                Ok(())
            }
            Seen::Search(search) => self.search(search, context, findings),
            _ => Ok(()),
        }
    }
}

impl Changes {
    fn search(&self, search: &Search, context: &Context, findings: &mut Findings) -> Result<()> {
        let Occasion::Change { change, ids } = &search.occasion else { return Ok(()) };
        let mut answer = context.oracle.without_leaks(&search.request)?;
        if let Some(rights) = self.revoked.as_ref().filter(|_| search.is_overdue()) {
            let hidden = context.oracle.hidden_under(rights, &answer)?;
            if let Some(detail) = some_hits(&hidden, answer.hits.len(), "in a space that was revoked") {
                findings.wrong(Kind::Leak, &context.phase.name, context.asked(&answer), detail);
            }
        }
        if *change == Change::Revoked {
            // Any other hit is a leak, and no false one.
            answer.hits.retain(|hit| is_among(hit, ids));
        }
        if !ids.is_empty() {
            Expectation { ids, change: *change }.hold(search, &answer, context, findings);
        }
        Ok(())
    }
}
