//! Two threads against one. They run requests as a connection does, but from memory, so that no
//! client needs a core.

use std::thread;
use std::time::{Duration, Instant};

use ruddle::internals::{Pipeline, Reply, Server, Session, Stop};

use super::{COMMANDS, DEPTH, SECTION};
use crate::data::{self, DataSet, MILLION};
use crate::load::Load;
use crate::replies::{Failures, failures_in};
use crate::report::{Table, Unit, medians};
use crate::settings::Settings;
use crate::system::Cores;
use crate::{servers, support};

const NAME: &str = "Two threads";
const CAPTION: &str = "Ruddle alone, fed in-process with batches of 64 commands on 1M keys.";
const COLUMNS: &[&str] = &["What", "One thread", "Two threads", "Ratio"];

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    if !table.wants(NAME) {
        return;
    }
    Cores::Both.enter();
    let (server, data) = (support::start(""), DataSet::scaled(settings, MILLION, data::string));
    let mut filler = Feeder::new(&server);
    data.chunks(DEPTH).for_each(|items| filler.execute(&data.encode(items)));

    let placements: [&[Cores]; 2] = [&[Cores::Server], &[Cores::Server, Cores::Load]];
    for (command, request) in COMMANDS {
        let load = Load::prepare(request, data.items, DEPTH);
        let rates = servers::interleave(settings.rounds, placements, |cores| {
            commands_a_second(&server, &load.batches, cores, settings.round)
        });
        let [one, two] = medians(&rates, |&rate| rate);
        let cells =
            [Unit::PerSecond.show(one), Unit::PerSecond.show(two), Unit::Factor.show(two / one)];
        table.row(&format!("{NAME}: {command}"), cells);
    }
}

/// With a thread on each of `cores`. Each begins at another place in the batches.
fn commands_a_second(
    server: &Server,
    batches: &[Vec<u8>],
    cores: &[Cores],
    round: Duration,
) -> f64 {
    let started = Instant::now();
    let feed = |index: usize| {
        cores[index].enter();
        let mut feeder = Feeder::new(server);
        let own = batches.iter().cycle().skip(batches.len() * index / cores.len());
        own.take_while(|_| started.elapsed() < round).map(|batch| feeder.execute(batch)).count()
    };
    let executed_batches: usize = thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..cores.len()).map(|index| scope.spawn(move || feed(index))));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    (executed_batches * DEPTH) as f64 / started.elapsed().as_secs_f64()
}

/// A connection without a socket.
struct Feeder<'a> {
    server: &'a Server,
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
        Self { server, session, pipeline: Pipeline::default(), reply: Reply::default() }
    }

    fn execute(&mut self, batch: &[u8]) {
        let (instance, mut token) = (self.server.instance(), None);
        self.pipeline.requests.input().extend_from_slice(batch);
        loop {
            match self.pipeline.execute(instance, &mut self.session, &mut self.reply, token.take())
            {
                Stop::NeedsInput => break,
                Stop::NeedsToken => token = Some(self.server.block_on(instance.keyspace.token())),
                Stop::Yield => {}
                Stop::Paused | Stop::NeedsRoom | Stop::Suspended => panic!("the batch was held up"),
            }
        }
        assert_eq!(failures_in(self.reply.bytes()), Failures::default());
        self.reply.truncate(0);
    }
}
