//! Finds the ids of loaded messages and posts in a text, by the digits that they all have in common.

use memchr::memmem::Finder;
use searchbench_history::Part;
use searchbench_shared::ids::{COMMON_DIGITS, Identified, LoadedIds};
use searchbench_shared::index::MessageIndex;
use uuid::Uuid;
use uuid::fmt::{Hyphenated, Simple};

/// Where the hyphens of a UUID stand, counted in digits.
const HYPHENS: [usize; 4] = [8, 12, 16, 20];

/// One way to write a UUID.
struct Form {
    common: Finder<'static>,
    /// Where that part starts within an id.
    start: usize,
    length: usize,
}

pub(super) struct IdFinder {
    ids: LoadedIds,
    /// The first is in lower case and has no hyphens.
    forms: Vec<Form>,
}

impl IdFinder {
    pub(super) fn new(ids: LoadedIds) -> Self {
        let any_id = ids.of_message(MessageIndex(0));
        let with_hyphens = |digits| digits + HYPHENS.iter().filter(|hyphen| **hyphen <= digits).count();
        let hyphenated = with_hyphens(COMMON_DIGITS.start)..with_hyphens(COMMON_DIGITS.end);
        let mut forms = Vec::new();
        for (id, common, length) in [
            (any_id.simple().to_string(), COMMON_DIGITS, Simple::LENGTH),
            (any_id.to_string(), hyphenated, Hyphenated::LENGTH),
        ] {
            let mut cases = vec![id[common.clone()].to_owned(), id[common.clone()].to_uppercase()];
            cases.dedup();
            forms.extend(cases.iter().map(|case| Form {
                common: Finder::new(case).into_owned(),
                start: common.start,
                length,
            }));
        }
        Self { ids, forms }
    }

    /// What each id in `text` stands for, if it is written in a usual form and is none of `hits`.
    pub(super) fn in_text(&self, text: &[u8], hits: &[String]) -> Vec<(Part, u32)> {
        self.in_forms(&self.forms, text, hits)
    }

    /// The same for a text of nothing but lower-case letters and digits.
    pub(super) fn in_squeezed(&self, text: &[u8], hits: &[String]) -> Vec<(Part, u32)> {
        self.in_forms(&self.forms[..1], text, hits)
    }

    fn in_forms(&self, forms: &[Form], text: &[u8], hits: &[String]) -> Vec<(Part, u32)> {
        let mut found = Vec::new();
        for form in forms {
            // Most ids are those of the hits, in their order. This passes them without parsing.
            let mut ahead = hits;
            for at in form.common.find_iter(text) {
                let Some(written) = at.checked_sub(form.start).and_then(|start| text.get(start..start + form.length))
                else {
                    continue;
                };
                match ahead.iter().take(2).position(|hit| hit.as_bytes() == written) {
                    Some(passed) => ahead = &ahead[passed..],
                    None => found.extend(self.identify(written, hits)),
                }
            }
        }
        found
    }

    fn identify(&self, written: &[u8], hits: &[String]) -> Option<(Part, u32)> {
        let id = Uuid::try_parse_ascii(written).ok()?;
        let buffer = &mut Uuid::encode_buffer();
        if searchbench_history::is_among(id.hyphenated().encode_lower(buffer), hits) {
            return None;
        }
        Some(match self.ids.identify(id)? {
            Identified::Message(message) => (Part::Id, message.0),
            Identified::Post(post) => (Part::PostId, post.0),
        })
    }
}
