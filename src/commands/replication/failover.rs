//! FAILOVER.

use std::time::Duration;

use super::host;
use crate::commands::cluster;
use crate::config::Address;
use crate::engine::prelude::*;
use crate::replication::Replication;
use crate::replication::failover::{Plan, abort_failover};

pub fn command() -> Command {
    Command::new("failover", -1, ADMIN | NOSCRIPT | STALE | ALL_SHARDS, failover)
        .since("6.2.0")
        .syntax("[TO host port:int] [FORCE] [ABORT] [TIMEOUT milliseconds:int]")
        .summary("Swaps roles with a replica, losing no write.")
}

fn failover(call: &mut Call) -> Result {
    cluster::forbid_following(call)?;
    let instance = call.instance;
    if call.args.len() == 1 && call.args.eat("ABORT") {
        if !instance.service::<Replication>().is_failing_over() {
            return Err(Error::new("ERR No failover in progress."));
        }
        abort_failover(instance, call.txn, "Failover manually aborted");
        call.reply.ok();
        return Ok(());
    }
    parse(&mut call.args)?.begin(instance)?;
    call.reply.ok();
    Ok(())
}

fn parse(args: &mut Args) -> Result<Plan> {
    let mut plan = Plan::default();
    while let Some(option) = args.option() {
        match (&*option, args.len()) {
            (b"TIMEOUT", 1..) if plan.patience.is_none() => match args.integer()? {
                ..=0 => return Err(Error::new("ERR FAILOVER timeout must be greater than 0")),
                millis => plan.patience = Some(Duration::from_millis(millis as u64)),
            },
            (b"TO", 2..) if plan.target.is_none() => {
                let (host, port) = (host(args.bytes()?)?, args.integer()?);
                plan.target = Some(Address { host, port: port.try_into().unwrap_or(0) });
            }
            (b"FORCE", _) if !plan.is_forced => plan.is_forced = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(plan)
}
