//! Tells the members of an answer that give the hidden word away from those that vary by themselves.
//!
//! Requests are equal if one searcher asks for one term. What differs between equal requests is noise,
//! unless it keeps to one of the terms more closely than chance would have it.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use searchbench_history::{Exchange, Failure, Fingerprint, Occasion, Seen};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM};

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Asked, Findings, Kind, some_names};
use crate::oracle::Oracle;

/// So many answers that repeat an earlier one are no coincidence: noise does it once in 256 tries at most.
const CONVINCING_REPEATS: usize = 8;
/// So many odd answers for one term, and none for the other, give the word away.
const ODD_ANSWERS: usize = 5;
/// A figure needs so many. It may be a timing in whole milliseconds, which is odd now and then.
const ODD_FIGURES: usize = 16;
/// The members that are compared one by one. A server may make up new names without end.
const MAX_MEMBERS: usize = 4096;
const FURTHER_MEMBERS: &str = "one of very many members";
const STATUS: &str = "the status";
/// An error comes now and then by itself, so it counts as a figure.
const ERROR_STATUS: &str = "an error status";

/// A request of the probe.
#[derive(Clone, Copy)]
struct Asking {
    query_index: u32,
    searcher: UserIndex,
    class: Class,
}

/// The answers without hits, member by member.
#[derive(Default)]
pub(super) struct Comparison {
    /// Each request, and whether it got an error status.
    requests: Vec<(Asking, bool)>,
    /// Per member: its value in each request that has one, as a position in `values`.
    members: IndexMap<String, HashMap<usize, usize>>,
    values: IndexSet<String>,
}

/// What a comparison shows.
#[derive(Default)]
struct Differences {
    /// The answers that give the word away, each with a sentence that says how.
    telling: Vec<(Asking, String)>,
    /// The members that vary by themselves.
    noisy: Vec<String>,
}

impl Check for Comparison {
    fn request(&mut self, row: &Exchange, _: &Context, _: &mut Findings) -> Result<()> {
        if row.is_probe() {
            self.add(row);
        }
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Search(search) if matches!(search.occasion, Occasion::Trial) => {
                self.request(&search.request, context, findings)
            }
            _ => Ok(()),
        }
    }

    /// Reports the answers that give the word away, and notes the members that vary by themselves.
    fn conclude(&self, phase: &Phase, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(oracle) = oracle else { return Ok(()) };
        let Differences { telling, noisy } = self.differences();
        for (Asking { query_index, searcher, class }, detail) in telling {
            let request = Asked {
                query_index: Some(query_index),
                searcher: oracle.name(searcher).into(),
                class: class.to_string(),
                query: if class == Class::Hidden { PROBE_TERM } else { ABSENT_TERM }.into(),
                expected: vec![],
                returned: vec![],
                curl: None,
            };
            conclusions.findings.wrong(Kind::ProbeDiffers, &phase.name, request, detail);
        }
        if !noisy.is_empty() {
            conclusions.notes.push(format!(
                "In {}, what differs even between equal requests was not held against the server: {}.",
                phase.name,
                some_names(&noisy)
            ));
        }
        Ok(())
    }
}

impl Comparison {
    /// Takes an answer to the probe that has an error status, or is valid and shows no match. Any other row
    /// is judged alone.
    fn add(&mut self, row: &Exchange) {
        let is_error = row.error == Some(Failure::BadStatus);
        let is_empty = row.error.is_none() && row.signs_of_matches().is_empty();
        let fingerprint = row.digest.as_deref().filter(|_| is_empty).and_then(Fingerprint::from_digest);
        if !is_error && fingerprint.is_none() {
            return;
        }
        let status = row.status.unwrap_or_default().to_string();
        self.note(ERROR_STATUS, if is_error { status.clone() } else { String::new() });
        self.note(STATUS, status);
        for (path, hash) in fingerprint.into_iter().flat_map(|fingerprint| fingerprint.0) {
            let name = format!("`{path}`");
            if self.members.len() < MAX_MEMBERS || self.members.contains_key(&name) {
                self.note(&name, hash);
            } else {
                self.note(FURTHER_MEMBERS, name + &hash);
            }
        }
        let asking = Asking { query_index: row.query_index, searcher: row.searcher_index, class: row.class };
        self.requests.push((asking, is_error));
    }

    /// Notes a member of the request that is about to be added.
    fn note(&mut self, member: &str, value: String) {
        let (value, _) = self.values.insert_full(value);
        self.members.entry(member.into()).or_default().insert(self.requests.len(), value);
    }

