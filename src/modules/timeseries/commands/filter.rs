//! Choosing series by their labels.
//!
//! | Condition | The series |
//! |---|---|
//! | `name=value`, `name=(one,other)` | has the label with such a value |
//! | `name!=value`, `name!=(one,other)` | does not |
//! | `name=` | lacks the label |
//! | `name!=` | has it |

use std::sync::Arc;

use memchr::memmem;

use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::values::Label;

pub struct Filter(Vec<Condition>);

struct Condition {
    name: Box<[u8]>,
    /// The label with each value that counts, sorted. `None` if any does.
    choices: Option<Vec<Label>>,
    is_wanted: bool,
}

impl Filter {
    pub fn parse(args: Args) -> Result<Self> {
        let conditions: Option<_> = args.map(Condition::parse).collect();
        let filter = Self(conditions.ok_or(Error::new("ERR TSDB: failed parsing labels"))?);
        if filter.indexed().next().is_none() {
            return Err(Error::new("ERR TSDB: please provide at least one matcher"));
        }
        Ok(filter)
    }

    /// The conditions that the index can answer.
    fn indexed(&self) -> impl Iterator<Item = &[Label]> {
        self.0.iter().filter(|it| it.is_wanted).filter_map(|it| it.choices.as_deref())
    }

    /// The keys that pass, in no order. Some may have expired, and one may come twice.
    pub fn keys(&self, txn: &Transaction) -> Vec<Arc<[u8]>> {
        // A step through each in turn finds the shortest, at no more cost than its own length.
        let mut racers = Vec::from_iter(
            self.indexed()
                .map(|labels| (labels, labels.iter().flat_map(|label| txn.labelled(label)))),
        );
        let mut shortest = (racers.len() == 1).then(|| racers[0].0);
        while shortest.is_none() {
            shortest = racers
                .iter_mut()
                .find_map(|(labels, keys)| keys.next().is_none().then_some(*labels));
        }
        let found = shortest.into_iter().flatten().flat_map(|label| txn.labelled(label));
        let passing = found.filter(|(_, labels)| self.0.iter().all(|it| it.holds(labels)));
        passing.map(|(key, _)| key.clone()).collect()
    }
}

impl Condition {
    fn parse(text: &[u8]) -> Option<Self> {
        let operators = ["!=(", "!=", "=(", "="].map(str::as_bytes);
        let operator = operators.into_iter().find(|it| memmem::find(text, it).is_some())?;
        // As in Redis, any of the operator's characters ends the name, and then the value.
        let mut parts = text.split(|byte| operator.contains(byte)).filter(|part| !part.is_empty());
        let (name, operand) = (parts.next()?, parts.next());
        let mut values = match operand {
            _ if operator.ends_with(b"(") => match operand?.strip_suffix(b")")? {
                [] => Some(Vec::new()),
                list => Some(list.split(|&byte| byte == b',').collect()),
            },
            value => value.map(|value| vec![value]),
        };
        if let Some(values) = &mut values {
            values.sort_unstable();
            values.dedup();
            if values.first().is_some_and(|value| value.is_empty()) {
                return None;
            }
        }
        let is_wanted = operator.starts_with(b"!") == values.is_none();
        let label = |value: &[u8]| Label { name: name.into(), value: value.into() };
        let choices = values.map(|values| values.into_iter().map(label).collect());
        Some(Self { name: name.into(), choices, is_wanted })
    }

    fn holds(&self, labels: &[Label]) -> bool {
        let counts = |label: &Label| match &self.choices {
            Some(choices) => choices.binary_search_by(|it| it.value.cmp(&label.value)).is_ok(),
            None => true,
        };
        labels.iter().any(|label| label.name == self.name && counts(label)) == self.is_wanted
    }
}
