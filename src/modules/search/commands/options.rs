//! The options that every kind of query has, and what is the same in running one.

use std::time::{Duration, Instant};

use crate::engine::prelude::*;
use crate::modules::search::arguments::{Operands, named, shown, unsupported};
use crate::modules::search::indexing::View;
use crate::modules::search::matching::{Matcher, SCORERS, Scorer, Scoring};
use crate::modules::search::query::{self, Query, Syntax};
use crate::modules::search::settings::Settings;
use crate::modules::search::text::{Language, Variant};
use crate::modules::search::timer::{TIMED_OUT, Timer};
use crate::number::parse_integer;

const EXPANDERS: [(&str, Option<Variant>); 4] = [
    ("DEFAULT", None),
    ("SBSTEM", Some(Variant::Stem)),
    ("SYNONYM", Some(Variant::Synonyms)),
    ("PHONETIC", Some(Variant::Sound)),
];

pub struct QueryOptions<'a> {
    pub settings: Settings,
    pub syntax: Syntax<'a>,
    pub scoring: Scoring<'a>,
    pub timeout_millis: u64,
}

/// What FT.PROFILE tells of a query.
#[derive(Default)]
pub struct Profile {
    pub parsing: Duration,
    pub matching: Duration,
    pub matches: usize,
}

impl<'a> QueryOptions<'a> {
    pub fn new(call: &Call) -> Self {
        let settings = call.txn.config().of_module::<Settings>().clone();
        let scorer = named(settings.scorer.as_bytes(), &SCORERS).expect("the directive lists them");
        Self {
            syntax: Syntax { dialect: settings.dialect, ..Syntax::default() },
            scoring: Scoring {
                scorer,
                tanh_factor: settings.tanh_factor,
                payload: b"",
                counts_tags: true,
            },
            timeout_millis: settings.timeout_millis,
            settings,
        }
    }

    /// Reads the operands of an option, and says whether it is one of these.
    pub fn parse_option(&mut self, option: &[u8], args: &mut Args<'a>) -> Result<bool> {
        let syntax = &mut self.syntax;
        match option {
            b"PARAMS" => {
                let pairs = args.list_of("PARAMS")?.pairs();
                for (name, value) in
                    pairs.ok_or(Error::new("Parameters must be specified in PARAM VALUE pairs"))?
                {
                    if syntax.parameters.insert(name, value).is_some() {
                        return Err(Error::quoting("Duplicate parameter `", name, "`"));
                    }
                }
            }
            b"DIALECT" => {
                let dialect = args.count_of("DIALECT").ok().filter(|it| (1..=4).contains(it));
                syntax.dialect = dialect
                    .ok_or(Error::new("DIALECT requires a non negative integer >=1 and <= 4"))?
                    as u8;
            }
            b"TIMEOUT" => {
                let error = Error::new("TIMEOUT requires a non negative integer");
                self.timeout_millis = args.count_of("TIMEOUT").map_err(|_| error)? as u64;
            }
            b"VERBATIM" => syntax.is_verbatim = true,
            b"NOSTOPWORDS" => syntax.keeps_stop_words = true,
            b"LANGUAGE" => syntax.language = Some(Language::named(args.word_of("LANGUAGE")?)?),
            b"INORDER" => syntax.proximity.is_in_order = true,
            b"SLOP" => {
                let slop = parse_integer(args.word_of("SLOP")?)
                    .ok_or(Error::new("Bad arguments for SLOP"))?;
                syntax.proximity.slop = slop.try_into().ok();
            }
            b"SCORER" => self.scoring.scorer = parse_scorer(args)?,
            b"PAYLOAD" => self.scoring.payload = args.word_of("PAYLOAD")?,
            b"BM25STD_TANH_FACTOR" => {
                self.scoring.tanh_factor = args.positive_of("BM25STD_TANH_FACTOR")? as f64
            }
            b"EXPANDER" => syntax.only_variant = args.choice_of("EXPANDER", &EXPANDERS)?,
            b"FORMAT" if args.eat("EXPAND") => return Err(unsupported("FORMAT EXPAND")),
            b"FORMAT" => args.choice_of("FORMAT", &[("STRING", ())])?,
            // The count is always exact.
            b"WITHCOUNT" | b"WITHOUTCOUNT" => {}
            b"EXPLAINSCORE" => return Err(unsupported("EXPLAINSCORE")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn parse_query(&self, text: &[u8], view: &View, profile: &mut Profile) -> Result<Query> {
        let started = Instant::now();
        query::parse(text, &view.definition, &self.syntax)
            .inspect(|_| profile.parsing += started.elapsed())
    }

    /// Lends a matcher. The time-out runs from when the index has caught up, and goes on in the timer
    /// that is returned.
    pub fn with_matcher<R>(
        &self,
        view: &mut View,
        reads_documents: bool,
        profile: &mut Profile,
        work: impl FnOnce(Matcher) -> Result<R>,
    ) -> Result<(R, Timer)> {
        let now = view.now;
        view.read_store(reads_documents, |store| {
            let (started, timer) = (Instant::now(), Timer::start(self.timeout_millis));
            let result = work(Matcher { store, settings: &self.settings, timer: &timer, now })?;
            profile.matching = started.elapsed();
            Ok((result, timer))
        })
    }

    /// `None` for a query that has run out of time, if the settings want no error for that.
    pub fn allow_timeout<R>(&self, outcome: Result<R>) -> Result<Option<R>> {
        match outcome {
            Err(error) if error == TIMED_OUT && !self.settings.fails_on_timeout => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

pub fn parse_scorer(args: &mut Args) -> Result<Scorer> {
    let name = args.word_of("SCORER")?;
    named(name, &SCORERS).ok_or_else(|| format!("No such scorer {}", shown(name)).into())
}
