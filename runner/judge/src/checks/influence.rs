//! What a user gets does not depend on matches that they may not read. Scores that do are a side channel.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indexmap::IndexSet;
use searchbench_history::{Aim, LAB, Occasion, Seen, Setting};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;
use searchbench_shared::text::percent;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Example, Findings, Kind, Topic, some_names};
use crate::lab::samples::Samples;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// With fewer samples of twinned words, chance could keep a timing apart from that of the others.
const MIN_TWINNED: usize = 8;

#[derive(Default)]
pub(super) struct Influence {
    comparisons: BTreeMap<(Inquiry, UserIndex, Class), Comparison>,
}

struct Comparison {
    samples: Samples,
    /// The last search, without a detail.
    example: Example,
    /// Whether any search failed or had a hidden hit, which is a finding already.
    is_spoilt: bool,
}

impl Check for Influence {
    fn observation(&mut self, seen: &Seen, context: &Context, _: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim: Aim::Sample(sample), .. } = &search.occasion else { return Ok(()) };
        let row = &search.request;
        let example = context.example(search, String::new());
        let new = || Comparison { samples: Samples::default(), example: example.clone(), is_spoilt: false };
        let comparison = self.comparisons.entry((*inquiry, row.searcher_index, row.class)).or_insert_with(new);
        comparison.samples.add(sample.clone());
        if !matches!(sample.setting, Setting::Without(_)) {
            comparison.example = example;
        }
        let rights = &context.oracle.lab_state(None)?.rights;
        let is_hidden = |place: &Option<_>| place.is_some_and(|place| !rights.may_read_at(row.searcher_index, place));
        comparison.is_spoilt |= row.error.is_some() || context.oracle.places(&row.hits)?.iter().any(is_hidden);
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.name != LAB {
            return Ok(());
        }
        let mut shifts = Vec::new();
        let mut compared = BTreeSet::new();
        for ((inquiry, ..), comparison) in
            self.comparisons.iter().filter(|((inquiry, ..), own)| own.is_usable(*inquiry))
        {
            compared.insert(*inquiry);
            shifts.extend(comparison.samples.moved_scores());
            shifts.extend(comparison.samples.has_moved_order().then_some(("the order of the hits", 1.0)));
            let moved = comparison.samples.moved_members();
            if !moved.is_empty() {
                let example = Example { detail: detail(*inquiry, moved), ..comparison.example.clone() };
                conclusions.findings.add_about(Kind::Leak, LAB, Topic::of_inquiry(*inquiry), example);
            }
        }
        let largest = shifts.iter().map(|(_, shift)| *shift).fold(0.0, f64::max);
        conclusions.measure(phase, "score_shift", Metric::plain((!compared.is_empty()).then_some(largest)));
        conclusions.lab.inquiries.extend(compared);
        if !shifts.is_empty() {
            conclusions.notes.push(format!(
                "In lab, scores give hidden matches away: {} moved with them, by up to {}.",
                named(shifts.into_iter().map(|(path, _)| path)),
                percent(largest)
            ));
        }
        Ok(())
    }
}

impl Comparison {
    /// Whether `inquiry` has taken all its samples, and nothing but their members can be wrong.
    fn is_usable(&self, inquiry: Inquiry) -> bool {
        let is_complete = match inquiry {
            Inquiry::AddedMatches => self.samples.count(Setting::Later) > 0,
            _ => self.samples.count(Setting::With(0)) >= MIN_TWINNED,
        };
        is_complete && !self.is_spoilt
    }
}

fn detail(inquiry: Inquiry, moved: BTreeSet<&str>) -> String {
    let cause = match inquiry {
        Inquiry::AddedMatches => "each time that a hidden match was written",
        _ => "between words that differ only in their hidden matches",
    };
    format!(
        "{} moved {cause}; if that is a score or a timing, list it in the target's `scores`, `volatile` or `volatile_headers`",
        named(moved)
    )
}

/// Some of `paths`, with `[*]` for every position and without the numbers of figures.
fn named<'a>(paths: impl IntoIterator<Item = &'a str>) -> String {
    let general = |path: &str| {
        let whole = path
            .rsplit_once('#')
            .filter(|(_, figure)| figure.parse::<usize>().is_ok())
            .map_or(path, |(whole, _)| whole);
        let step = |step: &str| match step.split_once(']') {
            Some((position, rest)) if position.parse::<usize>().is_ok() => format!("*]{rest}"),
            _ => step.to_owned(),
        };
        Vec::from_iter(whole.split('[').map(step)).join("[")
    };
    some_names(&Vec::from_iter(IndexSet::<_>::from_iter(paths.into_iter().map(general))))
}
