//! Carrying plans out against a server, and noting what happened.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fmt, thread};

use ruddle::internals::Server;

use super::plan::{FINAL_READS, Grouping, Request, START_MILLIS, is_key};
use crate::support::wire::{Client, Value};

/// How often the clients that wait are sent away, lest all of them wait for ever.
const UNBLOCKING_INTERVAL: Duration = Duration::from_millis(2);

/// Keeps a script between two calls for so long that others queue for its shards, or overtake it in
/// those that it has yet to touch.
const DAWDLING: &str = " for _ = 1, 20000 do end ";

pub type ClientId = i64;

/// Sends one command that is in no group, and returns its reply.
pub type Ask = fn(&mut Client, &str) -> Value;

#[derive(Debug)]
pub struct Operation {
    pub client: ClientId,
    pub request: Request,
    /// In the notation of [`Value`].
    pub reply: String,
    /// Places in the order of all beginnings and ends.
    pub began: usize,
    pub ended: usize,
}

/// In the order of their beginnings.
pub struct History(pub Vec<Operation>);

impl History {
    /// It starts from an empty database, with a connection and a thread for each plan.
    pub fn record(server: &Server, plans: Vec<Vec<Request>>, ask: Ask) -> Self {
        let (events, start) = (AtomicUsize::new(0), &Barrier::new(plans.len()));
        let mut overseer = Recorder::new(server, &events, ask);
        for line in ["FLUSHALL", "CLOCK FREEZE", &format!("CLOCK SET {START_MILLIS}")] {
            overseer.client.expect(line, "OK");
        }
        let recorders = Vec::from_iter(plans.iter().map(|_| Recorder::new(server, &events, ask)));
        let mut operations = Vec::new();
        thread::scope(|scope| {
            let threads = recorders.into_iter().zip(plans).map(|(mut recorder, plan)| {
                let (id, may_wait) =
                    (recorder.id, plan.iter().any(|it| matches!(it, Request::Blocking(_))));
                let thread = scope.spawn(move || {
                    start.wait();
                    Vec::from_iter(plan.into_iter().map(|request| recorder.perform(request)))
                });
                (thread, may_wait.then_some(id))
            });
            let (threads, waiters): (Vec<_>, Vec<_>) = threads.unzip();
            while !threads.iter().all(|thread| thread.is_finished()) {
                thread::sleep(UNBLOCKING_INTERVAL);
                operations.extend(waiters.iter().flatten().filter_map(|&id| overseer.unblock(id)));
            }
            operations.extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
        });
        let final_reads = FINAL_READS.split("; ").map(|line| Request::Alone(line.into()));
        operations.extend(final_reads.map(|request| overseer.perform(request)));
        operations.sort_by_key(|operation| operation.began);
        Self(operations)
    }

    pub fn has_reply(&self, reply: &str) -> bool {
        self.0.iter().any(|operation| operation.reply == reply)
    }

    pub fn confined_scripts(&self) -> usize {
        let requests = self.0.iter().map(|operation| &operation.request);
        requests.filter(|it| matches!(it, Request::Group(Grouping::ConfinedScript, _))).count()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|Operation { client, request, reply, began, ended }| {
            let request = match request {
                Request::Alone(line) | Request::Blocking(line) => line.clone(),
                Request::Group(grouping, lines) => format!("{grouping:?}({})", lines.join("; ")),
            };
            writeln!(f, "{began:>4} to {ended:>4}, client {client}: {request} -> {reply}")
        })
    }
}

struct Recorder<'a> {
    client: Client,
    id: ClientId,
    events: &'a AtomicUsize,
    ask: Ask,
}

impl<'a> Recorder<'a> {
    fn new(server: &Server, events: &'a AtomicUsize, ask: Ask) -> Self {
        let mut client = Client::of(server);
        Self { id: client.ask("CLIENT ID").integer(), client, events, ask }
    }

    fn perform(&mut self, request: Request) -> Operation {
        let began = self.events.fetch_add(1, Ordering::SeqCst);
        let reply = match &request {
            Request::Alone(line) | Request::Blocking(line) => (self.ask)(&mut self.client, line),
            Request::Group(Grouping::Multi, lines) => self.transact(lines),
            Request::Group(script, lines) => self.client.call(&eval(*script, lines)),
        };
        let ended = self.events.fetch_add(1, Ordering::SeqCst);
        Operation { client: self.id, request, reply: reply.to_string(), began, ended }
    }

    /// `None` if the client was not waiting.
    fn unblock(&mut self, client: ClientId) -> Option<Operation> {
        let operation = self.perform(Request::Alone(format!("CLIENT UNBLOCK {client}")));
        (operation.reply != "0").then_some(operation)
    }

    fn transact(&mut self, lines: &[String]) -> Value {
        self.client.send_bytes(format!("MULTI\r\n{}\r\nEXEC\r\n", lines.join("\r\n")).as_bytes());
        assert_eq!(self.client.receive().text(), "OK");
        lines.iter().for_each(|_| assert_eq!(self.client.receive().text(), "QUEUED"));
        self.client.receive()
    }
}

/// The words of an EVAL that runs these commands and returns their replies. Its source depends only
/// on their shape, since a script runs in parallel only once it is known.
fn eval(script: Grouping, lines: &[String]) -> Vec<String> {
    let is_confined = script == Grouping::ConfinedScript;
    let (mut keys, mut arguments, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for line in lines {
        let mut words = line.split(' ');
        let mut call = format!("'{}'", words.next().unwrap());
        for word in words {
            let (table, items) = if is_confined && is_key(word) {
                ("KEYS", &mut keys)
            } else {
                ("ARGV", &mut arguments)
            };
            items.push(word.to_owned());
            call += &format!(", {table}[{}]", items.len());
        }
        calls.push(format!("table.insert(replies, redis.call({call}))"));
    }
    let between_calls = if is_confined { " " } else { DAWDLING };
    let source = format!("local replies = {{}} {} return replies", calls.join(between_calls));
    [vec!["EVAL".into(), source, keys.len().to_string()], keys, arguments].concat()
}
