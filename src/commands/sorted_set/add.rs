//! ZADD and ZINCRBY.

use smallvec::SmallVec;

use super::reply_with_score;
use crate::engine::prelude::*;
use crate::number::parse_double;
use crate::values::SortedSet;

/// A member and its score, as a request has them.
type Given<'a> = (&'a [u8], f64);

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("zadd", -4, WRITE | DENYOOM | FAST, |call| add(call, Options::empty()))
            .key(1, RW | UPDATE)
            .since("1.2.0")
            .syntax("key [NX|XX] [GT|LT] [CH] [INCR] (score:float member)...")
            .summary("Adds members to a sorted set, or changes their scores."),
        Command::new("zincrby", 4, WRITE | DENYOOM | FAST, |call| add(call, Options::INCR))
            .key(1, RW | ACCESS | UPDATE)
            .prefetches_member(3)
            .since("1.2.0")
            .syntax("key increment:int member")
            .summary("Adds to a member's score, which starts at zero."),
    ]
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Options: u8 {
        /// Only add.
        const NX = 1;
        /// Only change.
        const XX = 1 << 1;
        /// Change a score only upwards.
        const GT = 1 << 2;
        /// Change a score only downwards.
        const LT = 1 << 3;
        /// Count the changed members along with the added.
        const CH = 1 << 4;
        /// Add to the score, and reply with the sum.
        const INCR = 1 << 5;
    }
}

#[inline]
fn add(call: &mut Call, implied: Options) -> Result {
    let key = call.args.key()?;
    let options = implied | Options::parse(&mut call.args, Options::all());
    let members = parse_members(&mut call.args, options)?;
    add_members(call, key, &members, options)
}

#[inline]
pub fn add_members(call: &mut Call, key: &[u8], members: &[Given], options: Options) -> Result {
    let (limits, is_increment) =
        (call.txn.config().sorted_set_packing, options.contains(Options::INCR));
    call.txn.write(key, |handle| {
        let set = handle.get_or_create::<SortedSet>()?;
        set.prepare_for(members.len(), limits);
        let (old_len, mut changes, mut outcome) = (set.len(), 0, None);
        for &(member, operand) in members {
            set.update(member, limits, |old| {
                outcome = options.new_score(old, operand);
                outcome.filter(|&new| !new.is_nan() && Some(new) != old).inspect(|_| changes += 1)
            });
        }
        match outcome {
            Some(sum) if sum.is_nan() => {
                return Err(Error::new("ERR resulting score is not a number (NaN)"));
            }
            _ if is_increment => reply_with_score(call.reply, outcome),
            _ if options.contains(Options::CH) => call.reply.count(changes),
            _ => call.reply.count(set.len() - old_len),
        }
        let event = Event::sorted_set(if is_increment { "zincr" } else { "zadd" });
        handle.changed(event.times(changes));
        Ok(())
    })
}

/// All the scores are read first, so that a bad one changes nothing.
#[inline]
fn parse_members<'a>(args: &mut Args<'a>, options: Options) -> Result<SmallVec<[Given<'a>; 4]>> {
    let pairs = args.pairs().filter(|pairs| pairs.len() > 0).ok_or(Error::SYNTAX)?;
    options.check(pairs.len())?;
    pairs
        .map(|(score, member)| Ok((member, parse_double(score).ok_or(Error::NOT_FLOAT)?)))
        .collect()
}

impl Options {
    #[inline]
    pub fn parse(args: &mut Args, allowed: Self) -> Self {
        let mut options = Self::empty();
        while let Some((_, option)) = allowed.iter_names().find(|(name, _)| args.eat(name)) {
            options |= option;
        }
        options
    }

    #[inline]
    fn check(self, members: usize) -> Result {
        let conflict = if self.contains(Self::NX | Self::XX) {
            "ERR XX and NX options at the same time are not compatible"
        } else if (self & (Self::GT | Self::LT | Self::NX)).bits().count_ones() > 1 {
            "ERR GT, LT, and/or NX options at the same time are not compatible"
        } else if self.contains(Self::INCR) && members > 1 {
            "ERR INCR option supports a single increment-element pair"
        } else {
            return Ok(());
        };
        Err(Error::new(conflict))
    }

    /// The score that a member is to have, unless a condition forbids it. Opposite infinities add
    /// up to NaN, which no comparison forbids.
    #[inline]
    fn new_score(self, old: Option<f64>, operand: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.contains(Self::XX)).then_some(operand) };
        let new = if self.contains(Self::INCR) { old + operand } else { operand };
        let is_forbidden = self.contains(Self::NX)
            || (self.contains(Self::GT) && new <= old)
            || (self.contains(Self::LT) && new >= old);
        (!is_forbidden).then_some(new)
    }
}
