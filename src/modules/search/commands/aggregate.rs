//! FT.AGGREGATE, and the cursors that page through its results.

use super::options::{Profile, QueryOptions};
use super::results::{begin_result, end_result, label, write_record, write_results};
use super::{no_such_index, reading};
use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::cursors::{Page, Paging};
use crate::modules::search::expression::{Record, Value};
use crate::modules::search::indexing::{Search, View};
use crate::modules::search::pipeline::{Pipeline, Results};
use crate::modules::search::query::Query;

/// A cursor's results are all worked out at once, so it gets the time of this many reads.
const READS_OF_TIME: u64 = 100;
const BAD_CURSOR: Error = Error::new("Bad cursor ID");

pub fn commands() -> Vec<Command> {
    let cursor = vec![
        reading("ft.cursor|read", -4, read_cursor)
            .syntax("index cursor_id:int [COUNT count:int]")
            .summary("Returns the next results of FT.AGGREGATE."),
        reading("ft.cursor|del", 4, delete_cursor)
            .syntax("index cursor_id:int")
            .summary("Closes a cursor."),
    ];
    vec![
        reading("ft.aggregate", -3, |call| aggregate(call.args.bytes()?, call).map(drop))
            .since("1.1.0")
            .syntax(
                "index query [VERBATIM] [ADDSCORES] [SCORER scorer] [LOAD (count:int field...)] \
                 [(GROUPBY (nargs:int property...) [(REDUCE (function nargs:int arg... [AS name]))...])...] \
                 [SORTBY (nargs:int property... [MAX num:int])] [(APPLY (expression AS name))...] \
                 [LIMIT (offset:int num:int)] [FILTER filter] [WITHCURSOR] [TIMEOUT timeout:int] \
                 [PARAMS (nargs:int (name value)...)] [DIALECT dialect:int]",
            )
            .summary("Groups, sorts and computes over the documents that match a query."),
        Command::container("ft.cursor", cursor).since("1.1.0").summary("Pages through the results of FT.AGGREGATE."),
    ]
}

struct Request<'a> {
    options: QueryOptions<'a>,
    query: Query,
    pipeline: Pipeline,
    adds_scores: bool,
    paging: Option<Paging>,
}

/// The query comes next among the arguments.
pub fn aggregate(index: &[u8], call: &mut Call) -> Result<Profile> {
    View::query(call, index, no_such_index, |call, view| {
        let mut profile = Profile::default();
        let request = Request::parse(call, view, &mut profile)?;
        let results = request.options.allow_timeout(request.run(view, call.txn, &mut profile))?;
        match request.paging {
            None => write_records(call.reply, results.as_ref().map(|it| (it.total, &*it.records))),
            Some(paging) => {
                let (records, most) = (
                    results.map(|it| it.records).unwrap_or_default(),
                    request.options.settings.most_cursors,
                );
                let page = Search::of(call.txn).cursors.open(
                    &view.definition.name,
                    records,
                    paging,
                    most,
                    view.now,
                )?;
                write_page(call.reply, page);
            }
        }
        Ok(profile)
    })
}

impl<'a> Request<'a> {
    fn parse(call: &mut Call<'a, '_>, view: &View, profile: &mut Profile) -> Result<Self> {
        let (text, mut options) = (call.args.bytes()?, QueryOptions::new(call));
        let (args, mut steps, mut adds_scores, mut paging) =
            (&mut call.args, Vec::new(), false, None);
        while !Args::is_empty(args) {
            if let Some(step) = Pipeline::split_step(args)? {
                steps.push(step);
                continue;
            }
            let option = args.keyword()?;
            match &*option {
                b"ADDSCORES" => adds_scores = true,
                b"WITHCURSOR" => {
                    paging = Some(parse_paging(args, options.settings.cursor_idle_millis)?)
                }
                other if options.parse_option(other, args)? => {}
                _ => return Err(unknown_argument(option.original)),
            }
        }
        if paging.is_some() {
            options.timeout_millis = options.timeout_millis.saturating_mul(READS_OF_TIME);
        }
        let query = options.parse_query(text, view, profile)?;
        let given = query
            .distances()
            .into_iter()
            .map(|(name, ..)| name)
            .chain(adds_scores.then_some(&b"__score"[..]));
        let mut pipeline = Pipeline::new(
            view.definition.clone(),
            given,
            options.settings.most_aggregate_results,
            options.syntax.dialect,
        );
        steps.iter_mut().try_for_each(|step| pipeline.add_step(step))?;
        Ok(Self { options, query, pipeline, adds_scores, paging })
    }

