//! FT.SEARCH.

use std::sync::Arc;

use super::excerpts::Excerpts;
use super::options::Profile;
use super::results::{begin_result, end_result, label, write_record, write_results};
use super::search_options::SearchOptions;
use super::{no_such_index, reading};
use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::modules::search::content::{Content, Location};
use crate::modules::search::definition::{Definition, Field, FieldId, FieldKind};
use crate::modules::search::expression::{Record, Value};
use crate::modules::search::indexing::View;
use crate::modules::search::matching::{Matcher, Matches, Order};
use crate::modules::search::pipeline::not_loaded;
use crate::modules::search::query::Query;
use crate::modules::search::store::{DocId, Values};
use crate::modules::search::timer::Timer;

pub fn commands() -> Vec<Command> {
    vec![
        reading("ft.search", -3, |call| search(call.args.bytes()?, call).map(drop))
            .syntax(
                "index query [NOCONTENT] [VERBATIM] [NOSTOPWORDS] [WITHSCORES] [WITHPAYLOADS] \
                 [WITHSORTKEYS] [INKEYS (count:int key-name...)] [INFIELDS (count:int field...)] \
                 [RETURN (count:int field...)] [SUMMARIZE] [HIGHLIGHT] [SLOP slop:int] [INORDER] \
                 [LANGUAGE language] [SCORER scorer] [SORTBY (field [ASC|DESC])] \
                 [LIMIT (offset:int num:int)] [TIMEOUT timeout:int] \
                 [PARAMS (nargs:int (name value)...)] [DIALECT dialect:int]",
            )
            .summary("Returns the documents of an index that match a query."),
    ]
}

/// What the results are in order of.
enum Sort {
    Score,
    /// One of the query's [distances](Query::distances).
    Distance(usize, Order),
    Index(FieldId, Order),
    /// The index does not have the values, so every match must be read.
    Document(FieldId, Order),
}

struct Hit {
    key: Box<[u8]>,
    score: f64,
    payload: Option<Box<[u8]>>,
    sort_key: Value,
    distances: Vec<Value>,
    record: Record,
}

struct Request<'a> {
    options: SearchOptions<'a>,
    query: Query,
    sort: Sort,
    definition: Arc<Definition>,
}

/// The query comes next among the arguments.
pub fn search(index: &[u8], call: &mut Call) -> Result<Profile> {
    View::query(call, index, no_such_index, |call, view| {
        let mut profile = Profile::default();
        let request = Request::parse(call, view, &mut profile)?;
        let found =
            request.options.query.allow_timeout(request.run(view, call.txn, &mut profile))?;
        request.write(call.reply, found.as_deref().map(|hits| (profile.matches, hits)));
        Ok(profile)
    })
}

impl<'a> Request<'a> {
    fn parse(call: &mut Call<'a, '_>, view: &View, profile: &mut Profile) -> Result<Self> {
        let (text, definition) = (call.args.bytes()?, view.definition.clone());
        let mut options = SearchOptions::parse(call, &definition)?;
        let mut query = options.query.parse_query(text, view, profile)?;
        query.require(std::mem::take(&mut options.filters));
        let sort = options.sort.map_or(Ok(Sort::Score), |(name, order)| {
            match (
                query.distances().iter().position(|it| it.0 == name),
                definition.field_named(name),
            ) {
                (Some(place), _) => Ok(Sort::Distance(place, order)),
                (None, Some((id, field))) if field.is_sorted_in_index() => {
                    Ok(Sort::Index(id, order))
                }
                (None, Some((id, _))) => Ok(Sort::Document(id, order)),
                (None, None) => Err(not_loaded(name)),
            }
        })?;
        Ok(Self { options, query, sort, definition })
    }

