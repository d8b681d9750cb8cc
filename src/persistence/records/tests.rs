//! Round trips, old layouts, and damage.

use std::io::{BufRead, BufReader, Cursor};

use super::payload::{self, Payload};
use super::*;
use crate::collections::Atom;
use crate::config::{Config, Dialect};
use crate::keyspace::Entry;
use crate::rdb::format::CHECKSUM;
use crate::rdb::{Error, Problem, Version, Writer};
use crate::server::{directives, module_types};
use crate::values::hash::OldDeadline;
use crate::values::list::{BlockLimit, End};
use crate::values::set::SetLimits;
use crate::values::stream::{BlockLimits, Delivery, GroupPosition, Id, References, Window};
use crate::values::{Array, Hash, List, Set, SortedSet, Stream};

const NOW: i64 = 1_700_000_000_000;

/// Integers of every width, and text that does and does not compress.
fn item(index: usize) -> Vec<u8> {
    match index % 4 {
        0 => (-7i64).wrapping_pow(index as u32 / 4).to_string().into(),
        1 => format!("{index}{}", "ab".repeat(index % 30)).into(),
        _ => format!("item {index}").into(),
    }
}

fn stream(len: usize, config: &Config) -> Stream {
    let mut stream = Stream::new(Window::of_new_stream(config));
    let id =
        |index: usize| Id { millis: NOW as u64 + index as u64 / 3, sequence: index as u64 % 3 };
    for index in 0..len {
        let (name, value) = (item(index / 2), item(index));
        stream.log.push(id(index), [(&*name, &*value)].into_iter(), BlockLimits::new(config));
    }
    stream.add_group(b"group", GroupPosition { last_delivered: id(2), entries_read: Some(3) });
    stream.change_group(b"group", |group, _| {
        group.add_consumer(b"consumer", NOW);
        group.assign(id(1), b"consumer", Delivery { time: NOW, count: 2 });
        [2, 0].into_iter().for_each(|index| group.release(id(index), 1));
    });
    stream.delete(id(1), References::Keep);
    stream.producers_mut().record(
        b"producer",
        b"message",
        id(3),
        Window::of_new_stream(config),
        NOW,
    );
    stream
}

/// A bloom filter of two layers, as the value of a module.
const MODULE_VALUE: &[u8] = b"\
    \x07\x81\x30\x16\xe5\xa2\x89\xbe\xf8\x04\x02\x04\x02\x02\x02\x05\x02\x02\x02\x02\x04\x9a\x99\
    \x99\x99\x99\x99\xa9\x3f\x02\x05\x04\x4a\xf7\xd4\x9e\xde\xf0\x18\x40\x02\x40\x40\x02\x00\x05\
    \x08\x00\x44\x20\x8c\x10\x12\x00\x20\x02\x02\x02\x04\x04\x9a\x99\x99\x99\x99\x99\x99\x3f\x02\
    \x06\x04\x0b\xd8\x1f\x78\x30\xb6\x1e\x40\x02\x40\x40\x02\x00\x05\x08\x30\x01\x80\x06\x40\x80\
    \x21\x02\x02\x02\x00";

/// One of each type, with `len` items.
fn samples(len: usize, config: &Config) -> Vec<Entry> {
    let (mut list, mut set, mut integers) = (List::default(), Set::default(), Set::default());
    let (mut sorted_set, mut hash) = (SortedSet::default(), Hash::default());
    for (index, item) in (0..len).map(item).enumerate() {
        list.push(End::Right, &item, BlockLimit::new(-2));
        set.insert(&item, SetLimits::new(config));
        integers.insert(&self::item(index * 12), SetLimits::new(config));
        sorted_set.update(&item, config.sorted_set_packing, |_| Some((index % 5) as f64 / 3.0));
        hash.set(&item, &item, OldDeadline::Clear, config.hash_packing);
    }
    let mut array = Array::default();
    (0..len).for_each(|index| _ = array.set((index * index) as u64, Atom::of(&item(index))));
    array.seek(3);
    let mut expiring = hash.clone();
    (1..4).for_each(|index| expiring.set_deadline(&item(index), Some(NOW + index as i64 / 2)));
    vec![
        Entry::string(b"string", &(0..len * 9).flat_map(item).collect::<Vec<_>>(), Some(NOW)),
        Entry::string(b"12", b"-70000", None),
        Entry::holding(b"list", list, Some(1)),
        Entry::holding(b"set", set, None),
        Entry::holding(b"integers", integers, None),
        Entry::holding(b"zset", sorted_set, None),
        Entry::holding(b"hash", hash, None),
        Entry::holding(b"expiring", expiring, None),
        restore(MODULE_VALUE, Version::REDIS_5_0, config).unwrap(),
        Entry::holding(b"stream", stream(len, config), None),
        Entry::holding(b"array", array, None),
    ]
}

