//! Refuses a corpus that cannot fit on its disk, before it has filled that.

use std::path::Path;

use anyhow::{Context, Result};
use nix::sys::statvfs::statvfs;
use searchbench_shared::artifacts::corpus_folder;
use searchbench_shared::refuse;
use searchbench_shared::scenario::Scenario;

use crate::system::host::GIB;

/// Less than the most repetitive corpus takes, so that none is refused which would fit.
const BYTES_PER_MESSAGE: f64 = 8.0;
const BYTES_PER_WORD: f64 = 0.5;
const BYTES_PER_DIMENSION: f64 = 3.0;

pub(crate) fn require(scenario: &Scenario, root: &Path) -> Result<()> {
    if corpus_folder(root, scenario).exists() {
        return Ok(());
    }
    searchbench_gen::sweep(root);
    let root = std::path::absolute(root)?;
    let folder = root.ancestors().find(|folder| folder.exists()).unwrap_or(&root);
    let disk = statvfs(folder).with_context(|| format!("cannot tell how much room {} has", folder.display()))?;
    fit(scenario, disk.blocks_free() as f64 * disk.fragment_size() as f64, &root)
}

fn fit(Scenario { corpus, .. }: &Scenario, free_bytes: f64, root: &Path) -> Result<()> {
    let words = f64::midpoint(corpus.message_words.min.into(), corpus.message_words.max.into());
    let vector = corpus.embeddings.map_or(0.0, |embeddings| f64::from(embeddings.dimensions) * BYTES_PER_DIMENSION);
    let least_bytes = f64::from(corpus.messages) * (BYTES_PER_MESSAGE + words * BYTES_PER_WORD + vector);
    if least_bytes > free_bytes {
        refuse!(
            "the corpus takes more than {:.3} GiB, and {} has room for {:.3}; lower corpus.messages, or name another folder with --artifacts",
            least_bytes / GIB,
            root.display(),
            free_bytes / GIB
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_repetitive_corpus_is_refused_only_where_it_would_not_fit() {
        let sets = [
            "corpus={stems=9, zipf_exponent=3, function_word_share=0.9, message_words={min=250, max=250}}",
            "queries={last_frequent_rank=3, last_medium_rank=6}",
            "phases={checks=false, prefix=false, messages=false}",
        ];
        let (scenario, _) = Scenario::open("smoke", &sets.map(|set| set.parse().unwrap())).unwrap();
        let root = tempfile::tempdir().unwrap();
        let artifacts = crate::generate::generate(&scenario, root.path(), &Default::default()).unwrap();
        let bytes = artifacts.corpus.manifest.files.values().map(|file| file.bytes as f64).sum();
        fit(&scenario, bytes, root.path()).unwrap();
        assert!(fit(&scenario, bytes / 2.0, root.path()).unwrap_err().to_string().contains("lower corpus.messages"));
    }
}