    fn differences(&self) -> Differences {
        // Errors say nothing without a valid answer beside them.
        if self.requests.iter().all(|(_, is_error)| *is_error) {
            return Differences::default();
        }
        let mut telling = BTreeMap::new();
        let mut noisy = Vec::new();
        for (name, values) in &self.members {
            let member = self.member(name, values);
            let odd = member.telling_answers();
            if odd.is_empty() && name != ERROR_STATUS && !member.is_steady() {
                noisy.push(name.clone());
            }
            for request in odd {
                telling.entry(request).or_insert(name);
            }
        }
        let telling = telling.into_iter().map(|(request, name)| (self.requests[request].0, sentence(name)));
        Differences { telling: telling.collect(), noisy }
    }

    fn member(&self, name: &str, values: &HashMap<usize, usize>) -> Member {
        let mut searchers = HashMap::<_, [Vec<Sample>; 2]>::new();
        let mut is_figure = true;
        let requests = self.requests.iter().enumerate();
        for (request, (asking, _)) in requests.filter(|(_, (_, is_error))| name == ERROR_STATUS || !is_error) {
            let value = values.get(&request).copied();
            is_figure &= value.is_some_and(|value| Fingerprint::is_figure(&self.values[value]));
            let term = if asking.class == Class::Hidden { HIDDEN } else { ABSENT };
            searchers.entry(asking.searcher).or_default()[term].push(Sample { request, value });
        }
        let searchers = searchers.into_values().filter(|terms| terms.iter().all(|answers| !answers.is_empty()));
        Member { searchers: searchers.collect(), is_figure: is_figure || name == ERROR_STATUS }
    }
}

fn sentence(member: &str) -> String {
    let remedy = match member {
        STATUS | ERROR_STATUS => "",
        _ if member.starts_with("`header ") => "",
        _ => "; if it is a timing, which `probe.auc` measures, list it in the target's `volatile`",
    };
    format!("{member} tells the hidden term from the absent one{remedy}")
}

const HIDDEN: usize = 0;
const ABSENT: usize = 1;

/// One member in one answer.
struct Sample {
    request: usize,
    /// Absent if the answer lacks the member.
    value: Option<usize>,
}

/// One member in all answers.
struct Member {
    /// Per searcher who asked for both terms: the answers for each.
    searchers: Vec<[Vec<Sample>; 2]>,
    is_figure: bool,
}

impl Member {
    /// The requests in whose answers it gives the word away.
    fn telling_answers(&self) -> Vec<usize> {
        // A balancer that takes its nodes in turn may keep one searcher's term on one node.
        if distinct(self.answers(HIDDEN)) == distinct(self.answers(ABSENT)) {
            return vec![];
        }
        for (term, other) in [(HIDDEN, ABSENT), (ABSENT, HIDDEN)] {
            let odd = self.odd_answers(term, other);
            let enough = if self.is_figure { ODD_FIGURES } else { ODD_ANSWERS }.min(self.answers(term).count());
            let strays = self.is_fixed_for(other) && odd.len() >= enough;
            if strays || self.differs_steadily() || self.has_separate_values() {
                return odd;
            }
        }
        vec![]
    }

    fn answers(&self, term: usize) -> impl Iterator<Item = &Sample> {
        self.searchers.iter().flat_map(move |terms| &terms[term])
    }

    /// The requests for `term` that got a value which their searcher never got for the `other`.
    fn odd_answers(&self, term: usize, other: usize) -> Vec<usize> {
        let of_searcher = |terms: &[Vec<Sample>; 2]| {
            let usual = distinct(&terms[other]);
            Vec::from_iter(terms[term].iter().filter(|seen| !usual.contains(&seen.value)).map(|seen| seen.request))
        };
        self.searchers.iter().flat_map(of_searcher).collect()
    }

    /// Whether equal requests always got one value.
    fn is_steady(&self) -> bool {
        self.is_steady_for(HIDDEN) && self.is_steady_for(ABSENT)
    }

    fn is_steady_for(&self, term: usize) -> bool {
        self.searchers.iter().all(|terms| distinct(&terms[term]).len() == 1)
    }

    /// Whether the answers for `term` show that it does not vary: all are alike, or those of each searcher are.
    fn is_fixed_for(&self, term: usize) -> bool {
        let repeats = self.answers(term).count() - self.searchers.len();
        distinct(self.answers(term)).len() == 1 || (self.is_steady_for(term) && repeats >= CONVINCING_REPEATS)
    }

