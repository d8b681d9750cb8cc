//! The source's side of a migration.
//!
//! There is no one snapshot. Each slot is written out whole at a moment of its own, its *cut*, and
//! from there on the replicas' stream is filtered for it. The target applies that only after all the
//! keys, so it comes to the same, and writers have nothing to copy.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ahash::HashMap;

use super::task::{Channels, Task};
use crate::client::{Client, Endpoint};
use crate::clock::UnixMillis;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::Instance;
use crate::keyspace::{Entry, Pauser};
use crate::persistence::records::payload;
use crate::resp::{Limits, Reply, RequestBuffer};
use crate::slots::{Slot, slot_of};

/// Slots are written under one set of locks until they fill this much.
const BATCH_BYTES: usize = 32 << 10;
/// The next slots wait while the target has more than this to read.
const WINDOW_BYTES: usize = 4 << 20;
/// The target is given up if this much of the stream is waiting for it.
const MOST_LAG_BYTES: usize = 256 << 20;
const POLL: Duration = Duration::from_millis(1);

type Outcome<T = ()> = Result<T, &'static str>;

/// Runs until the task ends, one way or another.
pub async fn export(instance: Arc<Instance>, task: Task) {
    let (Some(cluster), Some(channels)) = (Cluster::of(&instance), task.channels()) else { return };
    let mut export = Export {
        instance: &instance,
        cluster,
        task: &task,
        channels,
        cuts: HashMap::default(),
        stream: RequestBuffer::default(),
        start: Default::default(),
        forwarded: 0,
        last_progress: Instant::now(),
    };
    let Err(problem) = export.run().await;
    instance.keyspace.journal.replication_log(|log| log.remove_reader(channels.main.id));
    channels.snapshot.get().into_iter().chain([&channels.main]).for_each(|it| instance.kill(it));
    let _token = instance.keyspace.token().await;
    if export.is_current() {
        cluster.end_migration(&instance, &task.id, "failed", problem);
    }
}

struct Export<'a> {
    instance: &'a Instance,
    cluster: &'a Cluster,
    task: &'a Task,
    channels: &'a Arc<Channels>,
    /// The offset in the replicas' stream at which each slot was written out.
    cuts: HashMap<Slot, u64>,
    stream: RequestBuffer,
    /// That stream's id, and the offset from which `stream` has been given it.
    start: (String, u64),
    forwarded: u64,
    last_progress: Instant,
}

