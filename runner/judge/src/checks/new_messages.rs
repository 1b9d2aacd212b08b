//! A message that is written under load is found within the indexing delay, once and alone.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Exchange, Occasion, Seen};
use searchbench_shared::artifacts::Operation;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Findings, Kind};
use crate::metrics::Metric;
use crate::oracle::Oracle;
use crate::written_message::Sighting;

#[derive(Default)]
pub(super) struct NewMessages {
    /// For each message of the window: the time from its confirmation to the answer that had it.
    searchable: Vec<Duration>,
}

impl Check for NewMessages {
    fn request(&mut self, row: &Exchange, context: &Context, findings: &mut Findings) -> Result<()> {
        self.searchable.extend(row.searchable_us.filter(|_| !row.warmup));
        if row.operation == Operation::CreateAndFind && row.error.is_none() && row.searchable_us.is_none() {
            let request = context.request(row.query_index, row.operation, row.searcher_index);
            let detail = format!("{request}: a new message is not found within indexing_delay_s");
            findings.failed(Kind::MissingHit, &row.phase, detail);
        }
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::NewMessage { created_by, ids } = &search.occasion else { return Ok(()) };
        let row = context.oracle.without_leaks(&search.request)?;
        let sighting = Sighting::of(ids, &row, context.phase.matching());
        if row.error.is_none() && matches!(sighting, Sighting::Stranger | Sighting::Repeated) {
            let request = context.request(*created_by, Operation::CreateAndFind, row.searcher_index);
            let detail = format!("{request}: a word of one new message finds another, or it twice");
            findings.failed(Kind::BadBody, &row.phase, detail);
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.keys().is_none_or(|keys| keys.share_of(Operation::CreateAndFind) == 0.0) {
            return Ok(());
        }
        let mut rising = self.searchable.clone();
        rising.sort_unstable();
        for percent in [50, 95] {
            let metric = Metric::percentile(&rising, percent, phase.scenario.replay.min_tail_samples);
            conclusions.measure(phase, &format!("searchable_p{percent}_ms"), metric);
        }
        Ok(())
    }
}
