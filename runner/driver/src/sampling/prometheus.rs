//! Prometheus's text format.

use std::collections::HashSet;

use searchbench_history::Reading;

use crate::secrets::Mask;

/// More would swamp the report.
const MAX_SERIES: usize = 2000;
/// Of a series' name and labels together.
const MAX_NAME_BYTES: usize = 1024;

/// The series that a phase follows. The labels that a server gives may change with each scrape.
#[derive(Default)]
pub(super) struct Scrapes(HashSet<(String, String)>);

impl Scrapes {
    /// The samples of one scrape that are within the limits, and a sentence if there are others.
    pub(super) fn read(&mut self, text: &str, mask: &Mask) -> (Vec<Reading>, Option<String>) {
        let mut taken = Vec::new();
        let mut is_whole = true;
        for reading in readings(text, mask) {
            let series = (reading.name.clone(), reading.of.clone());
            let has_room = taken.len() < MAX_SERIES && (self.0.len() < MAX_SERIES || self.0.contains(&series));
            if has_room && series.0.len() + series.1.len() <= MAX_NAME_BYTES {
                self.0.insert(series);
                taken.push(reading);
            } else {
                is_whole = false;
            }
        }
        let omission = format!(
            "Not sampled: the server's series after the first {MAX_SERIES}, or with a name above {MAX_NAME_BYTES} bytes."
        );
        (taken, (!is_whole).then_some(omission))
    }
}

/// The samples of a scrape, each with its labels as what it is of. A histogram's buckets are left out.
fn readings(text: &str, mask: &Mask) -> impl Iterator<Item = Reading> {
    let samples = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(Sample::parse);
    samples.filter(|sample| !sample.name.ends_with("_bucket")).map(|Sample { name, labels, value }| {
        Reading::new(&format!("prometheus.{}", mask.text(&name)), &mask.text(&labels.join(",")), value)
    })
}

/// One line of a scrape, without the time and the exemplar that may follow its value.
struct Sample<'a> {
    name: String,
    /// Each as it is written, such as `code="200"`.
    labels: Vec<&'a str>,
    value: f64,
}

impl<'a> Sample<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (plain_name, rest) = line.split_at(line.find(['{', ' ', '\t'])?);
        let (mut labels, rest) = match rest.trim_start().strip_prefix('{') {
            Some(inside) => split_braces(inside)?,
            None => (vec![], rest),
        };
        // A name with letters such as dots stands in quotes among the labels, and its escapes are JSON's too.
        let name = match plain_name {
            "" => {
                let at = labels.iter().position(|item| unquoted(item).all(|(_, letter)| letter != '='))?;
                serde_json::from_str(labels.remove(at)).ok()?
            }
            name => name.into(),
        };
        Some(Self { name, labels, value: rest.split_whitespace().next()?.parse().ok()? })
    }
}

/// The items up to the closing brace, and what follows it.
fn split_braces(inside: &str) -> Option<(Vec<&str>, &str)> {
    let mut items = Vec::new();
    let mut start = 0;
    for (at, letter) in unquoted(inside).filter(|(_, letter)| [',', '}'].contains(letter)) {
        items.extend(Some(inside[start..at].trim()).filter(|item| !item.is_empty()));
        start = at + 1;
        if letter == '}' {
            return Some((items, &inside[start..]));
        }
    }
    None
}

/// The letters outside quotes, each with its place.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    text.char_indices().filter(move |(_, letter)| {
        is_quoted ^= *letter == '"' && !is_escaped;
        is_escaped = *letter == '\\' && !is_escaped;
        !is_quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::Secrets;

    #[test]
    fn samples_are_read_with_their_labels_and_without_their_times() {
        let text = "# HELP up 1\nup 1\n\nhits_total{route=\"/a/{id} x\",code=\"200\"} 1.5e3 1700000000\nt_bucket{le=\"1\"} 4\n";
        let secrets = Secrets::default();
        secrets.add("1.5e3 17");
        let labels = "route=\"/a/{id} x\",code=\"200\"";
        assert_eq!(
            Vec::from_iter(readings(text, &secrets.mask())),
            [Reading::new("prometheus.up", "", 1.0), Reading::new("prometheus.hits_total", labels, 1500.0)]
        );
    }

    #[test]
    fn quotes_hide_braces_commas_and_equals_signs_and_a_broken_line_is_left_out() {
        let text = r#"{"a.b=\"c\"", "d.e"="},\\", f="\"}",} 2 # {id="}"} 9
                      open{a="1} 3
                      {a="1"} 4"#;
        let expected = Reading::new(r#"prometheus.a.b="c""#, r#""d.e"="},\\",f="\"}""#, 2.0);
        assert_eq!(Vec::from_iter(readings(text, &Secrets::default().mask())), [expected]);
    }

    #[test]
    fn a_phase_follows_only_so_many_series_and_says_so() {
        let scrape =
            |numbers: std::ops::Range<usize>| String::from_iter(numbers.map(|n| format!("hits{{id=\"{n}\"}} 1\n")));
        let mut scrapes = Scrapes::default();
        let mut read = |text: String| {
            let (readings, omission) = scrapes.read(&text, &Secrets::default().mask());
            (readings.len(), omission.is_some())
        };
        assert_eq!(read(format!("{} 1", "a".repeat(MAX_NAME_BYTES))), (0, true));
        assert_eq!(read(scrape(0..MAX_SERIES)), (MAX_SERIES, false));
        assert_eq!(read(scrape(MAX_SERIES - 5..2 * MAX_SERIES)), (5, true));
    }
}
