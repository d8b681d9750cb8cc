use crate::script::{Conversation, converse};

fn shop() -> Conversation {
    let mut conversation = Conversation::new("search-index-cursor-limit 2");
    conversation.play(
        r#"
        FT.CREATE i SCHEMA name TEXT kind TAG SORTABLE price NUMERIC v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2 -> OK
        HSET 1 name "red apple" kind Fruit price 2 v "\x01" day 86400 -> 5
        HSET 2 name "green apple" kind fruit price 4 v "\x05" -> 4
        HSET 3 name "red pepper" kind veg price 9 v "\x00"    -> 4
    "#,
    );
    conversation
}

#[test]
fn groups_are_reduced() {
    shop().play(
        r#"
        FT.AGGREGATE i * GROUPBY 1 @kind REDUCE COUNT 0 REDUCE AVG 1 @price AS mean SORTBY 2 @mean DESC -> [2, ["kind", "veg", "__generated_aliascount", "1", "mean", "9"], ["kind", "fruit", "__generated_aliascount", "2", "mean", "3"]]
        FT.AGGREGATE i * GROUPBY 0 REDUCE SUM 1 price REDUCE QUANTILE 2 @price 0.5 AS median REDUCE STDDEV 1 @price AS s -> [1, ["__generated_aliassumprice", "15", "median", "4", "s", "3.60555127546"]]
        FT.AGGREGATE i apple GROUPBY 0 REDUCE TOLIST 1 @__key AS keys REDUCE FIRST_VALUE 4 @name BY @price DESC AS dearest -> [1, ["keys", ["1", "2"], "dearest", "green apple"]]
        FT.AGGREGATE i * APPLY 'split(@name, " ")' AS word GROUPBY 1 @word REDUCE COUNT 0 AS n FILTER '@n > 1' -> [2, ["word", "red", "n", "2"], ["word", "apple", "n", "2"]]
        FT.AGGREGATE i * GROUPBY 1 @kind APPLY @price AS p    -> -Property `price` not loaded nor in schema
    "#,
    );
}

#[test]
fn expressions_compute_and_filter() {
    shop().play(
        r#"
        FT.AGGREGATE i * LOAD 3 @name AS n FILTER '@price * 2 ^ 2 > 10 && !startswith(@n, "red")' -> [1, ["n", "green apple", "price", "4"]]
        FT.AGGREGATE i * LOAD 1 day FILTER exists(@day) APPLY 'format("%s: %s", timefmt(@day), dayofweek(@day))' AS d -> [1, ["day", "86400", "d", "1970-01-02T00:00:00Z: 5"]]
        FT.AGGREGATE i pepper APPLY 'case(@price % 2, upper(substr(@name, -6, 3)), 0)' AS x -> [1, ["price", "9", "name", "red pepper", "x", "PEP"]]
        FT.AGGREGATE i * LOAD 1 day APPLY '@day + 1' AS d     -> -Could not find the value for a parameter name...
        FT.AGGREGATE i * LOAD * SORTBY 2 @price DESC LIMIT 1 1 -> [3, ["price", "4", "name", "green apple", "kind", "fruit", "v", "\x05"]]
        FT.AGGREGATE i '*=>[KNN 1 @v $q AS d]' ADDSCORES PARAMS 2 q "\x07" DIALECT 2 -> [1, ["d", "4", "__score", "0"]]
    "#,
    );
}

