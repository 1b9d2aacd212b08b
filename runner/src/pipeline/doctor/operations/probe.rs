//! Asks for a hidden and an absent word, and compares the answers as a run does.

use anyhow::{Context, Result, bail};
use searchbench_shared::artifacts::{Class, Query, Role, SpaceKind};
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM};

use super::{Examiner, passed};
use crate::api::{Mismatch, counts_in};
use crate::checks::require;
use crate::directory::Directory;
use crate::history::Exchange;
use crate::secrets::Secrets;
use crate::verify::{Comparison, signs_of_matches};

const TERMS: [(Class, &str); 2] = [(Class::Hidden, PROBE_TERM), (Class::Absent, ABSENT_TERM)];
/// The order in which they are asked. It is long enough for a member that varies by itself to show that,
/// and so irregular that each node behind a balancer gets both terms.
const ORDER: [usize; 12] = [0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1];

impl Examiner<'_, '_> {
    pub(super) async fn probe(&mut self) -> Result<()> {
        let [Some(reader), Some(_)] = TERMS.map(|(class, _)| self.target.search_for(class)) else { return Ok(()) };
        let Directory { world, rights, .. } = self.visitor.directory;
        let space =
            world.spaces.iter().find(|space| space.kind == SpaceKind::Probe).context("no probe space")?.space_index;
        let mut searchers = world.users_with(Role::Searcher).map(|user| user.user_index);
        let Some(searcher) = searchers.find(|&user| !rights.may_read(user, space)) else { return Ok(()) };
        let mut comparison = Comparison::default();
        // Whatever doctor prints is masked then.
        let mask = Secrets::default().mask();
        for (class, term) in ORDER.map(|at| TERMS[at]) {
            let reply = self.visitor.exchange(searcher, &reader.operation.request, self.scope(class, term)).await?;
            let page = self.vet(searcher, reader.read(reply.status, &reply.body))?;
            require!(page.hits.is_empty(), "the answer for `{term}` must show no match, and has hits");
            let row = Exchange {
                class,
                status: Some(reply.status.as_u16().into()),
                capped: page.capped,
                cursor: page.cursor.is_some(),
                total: page.total,
                digest: Some(reader.fingerprint(&reply.body, &counts_in(&reply.headers), term, &mask).to_digest()),
                ..Exchange::of("probe", Query::of_word(searcher, term))
            };
            if let Some(sign) = signs_of_matches(&row) {
                bail!(Mismatch(format!("for `{term}`, {sign}")));
            }
            comparison.add(&row);
        }
        if let Some((_, difference)) = comparison.differences().telling.pop() {
            bail!(Mismatch(difference));
        }
        passed("operations.search answers alike for a hidden and an absent word");
        Ok(())
    }
}
