//! The generator's exact neighbours against NumPy's.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use searchbench_gen::{Source, nearest};

use super::row::Row;
use crate::bench::Bench;
use crate::comparison::{Comparison, Goal};
use crate::program;

pub(super) const ROW: Row = Row {
    name: "neighbours",
    title: "the ten nearest of 100,000 vectors for 1,000 queries, against NumPy",
    is_usual: true,
    measure,
};

const DIMENSIONS: usize = 384;
/// The best counts, since NumPy's time for fresh memory varies severalfold.
const TRIES: usize = 8;

/// Vectors in memory, all of which one group of queries may see.
struct Matrix(Vec<f32>);

impl Matrix {
    fn row(&self, index: u32) -> &[f32] {
        &self.0[index as usize * DIMENSIONS..][..DIMENSIONS]
    }

    fn similarity(&self, index: u32, query: &[f32]) -> f32 {
        self.row(index).iter().zip(query).map(|(a, b)| a * b).sum()
    }
}

impl Source for Matrix {
    fn count(&self) -> u32 {
        (self.0.len() / DIMENSIONS) as u32
    }

    fn audience(&self, _: u32) -> &[usize] {
        &[0]
    }

    fn read(&self, index: u32, vector: &mut [f32]) {
        vector.copy_from_slice(self.row(index));
    }

    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

fn measure(bench: &Bench) -> Result<Vec<Comparison>> {
    let (python, folder) = (program::peer("python")?, bench.folder());
    let corpus = program::output(bench.searchbench("gen").arg("vector"))?;
    let theirs = || {
        let mut command = Command::new(&python);
        // These would hold OpenBLAS to another processor's kernels.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command.args(["runner/bench/peers/neighbours.py", corpus.trim_end()]).arg(&folder).arg(TRIES.to_string());
        Ok(program::output(&mut command)?.trim().parse()?)
    };
    theirs()?;
    let words = |name| anyhow::Ok(fs::read(folder.join(name))?.as_chunks().0.to_vec());
    let numbers = |name| anyhow::Ok(Vec::from_iter(words(name)?.into_iter().map(f32::from_le_bytes)));
    let (vectors, queries, closest) = (Matrix(numbers("vectors")?), [numbers("queries")?], numbers("closest")?);
    let once = || {
        let start = Instant::now();
        let found = nearest(&vectors, &queries, DIMENSIONS)?;
        let seconds = start.elapsed().as_secs_f64();
        let asked = found[0].iter().zip(queries[0].chunks(DIMENSIONS));
        let found = asked.flat_map(|(near, query)| near.iter().take(10).map(|&index| vectors.similarity(index, query)));
        let agreeing = found.zip(&closest).filter(|(ours, theirs)| (ours - *theirs).abs() < 1e-5).count();
        ensure!(agreeing == closest.len(), "only {agreeing} of {} neighbours agree with NumPy's", closest.len());
        anyhow::Ok(seconds)
    };
    let ours = || (0..TRIES).try_fold(f64::INFINITY, |best, _| Ok(best.min(once()?)));
    let series = bench.alternate([("NumPy", &theirs), ("searchbench", &ours)])?;
    Ok(vec![Comparison { unit: "s", series, goal: Goal::AtLeast(1.0) }])
}
