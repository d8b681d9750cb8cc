//! The steps of FT.AGGREGATE and FT.HYBRID: LOAD, APPLY, FILTER, GROUPBY, SORTBY and LIMIT.
//!
//! Rows are made from the index, get from their documents what the steps read, pass the steps, and
//! only then get the fields that are merely shown. So a page of ten reads ten documents.

mod parse;
mod reducers;
mod steps;

use std::sync::Arc;

pub use parse::{not_loaded, parse_limit};
use steps::{Row, Step};

use super::content::{Content, Location};
use super::definition::{Definition, FieldId};
use super::expression::{Record, Value};
use super::indexing::View;
use super::store::{DocId, Store};
use super::timer::Timer;
use crate::keyspace::Transaction;
use crate::resp::Result;

pub struct Pipeline {
    definition: Arc<Definition>,
    /// Of the rows that leave the last step so far.
    columns: Vec<Column>,
    /// What fills the columns of the first rows.
    inputs: Vec<Input>,
    steps: Vec<Step>,
    loads_everything: bool,
    /// The greatest LIMIT.
    most_rows: usize,
    dialect: u8,
}

struct Column {
    name: Arc<[u8]>,
    is_shown: bool,
}

struct Input {
    column: usize,
    source: Source,
    is_read_by_step: bool,
}

enum Source {
    Key,
    Index(FieldId),
    Document {
        location: Location,
        is_numeric: bool,
    },
    /// All the values of a JSON field, in place of the first, which the index has given. As in Redis,
    /// a SORTABLE field with a single value keeps that.
    AllValues {
        location: Location,
        is_sortable: bool,
    },
}

impl Source {
    fn is_in_document(&self) -> bool {
        matches!(self, Self::Document { .. } | Self::AllValues { .. })
    }

    /// `None` if the document has nothing to add.
    fn read(&self, content: Content, dialect: u8) -> Option<Value> {
        match self {
            Self::Key | Self::Index(_) => None,
            Self::Document { location, is_numeric } => {
                let value = content.value(location, dialect);
                Some(if *is_numeric { value.into_numeric() } else { value })
            }
            Self::AllValues { location, is_sortable } => match content.value(location, dialect) {
                Value::Selection(selection) if selection.is_single && *is_sortable => None,
                value => Some(value),
            },
        }
    }
}

/// The rows of the matches, before any step.
pub struct Rows(Vec<Row>);

pub struct Results {
    pub records: Vec<Record>,
    /// How many there would be with no LIMIT.
    pub total: usize,
}

impl Pipeline {
    /// The caller [gives](Self::rows) the first columns, which have these names.
    pub fn new<'a>(
        definition: Arc<Definition>,
        given: impl Iterator<Item = &'a [u8]>,
        most_rows: usize,
        dialect: u8,
    ) -> Self {
        let columns = given.map(|name| Column { name: name.into(), is_shown: true }).collect();
        Self {
            definition,
            columns,
            inputs: Vec::new(),
            steps: Vec::new(),
            loads_everything: false,
            most_rows,
            dialect,
        }
    }

    pub fn reads_documents(&self) -> bool {
        self.loads_everything || self.inputs.iter().any(|it| it.source.is_in_document())
    }

    pub fn rows(
        &self,
        store: &Store,
        matches: impl Iterator<Item = (DocId, Vec<Value>)>,
        timer: &Timer,
    ) -> Result<Rows> {
        let (reads_documents, is_grouped) = (self.reads_documents(), self.is_grouped());
        let row = |(doc, values)| {
            timer.spend(16 + 4 * self.inputs.len())?;
            let key = || store.documents.key(doc);
            let mut row =
                Row { key: if reads_documents { key().into() } else { Box::default() }, values };
            for input in self.inputs.iter().filter(|input| input.is_read_by_step || !is_grouped) {
                match input.source {
                    Source::Key => row.set(input.column, Value::text(key())),
                    Source::Index(id) => {
                        row.set(input.column, store.sort_value(id, doc).unwrap_or(Value::Missing))
                    }
                    Source::Document { .. } | Source::AllValues { .. } => {}
                }
            }
            Ok(row)
        };
        matches.map(row).collect::<Result<_>>().map(Rows)
    }

    pub fn run(
        &self,
        Rows(mut rows): Rows,
        view: &View,
        txn: &mut Transaction,
        timer: &Timer,
    ) -> Result<Results> {
        let mut load = |row: &mut Row, is_for_steps: bool| -> Result<Record> {
            let wanted = self.inputs.iter().filter(|input| input.is_read_by_step == is_for_steps);
            let mut wanted = wanted.filter(|input| input.source.is_in_document()).peekable();
            let wants_all = self.loads_everything && !is_for_steps;
            if wanted.peek().is_none() && !wants_all {
                return Ok(Record::new());
            }
            timer.spend(64)?;
            view.read_document(txn, &row.key.clone(), |content| {
                for input in wanted {
                    if let Some(value) = input.source.read(content, self.dialect) {
                        row.set(input.column, value);
                    }
                }
                if wants_all { content.all(self.dialect) } else { Record::new() }
            })
        };
        rows.iter_mut().try_for_each(|row| load(row, true).map(drop))?;
        let mut total = None;
        for step in &self.steps {
            total = matches!(step, Step::Arrange(_))
                .then_some(rows.len())
                .or(total.filter(|_| matches!(step, Step::Apply(..))));
            rows = step.run(rows, timer)?;
        }
        let (total, is_grouped) = (total.unwrap_or(rows.len()), self.is_grouped());
        let record = |mut row: Row| {
            let everything = if is_grouped { Record::new() } else { load(&mut row, false)? };
            let shown = self
                .columns
                .iter()
                .zip(row.values)
                .filter(|(it, value)| it.is_shown && !value.is_missing());
            let mut record =
                Record::from_iter(shown.map(|(column, value)| (column.name.clone(), value)));
            let own = record.len();
            for field in everything {
                if !record[..own].iter().any(|(name, _)| *name == field.0) {
                    record.push(field);
                }
            }
            Ok(record)
        };
        Ok(Results { records: rows.into_iter().map(record).collect::<Result<_>>()?, total })
    }

    fn is_grouped(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Group(..)))
    }
}
