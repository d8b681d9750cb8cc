//! What each step does to the rows.

use indexmap::IndexMap;

use super::reducers::Reducer;
use crate::modules::search::expression::{Expression, Value};
use crate::modules::search::matching::Order;
use crate::modules::search::timer::Timer;
use crate::resp::Result;

pub struct Row {
    /// Of its document, if that is to be read.
    pub key: Box<[u8]>,
    /// Those past the end are missing.
    pub values: Vec<Value>,
}

impl Row {
    pub fn set(&mut self, column: usize, value: Value) {
        self.values.resize(self.values.len().max(column + 1), Value::Missing);
        self.values[column] = value;
    }

    fn get(&self, column: usize) -> Option<&Value> {
        self.values.get(column)?.present()
    }
}

pub enum Step {
    /// Into a column.
    Apply(Expression, usize),
    Filter(Expression),
    /// By some columns. Its rows have those, and then one for each reducer.
    Group(Vec<usize>, Vec<Reducer>),
    Arrange(Arrangement),
}

/// SORTBY and LIMIT.
#[derive(Default)]
pub struct Arrangement {
    pub keys: Vec<(usize, Order)>,
    pub offset: usize,
    pub count: Option<usize>,
}

impl Arrangement {
    pub const USUAL_COUNT: usize = 10;
}

impl Step {
    pub fn run(&self, mut rows: Vec<Row>, timer: &Timer) -> Result<Vec<Row>> {
        match self {
            Self::Apply(expression, column) => {
                for row in &mut rows {
                    row.set(*column, expression.evaluate(&row.values, timer)?);
                }
                Ok(rows)
            }
            Self::Filter(expression) => {
                let passing = |row: Row| {
                    Ok(expression.evaluate(&row.values, timer)?.is_true().then_some(row))
                };
                rows.into_iter().map(passing).filter_map(Result::transpose).collect()
            }
            Self::Group(keys, reducers) => group(&rows, keys, reducers, timer),
            Self::Arrange(arrangement) => {
                timer.spend(16 * rows.len()).map(|()| arrange(rows, arrangement))
            }
        }
    }
}

/// Equal rows keep their order, or reverse it if the last key is descending.
fn arrange(rows: Vec<Row>, Arrangement { keys, offset, count }: &Arrangement) -> Vec<Row> {
    let end = offset.saturating_add(count.unwrap_or(Arrangement::USUAL_COUNT));
    let ties = keys.last().map_or(Order::Ascending, |&(_, order)| order);
    let compare = |(a_place, a): &(usize, Row), (b_place, b): &(usize, Row)| {
        let mut orders = keys
            .iter()
            .map(|&(column, order)| order.of_keys(a.get(column), b.get(column), Value::order));
        orders.find(|it| it.is_ne()).unwrap_or(ties.apply(a_place.cmp(b_place)))
    };
    let mut rows = Vec::from_iter(rows.into_iter().enumerate());
    if end < rows.len() {
        rows.select_nth_unstable_by(end, compare);
        rows.truncate(end);
    }
    rows.sort_unstable_by(compare);
    rows.into_iter().skip(*offset).map(|(_, row)| row).collect()
}

fn group(rows: &[Row], keys: &[usize], reducers: &[Reducer], timer: &Timer) -> Result<Vec<Row>> {
    let mut groups = IndexMap::<Vec<Value>, Vec<&[Value]>, ahash::RandomState>::default();
    let (mut key, mut choices) = (Vec::new(), Vec::new());
    for row in rows {
        // A row with lists among its keys is in a group for each combination of their items.
        choices.clear();
        choices.extend(keys.iter().map(|&column| match row.get(column) {
            Some(Value::List(items)) if !items.is_empty() => &items[..],
            Some(Value::List(_)) | None => &[Value::Null],
            Some(value) => std::slice::from_ref(value),
        }));
        for mut combination in 0..choices.iter().map(|it| it.len()).fold(1, usize::saturating_mul) {
            timer.spend(16 * (1 + keys.len()))?;
            key.clear();
            for items in &choices {
                key.push(items[combination % items.len()].clone());
                combination /= items.len();
            }
            match groups.get_mut(&key) {
                Some(members) => members.push(&row.values),
                None => drop(groups.insert(key.clone(), vec![&row.values])),
            }
        }
    }
    let reduce = |(mut values, members): (Vec<Value>, Vec<&[Value]>)| {
        for reducer in reducers {
            timer.spend(4 * members.len())?;
            values.push(reducer.reduce(&members));
        }
        Ok(Row { key: Box::default(), values })
    };
    groups.into_iter().map(reduce).collect()
}
