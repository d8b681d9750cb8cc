//! The target's side of a migration. It applies what the source sends as a replica would, and so
//! passes it on to its own replicas and its append-only file.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::task::Task;
use super::{source_of, tell_replicas};
use crate::client::{Client, Endpoint};
use crate::cluster::Cluster;
use crate::cluster::bus::dial;
use crate::cluster::message::{Address, Secret};
use crate::cluster::trimming::delete_slots;
use crate::engine::{Instance, Replayer};
use crate::keyspace::{Source, Token, Transaction};
use crate::resp::Reply;
use crate::transport::Transport;

const READ_BYTES: usize = 64 << 10;
const LONGEST_LINE: u64 = 4096;
const POLL: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Tries each import, again and again, until it succeeds or is cancelled.
pub async fn import_forever(instance: Arc<Instance>) {
    let Some(cluster) = Cluster::of(&instance) else { return };
    let migrations = &cluster.migrations;
    loop {
        let Some(task) = migrations.active().into_iter().find(Task::is_import) else {
            migrations.has_import.notified().await;
            continue;
        };
        let import = Import { instance: &instance, cluster, task };
        let error = tokio::select! {
            outcome = import.run() => outcome.err(),
            () = import.until_ended() => None,
        };
        if let Some(error) = error {
            import.note_failure(&error).await;
            let _ = timeout(PAUSE_AFTER_FAILURE, import.until_ended()).await;
            migrations.update(&import.task.id, |task| task.retries += 1);
        }
    }
}

struct Import<'a> {
    instance: &'a Instance,
    cluster: &'a Cluster,
    task: Task,
}

type Channel = BufReader<Box<dyn Transport>>;

impl<'a> Import<'a> {
    async fn run(&self) -> io::Result<()> {
        let (id, (address, secret)) = (self.task.id.as_str(), self.begin().await?);
        let mut main = self.connect(&address, &secret).await?;
        self.ask(&mut main, &["CONF", "NODE-ID", &self.task.target.to_string()], "+OK").await?;
        let ends = self.task.slots.ranges().flat_map(|range| [*range.start(), *range.end()]);
        let sync = ["SYNC".into(), id.into()].into_iter().chain(ends.map(|it| it.to_string()));
        self.ask(&mut main, &Vec::from_iter(sync), "+RDBCHANNELSYNCSLOTS").await?;
        let mut snapshot = self.connect(&address, &secret).await?;
        self.ask(&mut snapshot, &["RDBCHANNEL", id], "+SLOTSSNAPSHOT").await?;

        self.show("accumulate-buffer");
        let mut replayer = self.replayer();
        while !replayer.session().is_closing {
            self.patiently(snapshot.fill_buf()).await?;
            self.apply(&mut snapshot, &mut replayer).await?;
        }
        drop(snapshot);

        self.show("wait-stream-eof");
        let mut replayer = self.replayer();
        while !replayer.session().is_closing {
            let applied = replayer.applied().to_string();
            self.send(&mut main, &["CLUSTER", "SYNCSLOTS", "ACK", "wait-stream-eof", &applied])
                .await?;
            self.patiently(main.fill_buf()).await?;
            self.apply(&mut main, &mut replayer).await?;
        }
        self.take_over().await
    }

    /// Clears the way, and returns the source's address and the secret that it will ask for.
    async fn begin(&self) -> io::Result<(Address, Secret)> {
        let mut txn = self.instance.exclusive(self.turn().await?);
        let state = self.cluster.state(self.instance);
        let source = source_of(&state, &self.task.slots).map_err(|problem| {
            self.cluster.cancel_migrations(self.instance, &problem, |it| it.id == self.task.id);
            io::Error::other(problem)
        })?;
        self.cluster.trimming.spare(&self.task.slots);
        txn.begin_command(0, 0, false);
        delete_slots(&mut txn, &self.task.slots);
        self.instance.keyspace.set_importing(true);
        self.cluster.migrations.update(&self.task.id, |task| {
            (task.source, task.state, task.started_at) = (source, "connecting", txn.now());
            tell_replicas(self.instance, task);
        });
        txn.finish();
        Ok((state.node(source).expect("it has slots").address.clone(), state.secret()))
    }

