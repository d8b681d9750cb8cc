//! What the pops of lists and of sorted sets share: taking from the first of several keys, and
//! waiting for one.

use crate::clock::UnixMillis;
use crate::engine::Wait;
use crate::engine::prelude::*;
use crate::keyspace::{Kind, Stored};

/// One of the two ends of a collection.
pub trait PopEnd: Copy {
    type Collection: Stored;
    const KIND: Kind;

    fn parse(args: &mut Args) -> Result<Self>;

    /// Pops one item of a key that exists, and replies with both.
    fn pop_one(self, call: &mut Call, key: &[u8]) -> Result;

    /// Pops up to `count` items of a key that exists, replies with them and returns their number.
    fn pop_many(self, call: &mut Call, key: &[u8], count: usize) -> Result<usize>;

    /// The plain pop at this end, which names its keyspace event and its effect in the journal.
    fn command(self) -> &'static str;
}

/// BLPOP, BRPOP, BZPOPMIN and BZPOPMAX.
pub fn blocking_pop<E: PopEnd>(call: &mut Call, end: E) -> Result {
    let keys = call.args.split_off(call.args.len() - 1).ok_or(Error::SYNTAX)?;
    let deadline = call.timeout()?;
    let Some(key) = first_existing::<E::Collection>(call, keys.clone())? else {
        return call.block(wait_for(E::KIND, keys, deadline));
    };
    end.pop_one(call, key)?;
    call.txn.journal(|effect| effect.word(end.command()).word(key));
    Ok(())
}

/// LMPOP and ZMPOP.
pub fn multi_pop<E: PopEnd>(call: &mut Call) -> Result {
    if !MultiPop::<E>::parse(&mut call.args)?.attempt(call)? {
        call.reply.null_array();
    }
    Ok(())
}

/// BLMPOP and BZMPOP.
pub fn blocking_multi_pop<E: PopEnd>(call: &mut Call) -> Result {
    // The time-out comes first, but is checked last.
    let mut after_timeout = call.args.clone();
    after_timeout.next();
    let pop = MultiPop::<E>::parse(&mut after_timeout)?;
    let deadline = call.timeout()?;
    if pop.attempt(call)? { Ok(()) } else { call.block(wait_for(E::KIND, pop.keys, deadline)) }
}

/// Reads the count that may end LPOP, SPOP or ZPOPMIN.
pub fn optional_count(args: &mut Args) -> Result<Option<usize>> {
    match args.len() {
        0 => Ok(None),
        1 => args.count_or(0, Error::NOT_POSITIVE).map(Some),
        _ => Err(Error::SYNTAX),
    }
}

/// The first of these keys that exists, or WRONGTYPE if that holds no `T`.
fn first_existing<'a, T: Stored>(call: &mut Call, keys: Args<'a>) -> Result<Option<&'a [u8]>> {
    for key in keys {
        if let Some(entry) = call.txn.look_up(key, Access::Check) {
            return if entry.holds::<T>() { Ok(Some(key)) } else { Err(Error::WRONG_TYPE) };
        }
    }
    Ok(None)
}

pub fn wait_for(kind: Kind, keys: Args, deadline: Option<UnixMillis>) -> Wait {
    Wait { keys, kind, deadline, on_refusal: Reply::null_array }
}

struct MultiPop<'a, E> {
    keys: Args<'a>,
    end: E,
    count: usize,
}

impl<'a, E: PopEnd> MultiPop<'a, E> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let key_count = args.count_or(1, Error::new("ERR numkeys should be greater than 0"))?;
        let keys = args.split_off(key_count).ok_or(Error::SYNTAX)?;
        let end = E::parse(args)?;
        let mut count = 1;
        if args.len() > 1 && args.eat("COUNT") {
            count = args.count_or(1, Error::new("ERR count should be greater than 0"))?;
        }
        args.end()?;
        Ok(Self { keys, end, count })
    }

    /// Says whether there was anything to pop.
    fn attempt(&self, call: &mut Call) -> Result<bool> {
        let Some(key) = first_existing::<E::Collection>(call, self.keys.clone())? else {
            return Ok(false);
        };
        call.reply.array(2);
        call.reply.bulk(key);
        let count = self.end.pop_many(call, key, self.count)?;
        call.txn.journal(|effect| effect.word(self.end.command()).word(key).number(count));
        Ok(true)
    }
}
