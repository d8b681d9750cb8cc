//! FT.HYBRID: a text query and a vector query, whose best results are merged into one ranking.

use std::time::Instant;

use indexmap::IndexMap;

use super::options::{Profile, QueryOptions, parse_scorer};
use super::results::{write_record, write_warnings};
use super::{no_such_index, reading};
use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::definition::{FieldKind, Similarity};
use crate::modules::search::expression::Value;
use crate::modules::search::indexing::View;
use crate::modules::search::matching::{Matcher, Order};
use crate::modules::search::pipeline::{Pipeline, Results};
use crate::modules::search::query::{Kind, Query, VectorQuery};
use crate::modules::search::store::{DocId, Store};
use crate::number::parse_integer;

pub fn commands() -> Vec<Command> {
    vec![
        reading("ft.hybrid", -7, |call| hybrid(call.args.bytes()?, call).map(drop))
            .since("8.4.0")
            .syntax(
                "index SEARCH (query [SCORER scorer] [YIELD_SCORE_AS name]) \
                 VSIM (field vector [KNN (count:int arg...)|RANGE (count:int arg...)] [FILTER filter] \
                 [YIELD_SCORE_AS name]) [COMBINE (method count:int arg...)] \
                 [LIMIT (offset:int num:int)] [SORTBY (nargs:int property...)] \
                 [LOAD (count:int field...)] [PARAMS (nargs:int (name value)...)] [TIMEOUT timeout:int]",
            )
            .summary("Ranks documents by a text query and a vector query together."),
    ]
}

/// The arguments, before any parameter is known.
#[derive(Default)]
struct Arguments<'a> {
    text: &'a [u8],
    field: &'a [u8],
    vector: &'a [u8],
    filter: Option<&'a [u8]>,
    reach: Option<Reach>,
    vector_options: Vec<(&'a [u8], &'a [u8])>,
    fusion: Fusion,
    /// What the results call the text's score, the vector's, and the two combined.
    score_names: [Option<&'a [u8]>; 3],
    steps: Vec<Args<'a>>,
}

/// Which vectors are similar enough.
#[derive(Clone, Copy)]
enum Reach {
    Nearest(usize),
    Radius(f64),
}

#[derive(Clone, Copy)]
struct Fusion {
    /// How many results of each query count.
    window: usize,
    method: Method,
}

#[derive(Clone, Copy)]
enum Method {
    /// Each query gives the inverse of this constant plus the rank.
    ReciprocalRank(f64),
    /// The weights of the two scores.
    Linear([f64; 2]),
}

impl Default for Fusion {
    fn default() -> Self {
        Self { window: 20, method: Method::ReciprocalRank(60.0) }
    }
}

pub fn hybrid(index: &[u8], call: &mut Call) -> Result<Profile> {
    View::query(call, index, no_such_index, |call, view| {
        let (started, mut profile, mut options) =
            (Instant::now(), Profile::default(), QueryOptions::new(call));
        (options.syntax.dialect, options.scoring.counts_tags) =
            (options.syntax.dialect.max(2), false);
        let arguments = Arguments::parse(&mut call.args, &mut options)?;
        let results =
            options.allow_timeout(arguments.run(&options, view, call.txn, &mut profile))?;
        let records = results.as_ref().map_or(&[][..], |it| &it.records);
        call.reply.map(4);
        call.reply.simple("total_results");
        call.reply.count(results.as_ref().map_or(0, |it| it.total));
        call.reply.simple("results");
        call.reply.array(records.len());
        records.iter().for_each(|record| write_record(call.reply, record));
        call.reply.simple("warnings");
        write_warnings(call.reply, results.is_none());
        call.reply.simple("execution_time");
        call.reply.double(started.elapsed().as_micros() as f64 / 1000.0);
        Ok(profile)
    })
}

impl<'a> Arguments<'a> {
    fn parse(args: &mut Args<'a>, options: &mut QueryOptions<'a>) -> Result<Self> {
        let mut it = Self::default();
        // The number of queries may come first.
        args.eat("2");
        args.choice_of("SEARCH", &[("SEARCH", ())])?;
        it.text = args.word_of("SEARCH")?;
        while !args.eat("VSIM") {
            match &*args.option().ok_or(Error::new("VSIM argument is required"))? {
                b"SCORER" => options.scoring.scorer = parse_scorer(args)?,
                b"YIELD_SCORE_AS" => it.score_names[0] = Some(args.word_of("YIELD_SCORE_AS")?),
                other => return Err(unknown_argument(other)),
            }
        }
        (it.field, it.vector) = (args.word_of("VSIM")?, args.word_of("VSIM")?);
        it.parse_similarity(args)?;
        let mut is_unsorted = false;
        while !Args::is_empty(args) {
            if let Some(step) = Pipeline::split_step(args)? {
                it.steps.push(step);
                continue;
            }
            match &*args.keyword()? {
                b"COMBINE" => it.parse_fusion(args)?,
                b"YIELD_SCORE_AS" => it.score_names[2] = Some(args.word_of("YIELD_SCORE_AS")?),
                // The order is then not promised, so it may as well be the usual one.
                b"NOSORT" => is_unsorted = true,
                option @ (b"PARAMS" | b"TIMEOUT" | b"FORMAT") => {
                    _ = options.parse_option(option, args)?
                }
                other => return Err(unknown_argument(other)),
            }
        }
        if is_unsorted && it.has_step("SORTBY") {
            return Err(Error::new("NOSORT is not allowed with SORTBY"));
        }
        Ok(it)
    }

