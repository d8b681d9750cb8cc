//! Commands that count members, look one up, or draw some at random.

use super::bounds::{Bounds, By};
use super::{Listing, reply_with_score};
use crate::engine::prelude::*;
use crate::engine::sampling::{Population, Sample};
use crate::number::DoubleText;
use crate::values::SortedSet;
use crate::values::sorted_set::{Order, Scored};

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        Command::new(name, arity, READONLY | FAST, handler).key(1, RO | ACCESS)
    };
    vec![
        Command::new("zcard", 2, READONLY | FAST, zcard)
            .key(1, RO)
            .since("1.2.0")
            .syntax("key")
            .summary("Returns the size of a sorted set."),
        define("zcount", 4, |call| count(call, By::Score))
            .since("2.0.0")
            .syntax("key min:float max:float")
            .summary("Counts the members between two scores."),
        define("zlexcount", 4, |call| count(call, By::Lex))
            .since("2.8.9")
            .syntax("key min max")
            .summary("Counts the members between two names."),
        define("zscore", 3, zscore)
            .prefetches_member(2)
            .since("1.2.0")
            .syntax("key member")
            .summary("Returns a member's score."),
        define("zmscore", -3, zmscore)
            .prefetches_member(2)
            .since("6.2.0")
            .syntax("key member...")
            .summary("Returns the scores of several members."),
        define("zrank", -3, |call| rank(call, Order::Ascending))
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key member [WITHSCORE]")
            .summary("Returns how many members come before one."),
        define("zrevrank", -3, |call| rank(call, Order::Descending))
            .prefetches_member(2)
            .since("2.0.0")
            .syntax("key member [WITHSCORE]")
            .summary("Returns how many members come after one."),
        Command::new("zrandmember", -2, READONLY, zrandmember)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("6.2.0")
            .syntax("key [count:int [WITHSCORES]]")
            .summary("Returns members at random. A negative count allows repeats."),
    ]
}

fn zcard(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.count(call.txn.read::<SortedSet>(key)?.map_or(0, SortedSet::len));
    Ok(())
}

fn count(call: &mut Call, by: By) -> Result {
    let (key, bounds) = (call.args.key()?, Bounds::parse_ascending(by, &mut call.args)?);
    call.reply.count(call.txn.read(key)?.map_or(0, |set| bounds.ranks_in(set).len()));
    Ok(())
}

fn zscore(call: &mut Call) -> Result {
    let (key, member) = (call.args.key()?, call.args.bytes()?);
    reply_with_score(
        call.reply,
        call.txn.read::<SortedSet>(key)?.and_then(|set| set.score(member)),
    );
    Ok(())
}

fn zmscore(call: &mut Call) -> Result {
    let set = call.txn.read::<SortedSet>(call.args.key()?)?;
    call.reply.array(call.args.len());
    for member in call.args.rest() {
        reply_with_score(call.reply, set.and_then(|set| set.score(member)));
    }
    Ok(())
}

fn rank(call: &mut Call, order: Order) -> Result {
    let (key, member) = (call.args.key()?, call.args.bytes()?);
    if call.args.len() > 1 {
        return Err(call.wrong_arity());
    }
    let with_score = call.args.eat("WITHSCORE");
    call.args.end()?;
    let found = call.txn.read::<SortedSet>(key)?.and_then(|set| {
        let (rank, score) = set.rank_and_score(member)?;
        Some((if order == Order::Ascending { rank } else { set.len() - 1 - rank }, score))
    });
    match (found, with_score) {
        (None, false) => call.reply.null(),
        (None, true) => call.reply.null_array(),
        (Some((rank, _)), false) => call.reply.count(rank),
        (Some((rank, score)), true) => {
            call.reply.array(2);
            call.reply.count(rank);
            call.reply.double(score);
        }
    }
    Ok(())
}

fn zrandmember(call: &mut Call) -> Result {
    let key = call.args.key()?;
    if call.args.is_empty() {
        let drawn = call.txn.read(key)?.and_then(SortedSet::random);
        call.reply.bulk_or_null(drawn.map(|(member, _)| member));
        return Ok(());
    }
    let (sample, empty) = (Sample::parse(&mut call.args)?, SortedSet::default());
    let with_scores = sample.parse_doubling(&mut call.args, "WITHSCORES")?;
    let (set, listing) =
        (call.txn.read(key)?.unwrap_or(&empty), Listing::usual(with_scores, call.reply));
    listing.begin(call.reply, sample.size(set.len()));
    sample.draw(Listed { set, listing }, |scored| listing.add(call.reply, scored))
}

/// A sorted set as a reply will list it.
struct Listed<'a> {
    set: &'a SortedSet,
    listing: Listing,
}

impl<'a> Population for Listed<'a> {
    type Item = Scored<'a>;

    fn len(&self) -> usize {
        self.set.len()
    }

    fn all(&self) -> impl Iterator<Item = Scored<'a>> {
        self.set.iter()
    }

    fn random(&self) -> Scored<'a> {
        self.set.random().expect("the set is not empty")
    }

    fn name<'m>((member, _): &'m Scored<'a>) -> &'m [u8] {
        member
    }

    fn reply_bytes(&self, &(member, score): &Scored) -> usize {
        // A score brings its own framing, which the sample does not count.
        const SCORE_FRAMING: usize = "$1\r\n\r\n".len();
        let score_bytes = || DoubleText::new(score).len() + SCORE_FRAMING;
        member.len() + if self.listing == Listing::Members { 0 } else { score_bytes() }
    }
}
