//! Building a pipeline from the arguments of a request.

use super::reducers::Reducer;
use super::steps::{Arrangement, Step};
use super::{Column, Input, Pipeline, Source};
use crate::engine::Args;
use crate::modules::search::arguments::{Operands, bad, shown};
use crate::modules::search::definition::{Field, FieldFlags, FieldId, FieldKind};
use crate::modules::search::expression::Expression;
use crate::modules::search::matching::Order;
use crate::resp::{Error, Result};

/// Of steps, and of columns. Finding a column by its name looks at each.
const MOST_PARTS: usize = 4096;

/// What a step does with a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    /// The first of several values is enough.
    Compare,
    /// The value may become that of another column.
    Copy,
}

impl Pipeline {
    /// Splits off the step that comes next, if one does. It can be [added](Self::add_step) only once
    /// the query has been parsed, which needs options that may come after it.
    pub fn split_step<'a>(args: &mut Args<'a>) -> Result<Option<Args<'a>>> {
        let mut rest = args.clone();
        let skip_option = |rest: &mut Args, option| {
            rest.eat(option).then(|| rest.word_of(option).map(drop)).transpose()
        };
        match &*rest.keyword()? {
            b"LOAD" if rest.eat("*") => {}
            b"LOAD" => _ = rest.list_of("LOAD")?,
            b"APPLY" => {
                rest.word_of("APPLY")?;
                skip_option(&mut rest, "AS")?;
            }
            b"FILTER" => _ = rest.word_of("FILTER")?,
            b"SORTBY" => {
                rest.list_of("SORTBY")?;
                skip_option(&mut rest, "MAX")?;
            }
            b"LIMIT" => _ = parse_limit(&mut rest, usize::MAX)?,
            b"GROUPBY" => {
                rest.list_of("GROUPBY")?;
                while skip_option(&mut rest, "REDUCE")?.is_some() {
                    rest.list_of("REDUCE")?;
                    skip_option(&mut rest, "AS")?;
                }
            }
            _ => return Ok(None),
        }
        Ok(args.split_off(args.len() - rest.len()))
    }

    pub fn add_step(&mut self, args: &mut Args) -> Result {
        match &*args.keyword()? {
            b"LOAD" => self.parse_load(args)?,
            b"APPLY" => {
                let text = args.word_of("APPLY/FILTER")?;
                let expression =
                    Expression::parse(text, &mut |name| self.column_of(name, Usage::Copy))?;
                let name = if args.eat("AS") { args.word_of("AS")? } else { text };
                let column = self.overwrite(name)?;
                self.steps.push(Step::Apply(expression, column));
            }
            b"FILTER" => {
                let expression = Expression::parse(args.word_of("APPLY/FILTER")?, &mut |name| {
                    self.column_of(name, Usage::Compare)
                })?;
                self.steps.push(Step::Filter(expression));
            }
            b"GROUPBY" => self.parse_group(args)?,
            b"SORTBY" => self.parse_sort(args)?,
            _ => {
                let (offset, count) = parse_limit(args, self.most_rows)?;
                let arrangement = self.arrangement();
                (arrangement.offset, arrangement.count) = (offset, Some(count));
            }
        }
        if self.steps.len() > MOST_PARTS {
            return Err(format!("A request is limited to {MOST_PARTS} steps").into());
        }
        Ok(())
    }

    /// Keeps the first ten, unless the request has a LIMIT.
    pub fn limit_by_default(&mut self) {
        let count = self.most_rows.min(Arrangement::USUAL_COUNT);
        self.arrangement().count.get_or_insert(count);
    }

    /// Has a column be left out of the results, unless LOAD asks for it.
    pub fn hide(&mut self, name: &[u8]) {
        self.columns.iter_mut().filter(|it| *it.name == *name).for_each(|it| it.is_shown = false);
    }

    fn parse_load(&mut self, args: &mut Args) -> Result {
        if self.is_grouped() {
            return Err(Error::new("LOAD cannot be applied after projectors or reducers"));
        }
        if args.eat("*") {
            self.loads_everything = true;
            return Ok(());
        }
        let mut places = args.list_of("LOAD")?;
        while let Some(place) = places.next() {
            let place = place.strip_prefix(b"@").unwrap_or(place);
            let name = if places.eat("AS") { places.word_of("LOAD")? } else { place };
            match self.find(name) {
                Some(column) => self.columns[column].is_shown = true,
                None => drop(self.add_input(name, self.stored_source(place))?),
            }
        }
        Ok(())
    }

    fn parse_group(&mut self, args: &mut Args) -> Result {
        let (mut keys, mut names, mut reducers) = (Vec::new(), Vec::<Vec<u8>>::new(), Vec::new());
        for property in args.list_of("GROUPBY")? {
            let name = property.strip_prefix(b"@").ok_or_else(|| {
                let property = shown(property);
                bad(
                    "GROUPBY",
                    &format!("Unknown property `{property}`. Did you mean `@{property}`?"),
                )
            })?;
            keys.push(self.column_of(name, Usage::Copy)?);
            names.push(name.into());
        }
        while args.eat("REDUCE") {
            let (function, operands) = (args.word_of("REDUCE")?, args.list_of("REDUCE")?);
            let bare =
                Vec::from_iter(operands.clone().map(|it| it.strip_prefix(b"@").unwrap_or(it)));
            let generated = || {
                [b"__generated_alias", function, &bare.join(&b',')].concat().to_ascii_lowercase()
            };
            names.push(if args.eat("AS") { args.word_of("AS")?.into() } else { generated() });
            reducers.push(Reducer::parse(function, operands, &mut |name| {
                self.column_of(name, Usage::Copy)
            })?);
        }
        self.steps.push(Step::Group(keys, reducers));
        self.columns.clear();
        names.iter().try_for_each(|name| match self.find(name) {
            Some(_) => Err(Error::quoting("Property `", name, "` specified more than once")),
            None => self.add_column(name).map(drop),
        })
    }

    fn parse_sort(&mut self, args: &mut Args) -> Result {
        let (mut words, mut keys) = (args.list_of("SORTBY")?, Vec::new());
        while let Some(word) = words.next() {
            let missing = || Error::quoting("MISSING ASC or DESC after sort field (", word, ")");
            let name = word.strip_prefix(b"@").ok_or_else(missing)?;
            let column = self.column_of(name, Usage::Compare)?;
            let is_descending = !words.eat("ASC") && words.eat("DESC");
            keys.push((column, if is_descending { Order::Descending } else { Order::Ascending }));
        }
        let most =
            args.eat("MAX").then(|| args.count_of("MAX")).transpose()?.filter(|&most| most > 0);
        let most_rows = self.most_rows;
        if !self.arrangement().keys.is_empty() {
            return Err(Error::new(
                "Multiple SORTBY steps are not allowed. Sort multiple fields in a single step",
            ));
        }
        // The keys may come from a step that follows an earlier LIMIT.
        let earlier = self.steps.iter().rposition(|step| matches!(step, Step::Arrange(_)));
        let step = self.steps.remove(earlier.expect("there is one now"));
        self.steps.push(step);
        let arrangement = self.arrangement();
        let count = most.or(arrangement.count).unwrap_or(Arrangement::USUAL_COUNT);
        arrangement.keys = keys;
        arrangement.count = Some(count.min(most_rows - arrangement.offset));
        Ok(())
    }

    /// As in Redis, SORTBY and LIMIT are one step unless a GROUPBY comes between.
    fn arrangement(&mut self) -> &mut Arrangement {
        let place =
            self.steps.iter().rposition(|step| matches!(step, Step::Arrange(_) | Step::Group(..)));
        let place =
            place.filter(|&it| matches!(self.steps[it], Step::Arrange(_))).unwrap_or_else(|| {
                self.steps.push(Step::Arrange(Arrangement::default()));
                self.steps.len() - 1
            });
        let Step::Arrange(arrangement) = &mut self.steps[place] else {
            unreachable!("it was just seen")
        };
        arrangement
    }

    /// For a step that reads it. A field of the schema needs no LOAD.
    fn column_of(&mut self, name: &[u8], usage: Usage) -> Result<usize> {
        let definition = self.definition.clone();
        let column = match (self.find(name), definition.field_named(name)) {
            (Some(column), _) => column,
            (None, _) if self.is_grouped() => return Err(not_loaded(name)),
            (None, Some((id, field))) if field.is_sorted_in_index() => {
                self.add_indexed(id, field)?
            }
            (None, field) if field.is_some() || self.loads_everything || name == b"__key" => {
                self.add_input(name, self.stored_source(name))?
            }
            (None, _) => return Err(not_loaded(name)),
        };
        self.mark_as_read(column, usage);
        Ok(column)
    }

    /// For APPLY. What is loaded into the same column must not come afterwards.
    fn overwrite(&mut self, name: &[u8]) -> Result<usize> {
        let column = self.find(name).map_or_else(|| self.add_column(name), Ok)?;
        self.mark_as_read(column, Usage::Copy);
        Ok(column)
    }

    fn mark_as_read(&mut self, column: usize, usage: Usage) {
        if !self.is_grouped() {
            self.inputs
                .iter_mut()
                .filter(|it| it.column == column)
                .filter(|it| usage == Usage::Copy || !matches!(it.source, Source::AllValues { .. }))
                .for_each(|it| it.is_read_by_step = true);
        }
    }

    fn stored_source(&self, place: &[u8]) -> Source {
        let field = self.definition.field_named(place).map(|(_, field)| &field.kind);
        match place {
            b"__key" => Source::Key,
            _ => Source::Document {
                location: self.definition.location_of(place),
                is_numeric: matches!(field, Some(FieldKind::Numeric)),
            },
        }
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        self.columns.iter().position(|column| *column.name == *name)
    }

    fn add_input(&mut self, name: &[u8], source: Source) -> Result<usize> {
        let column = self.add_column(name)?;
        self.inputs.push(Input { column, source, is_read_by_step: false });
        Ok(column)
    }

    fn add_indexed(&mut self, id: FieldId, field: &Field) -> Result<usize> {
        let column = self.add_input(&field.name, Source::Index(id))?;
        if self.definition.key_type.gives_all_matches(self.dialect) {
            let (location, is_sortable) = (field.location.clone(), field.has(FieldFlags::SORTABLE));
            let source = Source::AllValues { location, is_sortable };
            self.inputs.push(Input { column, source, is_read_by_step: false });
        }
        Ok(column)
    }

    fn add_column(&mut self, name: &[u8]) -> Result<usize> {
        if self.columns.len() == MOST_PARTS {
            return Err(format!("A request is limited to {MOST_PARTS} properties").into());
        }
        self.columns.push(Column { name: name.into(), is_shown: true });
        Ok(self.columns.len() - 1)
    }
}

/// Reads an offset and a count. As in Redis, the page ends at the `most`th result.
pub fn parse_limit(args: &mut Args, most: usize) -> Result<(usize, usize)> {
    let mut number =
        || args.count_of("LIMIT").map_err(|_| Error::new("LIMIT needs two numeric arguments"));
    match (number()?, number()?) {
        (1.., 0) => Err(Error::new("The `offset` of the LIMIT must be 0 when `num` is 0")),
        (_, count) if count > most => Err(format!("LIMIT exceeds maximum of {most}").into()),
        (offset, _) if offset > most => Err(format!("OFFSET exceeds maximum of {most}").into()),
        (offset, count) => Ok((offset, count.min(most - offset))),
    }
}

pub fn not_loaded(name: &[u8]) -> Error {
    Error::quoting("Property `", name, "` not loaded nor in schema")
}
