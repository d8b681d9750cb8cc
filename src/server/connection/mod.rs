//! The connection loop: execute all that has been read, write once, read again.
//!
//! ```text
//!    +------------------------- Yielding <--------------------------+
//!    v                                  more requests are in memory |
//! Pacing ---> Executing ---> Persisting ---> Reviewing -------------+
//!    ^                                           | none are
//!    +------------------------- Waiting <--------+
//! ```
//!
//! For a lone GET, pacing and persisting have nothing to do, and the reply goes out as the wait begins.

mod buffers;
mod limits;
mod socket;

use std::future::{pending, poll_fn};
use std::io;
use std::mem::{replace, take};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::acl::Account;
use crate::client::Client;
use crate::clock::UnixMillis;
use crate::config::{Config, Fsync};
use crate::engine::{Instance, Pipeline, Session, Stop};
use crate::journal::Destinations;
use crate::keyspace::{ClientMemory, Gate};
use crate::persistence::Persistence;
use crate::replication::primary;
use crate::resp::Output;
use crate::transport::{Transport, close};
use buffers::Buffers;

/// The least room that a read is given.
const READ_BYTES: usize = 16 * 1024;
/// With more unsent output than this, further requests wait for a client that is reading.
const PACED_OUTPUT_BYTES: usize = 1 << 20;
/// A client that takes nothing for this long may be one that reads only once it has sent everything.
const PACING_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
enum State {
    /// Letting the client take its replies before more are made.
    Pacing,
    Executing,
    /// Holding the replies back until the append-only file has what they reveal.
    Persisting(Batch),
    /// Checking the client against its limits and its time-outs.
    Reviewing(Batch),
    /// Sending what the socket will take, and letting the thread's other connections run.
    Yielding,
    /// Sending, until there is input or mail, or it is time for another review.
    Waiting {
        alarm: Option<UnixMillis>,
        has_more_for_replica: bool,
    },
}

/// What came of executing.
#[derive(Clone, Copy)]
struct Batch {
    has_written: bool,
    has_more_requests: bool,
    /// Whether this is a replica whose stream goes on beyond what its output has room for.
    has_more_for_replica: bool,
}

pub struct Connection {
    instance: Arc<Instance>,
    /// A copy of the latest, since fetching it takes a lock that all threads share.
    config: Arc<Config>,
    /// Another, which each batch takes and gives back.
    lent_config: Option<Arc<Config>>,
    settings: watch::Receiver<Arc<Config>>,
    session: Session,
    pipeline: Pipeline,
    output: Output,
    /// How much output has been written.
    total_sent: usize,
    /// Whether `pipeline` and `output` are [borrowed](Buffers).
    has_buffers: bool,
    over_soft_limit_since: Option<UnixMillis>,
    /// Whether the client has sent or taken anything, or been answered, since the last review.
    is_active: bool,
    /// TLS keeps what is written until it is flushed.
    is_flushed: bool,
    /// What this connection has added to the count of memory.
    reported: ClientMemory,
    /// Whether the client has stopped reading, so that waiting for it is of no use.
    is_stalled: bool,
    has_input_ended: bool,
    /// Last, so that the client has withdrawn from everything by the time that it sees the close.
    stream: Box<dyn Transport>,
}

impl Connection {
    /// `certified` is the user that the client's TLS certificate names, if it logs in that way.
    pub fn new(
        stream: Box<dyn Transport>,
        client: Arc<Client>,
        certified: Option<Arc<Account>>,
        instance: Arc<Instance>,
    ) -> Self {
        let mut session =
            Session::new(client, instance.acl.default.clone(), instance.acl.default.is_open());
        certified.into_iter().for_each(|account| session.log_in(account, true));
        let (pipeline, output) = Default::default();
        let mut settings = instance.settings.subscribe();
        let config = settings.borrow_and_update().clone();
        Self {
            instance,
            lent_config: None,
            config,
            settings,
            session,
            pipeline,
            output,
            total_sent: 0,
            has_buffers: false,
            over_soft_limit_since: None,
            is_active: false,
            is_flushed: true,
            reported: ClientMemory::default(),
            is_stalled: false,
            has_input_ended: false,
            stream,
        }
    }

    pub async fn serve(mut self) {
        if let Err(error) = self.converse().await {
            tracing::debug!("Closing client {}: {error}", self.session.client);
        }
    }

