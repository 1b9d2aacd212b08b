//! A time as exports write it.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use searchbench_shared::refuse;
use searchbench_shared::text::clipped;

/// The columns that hold a time, unless the scenario names one.
pub(super) const NAMES: &[&str] = &["time", "created_at", "timestamp", "date"];
/// Below each of these a number since 1970 counts in seconds, milliseconds or microseconds. Any larger one is nanoseconds.
const UNITS: [(f64, f64); 3] = [(1e11, 1e6), (1e14, 1e3), (1e17, 1.0)];

/// The microseconds since 1970 that `text` stands for. A time without a zone is in UTC. `key` can leave its column out.
pub(super) fn micros(text: &str, key: &str) -> Result<i64> {
    if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
        let per_unit = UNITS.iter().find(|(limit, _)| number.abs() < *limit).map_or(1e-3, |(_, micros)| *micros);
        return Ok((number * per_unit).round() as i64);
    }
    let plain = text.trim_end_matches("UTC").trim_end();
    let in_utc = |_| TimeZone::UTC.to_timestamp(plain.parse::<DateTime>()?);
    match plain.parse::<Timestamp>().or_else(in_utc) {
        Ok(time) => Ok(time.as_microsecond()),
        Err(_) => refuse!(
            "`{}` is no time that has only one reading; write it as 2024-01-31T09:30:00Z or in seconds since 1970, or set \
             {key} = \"\" to go without",
            clipped(text, 40)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_spelling_is_the_same_instant_and_an_ambiguous_one_is_refused() {
        for text in [
            "2024-01-31T00:00:00Z",
            "2024-01-31 05:30:00+0530",
            "2024-01-30 19:00:00-05",
            "2024-01-31 00:00:00.000 UTC",
            "2024-01-31",
            "1706659200",
            "1706659200.0",
            "1706659200000",
            "1706659200000000",
            "1706659200000000000",
        ] {
            assert_eq!(micros(text, "").unwrap(), 1_706_659_200_000_000, "{text}");
        }
        for text in ["01/02/2024", "NaN", "yesterday"] {
            assert!(micros(text, "corpus.columns.time").unwrap_err().to_string().contains("corpus.columns.time"));
        }
    }
}