#[test]
fn from_dialect_3_steps_go_by_the_first_value_of_a_path_and_show_all() {
    converse(
        r#"
        FT.CREATE j ON JSON SCHEMA $.t[*] AS t TAG $.t AS list TAG $.n AS n NUMERIC $.n AS s NUMERIC SORTABLE -> OK
        JSON.SET a $ '{"t":["x","y"],"n":[10,1]}'   -> OK
        JSON.SET b $ '{"t":["x"],"n":9}'            -> OK
        JSON.SET c $ '{"t":[],"n":[2,30]}'          -> OK
        FT.AGGREGATE j * GROUPBY 1 @t REDUCE SUM 1 @n AS sum DIALECT 2    -> [2, ["t", "x", "sum", "19"], ["t", nil, "sum", "2"]]
        FT.AGGREGATE j * GROUPBY 1 @t REDUCE SUM 1 @n AS sum DIALECT 3    -> [2, ["t", "[\"x\",\"y\"]", "sum", "19"], ["t", nil, "sum", "2"]]
        FT.AGGREGATE j * GROUPBY 1 @list REDUCE TOLIST 1 @n AS l DIALECT 3 -> [2, ["list", "[[\"x\",\"y\"]]", "l", ["[[10,1]]", "[9]"]], ["list", nil, "l", ["[[2,30]]"]]]
        FT.AGGREGATE j @t:{y} LOAD 1 @t APPLY upper(@t) AS u DIALECT 3    -> [1, ["t", "[\"x\",\"y\"]", "u", "X"]]
        FT.AGGREGATE j @t:{y} APPLY @n AS m APPLY '@n + 1' AS n DIALECT 3 -> [1, ["n", "11", "m", "[[10,1]]"]]
        FT.AGGREGATE j * FILTER '@n > 5' DIALECT 3                        -> [2, ["n", "[[10,1]]"], ["n", "[9]"]]
        FT.AGGREGATE j * LOAD 1 @n SORTBY 1 @n DIALECT 4                  -> [3, ["n", "[[2,30]]"], ["n", "[9]"], ["n", "[[10,1]]"]]
        FT.AGGREGATE j * SORTBY 1 @s DIALECT 3                            -> [3, ["s", "[[2,30]]"], ["s", "9"], ["s", "[[10,1]]"]]
        FT.SEARCH j @t:{y} SORTBY list WITHSORTKEYS NOCONTENT DIALECT 3   -> [1, "a", "$x"]
    "#,
    );
}

#[test]
fn a_cursor_pages_until_it_is_read_closed_or_idle() {
    let mut conversation = shop();
    let client = conversation.client('1');
    let mut open = || client.ask("FT.AGGREGATE i * LOAD 1 @__key WITHCURSOR COUNT 2 MAXIDLE 1000");
    let [first, second, third] = [open(), open(), open()];
    assert_eq!(first.items()[0].to_string(), r#"[2, ["__key", "1"], ["__key", "2"]]"#);
    assert_eq!(third.text(), "INDEX_CURSOR_LIMIT of 2 has been reached for an index");
    let [first, second] = [first, second].map(|reply| reply.items()[1].integer());
    conversation.play(&format!(
        r#"
        FT.CURSOR READ i {first}    -> [[1, ["__key", "3"]], 0]
        FT.CURSOR DEL i {first}     -> -Cursor does not exist
        after 1001ms
        FT.CURSOR READ i {second}   -> -Cursor not found, id: {second}
    "#
    ));
}

#[test]
fn text_and_vectors_are_ranked_together() {
    // 1 is first by text and second by vector, and 3 is only first by vector: 1/2 + 1/3, and 1/2.
    shop().play(
        r#"
        FT.HYBRID i SEARCH apple VSIM @v $q KNN 2 K 2 COMBINE RRF 2 CONSTANT 1 LIMIT 0 2 PARAMS 2 q "\x00" -> [total_results, 3, results, [["__key", "1", "__score", "0.833333333333"], ["__key", "3", "__score", "0.5"]], warnings, [], execution_time, ...
        FT.HYBRID i SEARCH pepper SCORER DISMAX YIELD_SCORE_AS t VSIM @v $q RANGE 2 RADIUS 1 FILTER '@kind:{fruit}' COMBINE LINEAR 6 ALPHA 1 BETA 4 YIELD_SCORE_AS s LOAD 1 @price PARAMS 2 q "\x00" -> [total_results, 2, results, [["s", "2", "price", "2"], ["t", "1", "s", "1", "price", "9"]], ...
        FT.HYBRID i SEARCH pepper VSIM @v $q KNN 2 K 1 COMBINE RRF 2 CONSTANT 1 PARAMS 2 q "\x01" -> [total_results, 2, results, [["__key", "1", "__score", "0.5"], ["__key", "3", "__score", "0.5"]], ...
        FT.PROFILE i SEARCH QUERY pepper NOCONTENT -> [[1, "3"], [Shards, [[Total profile time, ...
    "#,
    );
}
