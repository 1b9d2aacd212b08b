//! Exact nearest neighbours among vectors of length 1.
//!
//! A matrix product scores blocks of vectors against all queries. Its last bits depend on the processor,
//! so it only picks candidates, with a margin that covers its rounding. Those are scored again in a fixed
//! order and in double precision, which gives the same list on every machine.

use anyhow::Result;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};
use rayon::prelude::*;
use searchbench_shared::artifacts::Query;

/// A vector whose cosine is this close to that of the last neighbour ties with it. A server that
/// computes in single precision errs by less.
const TIE: f64 = 1e-5;
/// The vectors that are in memory at a time, per thread.
const BLOCK: u32 = 1024;
/// The queries of one product, so that its scores stay in the processor's cache.
const PANEL: usize = 256;
/// The scores that are compared at once.
const LANES: usize = 64;

/// The vectors that are searched.
pub trait Source: Sync {
    /// How many there are.
    fn count(&self) -> u32;
    /// The groups of queries that may find one.
    fn audience(&self, index: u32) -> &[usize];
    /// Replaces `vector` with one.
    fn read(&self, index: u32, vector: &mut [f32]);
    /// Fails if the work is to stop.
    fn proceed(&self) -> Result<()>;
}

/// Per group and query: the indexes of its [`Query::NEIGHBOURS`] nearest vectors in order, and then of those
/// that tie with the last. A group holds its queries end to end.
pub fn nearest(source: &impl Source, groups: &[Vec<f32>], dimensions: usize) -> Result<Vec<Vec<Vec<u32>>>> {
    // One share of the blocks for each thread, since a pool passes over more the more it has seen.
    let (blocks, shares) = (source.count().div_ceil(BLOCK), rayon::current_num_threads());
    let search = |first: usize| {
        let mut search = Search::new(groups, dimensions);
        for block in (first as u32..blocks).step_by(shares) {
            source.proceed()?;
            search.scan(source, block * BLOCK..source.count().min((block + 1) * BLOCK));
        }
        Ok(search.pools)
    };
    let pools: Vec<Vec<Vec<Pool>>> = (0..shares).into_par_iter().map(search).collect::<Result<_>>()?;
    let of_group = |(group, queries): (usize, &Vec<f32>)| {
        let of_query = |(nth, query): (usize, _)| {
            let mut all = Pool::new(dimensions);
            pools.iter().for_each(|pools| all.candidates.extend(&pools[group][nth].candidates));
            all.prune();
            rank(source, query, all.candidates.into_iter().map(|(_, index)| index))
        };
        queries.par_chunks(dimensions).enumerate().map(of_query).collect()
    };
    Ok(groups.iter().enumerate().map(of_group).collect())
}

fn rank(source: &impl Source, query: &[f32], candidates: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut vector = vec![0.0; query.len()];
    let mut scored = Vec::from_iter(candidates.map(|index| {
        source.read(index, &mut vector);
        (query.iter().zip(&vector).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>(), index)
    }));
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let least = scored.get(Query::NEIGHBOURS - 1).map_or(f64::MIN, |(last, _)| last - TIE);
    scored.into_iter().take_while(|(score, _)| *score >= least).take(Query::LISTED).map(|(_, index)| index).collect()
}

/// What one thread has found, and its buffers.
struct Search<'a> {
    groups: &'a [Vec<f32>],
    dimensions: usize,
    pools: Vec<Vec<Pool>>,
    /// Per group: the rows of `block` that it may find.
    rows: Vec<Vec<usize>>,
    block: Vec<f32>,
    gathered: Vec<f32>,
    scores: Vec<f32>,
}

impl<'a> Search<'a> {
    fn new(groups: &'a [Vec<f32>], dimensions: usize) -> Self {
        Self {
            groups,
            dimensions,
            pools: groups.iter().map(|queries| vec![Pool::new(dimensions); queries.len() / dimensions]).collect(),
            rows: vec![vec![]; groups.len()],
            block: vec![0.0; BLOCK as usize * dimensions],
            gathered: vec![],
            scores: vec![0.0; BLOCK as usize * PANEL],
        }
    }

    fn scan(&mut self, source: &impl Source, indexes: std::ops::Range<u32>) {
        let Self { groups, dimensions, pools, rows, block, gathered, scores } = self;
        for (row, (index, vector)) in indexes.clone().zip(block.chunks_mut(*dimensions)).enumerate() {
            let audience = source.audience(index);
            if !audience.is_empty() {
                source.read(index, vector);
                audience.iter().for_each(|&group| rows[group].push(row));
            }
        }
        for ((queries, pools), rows) in groups.iter().zip(pools).zip(rows).filter(|(_, rows)| !rows.is_empty()) {
            gathered.clear();
            rows.iter().for_each(|row| gathered.extend_from_slice(&block[row * *dimensions..][..*dimensions]));
            let vectors = ArrayView2::from_shape((rows.len(), *dimensions), gathered).expect("they are whole rows");
            for (queries, pools) in queries.chunks(PANEL * *dimensions).zip(pools.chunks_mut(PANEL)) {
                let queries = ArrayView2::from_shape((pools.len(), *dimensions), queries).expect("they are whole rows");
                let mut product = ArrayViewMut2::from_shape((pools.len(), rows.len()), scores).expect("there is room");
                general_mat_mul(1.0, &queries, &vectors.t(), 0.0, &mut product);
                for (pool, scores) in pools.iter_mut().zip(scores.chunks(rows.len())) {
                    pool.offer(scores, |at| indexes.start + rows[at] as u32);
                }
            }
            rows.clear();
        }
    }
}

/// The vectors that may yet be neighbours of one query, or tie with the last.
#[derive(Clone)]
struct Pool {
    candidates: Vec<(f32, u32)>,
    /// No lower score is one of them.
    floor: f32,
    margin: f32,
}

impl Pool {
    fn new(dimensions: usize) -> Self {
        // In any order, a sum of n products of unit vectors errs by n half epsilons at most. Two sums are compared.
        Self { candidates: vec![], floor: f32::MIN, margin: TIE as f32 + (dimensions + 2) as f32 * f32::EPSILON }
    }

    fn offer(&mut self, scores: &[f32], index_of: impl Fn(usize) -> u32) {
        for (run, scores) in scores.chunks(LANES).enumerate() {
            let floor = self.floor;
            // Without a branch, so that it is vectorized. Nearly every run ends here.
            if scores.iter().fold(false, |any, score| any | (*score >= floor)) {
                let passed = scores.iter().enumerate().filter(|(_, score)| **score >= floor);
                self.candidates.extend(passed.map(|(at, score)| (*score, index_of(run * LANES + at))));
                if self.candidates.len() >= 2 * Query::NEIGHBOURS {
                    self.prune();
                }
            }
        }
    }

    fn prune(&mut self) {
        if self.candidates.len() > Query::NEIGHBOURS {
            let (_, last, _) =
                self.candidates.select_nth_unstable_by(Query::NEIGHBOURS - 1, |a, b| b.0.total_cmp(&a.0));
            self.floor = last.0 - self.margin;
            self.candidates.retain(|(score, _)| *score >= self.floor);
        }
    }
}
