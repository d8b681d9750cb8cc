//! The load generator. Requests are built beforehand and replies only skimmed, so that the server
//! is what limits the rate.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinSet, LocalSet};

use crate::data::{VALUE, encode_lines};
use crate::replies::{Failures, receive};
use crate::support::process::Process;
use crate::support::wire::encode;
use crate::system::{context_switches, cpu_time};

const CONNECTIONS: usize = 50;
pub const CHANNEL: &str = "news";

/// Makes the command that has a given place in the stream.
pub type Request = fn(usize, &mut Draw) -> String;

/// A request's source of chance.
pub struct Draw {
    pub rng: Rng,
    /// How many the data set has.
    pub items: usize,
    last_item: usize,
}

impl Draw {
    /// Any item of the data set, each as likely as the next.
    pub fn item(&mut self) -> usize {
        self.last_item = self.rng.usize(..self.items);
        self.last_item
    }

    /// The item that was drawn last.
    pub fn same_item(&self) -> usize {
        self.last_item
    }
}

#[derive(Clone)]
pub struct Load {
    /// Encoded requests, `depth` to a batch.
    pub batches: Rc<[Vec<u8>]>,
    pub depth: usize,
    /// Where a round begins. It goes round the batches from there.
    pub first_batch: usize,
    /// Whether the reply 0 is a miss. A null and an empty array always are.
    pub is_zero_a_miss: bool,
    /// How many more connections listen to [`CHANNEL`]. Each must get [`VALUE`] for every request.
    pub subscribers: usize,
    /// Whether the generator may sleep, because the server needs its core too.
    pub shares_cores: bool,
}

/// What one round showed. Times are in seconds.
pub struct Round {
    pub sent_batches: usize,
    pub per_second: f64,
    pub cpu_a_command: f64,
    pub switches_a_command: f64,
    /// From the sending of a batch to its last reply.
    pub p50: f64,
    pub p99: f64,
    pub failures: Failures,
}

#[derive(Default)]
struct Tally {
    sent_batches: Cell<usize>,
    latencies: RefCell<Vec<Duration>>,
    failures: RefCell<Failures>,
    delivered_bytes: Cell<usize>,
}

impl Load {
    /// Twice as many requests as items, so that going round them again favours no cache.
    pub fn prepare(request: Request, items: usize, depth: usize) -> Self {
        const FEWEST_REQUESTS: usize = 10_000;
        const ENOUGH_BYTES: usize = 64 << 20;
        let mut draw = Draw { rng: Rng::with_seed(1), items, last_item: 0 };
        let (mut batches, mut requests, mut bytes) = (Vec::new(), 0, 0);
        while requests < 2 * items || (requests < FEWEST_REQUESTS && bytes < ENOUGH_BYTES) {
            let batch = encode_lines((requests..requests + depth).map(|at| request(at, &mut draw)));
            requests += depth;
            bytes += batch.len();
            batches.push(batch);
        }
        Self { depth, ..Self::unpipelined(batches.into_iter()) }
    }

    pub fn unpipelined(requests: impl Iterator<Item = Vec<u8>>) -> Self {
        Self {
            batches: requests.collect(),
            depth: 1,
            first_batch: 0,
            is_zero_a_miss: false,
            subscribers: 0,
            shares_cores: false,
        }
    }

    pub fn run_for(&self, server: &Process, duration: Duration) -> Round {
        self.run_while(server, move |elapsed| elapsed < duration)
    }

    /// Keeps a batch in flight on each connection.
    pub fn run_while(
        &self,
        server: &Process,
        goes_on: impl Fn(Duration) -> bool + Clone + 'static,
    ) -> Round {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        LocalSet::new().block_on(&runtime, async {
            let (tally, mut streams) = (Rc::new(Tally::default()), Vec::new());
            for _ in 0..self.subscribers {
                let stream = connect(server.address, &["SUBSCRIBE", CHANNEL]).await;
                tokio::task::spawn_local(listen(stream, tally.clone()));
            }
            for _ in 0..CONNECTIONS {
                streams.push(connect(server.address, &["PING"]).await);
            }
            // If this core slept, the server would pay to wake it, which no remote client would cost.
            if !self.shares_cores {
                tokio::task::spawn_local(async {
                    loop {
                        tokio::task::yield_now().await;
                    }
                });
            }

            let switches_before = context_switches(server);
            let (cpu_before, started, mut tasks) =
                (cpu_time(server), Instant::now(), JoinSet::new());
            for stream in streams {
                let goes_on = goes_on.clone();
                let goes_on_at = move |now| goes_on(now - started);
                tasks.spawn_local(self.clone().converse(stream, tally.clone(), goes_on_at));
            }
            let _still_open = tasks.join_all().await;
            let commands = tally.sent_batches.get() * self.depth;
            tally.await_deliveries(commands * self.subscribers).await;
            let (elapsed, cpu) = (started.elapsed(), cpu_time(server) - cpu_before);
            let switches = context_switches(server).saturating_sub(switches_before);

            let mut latencies = tally.latencies.take();
            latencies.sort_unstable();
            let percentile = |rank: usize| latencies[latencies.len() * rank / 100].as_secs_f64();
            Round {
                sent_batches: tally.sent_batches.get(),
                per_second: commands as f64 / elapsed.as_secs_f64(),
                cpu_a_command: cpu.as_secs_f64() / commands as f64,
                switches_a_command: switches as f64 / commands as f64,
                p50: percentile(50),
                p99: percentile(99),
                failures: tally.failures.take(),
            }
        })
    }

    async fn converse(
        self,
        mut stream: TcpStream,
        tally: Rc<Tally>,
        goes_on_at: impl Fn(Instant) -> bool,
    ) -> TcpStream {
        let (mut input, mut sent_at) = (Vec::with_capacity(1 << 16), Instant::now());
        loop {
            let batch = self.first_batch + tally.sent_batches.replace(tally.sent_batches.get() + 1);
            stream.write_all(&self.batches[batch % self.batches.len()]).await.unwrap();
            let failures = receive(&mut stream, &mut input, self.depth, self.is_zero_a_miss).await;
            *tally.failures.borrow_mut() += failures;
            let now = Instant::now();
            tally.latencies.borrow_mut().push(now - sent_at);
            if !goes_on_at(now) {
                return stream;
            }
            sent_at = now;
        }
    }
}

impl Round {
    /// For a row that has no column for failures.
    #[track_caller]
    pub fn flawless(self) -> Self {
        assert_eq!(self.failures, Failures::default());
        self
    }
}

impl Tally {
    /// A message that does not arrive is a miss.
    async fn await_deliveries(&self, messages: usize) {
        const PATIENCE: Duration = Duration::from_secs(5);
        let (message_bytes, started) = (encode(&["message", CHANNEL, VALUE]).len(), Instant::now());
        let missing = || messages - self.delivered_bytes.get() / message_bytes;
        while missing() > 0 && started.elapsed() < PATIENCE {
            tokio::task::yield_now().await;
        }
        self.failures.borrow_mut().misses += missing();
    }
}

/// A connection that the server has answered, so that accepting it is not measured.
async fn connect(address: SocketAddr, greeting: &[&str]) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream.write_all(&encode(greeting)).await.unwrap();
    assert_eq!(receive(&mut stream, &mut Vec::new(), 1, true).await, Failures::default());
    stream
}

async fn listen(mut stream: TcpStream, tally: Rc<Tally>) {
    let mut input = vec![0; 1 << 18];
    while let Ok(bytes @ 1..) = stream.read(&mut input).await {
        tally.delivered_bytes.update(|delivered| delivered + bytes);
    }
}
