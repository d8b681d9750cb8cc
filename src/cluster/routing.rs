//! Whether a command, a transaction or a script may run on this node, and else where it should go.

use std::sync::Arc;

use super::routes::{Destination, Routes, Table};
use super::viewpoint::Viewpoint;
use crate::client::Client;
use crate::config::Config;
use crate::engine::prelude::*;
use crate::engine::{Instance, Routing, ScriptRouting, Session};
use crate::keyspace::{Source, Transaction, Waiter};
use crate::resp::Request;
use crate::script::{ScriptFlags, Scripting};
use crate::slots::{Slot, slot_of};

pub struct Router(pub Arc<Routes>);

enum Refusal {
    CrossSlot,
    Unserved,
    Down,
    DownForWrites,
    /// Only some of the keys have moved.
    TryAgain,
    Ask(Slot, Arc<Destination>),
    Moved(Slot, Arc<Destination>),
}

/// What is to run, and for whom.
struct Demand<'a, 'r> {
    requests: &'a [(&'a Command, Request<'r>)],
    writes: bool,
    is_asking: bool,
    reads_replicas: bool,
}

impl Routing for Router {
    fn check_request(
        &self,
        scripting: &Scripting,
        config: &Config,
        session: &Session,
        txn: Option<&Transaction>,
        command: &Command,
        request: Request,
    ) -> Result {
        if !session.is_internal
            && command.sole_key(request).is_some_and(|key| self.0.plainly_serves(slot_of(key)))
        {
            return Ok(());
        }
        self.check_in_full(scripting, config, session, txn, command, request)
    }

    fn is_own_error(&self, error: &Error) -> bool {
        matches!(error.code(), b"CROSSSLOT" | b"CLUSTERDOWN" | b"TRYAGAIN" | b"ASK" | b"MOVED")
    }

    /// A script without a shebang may move between slots.
    fn begin_script(
        &self,
        flags: Option<ScriptFlags>,
        mut keys: Args,
    ) -> Result<Box<dyn ScriptRouting>> {
        if flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER)) {
            return Err(Error::new("ERR Can not run script on cluster, 'no-cluster' flag is set."));
        }
        let stays = flags.is_some_and(|flags| !flags.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS));
        Ok(Box::new(ScriptSlots { routes: self.0.clone(), stays, slot: keys.next().map(slot_of) }))
    }
}

impl Router {
    #[inline(never)]
    fn check_in_full(
        &self,
        scripting: &Scripting,
        config: &Config,
        session: &Session,
        txn: Option<&Transaction>,
        command: &Command,
        request: Request,
    ) -> Result {
        if session.is_internal && command.name != "cluster|syncslots" {
            return Err(Error::new("NOPERM an internal connection may only migrate slots"));
        }
        let queued: Vec<_>;
        let requests = match &session.multi {
            Some(multi) if command.flags.contains(RUNS_QUEUE) => {
                queued = multi.queue.iter().map(|(it, request)| (*it, request.borrow())).collect();
                &queued[..]
            }
            _ if command.keys.is_empty() || command.name == "sunsubscribe" => return Ok(()),
            _ => &[(command, request)],
        };
        if plainly_serves(&self.0, requests) {
            return Ok(());
        }
        let writes = |&(command, request): &(&Command, Request)| {
            let declared = || scripting.declared_flags(command.name, request);
            command.flags.contains(WRITE)
                || declared().is_some_and(|flags| ScriptFlags::may_write(Some(flags)))
        };
        let demand = Demand {
            requests,
            writes: requests.iter().any(writes),
            is_asking: session.is_asking() || command.flags.contains(ASKING),
            reads_replicas: session.reads_replicas,
        };
        let verdict = demand.judge(&self.0.table(), txn, config);
        verdict.map_err(|refusal| refusal.for_client(&session.client, config))
    }
}

/// Why a blocked command cannot go on waiting here, if it cannot.
pub fn check_waiter(instance: &Instance, table: &Table, waiter: &Waiter) -> Result {
    let (request, config) = (waiter.awaited.request.borrow(), instance.config());
    let command = instance.commands.resolve(request).filter(|_| !waiter.awaited.keys.is_empty());
    let Some(command) = command else { return Ok(()) };
    let writes = command.flags.contains(WRITE);
    // It was let in, so it has asked for what it needed.
    let demand =
        Demand { requests: &[(command, request)], writes, is_asking: true, reads_replicas: true };
    demand.judge(table, None, &config).map_err(|it| it.for_client(&waiter.awaited.client, &config))
}

/// Each key and shard channel, and whether it is the latter.
fn keys_of<'r>(requests: &[(&Command, Request<'r>)]) -> impl Iterator<Item = (&'r [u8], bool)> {
    requests.iter().flat_map(|&(command, request)| {
        command.keys.iter().flat_map(move |spec| {
            spec.find(request).into_iter().flatten().map(|key| (key, spec.flags.contains(NOT_KEY)))
        })
    })
}

fn plainly_serves(routes: &Routes, requests: &[(&Command, Request)]) -> bool {
    let mut slots = keys_of(requests).map(|(key, _)| slot_of(key));
    slots.next().is_none_or(|first| routes.plainly_serves(first) && slots.all(|slot| slot == first))
}