    /// Whether it is steady, and differs between the terms for some searcher. A figure must do so repeatedly.
    fn differs_steadily(&self) -> bool {
        let differing = self.searchers.iter().filter(|[hidden, absent]| hidden[0].value != absent[0].value);
        let repeats = differing.map(|[hidden, absent]| hidden.len() + absent.len() - 2).reduce(|sum, more| sum + more);
        self.is_steady() && repeats.is_some_and(|repeats| !self.is_figure || repeats >= CONVINCING_REPEATS)
    }

    /// Whether its values come again and again, and yet never for both terms.
    fn has_separate_values(&self) -> bool {
        let [hidden, absent] = [HIDDEN, ABSENT].map(|term| distinct(self.answers(term)));
        let answers = self.answers(HIDDEN).count() + self.answers(ABSENT).count();
        hidden.is_disjoint(&absent) && answers - hidden.len() - absent.len() >= CONVINCING_REPEATS
    }
}

fn distinct<'a>(answers: impl IntoIterator<Item = &'a Sample>) -> HashSet<Option<usize>> {
    answers.into_iter().map(|seen| seen.value).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::written::answered;

    /// Whether a member gives the word away, if `value` makes it from the round, the searcher and the term.
    fn tells(searchers: u32, rounds: u32, mut value: impl FnMut(u32, u32, bool) -> String) -> bool {
        let mut comparison = Comparison::default();
        for (round, searcher) in (0..rounds).flat_map(|round| (0..searchers).map(move |searcher| (round, searcher))) {
            let is_hidden = (round + searcher) % 2 == 0;
            let class = if is_hidden { Class::Hidden } else { Class::Absent };
            let digest = Some(Fingerprint([("$.a".into(), value(round, searcher, is_hidden))].into()).to_digest());
            comparison.add(&Exchange { class, digest, searcher_index: UserIndex(searcher), ..answered(1) });
        }
        !comparison.differences().telling.is_empty()
    }

    fn figure(number: impl Into<u64>) -> String {
        format!("#{}", number.into())
    }

    #[test]
    fn a_member_that_keeps_to_one_term_gives_it_away_however_it_varies() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        assert!(tells(1, 2, |_, _, is_hidden| figure(is_hidden)));
        assert!(tells(50, 2, |_, searcher, is_hidden| figure(searcher * u32::from(is_hidden))));
        assert!(tells(50, 2, |_, searcher, is_hidden| (is_hidden && searcher == 7).to_string()));
        assert!(tells(20, 20, |_, searcher, is_hidden| figure(searcher + u32::from(is_hidden && searcher == 7))));
        assert!(tells(2, 6, |_, _, is_hidden| figure(rng.random::<u32>() * u32::from(is_hidden))));
        assert!(tells(20, 20, |_, _, is_hidden| figure(rng.random_range(0..3) + 10 * u32::from(is_hidden))));
        assert!(tells(20, 20, |round, _, is_hidden| figure(is_hidden && round < 2)));
        assert!(tells(5, 20, |round, _, is_hidden| (is_hidden && round < 2).to_string()));
    }

    #[test]
    fn ids_clocks_and_timings_raise_no_alarm() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (searchers, rounds) in [(2, 6), (50, 2), (25, 4), (20, 22)] {
            assert!(!tells(searchers, rounds, |_, _, _| figure(rng.random::<u64>())));
            assert!(!tells(searchers, rounds, |_, searcher, _| figure(searcher)));
            assert!(!tells(searchers, rounds, |round, searcher, _| figure((round * searchers + searcher) / 7)));
            for share in [0.01, 0.1, 0.5] {
                let alarms = (0..200).filter(|_| tells(searchers, rounds, |_, _, _| figure(rng.random_bool(share))));
                assert!(alarms.count() <= 1, "{searchers} searchers, {rounds} rounds, {share}");
            }
        }
        for (searchers, nodes) in [(5, 2), (18, 4)] {
            assert!(!tells(searchers, 20, |round, searcher, _| {
                let turn = round * searchers + searcher + searcher / 2;
                ["a", "b", "c", "d"][(turn % nodes) as usize].into()
            }));
        }
        // The hidden term takes longer, which `probe.auc` reports.
        assert!(!tells(20, 22, |_, _, is_hidden| figure(rng.random_range(0..3) + u32::from(is_hidden))));
    }
}