    async fn converse(&mut self) -> io::Result<()> {
        let (instance, client) = (self.instance.clone(), self.session.client.clone());
        // Kept across rounds, because enrolling anew in each would cost a lock.
        let mut woken = pin!(client.woken());
        self.borrow_buffers();
        let mut state = State::Executing;
        loop {
            state = match state {
                State::Pacing => {
                    if self.output.unsent() > PACED_OUTPUT_BYTES {
                        self.keep_pace().await?;
                    }
                    State::Executing
                }
                State::Executing => {
                    let earlier_write = self.session.last_write;
                    let has_more_requests = self.execute(&instance).await;
                    let has_more_for_replica = self.session.is_replica
                        && primary::feed(&instance, &mut self.session, self.output.reply.buffer())?;
                    let has_written = self.session.last_write != earlier_write;
                    State::Persisting(Batch {
                        has_written,
                        has_more_requests,
                        has_more_for_replica,
                    })
                }
                State::Persisting(batch) => {
                    if instance.keyspace.journal.destinations().contains(Destinations::FILE) {
                        self.until_safe(batch.has_written).await;
                    }
                    State::Reviewing(batch)
                }
                State::Reviewing(Batch { has_more_requests, has_more_for_replica, .. }) => {
                    let alarm = self.review()?;
                    if has_more_requests {
                        State::Yielding
                    } else {
                        State::Waiting { alarm, has_more_for_replica }
                    }
                }
                State::Yielding => {
                    poll_fn(|cx| Poll::Ready(self.send(cx))).await?;
                    tokio::task::yield_now().await;
                    State::Pacing
                }
                State::Waiting { alarm, has_more_for_replica } => {
                    let mut alarm = pin!(async {
                        match alarm {
                            Some(time) => instance.keyspace.clock.sleep_until(time).await,
                            None => pending().await,
                        }
                    });
                    poll_fn(|cx| {
                        self.poll_wait(cx, has_more_for_replica, |cx| {
                            let is_woken = woken.as_mut().poll(cx).is_ready();
                            if is_woken {
                                woken.set(client.woken());
                            }
                            is_woken || alarm.as_mut().poll(cx).is_ready()
                        })
                    })
                    .await?;
                    // A client that fills every read would otherwise keep this thread to itself.
                    if self.pipeline.requests.pending_bytes() >= READ_BYTES {
                        self.refresh_config();
                        self.check_input()?;
                        tokio::task::yield_now().await;
                    }
                    State::Pacing
                }
            };
        }
    }

    /// Sends, and is ready once there is something to do. `is_called` says whether the client has
    /// been woken or its alarm has rung. An idle connection gives its buffers back.
    #[inline]
    fn poll_wait(
        &mut self,
        cx: &mut Context,
        has_more_for_replica: bool,
        is_called: impl FnOnce(&mut Context) -> bool,
    ) -> Poll<io::Result<()>> {
        self.borrow_buffers();
        let needs_review = self.send(cx)?;
        let is_all_sent = self.output.unsent() == 0;
        if self.session.is_closing && is_all_sent && self.is_flushed {
            return Poll::Ready(Err(io::Error::other("the conversation is over")));
        }
        if self.receive(cx)?.is_ready()
            || (has_more_for_replica && is_all_sent)
            || is_called(cx)
            || needs_review
        {
            return Poll::Ready(Ok(()));
        }
        self.hand_back_buffers();
        Poll::Pending
    }

    /// Lets a client that is reading catch up before more replies are made for it, so that a pipeline
    /// of large reads does not have all its replies in memory at once.
    async fn keep_pace(&mut self) -> io::Result<()> {
        while !self.is_stalled
            && self.output.unsent() > PACED_OUTPUT_BYTES
            && self.pipeline.requests.pending_bytes() > 0
        {
            let sent_before = self.total_sent;
            let progress = poll_fn(|cx| {
                self.send(cx)?;
                if self.total_sent > sent_before { Poll::Ready(Ok(())) } else { Poll::Pending }
            });
            let outcome: Result<io::Result<()>, _> = timeout(PACING_PATIENCE, progress).await;
            self.is_stalled = outcome.is_err();
            outcome.unwrap_or(Ok(()))?;
            self.review()?;
        }
        Ok(())
    }

