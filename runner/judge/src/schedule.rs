//! What a schedule knows of its queries beyond the history. It is looked up as needed, as it may have millions of rows.

use std::fs::File;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use searchbench_history::PhaseRecord;
use searchbench_shared::artifacts::{Artifacts, Class, Language, Operation, Purpose, Query, schedule_file};
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::table::{self, Cell};

/// The ground truth of one query.
#[derive(Clone, Default)]
pub(crate) struct Truth {
    /// How many matches every server has to find. For a query vector: all messages that the searcher may read.
    pub(crate) must_count: u32,
    /// The indexes of the newest of those if the hits have an order, or those of the messages nearest to a vector.
    pub(crate) must: Vec<u32>,
    pub(crate) language: Option<Language>,
    /// For a directed query: what it is there to catch.
    pub(crate) purpose: Option<Purpose>,
}

/// The schedule of one phase.
pub(crate) struct Schedule {
    pub(crate) plan: Plan,
    pub(crate) declared: PhaseRecord,
    /// Its checksum is tested once. Readers share its position, so they take turns.
    file: Mutex<File>,
}

impl Schedule {
    pub(crate) fn open(artifacts: &Artifacts, plan: Plan, declared: &PhaseRecord) -> Result<Self> {
        let file = artifacts.schedules.open_file(&schedule_file(&plan.name))?.into();
        Ok(Self { plan, declared: declared.clone(), file })
    }

    /// The truths of the queries at `indexes`, which rise.
    pub(crate) fn truths(&self, indexes: &[u32]) -> Result<Vec<Truth>> {
        let has_order = self.declared.classes.values().any(|declared| declared.order.is_some());
        self.read(indexes, has_order || self.plan.kind == PhaseKind::Semantic)
    }

    /// The newest certain matches of the query at `index`.
    pub(crate) fn must(&self, index: u32) -> Result<Vec<u32>> {
        Ok(self.read(&[index], true)?.remove(0).must)
    }

    fn read(&self, indexes: &[u32], with_must: bool) -> Result<Vec<Truth>> {
        let mut columns = vec!["language", "purpose", "must_count"];
        columns.extend(with_must.then_some("must"));
        let mut truths = Vec::with_capacity(indexes.len());
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        for batch in table::batches_at::<Query>(file.try_clone()?, &columns, indexes)? {
            let batch = batch?;
            let [languages, purposes, counts] = ["language", "purpose", "must_count"].map(|name| &batch[name]);
            let musts = batch.column_by_name("must");
            for row in 0..batch.num_rows() {
                truths.push(Truth {
                    must_count: Cell::read(counts, row)?,
                    must: musts.map_or(Ok(vec![]), |musts| Cell::read(musts, row))?,
                    language: Cell::read(languages, row)?,
                    purpose: Cell::read(purposes, row)?,
                });
            }
        }
        ensure!(
            truths.len() == indexes.len(),
            "request {} of `{}` was not planned",
            indexes[truths.len()],
            self.plan.name
        );
        Ok(truths)
    }

    /// Calls `each` with every request that was rightly not sent, as the target cannot ask it.
    pub(crate) fn each_unsupported(&self, mut each: impl FnMut(u32)) -> Result<()> {
        let classes = Class::of(self.plan.kind);
        if !classes.is_empty() && classes.iter().all(|class| self.declared.sends(Operation::Search, *class)) {
            return Ok(());
        }
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        for batch in table::batches::<Query>(file.try_clone()?, Some(&["query_index", "operation", "class"]))? {
            let batch = batch?;
            let [indexes, operations, classes] = ["query_index", "operation", "class"].map(|name| &batch[name]);
            for row in 0..batch.num_rows() {
                if !self.declared.sends(Cell::read(operations, row)?, Cell::read(classes, row)?) {
                    each(Cell::read(indexes, row)?);
                }
            }
        }
        Ok(())
    }
}