impl Export<'_> {
    async fn run(&mut self) -> Outcome<std::convert::Infallible> {
        let keyspace = &self.instance.keyspace;
        while self.channels.snapshot.get().is_none() {
            self.nap().await?;
        }
        self.show("send-bulk-and-stream");
        self.send_keys().await?;

        self.show("send-stream");
        let (settings, mut seen) = (self.instance.config().cluster.clone(), None);
        loop {
            self.forward()?;
            let applied = *self.channels.applied.lock();
            if applied
                .is_some_and(|it| self.forwarded.saturating_sub(it) <= settings.handoff_lag_bytes)
            {
                break;
            }
            if std::mem::replace(&mut seen, applied) != applied {
                self.last_progress = Instant::now();
            }
            self.nap().await?;
        }

        let token = keyspace.token().await;
        self.check()?;
        {
            let txn = self.instance.exclusive(token);
            keyspace.pause.extend(Pauser::Migration, UnixMillis::MAX, false);
            self.cluster.migrations.update(&self.task.id, |task| task.paused_at = txn.now());
        }
        self.forward()?;
        send(&self.channels.main, &["CLUSTER", "SYNCSLOTS", "STREAM-EOF"]);
        self.show("stream-eof");
        // The target hangs up before the bus says that it has taken over.
        let deadline = Instant::now() + Duration::from_millis(settings.handoff_timeout);
        while self.is_current() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
        Err("Write pause timeout during slot handoff: destination did not take ownership")
    }

    async fn send_keys(&mut self) -> Outcome {
        let (instance, channels) = (self.instance, self.channels);
        let (journal, config) = (&instance.keyspace.journal, instance.config());
        let target = channels.snapshot.get().expect("it was waited for");
        {
            let _txn = instance.exclusive(instance.keyspace.token().await);
            self.start = journal.replication_log(|log| {
                log.prepare_for_snapshot();
                // It stands in for the connection, which has no need to be woken.
                let reader = Client::new(channels.main.id, Endpoint::default(), 0);
                log.add_reader(Arc::new(reader), log.offset());
                (log.id().into(), log.offset())
            });
            let functions =
                payload::of_functions(instance.scripting.functions.lock().sources(), &config);
            send(target, &[&b"FUNCTION"[..], b"RESTORE", &functions, b"REPLACE"]);
        }
        let (mut slots, mut out) = (Vec::from_iter(self.task.slots.iter()), Reply::default());
        while !slots.is_empty() {
            {
                let mut txn = instance.exclusive(instance.keyspace.token().await);
                let (cut, now) = (journal.end().replication, txn.now());
                while let Some(slot) = slots.pop_if(|_| out.len() < BATCH_BYTES) {
                    txn.visit_slot(slot, usize::MAX, |entry| {
                        write_key(entry, now, &config, &mut out)
                    });
                    self.cuts.insert(slot, cut);
                }
            }
            target.send_raw(out.bytes());
            out.truncate(0);
            self.last_progress = Instant::now();
            self.forward()?;
            tokio::task::yield_now().await;
            while target.waiting_bytes() > WINDOW_BYTES && !target.is_killed() {
                self.nap().await?;
            }
            self.check()?;
        }
        send(target, &["CLUSTER", "SYNCSLOTS", "SNAPSHOT-EOF"]);
        Ok(())
    }

    /// Sends on the writes so far that are to slots which have been written out.
    fn forward(&mut self) -> Outcome {
        let (main, mut bytes, mut out) = (&self.channels.main, Vec::new(), Reply::default());
        let is_whole = self.instance.keyspace.journal.replication_log(|log| {
            log.read(main.id, &mut bytes, usize::MAX);
            log.id() == self.start.0
        });
        if !is_whole {
            return Err("the stream of replication has begun anew");
        }
        self.stream.input().extend_from_slice(&bytes);
        let limits = Limits { longest_bulk: isize::MAX as usize, authenticated: true };
        while let count @ 1.. =
            self.stream.next_group(32, limits).or(Err("the stream is damaged"))?
        {
            (0..count).try_for_each(|index| self.filter(index, &mut out))?;
        }
        if out.len() > 0 {
            self.forwarded += out.len() as u64;
            main.send_raw(out.bytes());
        }
        if main.waiting_bytes() > MOST_LAG_BYTES {
            Err("the target has fallen too far behind")
        } else {
            Ok(())
        }
    }

    fn filter(&self, index: usize, out: &mut Reply) -> Outcome {
        let (request, offset) =
            (self.stream.request(index), self.start.1 + self.stream.offsets(index).start);
        let Some(command) = self.instance.table.usual_names.resolve(request) else { return Ok(()) };
        let (mut wanted, mut has_others) = (Vec::new(), false);
        command.for_each_key(request, |key, _| match self.cuts.get(&slot_of(key)) {
            Some(&cut) if cut <= offset => wanted.push(key),
            _ => has_others = true,
        });
        match command.name {
            _ if wanted.is_empty() => {}
            // The server's own deletions may span slots, which Redis would refuse.
            "del" | "unlink" => wanted.iter().for_each(|key| out.bulks([request.name(), key])),
            _ if has_others => return Err("a command has written to several slots"),
            _ => out.bulks(request.iter()),
        }
        Ok(())
    }

    async fn nap(&self) -> Outcome {
        tokio::time::sleep(POLL).await;
        self.check()
    }

    fn check(&self) -> Outcome {
        if !self.is_current() || self.channels.main.is_killed() {
            Err("Main and RDB channel clients are disconnected.")
        } else if self.last_progress.elapsed() > self.instance.config().replication.timeout {
            Err("the target has made no progress for 'repl-timeout'")
        } else {
            Ok(())
        }
    }

    /// The target tries again under the same id.
    fn is_current(&self) -> bool {
        let is_ours =
            |task: &mut Task| task.channels().is_some_and(|it| Arc::ptr_eq(it, self.channels));
        self.cluster.migrations.update(&self.task.id, is_ours) == Some(true)
    }

    fn show(&self, state: &'static str) {
        self.cluster.migrations.update(&self.task.id, |task| task.state = state);
    }
}

fn send(client: &Client, words: &[impl AsRef<[u8]>]) {
    let mut command = Reply::default();
    command.bulks(words);
    client.send_raw(command.bytes());
}

fn write_key(entry: &Entry, now: UnixMillis, config: &Config, out: &mut Reply) {
    let (key, mut digits) = (entry.key(), itoa::Buffer::new());
    let deadline = digits.format(entry.deadline().unwrap_or(0)).as_bytes();
    match entry.as_string() {
        _ if entry.has_expired(now) => {}
        Some(text) if entry.deadline().is_none() => out.bulks([b"SET", key, text]),
        Some(text) => out.bulks([b"SET", key, text, b"PXAT", deadline]),
        None => {
            let payload = payload::of_value_in_place(entry, config);
            out.bulks([b"RESTORE", key, deadline, &payload, b"REPLACE", b"ABSTTL"]);
        }
    }
}
