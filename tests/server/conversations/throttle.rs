//! CL.THROTTLE. Its reply is: limited, limit, remaining, seconds until a retry, seconds until full.

use crate::script::{converse, converse_with};

#[test]
fn a_burst_is_allowed_and_then_the_rate() {
    converse(
        r#"CL.THROTTLE k 15 30 60     -> [0, 16, 15, -1, 2]
        GET k                         -> "1800000002000000000"
        CL.THROTTLE k 15 30 60 15     -> [0, 16, 0, -1, 32]
        CL.THROTTLE k 15 30 60        -> [1, 16, 0, 2, 32]
        after 1999ms
        CL.THROTTLE k 15 30 60        -> [1, 16, 0, 1, 31]
        after 1ms
        CL.THROTTLE k 15 30 60 2      -> [1, 16, 1, 2, 30]
        CL.THROTTLE k 15 30 60        -> [0, 16, 0, -1, 32]
        PTTL k                        -> 32000
        after 32001ms
        DBSIZE                        -> 0"#,
    );
}

#[test]
fn a_look_or_a_hopeless_request_stores_nothing() {
    converse(
        "CL.THROTTLE k 4 1 1 0   -> [0, 5, 5, -1, 0]
         CL.THROTTLE k 4 1 1 6   -> [1, 5, 5, -1, 0]
         CL.THROTTLE k 4 1 1 9223372036854775807 -> [1, 5, 5, -1, 0]
         DBSIZE                  -> 0",
    );
}

#[test]
fn a_negative_quantity_gives_back_no_more_than_was_taken() {
    converse(
        "CL.THROTTLE k 4 1 10 5   -> [0, 5, 0, -1, 50]
         CL.THROTTLE k 4 1 10 -2  -> [0, 5, 2, -1, 30]
         PTTL k                   -> 30000
         CL.THROTTLE k 4 1 10 -4  -> [0, 5, 5, -1, 0]
         DBSIZE                   -> 0
         CL.THROTTLE k 4 1 10 -9223372036854775808 -> [0, 5, 5, -1, 0]
         CL.THROTTLE k 4 1 10 6   -> [1, 5, 5, -1, 0]",
    );
}

#[test]
fn what_is_given_back_reaches_the_append_only_file() {
    converse_with(
        "appendonly yes",
        "CL.THROTTLE some 4 1 10 5   -> [0, 5, 0, -1, 50]
         CL.THROTTLE some 4 1 10 -2  -> [0, 5, 2, -1, 30]
         CL.THROTTLE all 4 1 10 5    -> [0, 5, 0, -1, 50]
         CL.THROTTLE all 4 1 10 -5   -> [0, 5, 5, -1, 0]
         DEBUG LOADAOF               -> OK
         PTTL some                   -> 30000
         EXISTS all                  -> 0",
    );
}

#[test]
fn rates_above_one_a_millisecond_count_exactly() {
    converse(
        "CL.THROTTLE k 9 5000 1 10  -> [0, 10, 0, -1, 1]
         after 1ms
         CL.THROTTLE k 9 5000 1     -> [0, 10, 4, -1, 1]",
    );
}

#[test]
fn bad_arguments_and_values_are_refused() {
    converse(
        "CL.THROTTLE k -1 1 1    -> -ERR value is out of range...
         CL.THROTTLE k 1 0 1     -> -ERR value is out of range...
         CL.THROTTLE k 1 1 0     -> -ERR value is out of range...
         CL.THROTTLE k 1 1 1 x   -> -ERR value is not an integer or out of range
         CL.THROTTLE k 1 1 1 1 1 -> -ERR syntax error
         CL.THROTTLE k 1 1000000001 1 -> -ERR the rate is above one action a nanosecond
         CL.THROTTLE k 9223372036854775806 1 9223372036854775807 -> -ERR the burst would take over 292 years to refill
         SET k text              -> OK
         CL.THROTTLE k 1 1 1     -> -ERR value is not an integer or out of range
         RPUSH l x               -> 1
         CL.THROTTLE l 1 1 1     -> -WRONGTYPE...",
    );
}
