//! Where a page of hits ended. A cursor grants nothing, so it needs no signature.

use jiff::Timestamp;
use uuid::Uuid;

/// What keeps later pages in step with the first.
#[derive(Debug, PartialEq)]
pub struct Cursor {
    /// The time from which ages are counted, so that scores do not drift.
    pub as_of: Timestamp,
    /// The first page's newest candidate, so that new messages push no candidate out.
    pub newest_id: Uuid,
    /// The score of the last hit shown.
    pub last_score: f64,
    /// The id of the last hit shown, which breaks ties.
    pub last_id: Uuid,
}

impl Cursor {
    /// Text that is safe in a URL.
    pub fn encode(&self) -> String {
        format!(
            "{:x}.{}.{:x}.{}",
            self.as_of.as_microsecond(),
            self.newest_id.simple(),
            self.last_score.to_bits(),
            self.last_id.simple()
        )
    }

    /// The reverse of [`Self::encode`], for untrusted text.
    pub fn decode(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.split('.').collect();
        let [as_of, newest_id, last_score, last_id] = parts[..] else {
            return None;
        };
        // Unsigned, since PostgreSQL's calendar starts later than jiff's.
        let micros = u64::from_str_radix(as_of, 16).ok()?.try_into().ok()?;
        Some(Self {
            as_of: Timestamp::from_microsecond(micros).ok()?,
            newest_id: newest_id.parse().ok()?,
            last_score: f64::from_bits(u64::from_str_radix(last_score, 16).ok()?),
            last_id: last_id.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_comes_back_to_the_last_bit() {
        let cursor = Cursor {
            as_of: "2026-03-04T05:06:07.000008Z".parse().unwrap(),
            newest_id: Uuid::max(),
            last_score: 0.1 + 0.2,
            last_id: Uuid::from_u128(7),
        };
        assert_eq!(Cursor::decode(&cursor.encode()), Some(cursor));
    }

    #[test]
    fn malformed_text_is_no_cursor() {
        for text in ["", "ä", "1.2.3.4", "...", "1.2.3.4.5"] {
            assert_eq!(Cursor::decode(text), None);
        }
    }

    #[test]
    fn a_time_out_of_range_is_no_cursor() {
        let id = Uuid::nil().simple();
        for time in ["-1", "7fffffffffffffff", "ffffffffffffffff"] {
            assert_eq!(Cursor::decode(&format!("{time}.{id}.0.{id}")), None);
        }
    }
}