    fn run(
        &self,
        view: &mut View,
        txn: &mut Transaction,
        profile: &mut Profile,
    ) -> Result<Results> {
        let Self { options, query, pipeline, .. } = self;
        let ((count, rows), timer) =
            options.with_matcher(view, pipeline.reads_documents(), profile, |matcher| {
                let (matches, distances) = (matcher.run(query, None)?, query.distances());
                let mut docs = match self.adds_scores {
                    true => matches.scores(options.scoring)?,
                    false => matches.docs.iter().map(|doc| (doc, 0.0)).collect(),
                };
                docs.sort_by_cached_key(|&(doc, _)| matcher.store.documents.stamp(doc));
                if let Some((_, vector)) = &query.nearest {
                    let distance =
                        |doc| matcher.distance(vector, f64::INFINITY, doc).unwrap_or_default();
                    docs.sort_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
                }
                let given = docs.iter().map(|&(doc, score)| {
                    let distances = distances
                        .iter()
                        .map(|&(_, query, radius)| matcher.distance(query, radius, doc).into());
                    (
                        doc,
                        distances.chain(self.adds_scores.then_some(Value::Number(score))).collect(),
                    )
                });
                Ok((docs.len(), pipeline.rows(matcher.store, given, matcher.timer)?))
            })?;
        profile.matches = count;
        let mut results = pipeline.run(rows, view, txn, &timer)?;
        if self.paging.is_none() {
            results.records.truncate(options.settings.most_aggregate_results);
        }
        Ok(results)
    }
}

fn parse_paging(args: &mut Args, longest_idle: i64) -> Result<Paging> {
    let mut paging = Paging { count: 1000, idle_millis: longest_idle };
    loop {
        match () {
            () if args.eat("COUNT") => paging.count = args.positive_of("COUNT")?,
            () if args.eat("MAXIDLE") => {
                paging.idle_millis = longest_idle.min(args.positive_of("MAXIDLE")? as i64)
            }
            () => return Ok(paging),
        }
    }
}

fn read_cursor(call: &mut Call) -> Result {
    let (index, id) = (call.args.bytes()?, call.args.integer_or(BAD_CURSOR)?);
    let count = call.args.eat("COUNT").then(|| call.args.count_of("COUNT")).transpose()?;
    call.args.next().map_or(Ok(()), |word| Err(unknown_argument(word)))?;
    View::run(call, index, no_such_index, |call, view| {
        let cursors = &Search::of(call.txn).cursors;
        write_page(
            call.reply,
            cursors.read(&view.definition.name, id as u64, count.filter(|&it| it > 0), view.now)?,
        );
        Ok(())
    })
}

fn delete_cursor(call: &mut Call) -> Result {
    let (index, id) = (call.args.bytes()?, call.args.integer_or(BAD_CURSOR)?);
    View::run(call, index, no_such_index, |call, view| {
        let was_open = Search::of(call.txn).cursors.close(&view.definition.name, id as u64);
        was_open.then(|| call.reply.ok()).ok_or(Error::new("Cursor does not exist"))
    })
}

fn write_page(reply: &mut Reply, (records, id): Page) {
    reply.array(2);
    write_records(reply, Some((records.len(), &records)));
    reply.integer(id as i64);
}

fn write_records(reply: &mut Reply, results: Option<(usize, &[Record])>) {
    write_results(reply, results, 1, |reply, record| {
        begin_result(reply, 1);
        label(reply, "extra_attributes");
        write_record(reply, record);
        end_result(reply);
    });
}
