//! Two threads against one. They run requests as a connection does, but from memory, so that no
//! client needs a core.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use ruddle::internals::{Config, Pipeline, Reply, Server, Session, Stop};

use super::{COMMANDS, DEPTH, SECTION};
use crate::data::{self, DataSet, MILLION};
use crate::load::{Load, Request};
use crate::replies::{Failures, failures_in};
use crate::report::{Table, Unit, median, median_ratio};
use crate::settings::Settings;
use crate::support::wire::Client;
use crate::system::Cores;
use crate::{scripts, servers, support};

const NAME: &str = "Two threads";
const CAPTION: &str = "Ruddle alone, fed in-process with batches of 64 commands on 1M keys. One \
                       thread is the mean of the two cores. The last column is the machine's \
                       limit: the ratio when each thread has a server of its own. With the \
                       AOF on, a round lasts until the file has it all, and the thread that \
                       writes the file shares the two cores.";
const COLUMNS: &[&str] = &["What", "One thread", "Two threads", "Ratio", "Sharing nothing"];

/// A rewrite would compete for the cores.
const AOF_SETTINGS: &str = "appendonly yes\nappendfsync everysec\nauto-aof-rewrite-percentage 0";

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COLUMNS);
    let million = |insert| DataSet::scaled(settings, MILLION, insert);
    let script: Request = |_, draw| scripts::evalsha(scripts::COUNTING, draw);
    let set: Request = |_, draw| data::string(draw.item());
    let counters = [million(data::counter), scripts::ALL];
    compare(&mut table, "", &[million(data::string)], &COMMANDS);
    compare(&mut table, "", &counters, &[("EVALSHA of INCR and EXPIRE", script)]);
    compare(&mut table, AOF_SETTINGS, &[million(data::string)], &[("SET with the AOF on", set)]);
}

/// The rows draw their items from the first data set.
fn compare(table: &mut Table, directives: &str, data: &[DataSet], rows: &[(&str, Request)]) {
    let rows = rows.iter().map(|&(command, request)| (format!("{NAME}: {command}"), request));
    let rows = Vec::from_iter(rows.filter(|(name, _)| table.wants(name)));
    if rows.is_empty() {
        return;
    }
    Cores::Both.enter();
    let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
    // A server would take the rest of this process for its own wasted memory, and defragment.
    let [first, second] = &directories.each_ref().map(|directory| {
        support::start(&format!("dir {:?}\nactivedefrag no\n{directives}", directory.path()))
    });
    for server in [first, second] {
        let mut filler = Feeder::new(server);
        for data in data {
            data.chunks(DEPTH).for_each(|items| filler.execute(&data.encode(items)));
        }
        await_file(&mut Client::of(server));
    }

    let Settings { rounds, round, .. } = *table.settings;
    let (here, there) = ((Cores::Server, first), (Cores::Load, first));
    let placements: [&[_]; 4] = [&[here], &[there], &[here, there], &[here, (Cores::Load, second)]];
    for (name, request) in rows {
        let load = Load::prepare(request, data[0].items, DEPTH);
        let [here, there, two, apart] = servers::interleave(rounds, placements, |threads| {
            commands_a_second(threads, &load.batches, round)
        });
        let one = Vec::from_iter(here.into_iter().zip(there).map(|(a, b)| a.midpoint(b)));
        let rates = [&one, &two].map(|rates| Unit::PerSecond.show(median(rates, |&rate| rate)));
        let ratios =
            [two, apart].map(|rates| Unit::Factor.show(median_ratio(&rates, &one, |&rate| rate)));
        table.row(&name, rates.into_iter().chain(ratios));
    }
}

/// With a thread for each core and server. Each begins at another place in the batches.
fn commands_a_second(threads: &[(Cores, &Server)], batches: &[Vec<u8>], round: Duration) -> f64 {
    let mut clients = Vec::from_iter(threads.iter().map(|(_, server)| Client::of(server)));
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
    clients.iter_mut().for_each(await_file);
    (executed_batches * DEPTH) as f64 / started.elapsed().as_secs_f64()
}

/// A server holds every reply back until its append-only file, if it has one, has the writes so far.
fn await_file(client: &mut Client) {
    client.expect("PING", "PONG");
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
