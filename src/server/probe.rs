//! How the health check and the metrics look at the server, without being its clients.

use std::time::Duration;

use crate::client::{Clients, Endpoint};
use crate::engine::{Call, Instance, Origin, Session};
use crate::keyspace::{Gate, Transaction};
use crate::resp::{Reply, RequestBuilder};

/// How long a probe waits for the locks.
const PATIENCE: Duration = Duration::from_secs(2);

/// Why the server would not answer a client now.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unready {
    #[error("loading")]
    Loading,
    #[error("busy with a script")]
    Busy,
    #[error("a command is holding up the others")]
    Stalled,
    #[error("it cannot follow its primary; master_link_error in INFO says why")]
    Unreplicated,
}

/// Succeeds if a command could run now, whatever its keys. A failing disk or a lost primary
/// does not count: a restart would cure neither, and could lose the data. A replica that is
/// unable to follow its primary does count, since its data only gets older.
pub async fn check_health(instance: &Instance) -> Result<(), Unready> {
    if instance.is_loading() {
        return Err(Unready::Loading);
    }
    if instance.keyspace.gates.has_any(Gate::UNREPLICATED) {
        return Err(Unready::Unreplicated);
    }
    with_every_lock(instance, |_| ()).await
}

/// The text of `INFO everything`. It is not counted as a command.
pub async fn report(instance: &Instance) -> Result<String, Unready> {
    let info =
        instance.table.all().find(|command| command.name == "info").expect("it is in the table");
    let mut words = RequestBuilder::default();
    ["info", "everything"].iter().for_each(|word| words.push(word.as_bytes()));
    let nobody = Clients::default().admit(Endpoint::default(), 0, 1).expect("there is room");
    let session = &mut Session::new(nobody, instance.acl.default.clone(), true);
    let reply = &mut Reply::default();
    with_every_lock(instance, |txn| {
        let mut call =
            Call::new(instance, txn, session, reply, info, words.request(), Origin::Connection);
        (info.handler)(&mut call).expect("INFO takes any arguments");
    })
    .await?;
    let bulk = String::from_utf8_lossy(reply.bytes());
    Ok(bulk.split_once("\r\n").map_or("", |(_length, text)| text).into())
}

async fn with_every_lock<'k>(
    instance: &'k Instance,
    look: impl FnOnce(&mut Transaction<'k>),
) -> Result<(), Unready> {
    let token = tokio::select! {
        biased;
        () = instance.scripting.running.until_busy() => return Err(Unready::Busy),
        token = instance.keyspace.token() => token,
        () = tokio::time::sleep(PATIENCE) => return Err(Unready::Stalled),
    };
    let mut txn = instance.exclusive(token);
    look(&mut txn);
    txn.finish();
    Ok(())
}