    fn run(
        &self,
        view: &mut View,
        txn: &mut Transaction,
        profile: &mut Profile,
    ) -> Result<Vec<Hit>> {
        let Self { options, query, .. } = self;
        let reads_documents =
            options.count > 0 && (options.has_content || matches!(self.sort, Sort::Document(..)));
        let ((total, mut hits, terms), timer) =
            options.query.with_matcher(view, reads_documents, profile, |matcher| {
                let matches = matcher.run(query, options.keys.as_deref())?;
                let terms =
                    options.has_excerpts().then(|| matches.terms().map(Vec::from).collect());
                Ok((
                    matches.docs.len() as usize,
                    self.hits(matcher, &matches)?,
                    terms.unwrap_or_default(),
                ))
            })?;
        profile.matches = total;
        if let Sort::Document(id, order) = self.sort {
            self.sort_by_document(
                &mut hits,
                &self.definition.fields[id].location,
                order,
                view,
                txn,
                &timer,
            )?;
        }
        if options.has_content {
            let excerpts = Excerpts::new(
                &self.definition,
                options.query.syntax.language.unwrap_or(self.definition.language),
                terms,
                options.highlighting.as_ref(),
                options.summarizing.as_ref(),
            );
            let shown = self.shown_fields();
            for hit in &mut hits {
                timer.spend(64 * (1 + shown.len()))?;
                hit.record =
                    view.read_document(txn, &hit.key, |content| self.record(hit, &shown, content))?;
                excerpts.apply(&mut hit.record);
            }
        }
        Ok(hits)
    }

    /// Those of the page, or all that may be on it.
    fn hits(&self, matcher: Matcher, matches: &Matches) -> Result<Vec<Hit>> {
        let (options, store, distances) = (&self.options, matcher.store, self.query.distances());
        if options.count == 0 {
            return Ok(Vec::new());
        }
        let wants_scores = options.with_scores || matches!(self.sort, Sort::Score);
        let scores = wants_scores
            .then(|| matches.scores(options.query.scoring))
            .transpose()?
            .unwrap_or_default();
        let distance =
            |place: usize, doc| matcher.distance(distances[place].1, distances[place].2, doc);
        let hit = |doc: DocId| Hit {
            key: store.documents.key(doc).into(),
            score: scores
                .binary_search_by_key(&doc, |it| it.0)
                .map_or(0.0, |place| scores[place].1),
            payload: store.documents.payload(doc).filter(|_| options.with_payloads).map(Box::from),
            sort_key: match self.sort {
                Sort::Distance(place, _) => distance(place, doc).into(),
                Sort::Index(id, _) => store.sort_value(id, doc).unwrap_or(Value::Missing),
                Sort::Score | Sort::Document(..) => Value::Missing,
            },
            distances: (0..distances.len()).map(|place| distance(place, doc).into()).collect(),
            record: Record::new(),
        };
        let (docs, end) = (&matches.docs, options.offset.saturating_add(options.count));
        let (first, skipped) = match self.sort {
            Sort::Score => (matcher.best(scores.iter().copied(), end)?, options.offset),
            Sort::Distance(place, order) => (
                matcher.first_by(docs, end, order, |doc| distance(place, doc), f64::total_cmp)?,
                options.offset,
            ),
            Sort::Index(id, order) => {
                let first = match &store.fields[id].values {
                    Values::Numbers(it) => {
                        matcher.first_by(docs, end, order, |doc| it.first(doc), f64::total_cmp)
                    }
                    _ => matcher.first_by(
                        docs,
                        end,
                        order,
                        |doc| store.fields[id].sort_key(doc),
                        Ord::cmp,
                    ),
                };
                (first?, options.offset)
            }
            Sort::Document(_, order) => {
                (matcher.first_by(docs, usize::MAX, order, |_| Some(()), Ord::cmp)?, 0)
            }
        };
        first[skipped.min(first.len())..]
            .iter()
            .map(|&doc| matcher.timer.spend(32).map(|()| hit(doc)))
            .collect()
    }

    /// Leaves those of the page.
    fn sort_by_document(
        &self,
        hits: &mut Vec<Hit>,
        location: &Location,
        order: Order,
        view: &View,
        txn: &mut Transaction,
        timer: &Timer,
    ) -> Result {
        for hit in hits.iter_mut() {
            timer.spend(64)?;
            hit.sort_key = view.read_document(txn, &hit.key, |content| {
                content.value(location, self.options.query.syntax.dialect).operand().clone()
            })?;
        }
        hits.sort_by(|a, b| {
            order.of_keys(a.sort_key.present(), b.sort_key.present(), Value::order)
        });
        hits.drain(..self.options.offset.min(hits.len()));
        hits.truncate(self.options.count);
        Ok(())
    }

