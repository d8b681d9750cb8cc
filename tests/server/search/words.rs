use crate::script::converse;

#[test]
fn synonyms_and_sounds_match_too() {
    converse(
        r#"
        FT.CREATE i STOPWORDS 1 Mr SCHEMA t TEXT PHONETIC dm:en -> OK
        HSET 1 t "the boy Jon"                  -> 1
        FT.SEARCH i john NOCONTENT              -> [1, "1"]
        FT.SEARCH i 'john=>{$phonetic: false}'  -> [0]
        FT.SEARCH i 'mr the' NOCONTENT          -> [1, "1"]
        FT.SYNUPDATE i young Boy child          -> OK
        FT.SEARCH i child NOCONTENT             -> [1, "1"]
        FT.SYNDUMP i                            -> ["boy", ["young"], "child", ["young"]]
    "#,
    );
}

#[test]
fn case_is_folded_and_escapes_are_kept_in_any_language() {
    converse(
        r#"
        FT.CREATE i LANGUAGE german SCHEMA t TEXT INDEXEMPTY -> OK
        HSET 1 t 'ÄPFEL Häuser a\.b'            -> 1
        HSET 2 t ""                             -> 1
        FT.SEARCH i 'äpfel haus' NOCONTENT      -> [1, "1"]
        FT.SEARCH i '@t:"a\.b"' NOCONTENT       -> [1, "1"]
        FT.SEARCH i $w NOCONTENT PARAMS 2 w 'A\.b' DIALECT 2 -> [1, "1"]
        FT.SEARCH i '@t:""' NOCONTENT DIALECT 2 -> [1, "2"]
        FT.SEARCH i x LANGUAGE chinese          -> -Ruddle does not support the language chinese
    "#,
    );
}

#[test]
fn misspelt_words_get_corrections() {
    converse(
        r#"
        FT.CREATE i SCHEMA t TEXT               -> OK
        HSET 1 t "hello world"                  -> 1
        HSET 2 t help                           -> 1
        FT.DICTADD d helm wrld helm             -> 2
        FT.SPELLCHECK i 'helo world'            -> [[TERM, "helo", [["0.5", "hello"], ["0.5", "help"]]]]
        FT.SPELLCHECK i 'hels wrld' TERMS INCLUDE d -> [[TERM, "hels", [["0.5", "help"], ["0", "helm"]]], [TERM, "wrld", [["0.5", "world"], ["0", "wrld"]]]]
        FT.SPELLCHECK i wrld TERMS EXCLUDE d    -> []
        FT.DICTDEL d helm nope                  -> 1
        FT.DICTDUMP d                           -> ["wrld"]
    "#,
    );
}

#[test]
fn corrections_come_from_the_fields_that_the_query_names() {
    converse(
        r#"
        FT.CREATE i SCHEMA title TEXT body TEXT -> OK
        HSET 1 title hello body help            -> 2
        HSET 2 title held body hello            -> 2
        FT.DICTADD d help helm                  -> 2
        FT.SPELLCHECK i @title:helo             -> [[TERM, "helo", [["1", "hello"], ["0.5", "held"]]]]
        FT.SPELLCHECK i @body:helo              -> [[TERM, "helo", [["1", "hello"], ["0.5", "help"]]]]
        FT.SPELLCHECK i @title|body:helo        -> [[TERM, "helo", [["1", "hello"], ["0.5", "held"], ["0.5", "help"]]]]
        FT.SPELLCHECK i @title:helo TERMS INCLUDE d -> [[TERM, "helo", [["1", "hello"], ["0.5", "held"], ["0", "helm"]]]]
        FT.SPELLCHECK i @title:help             -> []
        FT.SPELLCHECK i helo SLOP 1             -> -Unknown argument `SLOP`
    "#,
    );
}

#[test]
fn suggestions_complete_a_prefix() {
    converse(
        r#"
        FT.SUGADD s Hello 1 PAYLOAD p           -> 1
        FT.SUGADD s "hello world" 1             -> 2
        FT.SUGGET s HEL WITHPAYLOADS            -> ["Hello", "p", "hello world", nil]
        FT.SUGADD s "hello world" 5 INCR        -> 2
        FT.SUGGET s hel MAX 1 WITHSCORES        -> ["hello world", "2"]
        FT.SUGGET s hal                         -> []
        FT.SUGGET s hal FUZZY MAX 1             -> ["hello world"]
        FT.SUGDEL s Hello                       -> 1
        FT.SUGDEL s "hello world"               -> 1
        EXISTS s                                -> 0
    "#,
    );
}
