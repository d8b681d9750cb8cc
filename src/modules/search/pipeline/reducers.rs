//! What REDUCE makes of a group. Every one is exact, QUANTILE and COUNT_DISTINCTISH too.

use indexmap::IndexSet;

use crate::engine::Args;
use crate::modules::search::arguments::{
    OUT_OF_BOUNDS, Operands, UNKNOWN, bad, shown, unsupported,
};
use crate::modules::search::expression::Value;
use crate::modules::search::matching::Order;
use crate::resp::{Error, Result};

const LARGEST_SAMPLE: usize = 1000;

pub enum Reducer {
    Count,
    /// Of one column.
    Of(usize, Reduction),
}

pub enum Reduction {
    CountDistinct,
    Sum,
    Min,
    Max,
    Average,
    Deviation,
    Quantile(f64),
    /// The distinct values.
    List,
    /// Of the row that comes first, perhaps by another column.
    First(Option<(usize, Order)>),
    Sample(usize),
}

impl Reducer {
    pub fn parse(
        name: &[u8],
        mut operands: Args,
        column_of: &mut dyn FnMut(&[u8]) -> Result<usize>,
    ) -> Result<Self> {
        let (capitals, about) = (name.to_ascii_uppercase(), &shown(name));
        if capitals == b"COUNT" {
            return operands
                .is_empty()
                .then_some(Self::Count)
                .ok_or(Error::new("Count accepts 0 values only"));
        }
        let mut property = |operands: &mut Args| {
            let word = operands.word_of(about)?;
            column_of(word.strip_prefix(b"@").unwrap_or(word))
        };
        let column = property(&mut operands);
        let reduction = match &*capitals {
            b"COUNT_DISTINCT" | b"COUNT_DISTINCTISH" => Reduction::CountDistinct,
            b"SUM" => Reduction::Sum,
            b"MIN" => Reduction::Min,
            b"MAX" => Reduction::Max,
            b"AVG" => Reduction::Average,
            b"STDDEV" => Reduction::Deviation,
            b"TOLIST" => Reduction::List,
            b"QUANTILE" => {
                let share = Some(operands.number_of(about)?).filter(|it| (0.0..=1.0).contains(it));
                // A resolution may follow, which only an estimate has a use for.
                operands.next();
                Reduction::Quantile(
                    share.ok_or(Error::new("Percentage must be between 0.0 and 1.0"))?,
                )
            }
            b"FIRST_VALUE" => {
                let by = operands.eat("BY").then(|| property(&mut operands)).transpose()?;
                let is_descending = !operands.eat("ASC") && operands.eat("DESC");
                Reduction::First(by.map(|by| {
                    (by, if is_descending { Order::Descending } else { Order::Ascending })
                }))
            }
            b"RANDOM_SAMPLE" => {
                let size = Some(operands.count_of(about)?).filter(|&size| size <= LARGEST_SAMPLE);
                Reduction::Sample(size.ok_or_else(|| bad(about, OUT_OF_BOUNDS))?)
            }
            b"HLL" | b"HLL_SUM" | b"COLLECT" => {
                return Err(unsupported(&format!("the reducer {about}")));
            }
            _ => return Err(Error::quoting("No such reducer: ", name, "")),
        };
        if operands.is_empty() {
            Ok(Self::Of(column?, reduction))
        } else {
            Err(bad(about, UNKNOWN))
        }
    }

    pub fn reduce(&self, rows: &[&[Value]]) -> Value {
        fn at<'a>(row: &&'a [Value], column: usize) -> Option<&'a Value> {
            row.get(column)?.present()
        }
        let Self::Of(column, reduction) = self else { return Value::Number(rows.len() as f64) };
        let values = || rows.iter().filter_map(|row| at(row, *column));
        let items = || {
            values().flat_map(|value| {
                if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
            })
        };
        let numbers = || items().filter_map(Value::to_number);
        let mean = || numbers().sum::<f64>() / numbers().count() as f64;
        Value::Number(match reduction {
            Reduction::CountDistinct => ahash::HashSet::from_iter(values()).len() as f64,
            Reduction::Sum => numbers().reduce(|sum, number| sum + number).unwrap_or(f64::NAN),
            Reduction::Min => numbers().fold(f64::INFINITY, f64::min),
            Reduction::Max => numbers().fold(f64::NEG_INFINITY, f64::max),
            Reduction::Average => mean(),
            Reduction::Deviation => {
                let (mean, count) = (mean(), numbers().count());
                let squares = numbers().map(|number| (number - mean).powi(2)).sum::<f64>();
                if count > 1 { (squares / (count - 1) as f64).sqrt() } else { 0.0 }
            }
            Reduction::Quantile(share) => {
                let mut numbers = Vec::from_iter(numbers());
                let rank = ((share * numbers.len() as f64).ceil() as usize).saturating_sub(1);
                if numbers.is_empty() {
                    f64::NAN
                } else {
                    *numbers.select_nth_unstable_by(rank, f64::total_cmp).1
                }
            }
            Reduction::List => {
                return Value::List(
                    IndexSet::<_, ahash::RandomState>::from_iter(items())
                        .into_iter()
                        .cloned()
                        .collect(),
                );
            }
            Reduction::First(by) => {
                let first = match by {
                    Some((by, order)) => rows
                        .iter()
                        .min_by(|a, b| order.of_keys(at(a, *by), at(b, *by), Value::order)),
                    None => rows.first(),
                };
                return first.and_then(|row| at(row, *column)).cloned().unwrap_or(Value::Null);
            }
            Reduction::Sample(size) => {
                return Value::List(fastrand::choose_multiple(values().cloned(), *size).into());
            }
        })
    }
}
