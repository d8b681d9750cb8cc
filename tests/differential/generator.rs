//! Random commands: mostly well-formed, on few keys, with extreme numbers and some damage.

use fastrand::Rng;
use ruddle::internals::words;

use crate::Family;
use crate::rig::Rig;
use crate::support::wire::Value;

pub type Request = Vec<String>;
/// One request, or a whole transaction.
pub type Step = Vec<Request>;

/// These have requests of their own. A random MIGRATE would also connect to a random host.
const TESTED_APART: &[&str] = &["sort", "sort_ro", "dump", "restore", "migrate"];

const STEPS: usize = 60;
const KEYS: &[&str] = &["k1", "k1", "k1", "k2", "k2", "k3", "other"];
const TEXTS: &[&str] = &[
    "a",
    "b",
    "c",
    "d",
    "e",
    "f",
    "",
    "ab",
    "1",
    "2",
    "3",
    "-7",
    "70000",
    "5000000000",
    "1.5",
    "01",
    "longer-than-12",
];
const INTEGERS: &[&str] =
    &["0", "0", "1", "1", "2", "3", "5", "9", "100", "-1", "-1", "-2", "-3", "-100"];
const EXTREME_INTEGERS: &[&str] =
    &["9223372036854775807", "-9223372036854775808", "9223372036854775806"];
const DOUBLES: &[&str] = &[
    "0", "1", "1", "2", "3", "-1", "1.5", "0.1", "-0", "1e17", "1e-7", "1.7e308", "inf", "-inf",
    "+inf", "0x10",
];
/// None of these is a valid number, so damage never asks for much memory or a short lifetime.
const JUNK: &[&str] = &["", "x", "nan", "1 ", "9223372036854775808", "NX", "LIMIT"];

/// One of each type, for a key to be of the wrong one.
const MAKERS: &[&str] = &[
    "SET other text",
    "SET other 10",
    "RPUSH other a b",
    "SADD other a 1",
    "HSET other a 1",
    "ZADD other 1 a 2 b",
    "XADD other 1 a b",
];

/// Small enough that random commands cross them.
const SMALL_ENCODINGS: &str = "CONFIG SET hash-max-listpack-entries 4 hash-max-listpack-value 12 set-max-intset-entries 4 set-max-listpack-entries 4 \
    set-max-listpack-value 12 zset-max-listpack-entries 4 zset-max-listpack-value 12 list-max-listpack-size 3 hll-sparse-max-bytes 30 \
    stream-node-max-entries 3";

pub struct Generator<'a> {
    family: &'a Family,
    /// Each command's name, its arguments as COMMAND DOCS gives them, and whether it can block.
    commands: Vec<(String, Value, bool)>,
    /// The same for keys of any type, which every family is mixed with.
    generic: Vec<(String, Value, bool)>,
    makers: Vec<Request>,
}

impl<'a> Generator<'a> {
    pub fn new(family: &'a Family, rig: &mut Rig) -> Self {
        let (docs, ours) = (rig.redis.ask("COMMAND DOCS"), rig.ruddle.ask("COMMAND LIST"));
        let is_ours =
            |name: &str| ours.items().iter().any(|ours| ours.text().eq_ignore_ascii_case(name));
        let is_skipped =
            |name: &str| family.skipped.contains(&name) || TESTED_APART.contains(&name);
        let mut of_group = |group: &str| {
            let mut commands = Vec::new();
            for pair in with_subcommands(&docs)
                .filter(|pair| pair[1].field("group").unwrap().text() == group)
            {
                let name = pair[0].text();
                if let Some(arguments) =
                    pair[1].field("arguments").filter(|_| is_ours(&name) && !is_skipped(&name))
                {
                    let blocks = rig
                        .redis
                        .call(&["COMMAND", "INFO", &name])
                        .to_string()
                        .contains("@blocking");
                    commands.push((name, arguments.clone(), blocks));
                }
            }
            commands.sort();
            commands
        };
        let (commands, generic) = (of_group(family.group), of_group("generic"));
        assert!(!commands.is_empty(), "Ruddle has no commands of the group {}", family.group);
        let makers =
            MAKERS.iter().map(|line| request(line)).filter(|maker| is_ours(&maker[0])).collect();
        Self { family, commands, generic, makers }
    }

    pub fn sequence(&self, seed: u64) -> Vec<Step> {
        let rng = &mut Rng::with_seed(seed);
        let mut steps = vec![vec![rng.choice(&self.makers).unwrap().clone()]];
        steps.extend(
            [SMALL_ENCODINGS, "HELLO 3"]
                .into_iter()
                .filter(|_| rng.bool())
                .map(|line| vec![request(line)]),
        );
        for _ in 0..STEPS {
            let in_transaction = rng.u8(..10) == 0;
            let count = if in_transaction { rng.usize(1..4) } else { 1 };
            let (mut step, blocks): (Step, Vec<bool>) =
                (0..count).map(|_| self.request(rng)).unzip();
            // Inside a transaction, nothing blocks.
            if in_transaction || blocks.contains(&true) {
                step.insert(0, request("MULTI"));
                step.push(request("EXEC"));
            }
            steps.push(step);
        }
        steps
    }

