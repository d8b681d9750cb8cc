//! Two threads against one. They run requests as a connection does, but from memory, so that no
//! client needs a core.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use ruddle::internals::{Config, Pipeline, Reply, Server, Session, Stop};

use super::{COMMANDS, DEPTH, SECTION};
use crate::data::{self, DataSet, MILLION};
use crate::load::Load;
use crate::replies::{Failures, failures_in};
use crate::report::{Table, Unit, median, median_ratio};
use crate::settings::Settings;
use crate::system::Cores;
use crate::{servers, support};

const NAME: &str = "Two threads";
const CAPTION: &str = "Ruddle alone, fed in-process with batches of 64 commands on 1M keys. One \
                       thread is the mean of the two cores. The last column is the machine's \
                       limit: the ratio when each thread has a server of its own.";
const COLUMNS: &[&str] = &["What", "One thread", "Two threads", "Ratio", "Sharing nothing"];

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    if !table.wants(NAME) {
        return;
    }
    Cores::Both.enter();
    let data = DataSet::scaled(settings, MILLION, data::string);
    let [first, second] = &[(); 2].map(|()| support::start(""));
    for mut filler in [first, second].map(Feeder::new) {
        data.chunks(DEPTH).for_each(|items| filler.execute(&data.encode(items)));
    }

    let (here, there) = ((Cores::Server, first), (Cores::Load, first));
    let placements: [&[_]; 4] = [&[here], &[there], &[here, there], &[here, (Cores::Load, second)]];
    for (command, request) in COMMANDS {
        let load = Load::prepare(request, data.items, DEPTH);
        let [here, there, two, apart] =
            servers::interleave(settings.rounds, placements, |threads| {
                commands_a_second(threads, &load.batches, settings.round)
            });
        let one = Vec::from_iter(here.into_iter().zip(there).map(|(a, b)| a.midpoint(b)));
        let rates = [&one, &two].map(|rates| Unit::PerSecond.show(median(rates, |&rate| rate)));
        let ratios =
            [two, apart].map(|rates| Unit::Factor.show(median_ratio(&rates, &one, |&rate| rate)));
        table.row(&format!("{NAME}: {command}"), rates.into_iter().chain(ratios));
    }
}

/// With a thread for each core and server. Each begins at another place in the batches.
fn commands_a_second(threads: &[(Cores, &Server)], batches: &[Vec<u8>], round: Duration) -> f64 {
    let started = Instant::now();
    let feed = |index: usize| {
        let (core, server) = threads[index];
        core.enter();
        let mut feeder = Feeder::new(server);
        let own = batches.iter().cycle().skip(batches.len() * index / threads.len());
        own.take_while(|_| started.elapsed() < round).map(|batch| feeder.execute(batch)).count()
    };
    let executed_batches: usize = thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..threads.len()).map(|index| scope.spawn(move || feed(index))));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    (executed_batches * DEPTH) as f64 / started.elapsed().as_secs_f64()
}

/// A connection without a socket.
struct Feeder<'a> {
    server: &'a Server,
    config: Option<Arc<Config>>,
    session: Session,
    pipeline: Pipeline,
    reply: Reply,
}

impl<'a> Feeder<'a> {
    fn new(server: &'a Server) -> Self {
        let instance = server.instance();
        let client =
            instance.clients.admit(Default::default(), instance.keyspace.clock.now(), usize::MAX);
        let session = Session::new(client.unwrap(), instance.acl.default.clone(), true);
        Self {
            server,
            config: None,
            session,
            pipeline: Pipeline::default(),
            reply: Reply::default(),
        }
    }

    fn execute(&mut self, batch: &[u8]) {
        let (instance, mut permit) = (self.server.instance(), None);
        self.pipeline.requests.input().extend_from_slice(batch);
        loop {
            let Self { pipeline, config, session, reply, .. } = self;
            match pipeline.execute(instance, config, session, reply, permit.take()) {
                Stop::NeedsInput => break,
                Stop::Contended(contended) => {
                    permit = Some(self.server.block_on(instance.keyspace.wait(contended)))
                }
                Stop::Yield => {}
                Stop::Paused | Stop::NeedsRoom | Stop::Suspended => panic!("the batch was held up"),
            }
        }
        assert_eq!(failures_in(self.reply.bytes()), Failures::default());
        self.reply.truncate(0);
    }
}