    fn has_step(&self, name: &str) -> bool {
        self.steps.iter().any(|step| step.clone().eat(name))
    }

    /// Reads what follows the vector.
    fn parse_similarity(&mut self, args: &mut Args<'a>) -> Result {
        const LOOSE: [&str; 3] = ["YIELD_SCORE_AS", "POLICY", "BATCH_SIZE"];
        loop {
            match () {
                () if self.reach.is_none() && args.eat("KNN") => {
                    let allowed = ["K", "EF_RUNTIME", "SHARD_K_RATIO", "YIELD_SCORE_AS"];
                    self.parse_pairs(args.list_of("KNN")?, "KNN", &allowed)?;
                    self.reach.ok_or(Error::new("Missing required argument K"))?;
                }
                () if self.reach.is_none() && args.eat("RANGE") => {
                    let allowed = ["RADIUS", "EPSILON", "YIELD_SCORE_AS"];
                    self.parse_pairs(args.list_of("RANGE")?, "RANGE", &allowed)?;
                    self.reach.ok_or(Error::new("Missing required argument RADIUS"))?;
                }
                () if self.filter.is_none() && args.eat("FILTER") => {
                    // The filter may stand alone, or first in a counted list.
                    let is_counted = args.clone().next().and_then(parse_integer).is_some();
                    let mut list = if is_counted {
                        args.list_of("FILTER")?
                    } else {
                        args.split_off(1).ok_or(Error::SYNTAX)?
                    };
                    self.filter = Some(list.word_of("FILTER")?);
                    self.parse_pairs(list, "FILTER", &LOOSE)?;
                }
                () if LOOSE.iter().any(|it| args.clone().eat(it)) => {
                    self.parse_pairs(args.split_off(2).ok_or(Error::SYNTAX)?, "VSIM", &LOOSE)?
                }
                () => return Ok(()),
            }
        }
    }

    /// Reads the options of one clause of VSIM.
    fn parse_pairs(&mut self, mut pairs: Args<'a>, clause: &str, allowed: &[&str]) -> Result {
        while let Some(name) = pairs.option() {
            if !allowed.iter().any(|it| *it.as_bytes() == *name) {
                let end = format!("` in {clause}");
                return Err(Error::quoting("Unknown argument `", name.original, &end));
            }
            match &*name {
                b"K" => self.reach = Some(Reach::Nearest(pairs.positive_of("K")?)),
                b"RADIUS" => {
                    let radius = Some(pairs.number_of("RADIUS")?).filter(|&it| it >= 0.0);
                    let radius = radius.ok_or(Error::new("Invalid RADIUS value"))?;
                    self.reach = Some(Reach::Radius(radius));
                }
                b"YIELD_SCORE_AS" => self.score_names[1] = Some(pairs.word_of("YIELD_SCORE_AS")?),
                _ => self.vector_options.push((name.original, pairs.word_of(clause)?)),
            }
        }
        Ok(())
    }

    fn parse_fusion(&mut self, args: &mut Args<'a>) -> Result {
        let Fusion { window, method } = &mut self.fusion;
        *method =
            args.choice_of("COMBINE", &[("RRF", *method), ("LINEAR", Method::Linear([0.3, 0.7]))])?;
        let mut pairs = args.list_of("COMBINE")?;
        while let Some(name) = pairs.option() {
            match (&*name, &mut *method) {
                (b"WINDOW", _) => *window = pairs.positive_of("WINDOW")?,
                (b"YIELD_SCORE_AS", _) => {
                    self.score_names[2] = Some(pairs.word_of("YIELD_SCORE_AS")?)
                }
                (b"CONSTANT", Method::ReciprocalRank(constant)) => {
                    *constant = pairs.number_of("CONSTANT")?
                }
                (b"ALPHA", Method::Linear([alpha, _])) => *alpha = pairs.number_of("ALPHA")?,
                (b"BETA", Method::Linear([_, beta])) => *beta = pairs.number_of("BETA")?,
                _ => return Err(unknown_argument(name.original)),
            }
        }
        Ok(())
    }

