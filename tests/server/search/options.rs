//! An option is honoured or refused, and never passed over.

use crate::script::{Conversation, converse};

#[test]
fn only_a_phonetic_field_takes_the_attribute() {
    converse(
        r#"
        FT.CREATE i SCHEMA p TEXT PHONETIC dm:en t TEXT -> OK
        HSET 1 p jon t jon                              -> 2
        FT.SEARCH i '@p:john=>{$phonetic: true}' NOCONTENT -> [1, "1"]
        FT.SEARCH i '@t:john=>{$phonetic: true}'        -> -field does not support phonetics
        FT.SEARCH i '@t:john=>{$phonetic: false}'       -> -field does not support phonetics
        FT.SEARCH i '@t:(john|joan)=>{$phonetic: true}' -> -field does not support phonetics
        FT.SEARCH i '@t:(jon|joan)=>{$phonetic: false}' NOCONTENT -> [1, "1"]
    "#,
    );
}

#[test]
fn an_expander_gives_one_kind_of_variant() {
    converse(
        r#"
        FT.CREATE i SCHEMA t TEXT PHONETIC dm:en        -> OK
        FT.SYNUPDATE i g walk stroll                    -> OK
        HSET stem t walking                             -> 1
        HSET synonym t stroll                           -> 1
        HSET sound t wolk                               -> 1
        FT.SEARCH i walk LIMIT 0 0 EXPANDER DEFAULT     -> [3]
        FT.SEARCH i walk NOCONTENT EXPANDER SBSTEM      -> [1, "stem"]
        FT.SEARCH i walk NOCONTENT EXPANDER SYNONYM     -> [1, "synonym"]
        FT.SEARCH i walk NOCONTENT EXPANDER PHONETIC    -> [1, "sound"]
    "#,
    );
}

#[test]
fn a_filter_without_its_field_matches_nothing_in_dialect_1_and_is_refused_later() {
    converse(
        r#"
        FT.CREATE i SCHEMA t TEXT                       -> OK
        HSET 1 t 1 n 1                                  -> 2
        FT.SEARCH i * FILTER n 0 2                      -> [0]
        FT.SEARCH i * GEOFILTER t 0 0 1 km              -> [0]
        FT.SEARCH i * FILTER n 0 2 DIALECT 2            -> -Unknown Field 'n'
        FT.SEARCH i * GEOFILTER t 0 0 1 km DIALECT 2    -> -Field is not a geo field, field: t
    "#,
    );
}

#[test]
fn a_page_ends_at_the_greatest_limit() {
    Conversation::new("search-max-search-results 2\nsearch-max-aggregate-results 2").play(
        r#"
        FT.CREATE i SCHEMA n NUMERIC                    -> OK
        HSET a n 1                                      -> 1
        HSET b n 2                                      -> 1
        HSET c n 3                                      -> 1
        FT.SEARCH i * NOCONTENT                         -> [3, "a", "b"]
        FT.SEARCH i * NOCONTENT LIMIT 1 2               -> [3, "b"]
        FT.SEARCH i * NOCONTENT LIMIT 2 2               -> [3]
        FT.SEARCH i * NOCONTENT LIMIT 3 1               -> -OFFSET exceeds maximum of 2
        FT.AGGREGATE i * LOAD 1 @n                      -> [3, ["n", "1"], ["n", "2"]]
        FT.AGGREGATE i * SORTBY 1 @n LIMIT 1 2          -> [3, ["n", "2"]]
        FT.AGGREGATE i * SORTBY 1 @n MAX 3              -> [3, ["n", "1"], ["n", "2"]]
    "#,
    );
}

#[test]
fn highlighting_follows_the_language_and_needs_fields_of_the_schema() {
    converse(
        r#"
        FT.CREATE i LANGUAGE_FIELD l SCHEMA t TEXT      -> OK
        HSET 1 t Kinder l german                        -> 2
        FT.SEARCH i kind LANGUAGE german HIGHLIGHT      -> [1, "1", ["t", "<b>Kinder</b>"]]
        FT.SEARCH i kind HIGHLIGHT FIELDS 1 nope        -> -No such property `nope`
        FT.SEARCH i kind SUMMARIZE FIELDS 2 t nope      -> -No such property `nope`
    "#,
    );
}

#[test]
fn vector_options_that_would_be_lost_are_refused() {
    let (hybrid, vector) = ("FT.HYBRID i SEARCH x VSIM @v $q", "PARAMS 2 q a");
    let near = "@v:[VECTOR_RANGE 1 $q]";
    converse(&format!(
        r#"
        FT.CREATE i SCHEMA t TEXT v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2 -> OK
        FT.SEARCH i '*=>[KNN 1 @v $q AS t]' {vector} DIALECT 2      -> -Property `t` already exists in schema
        FT.SEARCH i '*=>[KNN 1 @v $q AS a AS b]' {vector} DIALECT 2 -> -Distance field was specified twice for vector query: a and b
        FT.SEARCH i '{near}=>{{$yield_distance_as: d}}=>[KNN 1 @v $q AS d]' {vector} DIALECT 2 -> -Property `d` specified more than once
        {hybrid} KNN 4 K 1 EF_RUNTIME 10 {vector}           -> [total_results, 0, ...
        {hybrid} KNN 4 K 1 RADIUS 1 {vector}                -> -Unknown argument `RADIUS` in KNN
        {hybrid} KNN 4 K 1 YIELD_DISTANCE_AS d {vector}     -> -Unknown argument `YIELD_DISTANCE_AS` in KNN
        {hybrid} RANGE 2 EPSILON 1 {vector}                 -> -Missing required argument RADIUS
        {hybrid} KNN 2 K 1 RANGE 2 RADIUS 1 {vector}        -> -Unknown argument `RANGE`
        {hybrid} FILTER 'x=>{{$weight: 2}}' {vector}        -> -Weight attributes are not allowed in FT.HYBRID VSIM FILTER
        {hybrid} FILTER '{near}' {vector}                   -> -Vector expressions are not allowed in FT.HYBRID VSIM FILTER
        {hybrid} NOSORT SORTBY 1 @t {vector}                -> -NOSORT is not allowed with SORTBY
        FT.HYBRID i SEARCH '{near}' VSIM @v $q {vector}     -> -Vector expressions are not allowed in FT.HYBRID SEARCH
    "#
    ));
}
