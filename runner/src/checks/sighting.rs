//! Judges the hits for a word that one written message has, and no other.

use crate::directory::Members;
use crate::marks::is_id_of;
use crate::target::Target;

/// What a search for such a word shows of its message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sighting {
    Absent,
    Once,
    Repeated,
    /// Another message, from a server that matches exactly.
    Stranger,
}

impl Sighting {
    pub(crate) fn of(message: &Members, hits: &[String], target: &Target) -> Self {
        match hits.iter().filter(|hit| is_id_of(message, hit)).count() {
            own if own < hits.len() && target.matches_exactly() => Self::Stranger,
            0 => Self::Absent,
            1 => Self::Once,
            _ => Self::Repeated,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Sighting::*;
    use super::*;

    #[test]
    fn another_hit_is_wrong_only_where_matching_is_exact() {
        let message = Members::from([("id".into(), "own".into())]);
        let targets = ["exact", "loose"].map(|matching| {
            Target::open("reference", &[format!("operations.search.matching={matching}").parse().unwrap()]).unwrap()
        });
        for (hits, expected) in [
            ("", [Absent, Absent]),
            ("own", [Once, Once]),
            ("own own", [Repeated, Repeated]),
            ("other", [Stranger, Absent]),
            ("own other", [Stranger, Once]),
        ] {
            let hits = Vec::from_iter(hits.split_whitespace().map(Into::into));
            assert_eq!(targets.each_ref().map(|target| Sighting::of(&message, &hits, target)), expected, "{hits:?}");
        }
    }
}
