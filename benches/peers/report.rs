//! Markdown tables, printed a row at a time.

use std::time::Duration;

use crate::settings::Settings;

pub const COMPARISON: &[&str] = &["What", "Ruddle", "Redis", "Valkey", "Ratio to the better peer"];

/// It prints nothing until it has a row.
pub struct Table<'a> {
    pub settings: &'a Settings,
    section: &'static str,
    caption: &'static str,
    columns: &'static [&'static str],
    has_begun: bool,
}

impl<'a> Table<'a> {
    pub fn new(
        settings: &'a Settings,
        section: &'static str,
        caption: &'static str,
        columns: &'static [&'static str],
    ) -> Self {
        Self { settings, section, caption, columns, has_begun: false }
    }

    pub fn wants(&self, row: &str) -> bool {
        self.settings.chooses(self.section, row)
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        if !std::mem::replace(&mut self.has_begun, true) {
            println!("\n**{}.** {}\n", self.section, self.caption);
            println!("| {} |\n|{}", self.columns.join(" | "), "---|".repeat(self.columns.len()));
        }
        println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
    }

    /// A row of a [`COMPARISON`].
    pub fn compare(&mut self, name: &str, unit: Unit, figures: [f64; 3]) {
        let cells = figures.map(|figure| unit.show(figure));
        let ratio = unit.ratio(figures).map_or("-".into(), |ratio| Unit::Factor.show(ratio));
        self.row(name, cells.into_iter().chain([ratio]));
    }

    /// As [`Self::compare`], but it measures only if the row is wanted.
    pub fn measure(&mut self, name: &str, unit: Unit, measure: impl FnOnce(&Settings) -> [f64; 3]) {
        if self.wants(name) {
            self.compare(name, unit, measure(self.settings));
        }
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    PerSecond,
    Seconds,
    /// Seconds of a wait that was given up at this limit.
    SecondsUpTo(Duration),
    Bytes,
    Fraction,
    Factor,
}

impl Unit {
    pub fn show(self, figure: f64) -> String {
        match (self, figure.abs()) {
            (Self::PerSecond, ..1e4) => format!("{figure:.0}/s"),
            (Self::PerSecond, _) => format!("{:.0}k/s", figure / 1e3),
            (Self::Seconds, ..1e-5) => format!("{:.0} ns", figure * 1e9),
            (Self::Seconds, ..1e-3) => format!("{:.0} µs", figure * 1e6),
            (Self::Seconds, ..1.0) => format!("{:.1} ms", figure * 1e3),
            (Self::Seconds, _) => format!("{figure:.2} s"),
            (Self::SecondsUpTo(limit), _) if figure >= limit.as_secs_f64() => {
                format!("over {limit:?}")
            }
            (Self::SecondsUpTo(_), _) => Self::Seconds.show(figure),
            (Self::Bytes, ..1e3) => format!("{figure:.1} B"),
            (Self::Bytes, ..1e6) => format!("{:.1} kB", figure / 1e3),
            (Self::Bytes, _) => format!("{:.1} MB", figure / 1e6),
            (Self::Fraction, ..0.01) => format!("{:.3}%", figure * 100.0),
            (Self::Fraction, _) => format!("{:.1}%", figure * 100.0),
            (Self::Factor, _) => format!("{figure:.2}x"),
        }
    }

    /// Ruddle's figure over the better peer's, unless it is a shrinkage or the peer's is no figure.
    pub fn ratio(self, [ours, redis, valkey]: [f64; 3]) -> Option<f64> {
        let better = if let Self::PerSecond = self { redis.max(valkey) } else { redis.min(valkey) };
        if matches!(self, Self::SecondsUpTo(limit) if better >= limit.as_secs_f64()) {
            return None;
        }
        (ours >= 0.0 && better > 0.0).then(|| ours / better)
    }
}

pub fn median<T>(rounds: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures = Vec::from_iter(rounds.iter().map(figure));
    figures.sort_by(f64::total_cmp);
    (figures[(figures.len() - 1) / 2] + figures[figures.len() / 2]) / 2.0
}

pub fn medians<T, const N: usize>(results: &[Vec<T>; N], figure: impl Fn(&T) -> f64) -> [f64; N] {
    results.each_ref().map(|rounds| median(rounds, &figure))
}

/// Round by round. On a machine that flips between two speeds, the medians of two servers can fall
/// on different ones.
pub fn median_ratio<T>(ours: &[T], theirs: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    median(&Vec::from_iter(ours.iter().zip(theirs)), |(ours, theirs)| figure(ours) / figure(theirs))
}
