//! Feeds a test damaged copies of some inputs. They are the same in every run, unless `SEARCHBENCH_FUZZ_S` names the
//! seconds for which to go on.

use std::time::{Duration, Instant};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const QUICK_ROUNDS: u64 = 3000;
/// What has a meaning in JSON, in JSON paths, in markup or in an escape.
const SIGNS: [&str; 26] = [
    "{", "}", "[", "]", ",", ":", "\"", "\\", "\\u", "\\ud83d", "-", "1e999", "null", "<", ">", "&#", ";", "%", "=",
    "ü", "…", " ", ".", "*", "[*]", "$",
];

/// Calls `test` with each damaged copy, and with the generator that made it.
pub(crate) fn damage(inputs: &[String], mut test: impl FnMut(&[u8], &mut Pcg64Mcg)) {
    let seconds = std::env::var("SEARCHBENCH_FUZZ_S").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let mut rounds = 0;
    while rounds < QUICK_ROUNDS || Instant::now() < end {
        let rng = &mut Pcg64Mcg::seed_from_u64(rounds);
        test(&damaged(inputs, rng), rng);
        rounds += 1;
    }
    println!("{rounds} damaged inputs");
}

/// One of `inputs`, after a few random edits.
pub(crate) fn damaged(inputs: &[String], rng: &mut Pcg64Mcg) -> Vec<u8> {
    let mut bytes = inputs.choose(rng).unwrap().clone().into_bytes();
    for _ in 0..rng.random_range(0..5) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + rng.random_range(0..8));
        let other = inputs.choose(rng).unwrap().as_bytes();
        let (replaced, new) = match rng.random_range(0..6) {
            0 => (start..end, vec![]),
            1 => (start..start, vec![rng.random()]),
            2 => (start..start, bytes[start..end].repeat(rng.random_range(1..200))),
            3 => (start..end, other[rng.random_range(0..=other.len())..].into()),
            _ => (start..start, SIGNS.choose(rng).unwrap().as_bytes().into()),
        };
        bytes.splice(replaced, new);
    }
    bytes
}
