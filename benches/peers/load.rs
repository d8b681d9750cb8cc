//! The load generator. Requests are built beforehand and replies only skimmed, so that the server
//! is what limits the rate.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinSet, LocalSet};

use crate::support::process::Process;
use crate::support::wire::encode;
use crate::workloads::{DataSet, Speed};

const CONNECTIONS: usize = 50;
/// Enough that their keys do not fit in any cache.
const PREPARED_REQUESTS: usize = 2_000_000;

/// Encoded requests, `depth` to a batch.
pub type Batches = Rc<[Vec<u8>]>;

pub fn fill(server: &Process, data: &DataSet) {
    const DEPTH: usize = 200;
    let mut client = server.client();
    for first in (0..data.items).step_by(DEPTH) {
        let items = first..data.items.min(first + DEPTH);
        client.send_bytes(&Vec::from_iter(
            items.clone().flat_map(|item| encode_line(&(data.insert)(item))),
        ));
        items.for_each(|_| assert!(!client.receive().is_error()));
    }
}

pub fn batches(workload: &Speed, depth: usize) -> Batches {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut batch = |first| {
        (first..first + depth)
            .flat_map(|index| encode_line(&(workload.request)(index, rng)))
            .collect()
    };
    (0..PREPARED_REQUESTS).step_by(depth).map(&mut batch).collect()
}

/// Keeps a batch in flight on each connection, and returns how many commands ran in what time.
///
/// # Panics
/// On an error or a miss.
pub fn drive(
    address: SocketAddr,
    batches: &Batches,
    depth: usize,
    duration: Duration,
) -> (f64, Duration) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    LocalSet::new().block_on(&runtime, async {
        let mut streams = Vec::new();
        for _ in 0..CONNECTIONS {
            streams.push(TcpStream::connect(address).await.unwrap());
        }
        let (started, sent, mut tasks) = (Instant::now(), Rc::new(Cell::new(0)), JoinSet::new());
        // If this core slept, the server would pay to wake it, which no remote client would cost.
        tokio::task::spawn_local(async {
            loop {
                tokio::task::yield_now().await;
            }
        });
        for mut stream in streams {
            let (batches, sent) = (batches.clone(), sent.clone());
            stream.set_nodelay(true).unwrap();
            tasks.spawn_local(async move {
                let mut input = Vec::with_capacity(1 << 16);
                while started.elapsed() < duration {
                    stream
                        .write_all(&batches[sent.replace(sent.get() + 1) % batches.len()])
                        .await
                        .unwrap();
                    receive(&mut stream, &mut input, depth).await;
                }
            });
        }
        tasks.join_all().await;
        ((sent.get() * depth) as f64, started.elapsed())
    })
}

async fn receive(stream: &mut TcpStream, input: &mut Vec<u8>, mut missing_values: usize) {
    let mut skimmed = 0;
    input.clear();
    while missing_values > 0 {
        assert!(stream.read_buf(input).await.unwrap() > 0, "the server closed the connection");
        while let Some((bytes, inner_values)) = skim(&input[skimmed..]) {
            skimmed += bytes;
            missing_values = missing_values - 1 + inner_values;
        }
    }
}

/// The length of the first value, or of its header and the number of its items.
fn skim(input: &[u8]) -> Option<(usize, usize)> {
    let line = input.iter().position(|&byte| byte == b'\n')? + 1;
    let number =
        || input[1..line - 2].iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
    match input[..2] {
        [b'-', _] | [b'$' | b'*', b'-'] => {
            panic!("an error or a miss: {}", input[..line].escape_ascii())
        }
        [b'$', _] => Some((line + number() + 2, 0)).filter(|&(bytes, _)| bytes <= input.len()),
        [b'*', _] => Some((line, number())),
        _ => Some((line, 0)),
    }
}

fn encode_line(line: &str) -> Vec<u8> {
    encode(&Vec::from_iter(line.split(' ')))
}
