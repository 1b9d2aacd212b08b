//! Lays out a chart. Positions are percentages of its box, so that it stretches to any width
//! while its text keeps its size.

use serde::Serialize;

use crate::grid::Tone;

/// How many colours the page has for lines.
pub(super) const COLOURS: usize = 3;
/// More labels would run into each other on a phone.
const MAX_TICKS: usize = 6;
/// With more, only the powers of ten are labelled.
const MAX_LOGARITHMIC_TICKS: usize = 10;

/// A scale with its labels.
#[derive(Serialize)]
pub(super) struct Axis {
    title: String,
    ticks: Vec<Label>,
    #[serde(skip)]
    ends: [f64; 2],
    #[serde(skip)]
    is_logarithmic: bool,
}

#[derive(Serialize)]
struct Label {
    at: f64,
    text: String,
}

/// Round numbers from one up: 1, 2, 5, 10, 20 and so on, times ten to the `power`.
fn round_numbers(power: i32) -> impl Iterator<Item = f64> {
    (power..300).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
}

fn label(value: f64) -> (f64, String) {
    (value, (value as f32).to_string())
}

impl Axis {
    /// A scale between two ends, with the given labels.
    pub(super) fn labelled(title: &str, ends: [f64; 2], labels: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { title: title.into(), ticks: vec![], ends, is_logarithmic: false }.with(labels)
    }

    /// A scale from 0 to `top`, or a little beyond if it `is_open`.
    pub(super) fn linear(title: &str, top: f64, is_open: bool) -> Self {
        let top = if top > 0.0 { top } else { 1.0 };
        let step = round_numbers(-9).find(|step| top / step < MAX_TICKS as f64 - 1.0).unwrap_or(top);
        let end = if is_open { (top / step).floor() * step + step } else { top };
        let ticks = (0..).map(|nth| f64::from(nth) * step).take_while(|tick| *tick <= end + step / 1000.0);
        Self::labelled(title, [0.0, end], ticks.map(label))
    }

    /// A scale on which equal ratios are equally far apart, and that holds all `values`.
    pub(super) fn logarithmic(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((f64::MAX, 0.002), |(low, high), value| (value.min(low), value.max(high)));
        let low = round_numbers(-3).take_while(|tick| *tick <= low.min(high)).last().unwrap_or(0.001);
        let high = round_numbers(-3).find(|tick| *tick >= high && *tick > low).unwrap_or(high);
        let mut ticks =
            Vec::from_iter(round_numbers(-3).skip_while(|tick| *tick < low).take_while(|tick| *tick <= high));
        if ticks.len() > MAX_LOGARITHMIC_TICKS {
            ticks.retain(|tick| (tick.log10() - tick.log10().round()).abs() < 0.01);
        }
        Self { title: format!("{title}, logarithmic"), ticks: vec![], ends: [low, high], is_logarithmic: true }
            .with(ticks.into_iter().map(label))
    }

    fn with(mut self, labels: impl IntoIterator<Item = (f64, String)>) -> Self {
        self.ticks = labels.into_iter().map(|(value, text)| Label { at: self.at(value), text }).collect();
        self
    }

    /// Where a value lies, from 0 to 100.
    pub(super) fn at(&self, value: f64) -> f64 {
        let [low, high, value] =
            [self.ends[0], self.ends[1], value].map(|value| if self.is_logarithmic { value.ln() } else { value });
        (((value - low) / (high - low)).clamp(0.0, 1.0) * 1e4).round() / 100.0
    }

    /// The value that lies at a position from 0 to 100 of a logarithmic scale.
    pub(super) fn logarithmic_value(&self, at: f64) -> f64 {
        self.ends[0] * (self.ends[1] / self.ends[0]).powf(at / 100.0)
    }
}

/// A line before it is laid out.
pub(super) struct Curve {
    pub(super) name: String,
    /// Which of the page's colours it has.
    pub(super) colour: u8,
    pub(super) is_baseline: bool,
    pub(super) points: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub(super) struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    lines: Vec<Line>,
    dots: Vec<Dot>,
    marks: Vec<Mark>,
    /// Levels that are marked across the chart.
    rules: Vec<Label>,
}

#[derive(Serialize)]
struct Line {
    name: String,
    colour: u8,
    is_baseline: bool,
    /// As SVG wants them.
    points: String,
}

#[derive(Serialize)]
struct Dot {
    x: f64,
    y: f64,
    tone: Tone,
    /// Whether the value is missing, so that the dot lies on the axis.
    is_hollow: bool,
    text: String,
}

/// A point of a line.
#[derive(Serialize)]
struct Mark {
    x: f64,
    y: f64,
    colour: u8,
    is_hollow: bool,
    /// It stands beside the point.
    label: String,
    text: String,
}

impl Plot {
    pub(super) fn new(title: &str, x: Axis, y: Axis, curves: Vec<Curve>) -> Self {
        let line = |Curve { name, colour, is_baseline, points }| {
            let points = points.into_iter().map(|(left, up)| format!("{},{:.2}", x.at(left), 100.0 - y.at(up)));
            Line { name, colour, is_baseline, points: Vec::from_iter(points).join(" ") }
        };
        let lines = curves.into_iter().filter(|curve| !curve.points.is_empty()).map(line).collect();
        Self { title: title.into(), x, y, lines, dots: vec![], marks: vec![], rules: vec![] }
    }

    pub(super) fn dot(&mut self, x: f64, y: Option<f64>, tone: Tone, text: String) {
        self.dots.push(Dot { x: self.x.at(x), y: y.map_or(0.0, |y| self.y.at(y)), tone, is_hollow: y.is_none(), text });
    }

    pub(super) fn mark(&mut self, (x, y): (f64, f64), colour: u8, is_hollow: bool, label: String, text: String) {
        self.marks.push(Mark { x: self.x.at(x), y: self.y.at(y), colour, is_hollow, label, text });
    }

    pub(super) fn rule(&mut self, y: f64, text: String) {
        self.rules.push(Label { at: self.y.at(y), text });
    }
}
