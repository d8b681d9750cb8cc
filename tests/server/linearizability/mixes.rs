//! What the clients choose from, in the notation of [`Template`].

use super::plan::Grouping::*;
use super::plan::Mix;
use super::plan::Template::{self, *};

const STRINGS: &[Template] = &[
    Alone("GET S1"),
    Alone("SET S1 #"),
    Alone("INCR S1"),
    Alone("DEL S1 S2"),
    Alone("MSET S1 # S2 # S3 #"),
    Alone("MGET S1 S2 S3 S4"),
    Alone("RENAME S1 S2"),
];

/// A mix must pop as much as it pushes: each order of unread items is a state for the checker to try.
const LISTS: &[Template] = &[
    Alone("RPUSH L1 #"),
    Alone("LPOP L1"),
    Alone("LPOP L1"),
    Alone("LMOVE L1 L2 LEFT RIGHT"),
    Alone("LRANGE L1 0 -1"),
];

const SETS: &[Template] = &[
    Alone("SADD Z1 M1 M2"),
    Alone("SMOVE Z1 Z2 M1"),
    Alone("SINTERSTORE Z1 Z2 Z3"),
    Alone("SMISMEMBER Z1 1 2 3"),
];

/// Not beside expiry: it counts a key that has expired until that is deleted, as Redis does.
const COUNTING: &[Template] = &[Alone("DBSIZE")];

pub const COMMANDS: Mix = Mix::of(&[
    STRINGS,
    LISTS,
    SETS,
    COUNTING,
    &[Alone("MSETNX S1 # S2 #"), Alone("EXISTS S1 S2 L1 Z1"), Alone("DBSIZE")],
]);

pub const TRANSACTIONS: Mix = Mix::of(&[
    STRINGS,
    COUNTING,
    &[
        Group(Multi, "INCR S1; INCR S2"),
        Group(Multi, "GET S1; GET S2; GET S3"),
        Group(Multi, "DEL S1; DBSIZE; SET S2 #"),
        Group(Multi, "DEL S1; SET S1 #; DEL S2"),
        Watching("S1", "SET S1 #"),
        Watching("S1 S2", "INCR S3; GET S1"),
    ],
]);

pub const SCRIPTS: Mix = Mix::of(&[
    STRINGS,
    COUNTING,
    &[
        Group(ConfinedScript, "INCR S1"),
        Group(ConfinedScript, "INCR S1; INCR S2"),
        Group(ConfinedScript, "GET S1; DEL S1; SET S2 #; GET S3"),
        Group(RoamingScript, "INCR S1; INCR S2"),
        Group(RoamingScript, "GET S1; DEL S1; SET S2 #; GET S3"),
        Group(RoamingScript, "DEL S1; DBSIZE; SET S1 #"),
        Watching("S1", "INCR S2"),
    ],
]);

pub const BLOCKING: Mix = Mix::of(&[
    LISTS,
    COUNTING,
    &[
        Blocking("BLPOP L1 0"),
        Blocking("BLPOP L1 0"),
        Blocking("BLPOP L1 L2 0"),
        Blocking("BLPOP L1 L2 0"),
        Blocking("BLMOVE L1 L2 LEFT RIGHT 0"),
        Alone("RPUSH L1 # #"),
        Group(Multi, "RPUSH L1 #; LPOP L1; DEL S1"),
        Group(ConfinedScript, "RPUSH L1 #; INCR S1"),
        Group(RoamingScript, "RPUSH L1 #; LPOP L2"),
    ],
]);

pub const EXPIRY: Mix = Mix {
    shared: &[&[
        Alone("GET S1"),
        Alone("INCR S1"),
        Alone("PERSIST S1"),
        Alone("RENAME S1 S2"),
        Alone("MGET S1 S2 S3 S4"),
        Group(Multi, "GET S1; INCR S2; GET S3"),
        Group(ConfinedScript, "GET S1; GET S2; GET S3; GET S4"),
        Group(RoamingScript, "GET S1; GET S2; GET S3; GET S4"),
        Watching("S1", "GET S2"),
    ]],
    timekeeper: &[
        Tick,
        Tick,
        Tick,
        // It queues with the others' scripts, so that the ticks are spread among those.
        Group(RoamingScript, "SET S1 # PXAT @; SET S2 # PXAT @; SET S3 # PXAT @; SET S4 # PXAT @"),
        Group(RoamingScript, "SET S1 # PXAT @; SET S2 # PXAT @; SET S3 # PXAT @; SET S4 # PXAT @"),
        Alone("SET S1 # PXAT @"),
        Alone("PEXPIREAT S1 @"),
        Group(Multi, "SET S1 # PXAT @; SET S2 # PXAT @; SET S3 # PXAT @"),
    ],
};
