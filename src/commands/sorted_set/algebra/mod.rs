//! Commands that combine sorted sets. A plain set counts as one whose scores are all 1.

mod operands;

use operands::{Aggregate, Operand, Weighted};

use super::Listing;
use crate::collections::Member;
use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::values::{SortedSet, sorted_set};

pub fn commands() -> Vec<Command> {
    use Operation::{Difference, Intersection, Union};
    let replying =
        |name, handler| Command::new(name, -3, READONLY, handler).counted_keys(1, 1, RO | ACCESS);
    let storing = |name, handler| {
        Command::new(name, -4, WRITE | DENYOOM, handler).key(1, OW | UPDATE).counted_keys(
            2,
            1,
            RO | ACCESS,
        )
    };
    vec![
        replying("zunion", |call| list(call, Union))
            .since("6.2.0")
            .syntax(
                "numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)] \
                 [WITHSCORES]",
            )
            .summary("Returns the members that any of the sets has."),
        replying("zinter", |call| list(call, Intersection))
            .since("6.2.0")
            .syntax(
                "numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)] \
                 [WITHSCORES]",
            )
            .summary("Returns the members that all the sets have."),
        replying("zdiff", |call| list(call, Difference))
            .since("6.2.0")
            .syntax("numkeys:int key... [WITHSCORES]")
            .summary("Returns the members that only the first set has."),
        replying("zintercard", zintercard)
            .since("7.0.0")
            .syntax("numkeys:int key... [LIMIT limit:int]")
            .summary("Counts the members that all the sets have."),
        storing("zunionstore", |call| store(call, Union))
            .since("2.0.0")
            .syntax(
                "destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE \
                 (SUM|MIN|MAX|COUNT)]",
            )
            .summary("Stores what ZUNION would return."),
        storing("zinterstore", |call| store(call, Intersection))
            .since("2.0.0")
            .syntax(
                "destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE \
                 (SUM|MIN|MAX|COUNT)]",
            )
            .summary("Stores what ZINTER would return."),
        storing("zdiffstore", |call| store(call, Difference))
            .since("6.2.0")
            .syntax("destination:key numkeys:int key...")
            .summary("Stores what ZDIFF would return."),
    ]
}

fn list(call: &mut Call, operation: Operation) -> Result {
    let operands = read_operands(&mut call.args, call.txn, call.command)?;
    let query = Combination::parse(&mut call.args, operation, operands, true)?;
    let listing = Listing::usual(query.with_scores, call.reply);
    let result = query.evaluate();
    listing.begin(call.reply, result.len());
    result.into_iter().for_each(|scored| listing.add(call.reply, scored));
    Ok(())
}

fn store(call: &mut Call, operation: Operation) -> Result {
    let (destination, limits) = (call.args.key()?, call.txn.config().sorted_set_packing);
    let operands = read_operands(&mut call.args, call.txn, call.command)?;
    let query = Combination::parse(&mut call.args, operation, operands, false)?;
    let (is_known_to_valkey, members) = (query.aggregate != Aggregate::Count, query.evaluate());
    let result = SortedSet::from_sorted(members, limits);
    call.reply.count(result.len());
    if !is_known_to_valkey {
        journal_result(call.txn, destination, &result);
    }
    call.txn.store(destination, result, Event::sorted_set(call.command.name));
    Ok(())
}

fn journal_result(txn: &mut Transaction, key: &[u8], result: &SortedSet) {
    txn.journal(|effect| effect.word("DEL").word(key));
    if result.len() > 0 {
        txn.journal(|effect| {
            result.iter().fold(effect.word("ZADD").word(key), |effect, (member, score)| {
                effect.word(score.to_string()).word(member)
            })
        });
    }
}

fn zintercard(call: &mut Call) -> Result {
    let operands = read_operands(&mut call.args, call.txn, call.command)?;
    let limit = range::parse_final_limit(&mut call.args)?;
    call.reply.count(operands::intersection(operands, Aggregate::Count).take(limit).count());
    Ok(())
}

/// Reads `numkeys` and looks the keys up. A key of the wrong type is refused before any option.
fn read_operands<'d>(
    args: &mut Args,
    txn: &'d mut Transaction,
    command: &Command,
) -> Result<Vec<Weighted<'d>>> {
    let count = usize::try_from(args.integer()?).ok().filter(|&count| count > 0);
    let count = count.ok_or_else(|| {
        format!("ERR at least 1 input key is needed for '{}' command", command.name)
    })?;
    let entries = txn.read_entries(args.split_off(count).ok_or(Error::SYNTAX)?);
    entries
        .into_iter()
        .map(|entry| Ok(Weighted { operand: Operand::of(entry)?, weight: 1.0 }))
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

struct Combination<'a> {
    operation: Operation,
    operands: Vec<Weighted<'a>>,
    aggregate: Aggregate,
    with_scores: bool,
}

impl<'a> Combination<'a> {
    fn parse(
        args: &mut Args,
        operation: Operation,
        operands: Vec<Weighted<'a>>,
        is_listed: bool,
    ) -> Result<Self> {
        let mut query = Self { operation, operands, aggregate: Aggregate::Sum, with_scores: false };
        let merges_scores = operation != Operation::Difference;
        while let Some(option) = args.option() {
            match &*option {
                b"WEIGHTS" if merges_scores && args.len() >= query.operands.len() => {
                    for operand in &mut query.operands {
                        operand.weight =
                            args.double_or(Error::new("ERR weight value is not a float"))?;
                    }
                }
                b"AGGREGATE" if merges_scores => query.aggregate = Aggregate::parse(args)?,
                b"WITHSCORES" if is_listed => query.with_scores = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(query)
    }

    /// The result, in the order of a sorted set.
    fn evaluate(self) -> Vec<(Member<'a>, f64)> {
        let mut result = match self.operation {
            Operation::Union => operands::union(self.operands, self.aggregate),
            Operation::Intersection => {
                operands::intersection(self.operands, self.aggregate).collect()
            }
            Operation::Difference => operands::difference(&self.operands),
        };
        sorted_set::sort(&mut result);
        result
    }
}
