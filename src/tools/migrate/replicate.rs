//! Makes the target a replica of the source, which brings it the keys and the functions.

use std::time::Instant;

use super::pair::{LinkSettings, PATIENCE, POLL, Pair};
use super::progress::Progress;
use crate::tools::Result;
use crate::tools::remote::Info;
use crate::tools::text::{escaped, say};

/// A target that asks for more full copies than this cannot load them, or cannot keep up.
const MOST_FULL_COPIES: u64 = 3;

pub fn copy(pair: &mut Pair) -> Result {
    let (url, (host, port)) = (&pair.source.url, pair.source_address.clone());
    LinkSettings { login: url.login.clone(), is_tls: url.is_tls }.apply(&mut pair.target)?;
    let earlier_copies = pair.source.info("stats")?.number("sync_full");
    pair.target.call("REPLICAOF", &[host.as_bytes(), port.to_string().as_bytes()])?;
    say("Replicating");
    let (progress, mut last_headway) = (Progress, Instant::now());
    loop {
        let (source, target) = pair.info("default")?;
        let problem = target.text("master_link_error");
        if target.text("master_link_status") == "up" {
            // The source's id changes when it gets its first replica, so it is read anew.
            if target.follows(&pair.source.info("replication")?) {
                return pair.catch_up();
            }
            let problem = "is another server to the target: see --source-address";
            return Err(format!("{host}:{port} {problem}").into());
        } else if !problem.is_empty() {
            return Err(format!("the target cannot follow: {}", escaped(problem)).into());
        } else if source.number("sync_full") > earlier_copies + MOST_FULL_COPIES {
            return Err("the target's full copy fails again and again; its log says why".into());
        } else if let Some((step, done, total)) = stage(&source, &target) {
            progress.show(step, done, total);
            last_headway = Instant::now();
        } else if last_headway.elapsed() > PATIENCE {
            return Err(format!(
                "the target gets no copy from {host}:{port}; its log says why. If it knows the \
                 source by another address, give --source-address"
            )
            .into());
        }
        std::thread::sleep(POLL * 10);
    }
}

/// What is going on, and how far it has come.
fn stage(source: &Info, target: &Info) -> Option<(&'static str, u64, u64)> {
    let of = |info: &Info, step, done, total| Some((step, info.number(done), info.number(total)));
    if target.number("loading") + target.number("async_loading") > 0 {
        of(target, "loading", "loading_loaded_bytes", "loading_total_bytes")
    } else if target.number("master_sync_total_bytes") > 0 {
        of(target, "receiving", "master_sync_read_bytes", "master_sync_total_bytes")
    } else if target.number("master_sync_in_progress") == 1
        || source.replicas().any(|replica| replica.text("state") != "online")
    {
        of(source, "copying", "current_save_keys_processed", "current_save_keys_total")
    } else {
        None
    }
}
