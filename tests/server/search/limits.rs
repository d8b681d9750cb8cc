use super::following::add_documents;
use crate::script::Conversation;

#[test]
fn what_would_take_without_end_gets_an_error() {
    let mut conversation = Conversation::new("search-max-prefix-expansions 100");
    let client = conversation.client('1');
    client.expect(
        "FT.CREATE i SCHEMA n NUMERIC t TEXT v VECTOR HNSW 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2",
        "OK",
    );
    add_documents(client, 0..200);
    for (opening, dialect) in
        ["(", "-", "~", "@t:"].into_iter().flat_map(|it| [(it, "1"), (it, "2")])
    {
        let reply = client.call(&["FT.SEARCH", "i", &opening.repeat(100_000), "DIALECT", dialect]);
        assert_eq!(reply.text(), "The query is nested more than 500 deep");
    }
    for opening in ["(", "!", "-", "2^", "abs("] {
        let reply = client.call(&["FT.AGGREGATE", "i", "*", "FILTER", &opening.repeat(100_000)]);
        assert_eq!(reply.text(), "The expression is nested more than 128 deep");
    }
    let deepest = format!("{}all{}", "(-word0 ".repeat(490), ")".repeat(490));
    client.expect(&format!("FT.SEARCH i '{deepest}' LIMIT 0 0 DIALECT 2 TIMEOUT 0"), "[199]");
    let doubling = "APPLY 'format(\"%s%s\", @t, @t)' AS t ".repeat(60);
    conversation.play(&format!(
        r#"
        FT.SEARCH i word*                       -> -Max prefix expansions limit was reached...
        FT.SEARCH i %%%word1%%%                 -> -Max prefix expansions limit was reached...
        FT.SEARCH i * LIMIT 0 1000001           -> -LIMIT exceeds maximum of 1000000
        FT.SEARCH i '*=>[KNN 99999999999 @v $q]' PARAMS 2 q a DIALECT 2 -> [0]
        FT.AGGREGATE i word1 {doubling} TIMEOUT 0 -> -The result of format is too long
        FT.CREATE j SCHEMA v VECTOR FLAT 6 TYPE INT8 DIM 65537 DISTANCE_METRIC L2 -> -Bad arguments for vector similarity `DIM`...
    "#
    ));
}

#[test]
fn a_query_that_runs_out_of_time_never_gives_a_part() {
    let mut conversation = Conversation::new("");
    // Every row is in 10^12 groups.
    let lists = String::from_iter(
        (0..12).map(|n| format!("APPLY 'split(\"0,1,2,3,4,5,6,7,8,9\")' AS k{n} ")),
    );
    let keys = String::from_iter((0..12).map(|n| format!("@k{n} ")));
    let endless = format!("FT.AGGREGATE i * {lists} GROUPBY 12 {keys} TIMEOUT 1");
    conversation.play(&format!(
        r#"
        FT.CREATE i SCHEMA n NUMERIC            -> OK
        HSET k n 1                              -> 1
        {endless}                               -> -Timeout limit was reached
        FT.CONFIG SET ON_TIMEOUT RETURN         -> OK
        FT.CONFIG GET on_timeout                -> [[ON_TIMEOUT, return]]
        {endless}                               -> [0]
    "#
    ));
}