    async fn take_over(&self) -> io::Result<()> {
        let mut txn = self.instance.exclusive(self.turn().await?);
        {
            let mut state = self.cluster.state(self.instance);
            let source = self.cluster.migrations.update(&self.task.id, |task| task.source);
            if source_of(&state, &self.task.slots).ok() != source {
                return Err(io::Error::other("the source no longer has the slots"));
            }
            self.cluster.end_migration(self.instance, &self.task.id, "completed", "");
            state.take_slots(&self.task.slots);
        }
        self.cluster.reconcile(self.instance, &mut txn);
        txn.finish();
        Ok(())
    }

    async fn note_failure(&self, error: &io::Error) {
        let _token = self.instance.keyspace.token().await;
        self.cluster.migrations.update(&self.task.id, |task| {
            tracing::warn!("Import task {} failed for slots {}: {error}", task.id, task.slots);
            (task.state, task.last_error) = ("failed", error.to_string());
            self.cluster.clean_up_after(self.instance, task);
        });
    }

    /// Applies what the channel has read.
    async fn apply(&self, channel: &mut Channel, replayer: &mut Replayer) -> io::Result<()> {
        let count = channel.buffer().len();
        if count == 0 {
            return Err(io::Error::other("the source has closed the connection"));
        }
        replayer.requests.input().extend_from_slice(channel.buffer());
        channel.consume(count);
        tokio::task::yield_now().await;
        let token = self.turn().await?;
        let mut txn = Transaction::new(&self.instance.keyspace, self.instance.config());
        txn.grant(token);
        let applied = txn.on_behalf_of(Source::Primary, |txn| replayer.apply(self.instance, txn));
        txn.finish();
        applied.map_err(|fault| io::Error::other(fault.problem))
    }

    /// The token, if the task still stands. Whatever cancels one holds the token too.
    async fn turn(&self) -> io::Result<Token<'a>> {
        let token = self.instance.keyspace.token_for_writing().await;
        if self.has_ended() { Err(io::Error::other("it was cancelled")) } else { Ok(token) }
    }

    fn has_ended(&self) -> bool {
        self.cluster.migrations.update(&self.task.id, |_| ()).is_none()
    }

    async fn until_ended(&self) {
        while !self.has_ended() {
            tokio::time::sleep(POLL).await;
        }
    }

    fn show(&self, state: &'static str) {
        self.cluster.migrations.update(&self.task.id, |task| task.state = state);
    }

    /// The end of a channel's commands leaves its session closing.
    fn replayer(&self) -> Replayer {
        let client = Client::new(0, Endpoint::default(), self.instance.keyspace.clock.now());
        let mut replayer = Replayer::new(self.instance, Arc::new(client), 0);
        replayer.session().is_internal = true;
        replayer
    }

    async fn connect(&self, address: &Address, secret: &Secret) -> io::Result<Channel> {
        let config = self.instance.config();
        let uses_tls = config.replication.uses_tls;
        let stream =
            self.patiently(dial(&config, &address.ip, address.client_port(uses_tls), uses_tls));
        let mut channel = BufReader::with_capacity(READ_BYTES, stream.await?);
        self.send(&mut channel, &[&b"AUTH"[..], b"internal connection", secret]).await?;
        self.expect(&mut channel, "+OK").await.map(|()| channel)
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        words: &[impl AsRef<str>],
        answer: &str,
    ) -> io::Result<()> {
        let words = ["CLUSTER", "SYNCSLOTS"].into_iter().chain(words.iter().map(AsRef::as_ref));
        self.send(channel, &Vec::from_iter(words)).await?;
        self.expect(channel, answer).await
    }

    async fn send(&self, channel: &mut Channel, words: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let mut request = Reply::default();
        request.bulks(words);
        self.patiently(channel.write_all(request.bytes())).await?;
        self.patiently(channel.flush()).await
    }

    async fn expect(&self, channel: &mut Channel, answer: &str) -> io::Result<()> {
        let mut line = b"\n".to_vec();
        // A bare newline is a sign of life.
        while line == b"\n" {
            line.clear();
            self.patiently((&mut *channel).take(LONGEST_LINE).read_until(b'\n', &mut line)).await?;
        }
        match line.trim_ascii() {
            line if line == answer.as_bytes() => Ok(()),
            line => {
                Err(io::Error::other(format!("the source has answered '{}'", line.escape_ascii())))
            }
        }
    }

    async fn patiently<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        timeout(self.instance.config().replication.timeout, work).await?
    }
}
