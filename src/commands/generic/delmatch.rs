//! DELMATCH, which Redis lacks.

use crate::acl::{Attempt, KeyAccess};
use crate::engine::prelude::*;
use crate::engine::{Instance, Origin, Sweep, access};
use crate::glob;
use crate::keyspace::{Entry, Kind, Transaction};

pub fn command() -> Command {
    Command::new("delmatch", -2, WRITE | NOSCRIPT | NO_MULTI | ACL_DANGEROUS, delmatch)
        .tips("request_policy:all_shards response_policy:agg_sum")
        .only_for_those_with(["flushall", "flushdb"])
        .since("8.8.0")
        .syntax("pattern:pattern [TYPE type]")
        .summary("Deletes the keys that match, in steps.")
}

fn delmatch(call: &mut Call) -> Result {
    let (instance, account) = (call.instance, call.session.account.clone());
    access::check_with_renamings(instance, &account, call.command, call.args.request()).map_err(
        |refusal| {
            access::log(instance, call.session, &refusal, Origin::Connection);
            Error::quoting("NOPERM ", &refusal.brief(), "")
        },
    )?;
    let pattern = call.args.bytes()?.to_vec();
    let kind =
        call.args.eat("TYPE").then(|| kind_named(call.args.bytes()?, instance)).transpose()?;
    call.args.end()?;

    let (command_id, proviso) =
        (Some(call.command.id), access::proviso_with_renamings(instance, call.command));
    let (mut sweep, mut reply) = (Sweep::new(call), Reply::new(call.reply.protocol));
    call.defer(async move {
        let may_delete = |key: &[u8]| {
            let (keys, first_argument) = (vec![(key, KeyAccess::WRITE)], Some(&pattern[..]));
            let attempt =
                Attempt { command_id, proviso, first_argument, keys, ..Attempt::default() };
            account.user().check(&attempt).is_ok()
        };
        let is_to_go = |entry: &Entry| {
            kind.is_none_or(|kind| kind == entry.kind())
                && (pattern == b"*" || glob::matches(&pattern, entry.key()))
                && (account.is_unrestricted() || may_delete(entry.key()))
        };
        let mut count = 0;
        while let Some(keys) = sweep.step(&is_to_go, delete).await? {
            count += keys.len();
        }
        reply.count(count);
        Ok(reply)
    })
}

fn delete(txn: &mut Transaction, keys: &[Box<[u8]>]) {
    for key in keys {
        txn.write(key, |handle| handle.delete());
    }
    if !keys.is_empty() {
        txn.journal(|effect| effect.word("DEL").words(keys));
    }
}

fn kind_named(name: &[u8], instance: &Instance) -> Result<Kind> {
    let mut kinds =
        Kind::OWN.into_iter().chain(instance.module_types.iter().copied().map(Kind::Module));
    let kind = kinds.find(|kind| name.eq_ignore_ascii_case(kind.name().as_bytes()));
    kind.ok_or_else(|| Error::quoting("ERR unknown type name '", name, "'"))
}
