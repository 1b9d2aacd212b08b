//! Prometheus's text format.

use super::gauges::Reading;

/// More would swamp the report.
const MAX_SERIES: usize = 2000;

/// The samples of a scrape, each with its labels as what it is of. A histogram's buckets are left out.
pub(super) fn readings(text: &str) -> Vec<Reading> {
    let reading = |line: &str| {
        let (name, rest) = line.split_at(line.find(['{', ' ', '\t'])?);
        let (labels, rest) = rest.strip_prefix('{').map_or(Some(("", rest)), |rest| rest.rsplit_once('}'))?;
        let value = rest.split_whitespace().next()?.parse().ok()?;
        (!name.ends_with("_bucket")).then(|| Reading::new(&format!("prometheus.{name}"), labels, value))
    };
    text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(reading).take(MAX_SERIES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_read_with_their_labels_and_without_their_times() {
        let text = "# HELP up 1\nup 1\n\nhits_total{route=\"/a/{id} x\",code=\"200\"} 1.5e3 1700000000\nt_bucket{le=\"1\"} 4\n";
        let labels = "route=\"/a/{id} x\",code=\"200\"";
        assert_eq!(
            readings(text),
            [Reading::new("prometheus.up", "", 1.0), Reading::new("prometheus.hits_total", labels, 1500.0)]
        );
    }
}