    fn request(&self, rng: &mut Rng) -> (Request, bool) {
        loop {
            let commands = if rng.u8(..8) == 0 { &self.generic } else { &self.commands };
            let (name, arguments, blocks) = rng.choice(commands).unwrap();
            let mut request = Vec::from_iter(name.split('|').map(String::from));
            self.sequence_of(arguments.items(), name, rng, &mut request);
            damage(&mut request, rng);
            if (self.family.admits)(&request) {
                return (request, *blocks);
            }
        }
    }

    fn sequence_of(
        &self,
        arguments: &[Value],
        command: &str,
        rng: &mut Rng,
        request: &mut Request,
    ) {
        let mut arguments = Vec::from_iter(arguments);
        if let [.., second_last, last] = &mut arguments[..]
            && has_flag(second_last, "optional")
            && rng.u8(..4) == 0
        {
            std::mem::swap(second_last, last);
        }
        // After `numkeys` or `numfields`, every list has that many items.
        let mut announced = None;
        for argument in arguments {
            let (name, token) =
                (argument.field("name").unwrap().text(), argument.field("token").map(Value::text));
            if has_flag(argument, "optional") && rng.u8(..5) < 3 {
                continue;
            }
            let repeats = if has_flag(argument, "multiple") {
                announced.unwrap_or_else(|| rng.usize(1..5))
            } else {
                1
            };
            for index in 0..repeats {
                request.extend(
                    token.clone().filter(|_| index == 0 || has_flag(argument, "multiple_token")),
                );
                let parts = argument.field("arguments").map_or(&[][..], Value::items);
                match &*argument.field("type").unwrap().text() {
                    "pure-token" => {}
                    "oneof" => self.sequence_of(
                        std::slice::from_ref(rng.choice(parts).unwrap()),
                        command,
                        rng,
                        request,
                    ),
                    "block" => self.sequence_of(parts, command, rng, request),
                    _ if name.starts_with("num") => {
                        request.push(announced.insert(rng.usize(1..4)).to_string())
                    }
                    kind => request.push(
                        (self.family.word)(command, &name, rng)
                            .unwrap_or_else(|| word(kind, &name, rng)),
                    ),
                }
            }
        }
    }
}

/// Each command's name and docs. What OBJECT's subcommands answer is each server's own business.
fn with_subcommands(docs: &Value) -> impl Iterator<Item = &[Value]> {
    docs.items().chunks(2).filter(|pair| pair[0].text() != "object").flat_map(|pair| {
        let subcommands = pair[1].field("subcommands").map_or(&[][..], Value::items);
        std::iter::once(pair).chain(subcommands.chunks(2))
    })
}

fn has_flag(argument: &Value, flag: &str) -> bool {
    argument
        .field("flags")
        .is_some_and(|flags| flags.items().iter().any(|known| known.text() == flag))
}

fn word(kind: &str, name: &str, rng: &mut Rng) -> String {
    // A lifetime is over at once, or far off and unlike any other, so that timing decides nothing.
    let seconds = rng.i64(1..1_000_000) * 100;
    let is_extreme = rng.u8(..12) == 0;
    match (kind, name) {
        ("key", _) => pick(KEYS, rng),
        ("unix-time", _) | (_, "seconds" | "milliseconds") if rng.u8(..5) == 0 => {
            pick(&["0", "-1", "-9223372036854775808", "9223372036854775807"], rng)
        }
        (_, "seconds") => seconds.to_string(),
        (_, "milliseconds") => (seconds * 1000).to_string(),
        (_, "unix-time-seconds") => {
            if is_extreme { 1 } else { 4_000_000_000 + seconds }.to_string()
        }
        (_, "unix-time-milliseconds") => {
            if is_extreme { 1 } else { 4_000_000_000_000 + seconds }.to_string()
        }
        (_, "db" | "destination-db") => pick(&["0", "1", "1", "16", "-1"], rng),
        (_, "cursor") => "0".into(),
        ("pattern", _) => pick(&["*", "k?", "[a-c]*", "[^1]", "\\a"], rng),
        ("integer", _) => pick(if is_extreme { EXTREME_INTEGERS } else { INTEGERS }, rng),
        ("double", _) => pick(DOUBLES, rng),
        _ if is_extreme => "x".repeat(*rng.choice(&[12, 13, 64, 65, 300, 5000]).unwrap()),
        _ => pick(TEXTS, rng),
    }
}

fn damage(request: &mut Request, rng: &mut Rng) {
    let index = rng.usize(1..request.len().max(2));
    match rng.u8(..40) {
        _ if index == request.len() => {}
        0 => drop(request.remove(index)),
        1 => request.insert(index, request[index].clone()),
        2 => request[index] = pick(JUNK, rng),
        3 => request.push(pick(JUNK, rng)),
        4 => request.extend_from_within(index.max(request.len().saturating_sub(2))..),
        5 | 6 => request.iter_mut().for_each(|word| word.make_ascii_lowercase()),
        _ => {}
    }
}

pub fn pick(words: &[&str], rng: &mut Rng) -> String {
    rng.choice(words).unwrap().to_string()
}

pub fn request(line: &str) -> Request {
    line.split_whitespace().map(String::from).collect()
}

/// As it would be typed into redis-cli.
pub fn as_line(request: &[String]) -> String {
    let quote = |word: &String| {
        if word.is_empty() || word.contains([' ', '\\']) {
            words::quote(word.as_bytes())
        } else {
            word.clone()
        }
    };
    Vec::from_iter(request.iter().map(quote)).join(" ")
}
