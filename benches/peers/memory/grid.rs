//! Every type, at every number of items a key, with every size of item.

use std::io::Write;
use std::time::Instant;

use super::{SECTION, chart};
use crate::data::{MILLION, expect_successes, key};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::system::resident_bytes;

const CAPTION: &str = "The grid: growth of the resident set, divided by the items. An integer has \
                       up to seven digits. A hash's items are the values of short fields, and a \
                       stream's those of one field.";

const COUNTS: [usize; 5] = [1, 10, 100, 10_000, MILLION];
const ITEMS: [Item; 5] =
    [Item::Integer, Item::Text(1), Item::Text(16), Item::Text(100), Item::Text(4096)];
const KINDS: [(&str, &str); 6] = [
    ("string", "SET"),
    ("list", "RPUSH"),
    ("set", "SADD"),
    ("sorted set", "ZADD"),
    ("hash", "HSET"),
    ("stream", "XADD"),
];

/// Each cell gets about this much data, or three times as much if its items are long, and so quick to
/// send. A server's fixed costs of a few megabytes are part of the figures.
const CELL_BYTES: usize = 64 << 20;
const LARGEST_KEY_BYTES: usize = 256 << 20;
const BATCH_BYTES: usize = 32 << 10;
const LETTERS: &[u8] = b"ghijklmnopqrstuvwxyzGHIJKLMNOPQR";

#[derive(Clone, Copy)]
enum Item {
    Integer,
    Text(usize),
}

#[derive(Clone, Copy)]
struct Cell {
    command: &'static str,
    count: usize,
    item: Item,
}

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let (mut rows, mut is_whole) = (Vec::new(), true);
    for (kind, command) in KINDS {
        for count in COUNTS.into_iter().filter(|&count| count == 1 || command != "SET") {
            let label = format!("{kind} of {count}");
            let ratios = ITEMS.map(|item| {
                let cell = Some(Cell { command, count, item }).filter(Cell::is_possible)?;
                let name = format!("Grid: {label}, {}", item.name());
                is_whole &= table.wants(&name);
                let figures = table.wants(&name).then(|| cell.measure(settings))?;
                table.compare(&name, Unit::Bytes, figures);
                Unit::Bytes.ratio(figures)
            });
            rows.push(chart::Row { label, ratios: ratios.into() });
        }
    }
    let ratios = Vec::from_iter(rows.iter().flat_map(|row| row.ratios.iter().flatten().copied()));
    if let Some(worst) = ratios.iter().copied().reduce(f64::max) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "\nOf {} cells the worst is {worst:.2}x, and the geometric mean {mean:.2}x.",
            ratios.len()
        );
    }
    if is_whole && settings.scale == 1.0 {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/memory.svg");
        std::fs::write(path, chart::draw(&ITEMS.map(Item::name), &rows)).unwrap();
        println!("\nThe chart is in docs/memory.svg.");
    }
}

impl Cell {
    fn is_possible(&self) -> bool {
        let must_differ = matches!(self.command, "SADD" | "ZADD");
        !(must_differ && self.item.bytes() == 1 && self.count > LETTERS.len())
            && self.count * self.item.bytes() <= LARGEST_KEY_BYTES
    }

    /// By a rough guess at what a key and an item cost.
    fn keys(self, settings: &Settings) -> usize {
        let is_table = self.count > 512 || self.item.bytes() > 64;
        let (key_bytes, overhead) = match self.command {
            "XADD" => (600, 24),
            "RPUSH" => (64, 2),
            "ZADD" if is_table => (300, 48),
            _ if is_table => (64, 24),
            _ => (64, 6),
        };
        settings
            .scaled(CELL_BYTES * if self.item.bytes() > 64 { 3 } else { 1 })
            .div_ceil(key_bytes + self.count * (overhead + self.item.bytes()))
    }

    fn measure(self, settings: &Settings) -> [f64; 3] {
        let (servers, keys) = (servers::start(settings, ""), self.keys(settings));
        let batches = self.batches(keys);
        let before = servers.each_ref().map(resident_bytes);
        let filled = servers.each_ref().map(|server| {
            let (mut client, mut unanswered) = (server.client(), 0);
            for (commands, bytes) in &batches {
                client.send_bytes(bytes);
                expect_successes(&mut client, std::mem::replace(&mut unanswered, *commands));
            }
            expect_successes(&mut client, unanswered);
            Instant::now()
        });
        // Ruddle gives up the pages that it had made ready within two seconds, and a peer finishes
        // resizing a table sooner. The first settles while the others are filled.
        std::thread::sleep(
            (settings.round * 4).saturating_sub(filled[0].elapsed()).max(settings.round),
        );
        let items = (keys * self.count) as f64;
        std::array::from_fn(|index| (resident_bytes(&servers[index]) - before[index]) / items)
    }

    /// Each has its number of commands, and their bytes.
    fn batches(self, keys: usize) -> Vec<(usize, Vec<u8>)> {
        let per_command = match self.command {
            "XADD" => 1,
            _ => (BATCH_BYTES / self.item.bytes()).min(100),
        };
        let mut batches = vec![(0, Vec::new())];
        for number in 0..keys {
            for first in (0..self.count).step_by(per_command) {
                batches.extend(
                    (batches[batches.len() - 1].1.len() > BATCH_BYTES).then(Default::default),
                );
                let (commands, out) = batches.last_mut().expect("it began with one");
                let indexes = first..self.count.min(first + per_command);
                let words = match self.command {
                    "XADD" => 3,
                    "ZADD" | "HSET" => 2 * indexes.len(),
                    _ => indexes.len(),
                };
                write!(out, "*{}\r\n", 2 + words).unwrap();
                put(out, self.command.as_bytes());
                put(out, key(number).as_bytes());
                indexes.for_each(|index| self.put_item(out, index, number * self.count + index));
                *commands += 1;
            }
        }
        batches
    }

    fn put_item(self, out: &mut Vec<u8>, index: usize, number: usize) {
        let mut digits = itoa::Buffer::new();
        match self.command {
            "XADD" => [&b"*"[..], b"field"].into_iter().for_each(|word| put(out, word)),
            "ZADD" => put(out, digits.format(number * 7919 % MILLION).as_bytes()),
            "HSET" => put(out, &[b"f", digits.format(index).as_bytes()].concat()),
            _ => {}
        }
        match self.item {
            Item::Integer => {
                put(out, digits.format(number * 6_180_339 % (10 * MILLION)).as_bytes())
            }
            Item::Text(bytes) => {
                let mut text = vec![b'-'; bytes];
                for (byte, shift) in text.iter_mut().zip((0..30).step_by(5)) {
                    *byte = LETTERS[(number >> shift) % LETTERS.len()];
                }
                put(out, &text);
            }
        }
    }
}

impl Item {
    fn bytes(self) -> usize {
        if let Self::Text(bytes) = self { bytes } else { size_of::<u32>() }
    }

    fn name(self) -> String {
        if let Self::Text(bytes) = self { format!("{bytes} B") } else { "integers".into() }
    }
}

fn put(out: &mut Vec<u8>, word: &[u8]) {
    let mut digits = itoa::Buffer::new();
    for part in [b"$", digits.format(word.len()).as_bytes(), b"\r\n", word, b"\r\n"] {
        out.extend_from_slice(part);
    }
}
