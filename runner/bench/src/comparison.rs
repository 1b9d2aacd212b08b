//! Two series of measurements, their ratio, and the goal for it.

use comfy_table::Table;
use comfy_table::presets::NOTHING;

/// What one contender reached in each round.
#[derive(Clone)]
pub(crate) struct Series {
    pub(crate) name: &'static str,
    pub(crate) values: Vec<f64>,
}

/// What a ratio should be.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    AtLeast(f64),
    AtMost(f64),
    /// It only informs.
    None,
}

/// The first series over the second, round by round.
pub(crate) struct Comparison {
    pub(crate) unit: &'static str,
    pub(crate) series: [Series; 2],
    pub(crate) goal: Goal,
}

impl Comparison {
    fn cells(&self) -> [String; 6] {
        let [over, under] = &self.series;
        let ratios = Vec::from_iter(over.values.iter().zip(&under.values).map(|(over, under)| over / under));
        let ratio = median(&ratios);
        let (goal, holds) = match self.goal {
            Goal::AtLeast(least) => (format!(">= {least}"), Some(ratio >= least)),
            Goal::AtMost(most) => (format!("<= {most}"), Some(ratio <= most)),
            Goal::None => (String::new(), None),
        };
        let [over, under] = [over, under].map(|series| format!("{} {}", series.name, spread(&series.values)));
        let holds = holds.map_or("", |holds| if holds { "yes" } else { "no" });
        [self.unit.into(), over, under, spread(&ratios), goal, holds.into()]
    }
}

pub(crate) fn table(comparisons: &[Comparison]) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(["unit", "median of", "over that of", "ratio", "goal", "holds"]);
    table.add_rows(comparisons.iter().map(Comparison::cells)).trim_fmt()
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median with the range, to three digits or as whole numbers.
fn spread(values: &[f64]) -> String {
    let middle = median(values);
    let decimals = (2.0 - middle.log10().floor()).clamp(0.0, 4.0) as usize;
    let (least, most) =
        values.iter().fold((middle, middle), |(least, most), &value| (value.min(least), value.max(most)));
    match values {
        [_] => format!("{middle:.decimals$}"),
        _ => format!("{middle:.decimals$} ({least:.decimals$} to {most:.decimals$})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_goal_is_held_against_the_median_of_each_rounds_ratio() {
        let series = [("peer", [2.0, 9.0, 4.0, 30.0]), ("ours", [1.0, 3.0, 4.0, 5.0])];
        let series = series.map(|(name, values)| Series { name, values: values.into() });
        let cells = |goal| Comparison { unit: "s", series: series.clone(), goal }.cells();
        assert_eq!(
            cells(Goal::AtLeast(2.5)),
            ["s", "peer 6.50 (2.00 to 30.00)", "ours 3.50 (1.00 to 5.00)", "2.50 (1.00 to 6.00)", ">= 2.5", "yes"]
        );
        let holds = [Goal::AtLeast(2.6), Goal::AtMost(2.4), Goal::AtMost(2.5), Goal::None];
        assert_eq!(holds.map(|goal| cells(goal)[5].clone()), ["no", "no", "yes", ""]);
    }
}
