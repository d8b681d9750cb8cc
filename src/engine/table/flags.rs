//! The flags of a command and of its keys, as constants short enough for a definition.

macro_rules! flags {
    ($(#[$doc:meta])* $name:ident { $($(#[$flag_doc:meta])* $flag:ident = $bit:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Default, PartialEq, Eq)]
            pub struct $name: u64 {
                $(const $flag = 1 << $bit;)*
            }
        }
        $($(#[$flag_doc])* pub const $flag: $name = $name::$flag;)*
    };
}

flags! {
    /// The first are Redis's, in the order in which COMMAND INFO reports them. The rest are ours.
    Flags {
        WRITE = 0,
        READONLY = 1,
        DENYOOM = 2,
        MODULE = 35,
        ADMIN = 3,
        PUBSUB = 4,
        NOSCRIPT = 5,
        BLOCKING = 6,
        LOADING = 7,
        STALE = 8,
        SKIP_MONITOR = 9,
        SKIP_SLOWLOG = 10,
        FAST = 11,
        NO_AUTH = 12,
        NO_MANDATORY_KEYS = 13,
        NO_ASYNC_LOADING = 48,
        NO_MULTI = 14,
        MOVABLEKEYS = 15,
        ALLOW_BUSY = 31,
        ASKING = 57,

        /// Needs the token, and takes shards as it goes.
        LOCKS_ON_DEMAND = 16,
        /// Needs every shard.
        ALL_SHARDS = 17,
        /// Needs those two only inside a transaction or a script. Alone, it takes what it must itself.
        LOCKS_LESS_ALONE = 34,
        /// Publishes or changes subscriptions, so it needs the channels' lock.
        CHANNELS = 18,
        /// Runs the queued transaction, and so needs its locks.
        RUNS_QUEUE = 19,
        /// Runs at once inside MULTI.
        NOT_QUEUED = 20,
        /// Allowed to a RESP2 subscriber.
        WHILE_SUBSCRIBED = 21,
        /// Replies with pushes, which CLIENT REPLY does not silence.
        PUSHES = 22,
        /// Allowed only by `enable-debug-command`.
        FOR_DEBUGGING = 23,
        /// In this ACL category, although its group and flags do not imply it.
        ACL_DANGEROUS = 24,
        ACL_ADMIN = 32,
        ACL_KEYSPACE = 25,
        ACL_CONNECTION = 26,
        /// In the categories of sets, sorted sets and lists alike.
        ACL_COLLECTIONS = 27,
        /// No write, yet it may reach the journal, so it waits out a pause of writes.
        MAY_REPLICATE = 28,
        RUNS_SCRIPT = 29,
        /// Runs during CLIENT PAUSE, which under a frozen clock would otherwise never end.
        IGNORES_PAUSE = 49,
        /// Fails if the server is unable to take writes or to follow its primary, as PING does.
        CHECKS_HEALTH = 33,
        /// Needs no lock while a script is busy.
        INTERRUPTS = 30,
    }
}

/// For a command that may [learn of further keys](crate::keyspace::Transaction::lock_further) as
/// it runs.
pub const FURTHER_KEYS: Flags = LOCKS_ON_DEMAND.union(LOCKS_LESS_ALONE);

impl Flags {
    pub const REPORTED: Self = Self::from_bits_truncate(0xffff)
        .union(ALLOW_BUSY)
        .union(NO_ASYNC_LOADING)
        .union(ASKING)
        .union(MODULE);
}

flags! {
    /// What a command does with a key, in the terms of Redis's key specifications.
    KeyFlags {
        RO = 0,
        RW = 1,
        OW = 2,
        RM = 3,
        ACCESS = 4,
        UPDATE = 5,
        INSERT = 6,
        DELETE = 7,
        /// A shard channel: clusters route it like a key, but it is none.
        NOT_KEY = 8,
        VARIABLE_FLAGS = 9,
        /// Clients may miss keys if they go by the specification.
        INCOMPLETE = 10,
    }
}