/// The words of the commands that make an entry, sorted where its order is a table's.
fn contents(entry: &Entry) -> Vec<String> {
    let mut commands = Vec::new();
    recreate(entry, &mut commands);
    let lines = commands.split(|&byte| byte == b'\n');
    let mut words = Vec::from_iter(lines.map(|line| line.escape_ascii().to_string()));
    if entry.encoding() == "hashtable" {
        words.sort();
    }
    words
}

fn file_of<'a>(entries: impl IntoIterator<Item = &'a Entry>, config: &Config) -> Vec<u8> {
    let (encoder, mut records) = (Encoder::new(config.clone().into()), Vec::new());
    encoder.aux("ctime", b"1", &mut records);
    encoder.select(3, &mut records);
    encoder.resize(70, 20_000, &mut records);
    entries.into_iter().for_each(|entry| encoder.entry(entry, NOW, &mut records, None));
    let mut writer = Writer::new(Cursor::new(Vec::new())).unwrap();
    writer.write(&records).unwrap();
    encoder.finish(writer).unwrap().into_inner()
}

fn entries_in(file: impl BufRead, config: &Config) -> Result<Vec<Entry>, Error> {
    let types = module_types();
    let (mut reader, mut entries) = (Reader::new(file, config, &types, NOW)?, Vec::new());
    while let Some(record) = reader.next()? {
        if let RdbRecord::Key { entry, .. } = record {
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn restore(body: &[u8], version: Version, config: &Config) -> Result<Entry, Problem> {
    let payload = payload::sealed(body.into(), version);
    Payload::verify(&payload).unwrap().entry(b"k", None, config, &module_types(), NOW)
}

#[test]
fn every_type_comes_back_from_a_file_that_is_read_to_its_end_and_no_further() {
    for (len, dialect, buffer) in
        [(9, Dialect::Redis, 1), (9, Dialect::Valkey, 7), (1500, Dialect::Redis, 999)]
    {
        let mut config = Config::new(directives());
        config.persistence.dialect = dialect;
        let entries = samples(len, &config);
        let file = [&file_of(&entries, &config)[..], b"*"].concat();
        let mut source = BufReader::with_capacity(buffer, &file[..]);
        let read = entries_in(&mut source, &config).unwrap();
        assert_eq!(source.fill_buf().unwrap(), b"*");
        assert_eq!(read.len(), entries.len());
        for (before, after) in entries.iter().zip(&read) {
            assert_eq!((after.encoding(), contents(after)), (before.encoding(), contents(before)));
        }
    }
}

#[test]
fn a_file_has_the_oldest_version_that_holds_it() {
    let mut config = Config::new(directives());
    let entries = samples(9, &config);
    let (ordinary, expiring, stream) = (&entries[..7], &entries[7..8], &entries[9..10]);
    assert!(file_of(ordinary, &config).starts_with(b"REDIS0009"));
    assert!(file_of(expiring, &config).starts_with(b"REDIS0012"));
    assert!(file_of(stream, &config).starts_with(b"REDIS0014"));
    assert!(file_of(&entries[10..], &config).starts_with(b"REDIS0014"));
    config.persistence.dialect = Dialect::Valkey;
    assert!(file_of(ordinary, &config).starts_with(b"REDIS0009"));
    assert!(file_of(expiring, &config).starts_with(b"VALKEY080"));
}

#[test]
fn a_cut_or_a_flipped_bit_is_noticed() {
    let config = Config::new(directives());
    let file = file_of(&samples(5, &config), &config);
    for at in 0..file.len() {
        assert!(entries_in(&file[..at], &config).is_err_and(|error| error.offset <= at as u64));
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(entries_in(&flipped[..], &config).is_err());
    }
}

fn problem(file: &[u8]) -> String {
    entries_in(file, &Config::new(directives())).err().unwrap().to_string()
}

#[test]
fn a_missing_type_is_named_with_its_key() {
    assert_eq!(
        problem(b"REDIS0009\x07\x01k\x81\x45\xe2\x52\x38\xdf\x91\x2c\x05"),
        "at offset 21, in the key 'k': Ruddle does not support the module type 'ReJSON-RL' \
         (version 5)"
    );
    assert_eq!(problem(b"REDIS0015"), "at offset 0: Ruddle does not know RDB version 15");
    assert_eq!(
        problem(b"REDIS0009\xfe\x10"),
        "at offset 11: there is data for database 16, but 'databases' allows only 16"
    );
}

#[test]
fn records_that_hold_no_keys_are_stepped_over() {
    let (slot_info, slot_import) = (&b"\xf4\x01\x02\x03"[..], b"\xf3\x03job\x01\x00\x05");
    let module_aux = b"\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\x02\x02\x02\x00\x00";
    let (empty_set, key) = (b"\x02\x01e\x00", b"\xfd\x02\0\0\0\x00\x01k\x01v");
    let end = b"\xff\0\0\0\0\0\0\0\0";
    let file = [b"VALKEY080", slot_info, slot_import, module_aux, empty_set, key, end].concat();
    let entries = entries_in(&file[..], &Config::new(directives())).unwrap();
    let expected = Entry::string(b"k", b"v", Some(2000));
    assert_eq!(Vec::from_iter(entries.iter().map(contents)), [contents(&expected)]);
}

const ZIPLIST: &[u8] = b"\x10\x10\0\0\0\x0d\0\0\0\x02\0\0\x01a\x03\xf3\xff";

/// Layouts that no current server writes: what comes before a ziplist if it has one, and the
/// value that it stands for.
const OLD_LAYOUTS: [(&[u8], &[u8], &str); 8] = [
    (b"\x0a", ZIPLIST, "RPUSH k a 2"),
    (b"\x0e\x01", ZIPLIST, "RPUSH k a 2"),
    (b"\x0c", ZIPLIST, "ZADD k 2 a"),
    (b"\x0d", ZIPLIST, "HSET k a 2"),
    (b"\x09\x08\x01\x01a\x01\x01b?\xff", b"", "HSET k a b"),
    (b"\x03\x02\x01a\x031.5\x01b\xff", b"", "ZADD k -inf b 1.5 a"),
    (b"\x16\x01\x09\x01a\x01b", b"", "HSET k a b HPEXPIREAT k 9 FIELDS 1 a"),
    (
        b"\x17\x0d\x0d\0\0\0\x03\0\x01\x01\x02\x01\x09\x01\xff",
        b"",
        "HSET k 1 2 HPEXPIREAT k 9 FIELDS 1 1",
    ),
];

#[test]
fn old_layouts_are_read() {
    for (start, rest, expected) in OLD_LAYOUTS {
        let entry =
            restore(&[start, rest].concat(), Version::REDIS_7_4, &Config::new(directives()));
        let mut words = contents(&entry.unwrap());
        words.retain(|word| !word.starts_with(['*', '$']));
        assert_eq!(words.concat().replace("\\r", " ").trim_end(), expected);
    }
}

/// Overwrites, drops or repeats a few bytes.
fn mutated(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let run = at..random.usize(at..=bytes.len().min(at + 12));
        match random.u8(..6) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] = bytes[at].wrapping_add_signed(random.i8(-2..=2)),
            2 => bytes[at] = bytes[random.usize(..bytes.len())],
            3 => bytes[run].fill(random.choice([0, 0x7f, 0x81, 0xff]).unwrap()),
            4 if run.len() < bytes.len() => drop(bytes.drain(run)),
            _ => drop(bytes.splice(at..at, bytes[run].to_vec())),
        }
    }
    bytes
}

