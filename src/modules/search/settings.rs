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

const MAX: i64 = i64::MAX;

pub fn directives() -> Vec<Directive> {
    honoured().into_iter().chain(inert()).collect()
}

fn honoured() -> Vec<Directive> {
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
    ]
}

/// RediSearch's other public directives, which have no effect.
fn inert() -> impl Iterator<Item = Directive> {
    let numbers = [
        ("search-bg-index-sleep-duration-us", "1"),
        ("search-bg-index-sleep-gap", "100"),
        ("search-fork-gc-clean-threshold", "100"),
        ("search-fork-gc-retry-interval", "5"),
        ("search-fork-gc-run-interval", "30"),
        ("search-fork-gc-sleep-before-exit", "0"),
        ("search-gc-scan-size", "100"),
        ("search-indexer-yield-every-ops", "1000"),
        ("search-max-doctablesize", "1000000"),
        ("search-min-operation-workers", "4"),
        ("search-min-phonetic-term-len", "3"),
        ("search-min-stem-len", "4"),
        ("search-multi-text-slop", "100"),
        ("search-tiered-hnsw-buffer-limit", "1024"),
        ("search-union-iterator-heap", "20"),
        ("search-vss-max-resize", "0"),
        ("search-workers", "0"),
        ("search-workers-priority-bias-threshold", "1"),
    ];
    let others = [
        Directive::switch("search-enable-unstable-features", "no"),
        Directive::switch("search-monitor-expiration", "yes"),
        Directive::switch("search-no-gc", "no"),
        Directive::switch("search-no-mem-pools", "no"),
        Directive::choice("search-on-oom", "return", "return fail ignore"),
        Directive::switch("search-partial-indexed-docs", "no"),
        Directive::switch("search-raw-docid-encoding", "no"),
    ];
    numbers
        .map(|(name, default)| Directive::integer(name, default, 0..=MAX))
        .into_iter()
        .chain(others)
}
