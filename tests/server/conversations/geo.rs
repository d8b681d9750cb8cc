use crate::script::{converse, converse_with};

const SICILY: &str = "GEOADD g 13.361389 38.115556 Palermo 15.087269 37.502669 Catania -> 2";

fn converse_about_sicily(script: &str) {
    converse(&format!("{SICILY}{script}"));
}

#[test]
fn a_place_is_a_member_of_a_sorted_set() {
    converse_about_sicily(
        r#"
        ZSCORE g Palermo           -> "3479099956230698"
        GEOPOS g Palermo Rome      -> [["13.361389338970184", "38.1155563954963"], nil-array]
        GEOHASH g Palermo Rome     -> ["sqc8b49rny0", nil]
        GEODIST g Palermo Catania  -> "166274.1516"
        GEODIST g Palermo Catania mi -> "103.3182"
        GEODIST g Palermo Palermo  -> "0.0000"
        GEODIST g Palermo Rome     -> nil
        GEOADD g XX CH 13 38 Palermo 12 42 Rome -> 1
        GEOADD g 12 42 Rome 0 86 Pole -> -ERR invalid longitude,latitude pair 0.000000,86.000000
        GEOADD g NX XX 12 42 Rome  -> -ERR syntax error
        ZCARD g                    -> 2
    "#,
    );
}

#[test]
fn a_search_covers_a_circle_or_a_box() {
    converse_about_sicily(
        r#"
        GEOSEARCH g FROMLONLAT 15 37 BYRADIUS 200 km ASC -> ["Catania", "Palermo"]
        GEOSEARCH g FROMLONLAT 15 37 BYBOX 400 200 km -> ["Catania"]
        GEORADIUS g 15 37 200 km COUNT 1 WITHHASH WITHDIST -> [["Catania", "56.4413", 3479447370796909]]
        GEORADIUS g 15 37 200 km COUNT 1 ANY -> ["Palermo"]
        GEORADIUSBYMEMBER g Palermo 0 m -> ["Palermo"]
        GEORADIUSBYMEMBER g Rome 1 m -> -ERR could not decode requested zset member
        GEOSEARCH none FROMMEMBER Rome BYRADIUS 1 m -> []
        GEOSEARCH g FROMMEMBER Palermo BYRADIUS 1 yd -> -ERR unsupported unit...
        HELLO 3                    -> {...
        GEORADIUS g 13 38 50 km WITHCOORD -> [["Palermo", [,13.361389338970184, ,38.1155563954963]]]
    "#,
    );
}

#[test]
fn a_search_crosses_the_date_line() {
    converse(
        r#"
        GEOADD g 179.9 0 west -179.9 0 east -> 2
        GEORADIUSBYMEMBER g west 30 km DESC -> ["east", "west"]
    "#,
    );
}

#[test]
fn a_search_can_store_places_or_distances() {
    let script = r#"
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        GEORADIUS g 15 37 100 km STORE ignored STOREDIST store -> 1
        2:                         -> ["pmessage", "*", "__keyspace@0__:store", "georadiusstore"]
        ZRANGE store 0 -1 WITHSCORES -> ["Catania", "56.4412578701582"]
        GEOSEARCHSTORE g g FROMMEMBER Palermo BYRADIUS 1 km -> 1
        2:                         -> ["pmessage", "*", "__keyspace@0__:g", "geosearchstore"]
        GEORADIUS g 0 0 1 m STORE store -> 0
        2:                         -> ["pmessage", "*", "__keyspace@0__:store", "del"]
        EXISTS ignored store       -> 0
        GEORADIUS_RO g 0 0 1 m STORE store -> -ERR syntax error
    "#;
    converse_with("notify-keyspace-events Kgz", &format!("{SICILY}{script}"));
}

#[test]
fn a_stored_search_orders_zero_and_minus_zero_alike() {
    converse_with(
        "zset-max-listpack-entries 0",
        r#"
        ZADD from 0 a -0 b 0 c                                -> 3
        GEOSEARCHSTORE to from FROMMEMBER a BYRADIUS 1 km     -> 3
        ZRANGE to 0 -1                                        -> ["a", "b", "c"]
        ZREM to b                                             -> 1
    "#,
    );
}