fn assert_survives_another_trip(entry: &Entry, config: &Config) {
    let again = entries_in(&file_of([entry], config)[..], config).unwrap();
    let [mut before, mut after] = [entry, &again[0]].map(contents);
    // A stream's producers have no order.
    [&mut before, &mut after].into_iter().for_each(|words| words.sort());
    assert_eq!(after, before);
}

#[test]
fn a_mutated_payload_is_refused_or_makes_a_sound_value() {
    let (config, mut random) = (Config::new(directives()), fastrand::Rng::with_seed(1));
    let entries = samples(6, &config);
    let ours = entries.iter().map(|entry| payload::of_value(entry, &config));
    let ours = ours.map(|payload| payload[..payload.len() - 10].to_vec());
    for body in ours.chain(OLD_LAYOUTS.map(|(start, rest, _)| [start, rest].concat())) {
        for _ in 0..1500 {
            if let Ok(entry) = restore(&mutated(&body, &mut random), Version::REDIS_8_8, &config) {
                assert_survives_another_trip(&entry, &config);
            }
        }
    }
}

#[test]
fn a_mutated_file_with_a_true_checksum_is_refused_or_makes_sound_values() {
    let (config, mut random) = (Config::new(directives()), fastrand::Rng::with_seed(2));
    let file = file_of(&samples(5, &config), &config);
    for _ in 0..2000 {
        let mut file = mutated(&file[..file.len() - 8], &mut random);
        file.extend(crc_fast::checksum(CHECKSUM, &file).to_le_bytes());
        match entries_in(&file[..], &config) {
            Ok(entries) => {
                entries.iter().for_each(|entry| assert_survives_another_trip(entry, &config))
            }
            Err(error) => assert!(error.offset <= file.len() as u64),
        }
    }
}