    /// Executes one batch of requests, and says whether more are waiting.
    async fn execute(&mut self, instance: &Instance) -> bool {
        let mut permit = None;
        self.is_active |= self.session.client.has_mail();
        let was_blocked = self.session.waiter.is_some();
        self.session.collect_mail(&mut self.output.reply);
        // Another thread has run the blocked command, and journaled it.
        if was_blocked
            && self.session.waiter.is_none()
            && !instance.keyspace.journal.destinations().is_empty()
        {
            self.session.last_write = instance.keyspace.journal.end();
        }
        self.session.is_paused = false;
        while self.pipeline.requests.pending_bytes() > 0 {
            let running = &instance.scripting.running;
            let was_busy = running.is_busy();
            self.refresh_config();
            self.output.limit_to(self.longest_output());
            let Self { pipeline, lent_config, session, output: Output { reply, .. }, .. } = self;
            match pipeline.execute(instance, lent_config, session, reply, permit.take()) {
                // If a script turns busy meanwhile, the request may be one to refuse instead.
                Stop::Contended(contended) => tokio::select! {
                    biased;
                    granted = instance.keyspace.wait(contended) => permit = Some(granted),
                    () = running.until_busy(), if !was_busy => {}
                },
                Stop::NeedsRoom => instance.keyspace.gates.until_lowered(Gate::BACKLOGGED).await,
                Stop::Yield => return true,
                Stop::Paused => {
                    self.session.is_paused = true;
                    break;
                }
                Stop::NeedsInput | Stop::Suspended => break,
            }
        }
        self.session.is_closing |= self.has_input_ended;
        if self.session.is_closing {
            instance.withdraw(&mut self.session);
        }
        false
    }

    /// Holds the output back until the append-only file has all that it could reveal. If the disk
    /// fails under `appendfsync always`, a write's reply stays here until it works again.
    async fn until_safe(&mut self, has_written: bool) {
        self.refresh_config();
        let (keyspace, persistence) =
            (&self.instance.keyspace, self.instance.service::<Persistence>());
        if self.output.unsent() > 0 {
            let insists = has_written && self.config.persistence.aof.fsync == Fsync::Always;
            persistence.aof.until_safe(keyspace, keyspace.journal.file_offset(), insists).await;
            self.session.batch_time = None;
        }
    }

    #[inline]
    fn refresh_config(&mut self) {
        if self.settings.has_changed().unwrap_or_default() {
            (self.config, self.lent_config) = (self.settings.borrow_and_update().clone(), None);
        }
    }

    #[inline]
    fn borrow_buffers(&mut self) {
        if !self.has_buffers {
            Buffers { pipeline: self.pipeline, output: *self.output.reply.buffer() } =
                Buffers::borrow();
            self.has_buffers = true;
        }
    }

    #[inline]
    fn hand_back_buffers(&mut self) {
        if self.pipeline.requests.pending_bytes() == 0 && self.output.reply.len() == 0 {
            let (pipeline, output) = (take(&mut self.pipeline), take(self.output.reply.buffer()));
            Buffers { pipeline, output }.hand_back();
            self.has_buffers = false;
        }
    }

    /// Output that the socket has not been offered yet counts as sent. It nearly always is, and then
    /// a round publishes only once.
    fn publish_activity(&mut self) {
        let (unsent, traffic) = (self.output.unsent(), &mut self.session.traffic);
        traffic.unexecuted = self.pipeline.requests.pending_bytes();
        // Empty buffers are about to be handed back.
        traffic.input_capacity =
            if traffic.unexecuted > 0 { self.pipeline.heap_bytes() } else { 0 };
        traffic.sent = self.total_sent + unsent - traffic.unsent;
        traffic.output_capacity =
            if traffic.unsent > 0 { self.output.reply.buffer().capacity() } else { 0 };
        traffic.output_peak = traffic.output_peak.max(unsent);
        let stuck = traffic.unsent;
        let shared_replies = self.output.shared_bytes().min(stuck);
        self.session.traffic.unsent_shared = shared_replies;
        let state = size_of::<Self>() + self.session.publish_activity().state_bytes();
        let held = ClientMemory { state, replies: stuck - shared_replies, shared_replies };
        self.instance.keyspace.memory.resize_client(replace(&mut self.reported, held), held);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.instance.withdraw(&mut self.session);
        self.instance.keyspace.memory.resize_client(self.reported, ClientMemory::default());
        self.instance.clients.kill(&self.session.client);
        close(&mut self.stream);
    }
}
