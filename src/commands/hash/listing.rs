//! Commands that read a hash without naming its fields.

use std::borrow::Cow;

use crate::commands::common::scan::{self, ScanOptions};
use crate::engine::prelude::*;
use crate::engine::sampling::{Population, Sample};
use crate::values::Hash;
use crate::values::hash::Field;

pub fn commands() -> Vec<Command> {
    let define =
        |name, arity, handler| Command::new(name, arity, READONLY, handler).key(1, RO | ACCESS);
    let (in_any_order, varies) = ("nondeterministic_output_order", "nondeterministic_output");
    vec![
        Command::new("hlen", 2, READONLY | FAST, hlen)
            .key(1, RO)
            .since("2.0.0")
            .syntax("key")
            .summary("Returns the number of fields in a hash."),
        define("hgetall", 2, hgetall)
            .tips(in_any_order)
            .since("2.0.0")
            .syntax("key")
            .summary("Returns every field of a hash with its value."),
        define("hkeys", 2, hkeys)
            .tips(in_any_order)
            .since("2.0.0")
            .syntax("key")
            .summary("Returns the name of every field of a hash."),
        define("hvals", 2, hvals)
            .tips(in_any_order)
            .since("2.0.0")
            .syntax("key")
            .summary("Returns every value in a hash."),
        define("hscan", -3, hscan)
            .tips(varies)
            .since("2.8.0")
            .syntax("key cursor:int [MATCH pattern:pattern] [COUNT count:int] [NOVALUES]")
            .summary("Goes through a hash, a page at a time."),
        define("hrandfield", -2, hrandfield)
            .tips(varies)
            .since("6.2.0")
            .syntax("key [count:int [WITHVALUES]]")
            .summary("Returns fields drawn at random."),
    ]
}

fn hlen(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.count(call.txn.read(key)?.map_or(0, Hash::len));
    Ok(())
}

fn hgetall(call: &mut Call) -> Result {
    list(call, Reply::map, |reply, field| write_field(reply, field, true))
}

fn hkeys(call: &mut Call) -> Result {
    list(call, Reply::array, |reply, field| reply.bulk(field.name))
}

fn hvals(call: &mut Call) -> Result {
    list(call, Reply::array, |reply, field| reply.bulk(field.value))
}

fn list(
    call: &mut Call,
    header: fn(&mut Reply, usize),
    write: impl Fn(&mut Reply, Field),
) -> Result {
    let (key, now, missing) = (call.args.key()?, call.txn.now(), Hash::default());
    let hash = call.txn.read(key)?.unwrap_or(&missing);
    let live = || hash.iter().filter(|field| field.is_live(now));
    header(call.reply, if hash.has_expired_fields(now) { live().count() } else { hash.len() });
    live().for_each(|field| write(call.reply, field));
    Ok(())
}

fn hscan(call: &mut Call) -> Result {
    let (key, cursor, now) = (call.args.key()?, scan::cursor(&mut call.args)?, call.txn.now());
    let Some(hash) = call.txn.read::<Hash>(key)? else {
        scan::reply_with_page(call.reply, |_| (0, 0));
        return Ok(());
    };
    let options = ScanOptions::parse(&mut call.args, call.command)?;
    scan::reply_with_page(call.reply, |page| {
        let mut strings = 0;
        let next = hash.scan_page(cursor, options.count, |field| {
            if field.is_live(now) && options.matches(&field.name) {
                write_field(page, field, !options.without_values);
                strings += if options.without_values { 1 } else { 2 };
            }
        });
        (next, strings)
    });
    Ok(())
}

fn hrandfield(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let sample = (!call.args.is_empty()).then(|| Sample::parse(&mut call.args)).transpose()?;
    let with_values =
        sample.map_or(Ok(false), |sample| sample.parse_doubling(&mut call.args, "WITHVALUES"))?;
    // Drawing around expired fields would be slow on every call; deleting them is slow only once.
    call.txn.expire_all_fields(key);
    let (now, missing) = (call.txn.now(), Hash::default());
    let mut hash = Cow::Borrowed(call.txn.read(key)?.unwrap_or(&missing));
    // A replica may not delete them, so it draws from a copy.
    while hash.has_expired_fields(now) && hash.to_mut().pop_expired(now).is_some() {}
    let hash = &*hash;
    let Some(sample) = sample else {
        call.reply.bulk_or_null(hash.random().map(|field| field.name));
        return Ok(());
    };

    let (size, in_pairs) = (sample.size(hash.len()), with_values && call.reply.is_resp3());
    call.reply.array(if with_values && !in_pairs { 2 * size } else { size });
    sample.draw(LiveFields { hash, with_values }, |field| {
        if in_pairs {
            call.reply.array(2);
        }
        write_field(call.reply, field, with_values);
    })
}

fn write_field(reply: &mut Reply, field: Field, with_value: bool) {
    reply.bulk(field.name);
    if with_value {
        reply.bulk(field.value);
    }
}

struct LiveFields<'a> {
    hash: &'a Hash,
    with_values: bool,
}

impl<'a> Population for LiveFields<'a> {
    type Item = Field<'a>;

    fn len(&self) -> usize {
        self.hash.len()
    }

    fn all(&self) -> impl Iterator<Item = Field<'a>> {
        self.hash.iter()
    }

    fn random(&self) -> Field<'a> {
        self.hash.random().expect("the hash is not empty")
    }

    fn name(field: &Self::Item) -> &[u8] {
        &field.name
    }

    fn reply_bytes(&self, field: &Field) -> usize {
        field.name.len() + if self.with_values { field.value.len() } else { 0 }
    }
}
