//! Whatever is done to a collection during its transfer, it is saved as it was at the start.

use std::io::Cursor;

use fastrand::Rng;

use crate::collections::Atom;
use crate::config::{Config, Dialect};
use crate::journal::Recreation;
use crate::rdb::{Input, Output, Result, Version};
use crate::values::hash::OldDeadline;
use crate::values::list::{BlockLimit, End};
use crate::values::set::SetLimits;
use crate::values::stream::{BlockLimits, Id, References, Threshold, Trim, Window};
use crate::values::{Array, Decoder, Hash, List, Set, SortedSet, Stream, Value};

type Decode<T> = fn(&mut Decoder<Cursor<Vec<u8>>>, u8) -> Result<T>;

/// An integer, a short text or a long one.
fn member(random: &mut Rng) -> Vec<u8> {
    let number = random.usize(..4000);
    format!("{}{number}", ["", "m", "a member that is too long to lie in a bucket "][number % 3])
        .into()
}

/// The lines of the commands that make it.
fn contents(value: &impl Value, is_ordered: bool) -> Vec<Vec<u8>> {
    let mut commands = Vec::new();
    Recreation::append(&mut commands, b"k", |commands| value.recreate(commands));
    let mut lines = Vec::from_iter(commands.split(|&byte| byte == b'\n').map(<[u8]>::to_vec));
    if !is_ordered {
        lines.sort();
    }
    lines
}

/// `change` is told whether it may remove items too.
fn check<T: Value + Clone>(
    new: impl Fn() -> T,
    decode: Decode<T>,
    is_ordered: bool,
    change: impl Fn(&mut T, &Config, &mut Rng, bool),
) {
    let mut config = Config::new(crate::server::directives());
    for seed in 0..12 {
        config.persistence.dialect = if seed % 2 == 0 { Dialect::Redis } else { Dialect::Valkey };
        let (mut value, random) = (new(), &mut Rng::with_seed(seed));
        (0..3000).for_each(|_| change(&mut value, &config, random, false));
        // A transfer that was given up leaves nothing behind that could mislead the next.
        drop(value.begin_transfer(&mut Output::new(&mut Vec::new(), true), &config));
        (0..50).for_each(|_| change(&mut value, &config, random, false));
        let (expected, mut saved) = (contents(&value, is_ordered), Vec::new());
        let mut head = Output::new(&mut saved, true);
        head.reserve_layout();
        let transfer = value.begin_transfer(&mut head, &config).unwrap();
        let version = head.version().max(Version::REDIS_7_0);
        assert_eq!(transfer.step(value.clone().large_form(), &mut Vec::new()), None);

        let mut steps = 0;
        while transfer.step(value.large_form(), &mut saved).unwrap() {
            (0..seed * seed * 3).for_each(|_| change(&mut value, &config, random, true));
            steps += 1;
            if steps == 2 && seed % 3 == 0 {
                value = new();
            }
        }
        assert!(steps >= 2);
        let mut decoder = Decoder::new(
            Input::new(Cursor::new(saved[1..].to_vec()), u64::MAX),
            version,
            &config,
            0,
        );
        assert!(
            contents(&decode(&mut decoder, saved[0]).unwrap(), is_ordered) == expected,
            "{seed}"
        );
        assert_eq!(decoder.input.offset() + 1, saved.len() as u64);
    }
}

#[test]
fn a_set() {
    check(Set::default, Set::decode, false, |set, config, random, removes| match random.u8(..3) {
        0 if removes => _ = set.remove(&member(random)),
        1 if removes => _ = set.take_random(set.len().min(1)),
        _ => _ = set.insert(&member(random), SetLimits::new(config)),
    });
}

#[test]
fn a_hash() {
    check(Hash::default, Hash::decode, false, |hash, config, random, removes| {
        let name = member(random);
        match random.u8(..4) {
            0 if removes => hash.remove(&name),
            1 => hash.set_deadline(&name, Some(random.i64(1..1000))),
            _ => _ = hash.set(&name, &member(random), OldDeadline::Clear, config.hash_packing),
        }
    });
}

#[test]
fn a_sorted_set() {
    check(SortedSet::default, SortedSet::decode, true, |set, config, random, removes| {
        let (name, rank) = (member(random), random.usize(..=set.len()));
        match random.u8(..8) {
            0 if removes => _ = set.remove(&name),
            1 if removes => set.remove_ranks(rank..set.len().min(rank + 3)),
            _ => set.update(&name, config.sorted_set_packing, |_| Some(random.u8(..).into())),
        }
    });
}

#[test]
fn a_list() {
    let limit = BlockLimit::new(40);
    check(List::default, List::decode, true, |list, _, random, removes| {
        let (end, item) = (if random.bool() { End::Left } else { End::Right }, member(random));
        match random.u8(..8) {
            0 if removes => list.discard(end, list.len().min(random.usize(..10)), limit),
            1 if removes && list.len() > 0 => list.set(random.usize(..list.len()), &item, limit),
            2 if removes && random.u8(..50) == 0 => _ = list.remove_copies(end, &item, 2, limit),
            _ => list.push(end, &item, limit),
        }
    });
}

#[test]
fn an_array() {
    check(
        Array::default,
        |decoder, _| Array::decode(decoder),
        true,
        |array, _, random, removes| {
            let index = random.u64(..5000);
            match random.u8(..8) {
                0 if removes => _ = array.remove(index..=index + random.u64(..20)),
                1 => array.seek(index),
                _ => _ = array.set(index, Atom::of(&member(random))),
            }
        },
    );
}

#[test]
fn a_stream() {
    let new = || Stream::new(Window::STANDARD);
    check(new, Stream::decode, true, |stream, config, random, removes| {
        let (last, item) = (stream.log.metadata().last_id, member(random));
        match random.u8(..8) {
            0 if removes => {
                _ = stream
                    .delete(Id { sequence: random.u64(..=last.sequence), ..last }, References::Keep)
            }
            1 if removes => {
                let threshold =
                    Threshold::Length(stream.log.len().saturating_sub(random.usize(..9)));
                stream.log.trim(Trim {
                    threshold,
                    is_approximate: false,
                    most_entries: usize::MAX,
                });
            }
            _ => {
                let fields = [(&b"field"[..], &item[..])].into_iter();
                stream.log.push(last.next().unwrap(), fields, BlockLimits::new(config));
            }
        }
    });
}
