//! A server that does one thing at a time, and the search for an order in which it gives a
//! history's replies.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use todc_utils::linearizability::WGLChecker;
use todc_utils::linearizability::history::{self, Action};
use todc_utils::specifications::Specification;

use super::database::{Database, Key, array, bulk, key};
use super::history::{ClientId, History, Operation};
use super::plan::{Grouping, Request};

/// Whether the history is linearizable.
pub fn explains(History(operations): &History) -> bool {
    let steps = operations.iter().flat_map(|operation| {
        let is_blocking = matches!(operation.request, Request::Blocking(_));
        let collection = is_blocking.then_some(Step::Collect(operation));
        [Step::Run(operation)].into_iter().chain(collection).map(move |step| (operation, step))
    });
    // The checker pairs a call with its response by their process, so each step is one of its own.
    let mut events = Vec::from_iter(steps.enumerate().flat_map(|(process, (operation, step))| {
        [
            (operation.began, (process, Action::Call(step))),
            (operation.ended, (process, Action::Response(step))),
        ]
    }));
    events.sort_by_key(|&(place, _)| place);
    let actions = events.into_iter().map(|(_, action)| action).collect();
    WGLChecker::<Model>::is_linearizable(history::History::from_actions(actions))
}

/// What takes effect at one instant.
///
/// A blocking pop has two: it joins the waiters, and later finds that it has been answered. As a
/// single step it could always be said to have come late, which would excuse a lost wake-up, or
/// another client's taking the item that it was owed.
#[derive(Clone, Copy, Debug)]
enum Step<'h> {
    Run(&'h Operation),
    Collect(&'h Operation),
}

struct Model<'h>(PhantomData<&'h History>);

impl<'h> Specification for Model<'h> {
    type State = State<'h>;
    type Operation = Step<'h>;

    fn init() -> State<'h> {
        State::default()
    }

    fn apply(step: &Step<'h>, state: &State<'h>) -> (bool, State<'h>) {
        let mut state = state.clone();
        let is_possible = match *step {
            Step::Run(operation) => state.run(operation),
            Step::Collect(operation) => state.answered.remove(&operation.began),
        };
        state.break_watches();
        (is_possible && state.serve_waiters(), state)
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
struct State<'h> {
    database: Database,
    watches: BTreeMap<ClientId, Watch>,
    /// The longest waiting first.
    waiters: Vec<Waiter<'h>>,
    /// The blocking pops whose reply is on its way, by when they began.
    answered: BTreeSet<usize>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
enum Watch {
    Intact(Vec<Key>),
    Broken,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
struct Waiter<'h> {
    client: ClientId,
    began: usize,
    line: &'h str,
    /// What the history says that it got in the end.
    reply: &'h str,
}

impl<'h> State<'h> {
    /// Says whether the reply is the recorded one.
    fn run(&mut self, operation: &'h Operation) -> bool {
        let &Operation { client, ref request, ref reply, began, .. } = operation;
        match request {
            Request::Blocking(line) => {
                self.waiters.push(Waiter { client, began, line, reply });
                true
            }
            Request::Alone(line) => match words(line)[..] {
                ["WATCH", ref names @ ..] => {
                    let keys = names.iter().copied().map(key).collect();
                    self.watches.insert(client, Watch::Intact(keys));
                    reply == "OK"
                }
                ["CLIENT", "UNBLOCK", id] => {
                    let place = self.waiters.iter().position(|it| it.client.to_string() == id);
                    reply == "1" && place.is_some_and(|place| self.answer(place, "nil-array"))
                }
                ref words => *reply == self.database.execute(words),
            },
            Request::Group(grouping, lines) => {
                if *grouping == Grouping::Multi
                    && self.watches.remove(&client) == Some(Watch::Broken)
                {
                    return reply == "nil-array";
                }
                *reply == array(lines.iter().map(|line| self.database.execute(&words(line))))
            }
        }
    }

    fn break_watches(&mut self) {
        let changed = std::mem::take(&mut self.database.changed);
        for watch in self.watches.values_mut() {
            if matches!(watch, Watch::Intact(keys) if keys.iter().any(|key| changed.contains(key)))
            {
                *watch = Watch::Broken;
            }
        }
    }

    /// Says whether each got its recorded reply. No request pushes to two lists, so only BLMOVE
    /// can make a second one ready, and that waits until the first is done with.
    fn serve_waiters(&mut self) -> bool {
        while let Some(list) =
            self.waiters.iter().flat_map(Waiter::lists).find(|&it| self.database.has(it))
        {
            while self.database.has(list)
                && let Some(place) = self.waiters.iter().position(|it| it.lists().contains(&list))
            {
                let reply = match words(self.waiters[place].line)[..] {
                    ["BLMOVE", _, to, ..] => bulk(self.database.move_item(list, key(to))),
                    _ => array([bulk(Some(list)), bulk(self.database.pop(list))]),
                };
                if !self.answer(place, &reply) {
                    return false;
                }
            }
        }
        true
    }

    /// Says whether that is the waiter's recorded reply.
    fn answer(&mut self, place: usize, reply: &str) -> bool {
        let waiter = self.waiters.remove(place);
        self.answered.insert(waiter.began);
        waiter.reply == reply
    }
}

impl Waiter<'_> {
    fn lists(&self) -> Vec<Key> {
        match words(self.line)[..] {
            ["BLPOP", ref names @ .., "0"] => names.iter().copied().map(key).collect(),
            ["BLMOVE", from, _, "LEFT", "RIGHT", "0"] => vec![key(from)],
            _ => panic!("the model lacks {}", self.line),
        }
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}