impl Demand<'_, '_> {
    /// In Redis's order. Without `txn`, every key is taken to be there.
    fn judge(
        &self,
        table: &Table,
        txn: Option<&Transaction>,
        config: &Config,
    ) -> std::result::Result<(), Refusal> {
        let keys = || keys_of(self.requests);
        let Some((first, _)) = keys().next() else { return Ok(()) };
        let slot = slot_of(first);
        let owner = table.owner(slot).ok_or(Refusal::Unserved)?;
        if keys().any(|(key, _)| slot_of(key) != slot) {
            return Err(Refusal::CrossSlot);
        }
        let has_channel = keys().any(|(_, is_channel)| is_channel);
        match &config.cluster {
            _ if table.is_up => {}
            settings if has_channel && settings.publishes_when_down && !self.writes => {}
            settings if has_channel || !settings.reads_when_down => return Err(Refusal::Down),
            _ if self.writes => return Err(Refusal::DownForWrites),
            _ => {}
        }

        let is_ours = table.shard_slots.contains(slot);
        let is_missing = |(key, is_channel): (&[u8], bool)| {
            !is_channel && txn.is_some_and(|txn| txn.peek(key).is_none())
        };
        let is_migrate = matches!(self.requests, [(command, _)] if command.name == "migrate");
        match table.migrating.get(&slot) {
            Some(target) if is_ours && !is_migrate && keys().any(is_missing) => {
                Err(if keys().all(is_missing) {
                    Refusal::Ask(slot, target.clone())
                } else {
                    Refusal::TryAgain
                })
            }
            _ if is_ours && table.is_primary => Ok(()),
            _ if is_ours && !self.writes && (self.reads_replicas || has_channel) => Ok(()),
            _ if table.importing.contains(slot) && (self.is_asking || is_migrate) => {
                let has_several = !is_migrate && keys().any(|(key, _)| key != first);
                if has_several && keys().any(is_missing) { Err(Refusal::TryAgain) } else { Ok(()) }
            }
            _ => Err(Refusal::Moved(slot, owner.clone())),
        }
    }
}

impl Refusal {
    fn for_client(self, client: &Client, config: &Config) -> Error {
        let redirect = |code, slot, to: &Destination| {
            let viewpoint = Viewpoint::of(client, config);
            let host = viewpoint.endpoint(&to.address, &to.hostname).unwrap_or_default();
            format!("{code} {slot} {host}:{}", viewpoint.port(&to.address)).into()
        };
        Error::new(match self {
            Self::CrossSlot => "CROSSSLOT Keys in request don't hash to the same slot",
            Self::Unserved => "CLUSTERDOWN Hash slot not served",
            Self::Down => "CLUSTERDOWN The cluster is down",
            Self::DownForWrites => "CLUSTERDOWN The cluster is down and only accepts read commands",
            Self::TryAgain => "TRYAGAIN Multiple keys request during rehashing of slot",
            Self::Ask(slot, to) => return redirect("ASK", slot, &to),
            Self::Moved(slot, to) => return redirect("MOVED", slot, &to),
        })
    }

    fn for_script(self, command: &Command) -> Error {
        let (name, attempted) = (command.name, "ERR Script attempted to");
        Error::from(match self {
            Self::CrossSlot => format!(
                "ERR Command '{name}' in script attempted to access keys that don't hash to the same slot"
            ),
            Self::Unserved => format!("{attempted} access a slot not served"),
            Self::Down => format!("{attempted} execute a command while the cluster is down"),
            Self::DownForWrites => {
                format!(
                    "{attempted} execute a write command while the cluster is down and readonly"
                )
            }
            Self::TryAgain => format!(
                "ERR Unable to execute multiple key command '{name}' in script because undeclared \
                 keys were accessed during rehashing of the slot."
            ),
            Self::Ask(..) | Self::Moved(..) => {
                format!("{attempted} access a non local key in a cluster node")
            }
        })
    }
}

struct ScriptSlots {
    routes: Arc<Routes>,
    /// Whether all its commands must keep to one slot.
    stays: bool,
    /// That of its declared keys. If it stays and has none, that of the first key that it uses.
    slot: Option<Slot>,
}

impl ScriptRouting for ScriptSlots {
    fn check(
        &mut self,
        session: &Session,
        txn: &Transaction,
        command: &Command,
        request: Request,
    ) -> Result {
        let requests = &[(command, request)];
        let Some(slot) = keys_of(requests).next().map(|(key, _)| slot_of(key)) else {
            return Ok(());
        };
        if txn.source() == Source::Clients && !plainly_serves(&self.routes, requests) {
            let demand = Demand {
                requests,
                writes: command.flags.contains(WRITE),
                is_asking: session.is_asking() || self.slot == Some(slot),
                reads_replicas: session.reads_replicas,
            };
            let verdict = demand.judge(&self.routes.table(), Some(txn), txn.config());
            verdict.map_err(|refusal| refusal.for_script(command))?;
        }
        if self.stays && *self.slot.get_or_insert(slot) != slot {
            return Err(Error::new(
                "ERR Script attempted to access keys that do not hash to the same slot",
            ));
        }
        Ok(())
    }
}
