//! The directives of search.

use crate::config::DirectiveOf;

#[derive(Clone, Default)]
pub struct Settings {
    pub dialect: u8,
    pub scorer: String,
    pub timeout_millis: u64,
    pub fails_on_timeout: bool,
    pub most_search_results: usize,
    pub most_aggregate_results: usize,
    pub shortest_prefix: usize,
    pub most_expansions: usize,
    pub most_cursors: usize,
    pub cursor_idle_millis: i64,
    pub tanh_factor: f64,
}

/// Each as FT.CONFIG and `loadmodule` call it, and its directive.
pub const OPTIONS: &[(&str, &str)] = &[
    ("BM25STD_TANH_FACTOR", "search-bm25std-tanh-factor"),
    ("CURSOR_MAX_IDLE", "search-cursor-max-idle"),
    ("DEFAULT_DIALECT", "search-default-dialect"),
    ("DEFAULT_SCORER", "search-default-scorer"),
    ("FORK_GC_CLEAN_THRESHOLD", "search-fork-gc-clean-threshold"),
    ("FORK_GC_RUN_INTERVAL", "search-fork-gc-run-interval"),
    ("INDEX_CURSOR_LIMIT", "search-index-cursor-limit"),
    ("MAXAGGREGATERESULTS", "search-max-aggregate-results"),
    ("MAXDOCTABLESIZE", "search-max-doctablesize"),
    ("MAXEXPANSIONS", "search-max-prefix-expansions"),
    ("MAXPREFIXEXPANSIONS", "search-max-prefix-expansions"),
    ("MAXSEARCHRESULTS", "search-max-search-results"),
    ("MINPREFIX", "search-min-prefix"),
    ("ON_TIMEOUT", "search-on-timeout"),
    ("TIMEOUT", "search-timeout"),
    ("WORKERS", "search-workers"),
];

type Directive = DirectiveOf<Settings>;

pub fn directives() -> Vec<Directive> {
    const MAX: i64 = i64::MAX;
    vec![
        Directive::integer("search-default-dialect", "1", 1..=4)
            .sets(|settings, value| settings.dialect = value.number as u8)
            .help("The dialect of a query that names none."),
        Directive::choice(
            "search-default-scorer",
            "BM25STD",
            "BM25STD BM25STD.NORM BM25STD.TANH BM25 TFIDF TFIDF.DOCNORM DISMAX DOCSCORE HAMMING",
        )
        .sets(|settings, value| settings.scorer = String::from_utf8_lossy(&value.text).into())
        .help("The scorer of a query that names none."),
        Directive::integer("search-timeout", "500", 0..=MAX)
            .sets(|settings, value| settings.timeout_millis = value.number as u64)
            .help("How many milliseconds a query may take, unless it says. 0: any number."),
        Directive::choice("search-on-timeout", "fail", "fail return")
            .sets(|settings, value| settings.fails_on_timeout = value.text == b"fail")
            .help("Whether a query that runs out of time gets an error, or no results."),
        // As a `usize`, -1 is the greatest.
        Directive::integer("search-max-search-results", "1000000", -1..=MAX)
            .sets(|settings, value| settings.most_search_results = value.number as usize)
            .help("The greatest LIMIT of FT.SEARCH. -1: any."),
        Directive::integer("search-max-aggregate-results", "2147483648", -1..=MAX)
            .sets(|settings, value| settings.most_aggregate_results = value.number as usize)
            .help("The greatest LIMIT of FT.AGGREGATE. -1: any."),
        Directive::integer("search-min-prefix", "2", 1..=MAX)
            .sets(|settings, value| settings.shortest_prefix = value.number as usize)
            .help("A shorter prefix, suffix or infix matches nothing."),
        Directive::integer("search-max-prefix-expansions", "100000", 1..=MAX)
            .sets(|settings, value| settings.most_expansions = value.number as usize)
            .help("A prefix, wildcard or fuzzy term that stands for more words is an error."),
        Directive::integer("search-index-cursor-limit", "128", 0..=MAX)
            .sets(|settings, value| settings.most_cursors = value.number as usize)
            .help("How many cursors of FT.AGGREGATE an index may have open."),
        Directive::integer("search-cursor-max-idle", "300000", 1..=MAX)
            .sets(|settings, value| settings.cursor_idle_millis = value.number)
            .help("After how many milliseconds without a read a cursor is closed."),
        Directive::integer("search-bm25std-tanh-factor", "4", 1..=10_000)
            .sets(|settings, value| settings.tanh_factor = value.number as f64)
            .help("What the scorer BM25STD.TANH divides by."),
        // These tune parts of RediSearch that Ruddle does not have, and so have no effect.
        Directive::integer("search-fork-gc-clean-threshold", "100", 0..=MAX),
        Directive::integer("search-fork-gc-run-interval", "30", 0..=MAX),
        Directive::integer("search-max-doctablesize", "1000000", 0..=MAX),
        Directive::integer("search-workers", "0", 0..=MAX),
    ]
}