    fn run(
        mut self,
        options: &QueryOptions,
        view: &mut View,
        txn: &mut Transaction,
        profile: &mut Profile,
    ) -> Result<Results> {
        let (by_text, by_vector) = (
            options.parse_query(self.text, view, profile)?,
            self.vector_query(options, view, profile)?,
        );
        if has_vectors(&by_text) {
            return Err(Error::new("Vector expressions are not allowed in FT.HYBRID SEARCH"));
        }
        let names =
            [&b"__key"[..], b"__score"].into_iter().chain(self.score_names.into_iter().flatten());
        let mut pipeline = Pipeline::new(
            view.definition.clone(),
            names,
            options.settings.most_search_results,
            options.syntax.dialect,
        );
        if self.has_step("LOAD") {
            [&b"__key"[..], b"__score"].into_iter().for_each(|name| pipeline.hide(name));
        }
        self.steps.iter_mut().try_for_each(|step| pipeline.add_step(step))?;
        pipeline.limit_by_default();

        let ((count, rows), timer) =
            options.with_matcher(view, pipeline.reads_documents(), profile, |matcher| {
                let scores = matcher.run(&by_text, None)?.scores(options.scoring)?;
                let score = |doc| (doc, scores[scores.partition_point(|it| it.0 < doc)].1);
                let best = matcher
                    .best(scores.iter().copied(), self.fusion.window)?
                    .into_iter()
                    .map(score)
                    .collect();
                let fused = self.fusion.merge(
                    [best, most_similar(matcher, &by_vector, self.fusion.window)?],
                    matcher.store,
                );
                let given = fused.iter().map(|(&doc, scores)| {
                    let named = self
                        .score_names
                        .iter()
                        .zip(scores)
                        .filter_map(|(name, &it)| name.map(|_| it.into()));
                    (
                        doc,
                        [Value::text(matcher.store.documents.key(doc)), scores[2].into()]
                            .into_iter()
                            .chain(named)
                            .collect(),
                    )
                });
                Ok((fused.len(), pipeline.rows(matcher.store, given, matcher.timer)?))
            })?;
        profile.matches = count;
        pipeline.run(rows, view, txn, &timer)
    }

    fn vector_query(
        &self,
        options: &QueryOptions,
        view: &View,
        profile: &mut Profile,
    ) -> Result<Query> {
        let name = self
            .field
            .strip_prefix(b"@")
            .ok_or(Error::new("Missing @ prefix for vector field name"))?;
        let (id, _) = view
            .definition
            .field_named(name)
            .ok_or_else(|| Error::quoting("Unknown field `", name, "`"))?;
        let parameter =
            self.vector.strip_prefix(b"$").and_then(|name| options.syntax.parameters.get(name));
        let mut vector = VectorQuery::new(&view.definition, id, parameter.unwrap_or(&self.vector))?;
        self.vector_options.iter().try_for_each(|(name, value)| vector.set_option(name, value))?;
        vector.distance_name = Some(Vec::new());
        let mut query = options.parse_query(self.filter.unwrap_or(b"*"), view, profile)?;
        if has_vectors(&query) {
            return Err(Error::new("Vector expressions are not allowed in FT.HYBRID VSIM FILTER"));
        }
        if query.has_clause(|clause| clause.weight != 1.0) {
            return Err(Error::new("Weight attributes are not allowed in FT.HYBRID VSIM FILTER"));
        }
        match self.reach.unwrap_or(Reach::Nearest(10)) {
            Reach::Radius(radius) => query.require(vec![Kind::Near(radius, vector).into()]),
            Reach::Nearest(count) => query.nearest = Some((count, vector)),
        }
        Ok(query)
    }
}

fn has_vectors(query: &Query) -> bool {
    query.nearest.is_some() || query.has_clause(|clause| matches!(clause.kind, Kind::Near(..)))
}

/// The nearest first, each with a score that grows as it is nearer.
fn most_similar(matcher: Matcher, query: &Query, count: usize) -> Result<Vec<(DocId, f64)>> {
    let (_, vector, radius) = query.distances()[0];
    let distance = |doc| matcher.distance(vector, radius, doc);
    let kind = &matcher.store.definition.fields[vector.field].kind;
    let is_squared = matches!(kind, FieldKind::Vector(it) if it.similarity == Similarity::L2);
    let score =
        |distance: f64| if is_squared { 1.0 / (1.0 + distance) } else { (2.0 - distance) / 2.0 };
    let nearest = matcher.first_by(
        &matcher.run(query, None)?.docs,
        count,
        Order::Ascending,
        distance,
        f64::total_cmp,
    )?;
    Ok(nearest.into_iter().filter_map(|doc| Some((doc, score(distance(doc)?)))).collect())
}

impl Fusion {
    /// The best first, and of equal ones the document that was written first. Each has its score in
    /// either ranking, and then the two combined.
    fn merge(
        self,
        rankings: [Vec<(DocId, f64)>; 2],
        store: &Store,
    ) -> IndexMap<DocId, [Option<f64>; 3]> {
        let mut fused = IndexMap::<_, [Option<f64>; 3]>::new();
        for (side, ranking) in rankings.into_iter().enumerate() {
            for ((doc, score), rank) in ranking.into_iter().zip(1..) {
                let share = match self.method {
                    Method::ReciprocalRank(constant) => 1.0 / (constant + f64::from(rank)),
                    Method::Linear(weights) => weights[side] * score,
                };
                let scores = fused.entry(doc).or_default();
                (scores[side], scores[2]) = (Some(score), Some(scores[2].unwrap_or(0.0) + share));
            }
        }
        fused.sort_by_cached_key(|&doc, _| store.documents.stamp(doc));
        fused.sort_by(|_, a, _, b| b[2].unwrap_or(0.0).total_cmp(&a[2].unwrap_or(0.0)));
        fused
    }
}
