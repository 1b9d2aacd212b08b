//! What a close reading takes from an answer beyond its page: the text of each hit, and the counts of its facets.

use std::collections::HashMap;

use searchbench_history::Sketch;
use searchbench_shared::text::text_of;
use serde_json::Value;

use super::operations::Search;
use super::selector::number_of;

impl Search {
    /// For each hit of `json`, the sketch of its text, or an empty string if it has none. `plain` takes markup away.
    /// Only the words that `count` go into it.
    pub(crate) fn hit_texts(
        &self,
        json: &Value,
        plain: impl Fn(&str) -> String,
        counts: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let Some(texts) = &self.hit_text else { return vec![] };
        let mut hits = self.hits.located(json);
        hits.retain(|(_, id)| text_of(id).is_some());
        let items: HashMap<_, _> =
            hits.iter().enumerate().filter_map(|(at, (hit, _))| Some((item_around(hit)?, at))).collect();
        let mut sketches = Vec::from_iter(hits.iter().map(|_| None));
        for (pointer, text) in texts.located(json) {
            let mut parents = pointer.rmatch_indices('/').map(|(end, _)| &pointer[..end]);
            if let Some(text) = text.as_str()
                && let Some(at) = parents.find_map(|parent| items.get(parent))
            {
                let sketch: &mut Sketch = sketches[*at].get_or_insert_default();
                whole_words(&plain(text)).filter(|word| counts(word)).for_each(|word| sketch.add(word));
            }
        }
        sketches.iter().map(|sketch| sketch.as_ref().map(Sketch::to_text).unwrap_or_default()).collect()
    }

    /// The id of each hit of `json`, with the item of a list that holds it.
    pub(crate) fn hits_with_items<'j>(&self, json: &'j Value) -> Vec<(String, &'j Value)> {
        let item_of = |pointer: &str| item_around(pointer).and_then(|item| json.pointer(item)).unwrap_or(json);
        self.hits.located(json).into_iter().filter_map(|(hit, id)| Some((text_of(id)?, item_of(&hit)))).collect()
    }

    /// Puts the hits of `json` into the order of their ids, or else blanks them. Returns the ids in the order that they had.
    pub(crate) fn sort_hits(&self, json: &mut Value, keeps_them: bool) -> Vec<String> {
        let hits = self.hits.located(json);
        let items =
            Vec::from_iter(hits.iter().filter_map(|(hit, id)| Some((item_around(hit)?.to_owned(), id.to_string()))));
        let mut taken =
            Vec::from_iter(items.iter().filter_map(|(item, id)| Some((id, json.pointer_mut(item)?.take()))));
        taken.sort_by_key(|(id, _)| *id);
        for ((item, _), (_, hit)) in items.iter().zip(taken).filter(|_| keeps_them) {
            if let Some(place) = json.pointer_mut(item) {
                *place = hit;
            }
        }
        items.into_iter().map(|(_, id)| id).collect()
    }

    /// The sum of the counts of each facet in `json`.
    pub(crate) fn facet_sums(&self, json: &Value) -> Vec<u32> {
        let counts = self.facets.iter().map(|facet| facet.all(json).into_iter().filter_map(number_of));
        counts.map(|counts| counts.fold(0, i64::saturating_add).clamp(0, u32::MAX.into()) as u32).collect()
    }
}

/// The JSON pointer of the innermost item of a list that holds the value at `pointer`.
fn item_around(pointer: &str) -> Option<&str> {
    let mut item = pointer;
    loop {
        let (parent, step) = item.rsplit_once('/')?;
        if step.parse::<usize>().is_ok() {
            return Some(item);
        }
        item = parent;
    }
}

/// The words that a snippet cannot have cut: those after a space and before a space or full stop, and beside no ellipsis.
fn whole_words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = Vec::from_iter(text.split('…').flat_map(|piece| piece.split("...")));
    let last = pieces.len() - 1;
    let is_gap = |sign: char| sign.is_whitespace() || "[]()".contains(sign);
    let pieces = pieces.into_iter().enumerate().map(move |(nth, piece)| {
        let piece = if nth == 0 { piece } else { piece.trim_start_matches(is_gap) };
        if nth == last { piece } else { piece.trim_end_matches(is_gap) }
    });
    let after_spaces = pieces.flat_map(|piece| piece.split_inclusive(char::is_whitespace).skip(1));
    after_spaces.filter(|word| word.ends_with(|last: char| last.is_whitespace() || matches!(last, '.' | '?')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_cannot_have_been_cut_count() {
        let words = |text| Vec::from_iter(whole_words(text).map(str::trim)).join(" ");
        assert_eq!(words("ut one two. thr"), "one two.");
        assert_eq!(words(" one tw… ree four?"), "one four?");
        assert_eq!(words("one tw...ree four "), "four");
        assert_eq!(words("one two thr … our five si [...] ven eight."), "two five eight.");
    }
}
