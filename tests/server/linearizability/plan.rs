//! What each client is to send, drawn from a seed.

use fastrand::Rng;

/// More than the server has workers. The checker's time grows steeply with it.
const CLIENTS: usize = 6;
const DRAWS_A_CLIENT: usize = 20;

/// So few that the clients meet all the time.
const STRING_KEYS: [&str; 4] = ["a", "b", "c", "d"];
const LIST_KEYS: [&str; 2] = ["p", "q"];
const SET_KEYS: [&str; 3] = ["x", "y", "z"];
const MEMBERS: [&str; 3] = ["1", "2", "3"];

/// Between them they read everything.
pub const FINAL_READS: &str = "MGET a b c d; LRANGE p 0 -1; LRANGE q 0 -1; \
                               SMISMEMBER x 1 2 3; SMISMEMBER y 1 2 3; SMISMEMBER z 1 2 3";

/// The frozen clock's time as a history begins.
pub const START_MILLIS: u64 = 4_000_000_000_000;
/// Deadlines lie halfway between ticks. CLOCK ADVANCE stops at each deadline on its way, and ends
/// the keys of its last millisecond one by one, so only then is a tick a single event.
const TICK_MILLIS: u64 = 10;

/// Commands with blanks, and `; ` between the commands of a group.
///
/// | Blank | Stands for |
/// |---|---|
/// | `S1` to `S4`, `L1` and `L2`, `Z1` to `Z3` | Different keys of strings, of lists and of sets |
/// | `M1` to `M3` | Different members |
/// | `#` | A number that nobody else writes |
/// | `@` | A deadline before the next tick, or the one after |
pub enum Template {
    Alone(&'static str),
    Blocking(&'static str),
    Group(Grouping, &'static str),
    /// The keys to watch and read, and then the commands of a transaction.
    Watching(&'static str, &'static str),
    Tick,
}

/// A way to run several commands as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Multi,
    /// It declares its keys, so it can run in parallel.
    ConfinedScript,
    /// It declares none, so it takes the token.
    RoamingScript,
}

#[derive(Clone, Debug)]
pub enum Request {
    Alone(String),
    Blocking(String),
    Group(Grouping, Vec<String>),
}

pub struct Mix {
    pub shared: &'static [&'static [Template]],
    /// If there are any, the first client draws from these instead. Only it moves the clock and
    /// sets deadlines, so it knows that each is in the future.
    pub timekeeper: &'static [Template],
}

impl Mix {
    pub const fn of(shared: &'static [&'static [Template]]) -> Self {
        Self { shared, timekeeper: &[] }
    }

    pub fn plans(&self, seed: u64) -> Vec<Vec<Request>> {
        let mut planner = Planner { rng: Rng::with_seed(seed), last_number: 0, now: START_MILLIS };
        let plan = |client| match client {
            0 if !self.timekeeper.is_empty() => planner.plan(&[self.timekeeper]),
            _ => planner.plan(self.shared),
        };
        (0..CLIENTS).map(plan).collect()
    }
}

pub fn is_key(word: &str) -> bool {
    STRING_KEYS.contains(&word) || LIST_KEYS.contains(&word) || SET_KEYS.contains(&word)
}

struct Planner {
    rng: Rng,
    last_number: u64,
    now: u64,
}

impl Planner {
    fn plan(&mut self, templates: &[&[Template]]) -> Vec<Request> {
        let templates = Vec::from_iter(templates.iter().copied().flatten());
        let draw = |_| {
            let template = self.rng.choice(&templates).unwrap();
            self.requests(template)
        };
        (0..DRAWS_A_CLIENT).flat_map(draw).collect()
    }

    fn requests(&mut self, template: &Template) -> Vec<Request> {
        let group = |grouping, text: &str| {
            Request::Group(grouping, text.split("; ").map(String::from).collect())
        };
        match *template {
            Template::Alone(text) => vec![Request::Alone(self.fill(text))],
            Template::Blocking(text) => vec![Request::Blocking(self.fill(text))],
            Template::Group(grouping, text) => vec![group(grouping, &self.fill(text))],
            Template::Watching(keys, commands) => {
                let filled = self.fill(&format!("{keys} / {commands}"));
                let (keys, commands) = filled.split_once(" / ").unwrap();
                let [watch, read] =
                    ["WATCH", "MGET"].map(|name| Request::Alone(format!("{name} {keys}")));
                vec![watch, read, group(Grouping::Multi, commands)]
            }
            Template::Tick => {
                self.now += TICK_MILLIS;
                vec![Request::Alone(format!("CLOCK ADVANCE {TICK_MILLIS}"))]
            }
        }
    }

    fn fill(&mut self, template: &str) -> String {
        let deadline = self.now + TICK_MILLIS / 2 + TICK_MILLIS * self.rng.u64(..2);
        let mut text = template.replace('@', &deadline.to_string());
        let kinds: [(char, &[&str]); 4] =
            [('S', &STRING_KEYS), ('L', &LIST_KEYS), ('Z', &SET_KEYS), ('M', &MEMBERS)];
        for (letter, names) in kinds {
            let mut names = names.to_vec();
            self.rng.shuffle(&mut names);
            for (name, number) in names.into_iter().zip(1..) {
                text = text.replace(&format!("{letter}{number}"), name);
            }
        }
        while text.contains('#') {
            // Further apart than INCR can take them.
            self.last_number += 1000;
            text = text.replacen('#', &self.last_number.to_string(), 1);
        }
        text
    }
}
