//! Which members of one user's answers move with matches that they may not read, and do not by themselves.

use std::collections::{BTreeMap, BTreeSet};

use searchbench_history::{Sample, Setting};

/// A score has moved if it did so by this many times what it varies anyway.
const CLEARLY: f64 = 3.0;

/// The answers of one search to one user.
#[derive(Default)]
pub(crate) struct Samples(BTreeMap<Setting, Vec<Sample>>);

/// Picks the digests of one kind from a sample.
type Digests = fn(&Sample) -> &BTreeMap<String, String>;

impl Samples {
    pub(crate) fn add(&mut self, sample: Sample) {
        self.0.entry(sample.setting).or_default().push(sample);
    }

    /// How many there are of `setting`.
    pub(crate) fn count(&self, setting: Setting) -> usize {
        self.0.get(&setting).map_or(0, Vec::len)
    }

    /// For each round: the samples without hidden matches, and those with them.
    fn rounds(&self) -> impl Iterator<Item = (&[Sample], &[Sample])> {
        (0..).map_while(|round| {
            Some((&self.0.get(&Setting::Without(round))?[..], &self.0.get(&Setting::With(round))?[..]))
        })
    }

    fn all(&self) -> impl Iterator<Item = &Sample> {
        self.0.values().flatten()
    }

    fn later(&self) -> &[Sample] {
        self.0.get(&Setting::Later).map_or(&[], Vec::as_slice)
    }

    /// The paths of the members that move, or else of what moves with no member or score to explain it.
    pub(crate) fn moved_members(&self) -> BTreeSet<&str> {
        let mut members = self.moved(|sample| &sample.members);
        members.retain(|path| !(self.is_score(path) && self.all().all(|sample| sample.scores.contains_key(*path))));
        if !members.is_empty() || !self.moved_scores().is_empty() || self.has_moved_order() {
            return members;
        }
        let sums = self.has_steady_body().then(|| self.moved(|sample| &sample.sums));
        self.moved(|sample| &sample.forms).into_iter().chain(sums.unwrap_or_default()).collect()
    }

    /// Whether the number at `path` is a score. One that is always whole may be a count, whatever its name.
    fn is_score(&self, path: &str) -> bool {
        self.all().any(|sample| sample.scores.contains_key(path) && !sample.members.contains_key(path))
    }

    /// Whether all of the body is the same throughout each round, apart from its layout.
    fn has_steady_body(&self) -> bool {
        let is_equal = |one: &Sample, other: &Sample| {
            let differs = |path: &String| path.starts_with('$') && one.members.get(path) != other.members.get(path);
            one.scores == other.scores
                && one.order == other.order
                && !one.members.keys().chain(other.members.keys()).any(differs)
        };
        self.rounds().all(|(without, with)| without.iter().chain(with).all(|sample| is_equal(sample, &with[0])))
    }

    fn moved(&self, digests: Digests) -> BTreeSet<&str> {
        let paths = BTreeSet::from_iter(self.all().flat_map(|sample| digests(sample).keys().map(String::as_str)));
        paths.into_iter().filter(|path| self.has_moved(|sample| digests(sample).get(*path))).collect()
    }

    /// Whether the hits, or their order, follow the hidden matches. Scores may do that, also where they are not shown.
    pub(crate) fn has_moved_order(&self) -> bool {
        self.has_moved(|sample| Some(&sample.order))
    }

    /// Whether in each round there is one `value` without hidden matches, and never that with them. Time alone moves
    /// it no further.
    fn has_moved(&self, value: impl Fn(&Sample) -> Option<&String>) -> bool {
        let values = |samples| BTreeSet::from_iter(<[Sample]>::iter(samples).map(&value));
        let moves = |(without, with)| values(without).len() == 1 && values(without).is_disjoint(&values(with));
        let stays = |(_, last)| values(self.later()).is_subset(&values(last));
        self.rounds().all(moves) && self.rounds().last().is_some_and(stays)
    }

    /// The scores that move, each with its change as a share of its larger value.
    pub(crate) fn moved_scores(&self) -> BTreeMap<&str, f64> {
        let paths = self.all().flat_map(|sample| sample.scores.keys().map(String::as_str));
        let scores = BTreeSet::from_iter(paths).into_iter().filter(|path| self.is_score(path));
        scores.filter_map(|path| Some((path, self.shift(path)?))).collect()
    }

    /// The least change of a score in any round, if each is clearly more than it varies without a cause.
    fn shift(&self, path: &str) -> Option<f64> {
        let scores =
            |samples: &[Sample]| Vec::from_iter(samples.iter().filter_map(|sample| sample.scores.get(path).copied()));
        let (_, last) = self.rounds().last()?;
        let drift = spread(&[scores(last), scores(self.later())].concat());
        let of_round = |(without, with)| {
            let before = scores(without);
            let after = scores(with);
            let change = (after.first()? - before.first()?).abs();
            let is_clear = change > CLEARLY * drift.max(spread(&before)).max(spread(&after));
            is_clear.then(|| change / before[0].abs().max(after[0].abs()))
        };
        self.rounds().map(of_round).try_fold(f64::MAX, |least, shift| Some(least.min(shift?)))
    }
}

fn spread(values: &[f64]) -> f64 {
    let highest = values.iter().copied().reduce(f64::max);
    let lowest = values.iter().copied().reduce(f64::min);
    highest.zip(lowest).map_or(0.0, |(highest, lowest)| highest - lowest)
}
