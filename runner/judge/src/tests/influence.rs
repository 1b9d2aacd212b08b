//! The comparison of answers that differ only in hidden matches, on written-out samples.

use rand::{RngExt, SeedableRng};
use searchbench_history::{Sample, Setting};

use crate::lab::samples::Samples;

const WRITES: [Setting; 5] =
    [Setting::Without(0), Setting::With(0), Setting::Without(1), Setting::With(1), Setting::Later];

fn has_hidden(setting: Setting) -> bool {
    !matches!(setting, Setting::Without(_))
}

/// Three samples of each setting around two writes. `fill` gets each with its number.
fn samples(mut fill: impl FnMut(&mut Sample, usize)) -> Samples {
    let mut samples = Samples::default();
    for (nth, setting) in WRITES.into_iter().flat_map(|setting| [setting; 3]).enumerate() {
        let mut sample = Sample::new(setting);
        fill(&mut sample, nth);
        samples.add(sample);
    }
    samples
}

/// Whether a member moves whose value, if it has one, follows from the setting and the sample's number.
fn moves(mut value: impl FnMut(Setting, usize) -> Option<usize>) -> bool {
    let mut member = |setting, nth| value(setting, nth).map(|value| ("$.a".to_owned(), value.to_string()));
    !samples(|sample, nth| sample.members.extend(member(sample.setting, nth))).moved_members().is_empty()
}

#[test]
fn a_member_that_follows_hidden_matches_moves_even_if_it_only_appears() {
    assert!(moves(|setting, _| Some(has_hidden(setting).into())));
    assert!(moves(|setting, _| has_hidden(setting).then_some(1)));
    // A count of everything grows with each write, and with nothing else.
    assert!(moves(|_, nth| Some((nth + 3).min(14) / 6)));
}

#[test]
fn ids_clocks_nodes_and_timings_do_not_move() {
    assert!(!moves(|_, nth| Some(nth)));
    assert!(!moves(|_, nth| Some(nth % 2)));
    // A clock that ticks during each write, and one that ticks once.
    assert!(!moves(|_, nth| Some(nth / 3)));
    assert!(!moves(|_, nth| Some((nth >= 3).into())));
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for share in [0.1, 0.5, 0.9] {
        assert!((0..1000).all(|_| !moves(|_, _| Some(rng.random_bool(share).into()))), "{share}");
    }
}

#[test]
fn what_follows_from_the_body_counts_only_if_no_score_explains_it() {
    let moved = |score_follows: bool| {
        let samples = samples(|sample, _| {
            let has_hidden = has_hidden(sample.setting);
            sample.sums.insert("the header etag".into(), has_hidden.to_string());
            sample.forms.insert("the cursor".into(), has_hidden.to_string());
            sample.scores.insert("$.score".into(), f64::from(has_hidden && score_follows));
        });
        samples.moved_members().len()
    };
    assert_eq!([moved(false), moved(true)], [2, 0]);
}

#[test]
fn a_score_shifts_only_by_more_than_it_decays_with_time() {
    let shift = |by: f64| {
        let samples = samples(|sample, nth| {
            let age = if sample.setting == Setting::Later { 2 * nth } else { nth } as f64;
            sample.scores.insert("$.score".into(), 1.0 - age / 1e6 - by * f64::from(has_hidden(sample.setting)));
        });
        samples.moved_scores().get("$.score").copied()
    };
    assert_eq!(shift(0.0), None);
    assert!(shift(0.25).is_some_and(|shift| (shift - 0.25).abs() < 1e-3));
}

#[test]
fn a_score_may_be_whole_at_times_and_a_number_that_always_is_counts() {
    let moved = |with_hidden: f64| {
        let samples = samples(|sample, _| {
            let number = if has_hidden(sample.setting) { with_hidden } else { 1.0 };
            sample.scores.insert("$.rank".into(), number);
            sample.members.extend((number.fract() == 0.0).then(|| ("$.rank".to_owned(), number.to_string())));
        });
        (samples.moved_members().len(), samples.moved_scores().len())
    };
    assert_eq!([moved(0.83), moved(7.0)], [(0, 1), (1, 0)]);
}
