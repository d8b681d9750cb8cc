use crate::script::{Conversation, converse};

fn library(script: &str) {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        FT.CREATE i PREFIX 1 b: SCHEMA title TEXT WEIGHT 2 SORTABLE body TEXT tags TAG year NUMERIC INDEXMISSING at GEO -> OK
        HSET b:1 title "The Running Man" body "a man runs for his life" tags "Sci-Fi, thriller" year 1982 at "-73.98,40.75" -> 5
        HSET b:2 title "Life of Pi" body "a boy and a tiger in a boat" tags adventure year 2001 at "79.83,11.93" -> 5
        HSET b:3 title "Born to Run" body "the running people, and the man who ran" tags "sport,adventure" -> 3
        HSET other title "Running elsewhere" -> 1
    "#,
    );
    conversation.play(script);
}

#[test]
fn words_are_stemmed_and_phrases_are_not() {
    library(
        r#"
        FT.SEARCH i runs NOCONTENT SORTBY title               -> [2, "b:3", "b:1"]
        FT.SEARCH i runs NOCONTENT VERBATIM                   -> [1, "b:1"]
        FT.SEARCH i '"running man"' NOCONTENT                 -> [1, "b:1"]
        FT.SEARCH i '"boy tiger"' NOCONTENT                   -> [1, "b:2"]
        FT.SEARCH i 'man running' NOCONTENT SLOP 0 VERBATIM   -> [1, "b:1"]
        FT.SEARCH i 'man running' NOCONTENT SLOP 0 INORDER VERBATIM -> [0]
        FT.SEARCH i '(people man)=>{$slop: 0; $inorder: true}' NOCONTENT -> [1, "b:3"]
        FT.SEARCH i '@title:life' NOCONTENT                   -> [1, "b:2"]
        FT.SEARCH i '@title|body:life' NOCONTENT              -> [2, "b:2", "b:1"]
        FT.SEARCH i life NOCONTENT INFIELDS 1 body            -> [1, "b:1"]
        FT.SEARCH i life NOCONTENT INKEYS 2 b:1 b:3           -> [1, "b:1"]
        FT.SEARCH i the                                       -> [0]
    "#,
    );
}

#[test]
fn patterns_stand_for_words() {
    library(
        r#"
        FT.SEARCH i tig* NOCONTENT                            -> [1, "b:2"]
        FT.SEARCH i t* NOCONTENT                              -> [0]
        FT.SEARCH i *ople NOCONTENT                           -> [1, "b:3"]
        FT.SEARCH i *ige* NOCONTENT                           -> [1, "b:2"]
        FT.SEARCH i "w'b?a*'" NOCONTENT DIALECT 2             -> [1, "b:2"]
        FT.SEARCH i %tigre% NOCONTENT                         -> [0]
        FT.SEARCH i %%tigre%% NOCONTENT                       -> [1, "b:2"]
        FT.SEARCH i '@tags:{sci\-fi | spo*}' NOCONTENT SORTBY title -> [2, "b:3", "b:1"]
        FT.SEARCH i '@tags:{"SCI-FI"}' NOCONTENT DIALECT 2    -> [1, "b:1"]
        FT.TAGVALS i tags                                     -> ["adventure", "sci-fi", "sport", "thriller"]
    "#,
    );
}

