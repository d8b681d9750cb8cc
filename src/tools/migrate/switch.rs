//! The handover, by FAILOVER.
//!
//! The source itself holds its writes, waits until the target has them all, and becomes a replica
//! before the target becomes a primary. So no acknowledged write depends on this process staying
//! alive, as it would if this paused the clients and changed the roles one by one.

use std::net::ToSocketAddrs;
use std::time::{Duration, Instant};

use super::pair::{LinkSettings, PATIENCE, POLL, Pair};
use crate::tools::Result;
use crate::tools::interruption::Interruption;
use crate::tools::remote::{Fields, Info};
use crate::tools::text::say;

pub fn has_happened(pair: &mut Pair) -> Result<bool> {
    let (source, target) = pair.info("replication")?;
    if is_under_way(&source) {
        let url = &pair.source.url;
        return Err(format!("{url} is in a failover. If that lasts, send it FAILOVER ABORT").into());
    }
    Ok(source.follows(&target) && !target.is_replica())
}

pub fn hand_over(pair: &mut Pair, patience: Duration, interruption: &Interruption) -> Result {
    let (host, port, is_tls) = find_target(pair)?;
    pair.catch_up()?;
    let stuck = format!("If {} goes on holding writes, send it FAILOVER ABORT.", pair.source.url);
    say(format!("Switching. {stuck}"));

    let mut advice = interruption.advice();
    let former_link = LinkSettings::of(&mut pair.source)?;
    LinkSettings { login: pair.target.url.login.clone(), is_tls }.apply(&mut pair.source)?;
    let unswitched = std::mem::replace(
        &mut *advice,
        format!("The switch may have happened: run this again to find out. {stuck}"),
    );
    let millis = patience.as_millis().to_string();
    let words = [host.as_bytes(), port.as_bytes(), b"TIMEOUT", millis.as_bytes()];
    let reply = pair.source.attempt("FAILOVER TO", &words)?;
    let begun = pair.source.accept("FAILOVER", reply);
    if begun.is_ok() && await_outcome(pair, patience, interruption)? {
        *advice = format!("The switch has happened: {} is the primary.", pair.target.url);
        return Ok(());
    }
    *advice = unswitched;
    former_link.apply(&mut pair.source)?;
    drop(advice);
    begun?;
    if !pair.target.info("replication")?.is_replica() {
        *interruption.advice() =
            "The source is serving, and the target no longer follows it. Keep the clients \
            on the source, and run this again with --overwrite."
                .into();
    }
    Err(format!(
        "the switch was called off, and no write was lost. The target must catch up within \
         --pause, and the source must be able to log in to it at {}:{port}",
        host.escape_debug()
    )
    .into())
}

/// Whether the roles have changed. If not, the source is a primary and takes writes again.
fn await_outcome(pair: &mut Pair, patience: Duration, interruption: &Interruption) -> Result<bool> {
    // FAILOVER's own time-out does not cover a target that the source cannot reach.
    let deadline = Instant::now() + patience;
    loop {
        let source = pair.source.info("replication")?;
        if !is_under_way(&source) {
            return Ok(source.is_replica());
        }
        // The target is not asked first: it may be what hangs. Should it take over at this very
        // moment, the source still has every write, and no client has been told to move.
        if Instant::now() > deadline || interruption.is_pending() {
            pair.source.attempt("FAILOVER ABORT", &[])?;
            let source = pair.source.info("replication")?;
            if is_under_way(&source) {
                return Err("the source refuses to call the switch off".into());
            }
            return Ok(source.is_replica());
        }
        std::thread::sleep(POLL);
    }
}

fn is_under_way(source: &Info) -> bool {
    matches!(source.text("master_failover_state"), "waiting-for-sync" | "failover-in-progress")
}

/// The host and the port by which the source knows the target, and whether that port speaks TLS.
fn find_target(pair: &mut Pair) -> Result<(String, String, bool)> {
    let settings = pair.target.settings()?;
    let is_tls = settings.text("tls-replication") == "yes" && settings.number("tls-port") != 0;
    let ports = ["replica-announce-port", if is_tls { "tls-port" } else { "port" }];
    let port = ports.iter().map(|name| settings.number(name)).find(|&port| port != 0);
    let port = port.ok_or("--switch needs TLS on both servers, or a plain port on the target")?;
    let addresses = (&*pair.target.url.host, 0).to_socket_addrs()?;
    let mut hosts = Vec::from_iter(addresses.map(|address| address.ip().to_string()));
    hosts.push(settings.text("replica-announce-ip").into());

    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let (source, target) = pair.info("replication")?;
        let mut replicas = Vec::from_iter(source.replicas().filter(|it| it.number("port") == port));
        if replicas.len() > 1 {
            replicas.retain(|it: &Fields| hosts.iter().any(|host| host == it.text("ip")));
        }
        // While the target's link is down, a lone replica with its port would be another one.
        if let [replica] = &replicas[..]
            && replica.text("state") == "online"
            && target.text("master_link_status") == "up"
        {
            return Ok((replica.text("ip").into(), port.to_string(), is_tls));
        }
        std::thread::sleep(POLL);
    }
    Err("the target cannot be told among the source's replicas: set its 'replica-announce-ip'"
        .into())
}
