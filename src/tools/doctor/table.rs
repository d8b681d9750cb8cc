//! A part of the report, which prints as columns or as JSON.

use std::fmt;

use serde_json::{Value, json};

use crate::tools::text::{escaped, shortened, size};

/// So that the report fits a screen.
pub const ROWS: usize = 5;

pub enum Cell {
    Name(Vec<u8>),
    Count(u64),
    Bytes(u64),
    Micros(u64),
    Percent(u64),
}

impl Cell {
    pub fn name(name: impl AsRef<[u8]>) -> Self {
        Self::Name(name.as_ref().into())
    }

    fn text(&self) -> String {
        match *self {
            Self::Name(ref name) => shortened(name),
            Self::Count(count) => count.to_string(),
            Self::Bytes(bytes) => size(bytes),
            Self::Micros(micros @ ..1000) => format!("{micros} us"),
            Self::Micros(micros) => format!("{:.1} ms", micros as f64 / 1000.0),
            Self::Percent(percent) => format!("{percent}%"),
        }
    }

    fn to_json(&self) -> Value {
        match self {
            Self::Name(name) => json!(escaped(name)),
            Self::Count(n) | Self::Bytes(n) | Self::Micros(n) | Self::Percent(n) => json!(n),
        }
    }
}

pub fn percent(part: u64, whole: u64) -> u64 {
    (part as f64 * 100.0 / whole.max(1) as f64).round() as u64
}

pub struct Table {
    /// In JSON.
    pub name: &'static str,
    /// Each one's name in JSON, and its heading. The first heading is the table's too.
    pub columns: &'static [(&'static str, &'static str)],
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn to_json(&self) -> Value {
        let object = |row: &Vec<Cell>| -> Value {
            self.columns.iter().zip(row).map(|((name, _), cell)| (*name, cell.to_json())).collect()
        };
        self.rows.iter().map(object).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![String::new(); self.rows.len() + 1];
        for (index, (_, heading)) in self.columns.iter().enumerate() {
            let cells = self.rows.iter().map(|row| row[index].text());
            let texts = Vec::from_iter([heading.to_string()].into_iter().chain(cells));
            let width = texts.iter().map(String::len).max().unwrap_or(0);
            let is_name = self.rows.iter().all(|row| matches!(row[index], Cell::Name(_)));
            for (line, text) in lines.iter_mut().zip(texts) {
                *line +=
                    &if is_name { format!("{text:width$}  ") } else { format!("{text:>width$}  ") };
            }
        }
        f.write_str(&Vec::from_iter(lines.iter().map(|line| line.trim_end())).join("\n"))
    }
}
