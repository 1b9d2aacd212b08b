//! Numbers, times and long texts as people read them.

/// With about as many digits as a measurement has. Nothing for no value.
pub(super) fn number(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        None => String::new(),
        Some(value) if value.fract() == 0.0 => format!("{value}"),
        Some(value) if value.abs() < 0.001 => format!("{value:.1e}"),
        Some(value) if value.abs() < 1.0 => format!("{value:.3}"),
        Some(value) => format!("{value:.1}"),
    }
}

/// A whole number with its thousands set apart.
pub(super) fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub(super) fn bytes(bytes: f64) -> String {
    indicatif::BinaryBytes(bytes as u64).to_string()
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..10 => format!("{seconds:.1} s"),
        whole @ 10..60 => format!("{whole} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// An RFC 3339 time to the second.
pub(super) fn moment(time: &str) -> String {
    time.parse::<jiff::Timestamp>().map_or(time.into(), |time| time.strftime("%F %T UTC").to_string())
}