    /// The fields that come by name, in RediSearch's order: the distances, what is sorted by, and then
    /// what RETURN names.
    fn shown_fields(&self) -> Vec<(Arc<[u8]>, Shown)> {
        let distances = Vec::from_iter(self.query.distances().into_iter().map(|(name, ..)| name));
        let sorted =
            self.options.sort.map(|(name, _)| name).filter(|name| !distances.contains(name));
        let leading = Vec::from_iter(distances.iter().copied().chain(sorted));
        let mut fields = self
            .options
            .returned
            .clone()
            .unwrap_or_else(|| leading.iter().map(|&it| (it, it.into())).collect());
        fields.sort_by_key(|(_, name)| {
            leading.iter().position(|it| **it == **name).unwrap_or(usize::MAX)
        });
        let shown = |place: &[u8]| match distances.iter().position(|name| *name == place) {
            Some(number) => Shown::Distance(number),
            None if place == b"__key" => Shown::Key,
            None => match self.definition.field_named(place) {
                Some((_, Field { kind: FieldKind::Numeric, location, .. }))
                    if self.options.returned.is_some() =>
                {
                    Shown::Number(location.clone())
                }
                _ => Shown::Document(self.definition.location_of(place)),
            },
        };
        fields.into_iter().map(|(place, name)| (name, shown(place))).collect()
    }

    fn record(&self, hit: &Hit, shown: &[(Arc<[u8]>, Shown)], content: Content) -> Record {
        let dialect = self.options.query.syntax.dialect;
        let named = shown.iter().map(|(name, shown)| match shown {
            Shown::Distance(number) => (name.clone(), hit.distances[*number].clone()),
            Shown::Key => (name.clone(), Value::text(&hit.key)),
            Shown::Number(location) => (name.clone(), plainest(content.value(location, dialect))),
            Shown::Document(location) => (name.clone(), content.value(location, dialect)),
        });
        let mut record = Record::from_iter(named.filter(|(_, value)| !value.is_missing()));
        if self.options.returned.is_none() {
            let Definition { language_field, score_field, payload_field, .. } = &*self.definition;
            let about_document = [language_field, score_field, payload_field]
                .into_iter()
                .flatten()
                .map(|it| &*it.text);
            let left_out =
                Vec::from_iter(about_document.chain(record.iter().map(|(name, _)| &**name)));
            let mut rest = content.all(dialect);
            rest.retain(|(name, _)| !left_out.contains(&&**name));
            record.append(&mut rest);
        }
        record
    }

    fn write(&self, reply: &mut Reply, found: Option<(usize, &[Hit])>) {
        let SearchOptions { with_scores, with_payloads, with_sort_keys, has_content, .. } =
            self.options;
        let parts = 1 + [with_scores, with_payloads, with_sort_keys, has_content]
            .map(usize::from)
            .iter()
            .sum::<usize>();
        write_results(reply, found, parts, |reply, hit| {
            begin_result(reply, parts);
            label(reply, "id");
            reply.bulk(&hit.key);
            if with_scores {
                label(reply, "score");
                reply.double(hit.score);
            }
            if with_payloads {
                label(reply, "payload");
                reply.bulk_or_null(hit.payload.as_ref());
            }
            if with_sort_keys {
                label(reply, "sortkey");
                let sign = if matches!(hit.sort_key, Value::Number(_)) { b"#" } else { b"$" };
                reply.bulk_or_null(
                    hit.sort_key.present().map(|key| [sign, &*key.to_text()].concat()),
                );
            }
            if has_content {
                label(reply, "extra_attributes");
                write_record(reply, &hit.record);
            }
            end_result(reply);
        });
    }
}

/// `1.50` as `1.5`. RediSearch also rounds a long number, which is left as it is here.
fn plainest(number: Value) -> Value {
    let plain = Value::text(&number.clone().into_numeric().to_text());
    let is_shorter = plain.to_text().len() < number.to_text().len();
    if is_shorter && plain.to_number() == number.to_number() { plain } else { number }
}

enum Shown {
    Distance(usize),
    Key,
    Number(Location),
    Document(Location),
}