#[test]
fn numbers_and_places_have_ranges() {
    library(
        r#"
        FT.SEARCH i '@year:[(1982 +inf]' NOCONTENT            -> [1, "b:2"]
        FT.SEARCH i '@year:[1982]' NOCONTENT DIALECT 2        -> [1, "b:1"]
        FT.SEARCH i '@year != $y' NOCONTENT PARAMS 2 y 1982 DIALECT 2 -> [1, "b:2"]
        FT.SEARCH i '@year<=-$y' NOCONTENT PARAMS 2 y -1982 DIALECT 2 -> [1, "b:1"]
        FT.SEARCH i 'ismissing(@year)' NOCONTENT DIALECT 2    -> [1, "b:3"]
        FT.SEARCH i * NOCONTENT FILTER year 0 (2001           -> [1, "b:1"]
        FT.SEARCH i '@at:[-74 40.7 10 km]' NOCONTENT          -> [1, "b:1"]
        FT.SEARCH i * NOCONTENT GEOFILTER at -74 40.7 1 km    -> [0]
    "#,
    );
}

#[test]
fn the_dialects_bind_signs_and_fields_differently() {
    library(
        r#"
        FT.SEARCH i '-man tiger' LIMIT 0 0                    -> [3]
        FT.SEARCH i '-man tiger' LIMIT 0 0 DIALECT 2          -> [1]
        FT.SEARCH i '@title:pi tiger' LIMIT 0 0               -> [0]
        FT.SEARCH i '@title:pi tiger' LIMIT 0 0 DIALECT 2     -> [1]
        FT.SEARCH i '@nope:x' LIMIT 0 0                       -> [0]
        FT.SEARCH i 'a @nope:x' DIALECT 2                     -> -Unknown field at offset 2 near nope
        FT.SEARCH i '@tags:{a-b}'                             -> -Syntax error at offset 8 near -
        FT.SEARCH i '$p' NOCONTENT PARAMS 2 p 'tiger|man' DIALECT 2 -> [0]
        FT.EXPLAIN i 'runs -@tags:{a}' DIALECT 2              -> "INTERSECT {\n  UNION {\n    runs\n    +run(expanded)\n    run(expanded)\n  }\n  NOT{\n    TAG:@tags {\n      a\n    }\n  }\n}\n"
    "#,
    );
}

#[test]
fn results_are_sorted_paged_and_shaped() {
    library(
        r#"
        FT.SEARCH i * SORTBY year DESC RETURN 2 tags year     -> [3, "b:2", ["year", "2001", "tags", "adventure"], "b:1", ["year", "1982", "tags", "Sci-Fi, thriller"], "b:3", ["tags", "sport,adventure"]]
        FT.SEARCH i * SORTBY tags LIMIT 1 1 RETURN 3 year AS y WITHSORTKEYS -> [3, "b:2", "$adventure", ["y", "2001"]]
        FT.SEARCH i * SORTBY nope                             -> -Property `nope` not loaded nor in schema
        FT.SEARCH i runs RETURN 1 body HIGHLIGHT LIMIT 0 1 SORTBY year -> [2, "b:1", ["body", "a man <b>runs</b> for his life"]]
        FT.SEARCH i tiger RETURN 1 body SUMMARIZE LEN 3 HIGHLIGHT TAGS [ ] -> [1, "b:2", ["body", "a [tiger] in... "]]
        FT.SEARCH i tiger RETURN 1 title SUMMARIZE            -> [1, "b:2", ["title", "Life of Pi"]]
        HELLO 3                                               -> {...
        FT.SEARCH i tiger RETURN 1 year WITHSCORES SCORER DOCSCORE -> {attributes: [], format: STRING, results: [{id: "b:2", score: ,1, extra_attributes: {"year": "2001"}, values: []}], total_results: 1, warning: []}
    "#,
    );
}

#[test]
fn scores_follow_their_formulas() {
    // BM25STD: ln(1 + 1.5 / 1.5) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2)) = 0.83557...
    // TFIDF: floor(log2(1 + 3 / 1)) * 2 / 2.
    converse(
        r#"
        FT.CREATE i SCORE_FIELD s PAYLOAD_FIELD p SCHEMA t TEXT -> OK
        HSET 1 t "red red fox" p ab                           -> 2
        HSET 2 t fox s 0.5 p ac                               -> 3
        FT.SEARCH i red WITHSCORES NOCONTENT                  -> [1, "1", "0.83557...
        FT.SEARCH i red WITHSCORES NOCONTENT SCORER TFIDF     -> [1, "1", "2"]
        FT.SEARCH i red|fox WITHSCORES NOCONTENT SCORER DISMAX -> [2, "1", "2", "2", "1"]
        FT.SEARCH i 'fox ~red=>{$weight: 3}' WITHSCORES NOCONTENT SCORER DISMAX DIALECT 2 -> [2, "1", "7", "2", "1"]
        FT.SEARCH i fox WITHSCORES NOCONTENT SCORER DOCSCORE  -> [2, "1", "1", "2", "0.5"]
        FT.SEARCH i * WITHSCORES WITHPAYLOADS SCORER HAMMING PAYLOAD ac -> [2, "2", "1", "ac", ["t", "fox"], "1", "0.5", "ab", ["t", "red red fox"]]
    "#,
    );
}

#[test]
fn json_fields_may_have_several_values() {
    converse(
        r#"
        FT.CREATE j ON JSON SCHEMA $.name AS name TEXT $.tags[*] AS tags TAG $.sizes AS size NUMERIC $.ok AS ok TAG -> OK
        JSON.SET a $ '{"name":"Ann","tags":["x,y","z"],"sizes":[1,9],"ok":true}' -> OK
        JSON.SET b $ '{"name":null,"sizes":5}'                -> OK
        JSON.SET bad $ '{"sizes":"5"}'                        -> OK
        FT.SEARCH j '@size:[4 6]'                             -> [1, "b", ["$", "{\"name\":null,\"sizes\":5}"]]
        FT.SEARCH j '@tags:{x\,y} @ok:{true} @size:[9 9]' RETURN 3 name tags $.sizes -> [1, "a", ["name", "Ann", "tags", "x,y", "$.sizes", "[1,9]"]]
        FT.SEARCH j ann RETURN 1 tags DIALECT 3               -> [1, "a", ["tags", "[\"x,y\",\"z\"]"]]
        JSON.NUMINCRBY b $.sizes 10                           -> "[15]"
        FT.SEARCH j '@size:[4 6]'                             -> [0]
        FT.SEARCH j * LIMIT 0 0                               -> [2]
    "#,
    );
}

#[test]
fn vectors_are_found_by_count_and_by_radius() {
    converse(
        r#"
        FT.CREATE v SCHEMA t TAG l2 VECTOR HNSW 6 TYPE INT8 DIM 2 DISTANCE_METRIC L2 l2 AS cos VECTOR FLAT 6 TYPE UINT8 DIM 2 DISTANCE_METRIC COSINE -> OK
        HSET a t x l2 "\x03\x00"                              -> 2
        HSET b t y l2 "\x00\x01"                              -> 2
        HSET c t x l2 "\x05\x05"                              -> 2
        HSET short t x l2 "\x05"                              -> 2
        FT.SEARCH v '*=>[KNN 2 @l2 $q]' PARAMS 2 q "\x00\x00" SORTBY __l2_score RETURN 1 __l2_score DIALECT 2 -> [2, "b", ["__l2_score", "1"], "a", ["__l2_score", "9"]]
        FT.SEARCH v '(@t:{x})=>[KNN $k @l2 $q EF_RUNTIME 5 AS d]' PARAMS 4 q "\x00\x00" k 1 RETURN 2 t d DIALECT 2 -> [1, "a", ["d", "9", "t", "x"]]
        FT.SEARCH v '@cos:[VECTOR_RANGE 0.3 $q]=>{$YIELD_DISTANCE_AS: d} -@t:{y}' PARAMS 2 q "\x00\x02" RETURN 1 d DIALECT 2 -> [1, "c", ["d", "0.29289...
        FT.SEARCH v '*=>[KNN 2 @l2 $q]' PARAMS 2 q abc DIALECT 2 -> -Error parsing vector similarity query: query vector blob size (3) does not match index's expected size (2).
        FT.SEARCH v * LIMIT 0 0                               -> [3]
    "#,
    );
}

#[test]
fn a_json_vector_of_integers_takes_no_number_that_it_would_change() {
    converse(
        r#"
        FT.CREATE j ON JSON SCHEMA $.v AS v VECTOR FLAT 6 TYPE INT8 DIM 2 DISTANCE_METRIC L2 -> OK
        JSON.SET whole $ '{"v":[-128,127]}'     -> OK
        JSON.SET fraction $ '{"v":[1,2.5]}'     -> OK
        JSON.SET large $ '{"v":[1,128]}'        -> OK
        FT.SEARCH j * NOCONTENT                 -> [1, "whole"]
    "#,
    );
}

#[test]
fn the_filter_of_an_index_counts_the_conditions_that_a_document_can_answer() {
    converse(
        r#"
        FT.CREATE i FILTER "(@a == 1 && @b == 2) || @c > 0" SCHEMA a NUMERIC -> OK
        HSET first a 1 b 2      -> 2
        HSET second c 1         -> 1
        HSET neither a 1        -> 1
        FT.SEARCH i * NOCONTENT -> [2, "first", "second"]
    "#,
    );
}

#[test]
fn rarer_spellings_mean_what_they_do_to_redis() {
    converse(
        r#"
        FT.CREATE j ON JSON SCHEMA $t AS t TEXT INDEXEMPTY $.g AS g TAG -> OK
        JSON.SET j $ '{"t":["one","two",""],"g":"a\\1"}'       -> OK
        FT.SEARCH j 'one two' NOCONTENT SLOP 98                -> [0]
        FT.SEARCH j 'one two' NOCONTENT SLOP 99                -> [1, "j"]
        FT.SEARCH j %s% NOCONTENT                              -> [0]
        FT.SEARCH j %s% NOCONTENT DIALECT 2                    -> [1, "j"]
        FT.SEARCH j '@g:{"a\1"}' RETURN 1 __key DIALECT 2      -> [1, "j", ["__key", "j"]]
        FT.CREATE h SCHEMA n NUMERIC g TAG v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2 -> OK
        HSET 1 n 1.50 g common v c  -> 3
        HSET 2 g rare v b           -> 2
        HSET 3 g common v a         -> 2
        FT.SEARCH h '@n:[1 2]' RETURN 1 n                      -> [1, "1", ["n", "1.5"]]
        FT.SEARCH h '@n:[1 2]' SORTBY n                        -> [1, "1", ["n", "1.50", "g", "common", "v", "c"]]
        FT.SEARCH h '@n:[1 2]' NOCONTENT WITHSCORES SCORER TFIDF -> [1, "1", "0"]
        FT.SEARCH h '@g:{common|rare}' NOCONTENT               -> [3, "1", "2", "3"]
        FT.AGGREGATE h '*=>[KNN 2 @v $v AS d]' PARAMS 2 v a DIALECT 2 -> [2, ["d", "0"], ["d", "1"]]
    "#,
    );
}
