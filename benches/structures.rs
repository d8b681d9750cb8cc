//! The parser, the table and the skiplist, each alone: `cargo bench --bench structures`.
//!
//! Lookups come one at a time here, without the prefetching that a pipeline gives them.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use ruddle::internals::{Cut, Limits, Order, PackLimits, Record, RequestBuffer, SortedSet, Table};

/// That of the `ruddle` program.
#[global_allocator]
static ALLOCATOR: ruddle::internals::Allocator = ruddle::internals::Allocator;

/// One that fits in the nearest caches, and one that does not.
const SIZES: [usize; 2] = [1_000, 1_000_000];
const VALUE: &str = "value-0123456789";
/// With no room to stay packed, a sorted set is a skiplist from its first member on.
const NEVER_PACKED: PackLimits = PackLimits { most_items: 0, longest_item: 0 };

criterion_group!(structures, parser, table, skiplist);
criterion_main!(structures);

fn parser(criterion: &mut Criterion) {
    const REQUESTS: usize = 64;
    const LIMITS: Limits = Limits { longest_bulk: 512 << 20, authenticated: true };
    let key = "key:00000001";
    let requests = [
        ("GET", array(&["GET", key])),
        ("SET", array(&["SET", key, VALUE])),
        ("SET of 16 KB", array(&["SET", key, &VALUE.repeat(1024)])),
        ("MGET of 10 keys", array(&[&["MGET"][..], &[key; 10]].concat())),
        ("inline SET", format!("SET {key} {VALUE}\r\n")),
    ];
    let mut group = criterion.benchmark_group("parser");
    group.throughput(Throughput::Elements(REQUESTS as u64));
    for (name, request) in requests {
        let (input, mut buffer) = (request.repeat(REQUESTS), RequestBuffer::default());
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                buffer.input().extend_from_slice(black_box(input.as_bytes()));
                let mut parsed = 0;
                while let count @ 1.. = buffer.next_group(32, LIMITS).unwrap() {
                    parsed += count;
                }
                assert_eq!(parsed, REQUESTS);
            })
        });
    }
}

fn table(criterion: &mut Criterion) {
    fn insert(table: &mut Table<Record<u32>>, key: &[u8]) {
        table.update(key, |item| *item = Some(Record::new(0, key, VALUE.as_bytes())));
    }
    let filled = |size| {
        let mut table = Table::default();
        (0..size).for_each(|item| insert(&mut table, &name(item)));
        table
    };
    let (mut group, mut rng) = (criterion.benchmark_group("table"), Rng::with_seed(1));
    for size in SIZES {
        let mut table = filled(size);
        group.bench_function(BenchmarkId::new("hit", size), |bencher| {
            bencher.iter(|| assert!(table.get(&name(rng.usize(..size))).is_some()))
        });
        group.bench_function(BenchmarkId::new("miss", size), |bencher| {
            bencher.iter(|| assert!(table.get(&name(rng.usize(size..2 * size))).is_none()))
        });
        group.bench_function(BenchmarkId::new("remove and insert", size), |bencher| {
            bencher.iter(|| {
                let key = name(rng.usize(..size));
                assert!(table.update(&key, Option::take).is_some());
                insert(&mut table, &key);
            })
        });
    }
    group
        .bench_function("grow to 10000", |bencher| bencher.iter_with_large_drop(|| filled(10_000)));
}

fn skiplist(criterion: &mut Criterion) {
    let (mut group, mut rng) = (criterion.benchmark_group("skiplist"), Rng::with_seed(1));
    for size in SIZES {
        let mut set = SortedSet::default();
        (0..size).for_each(|item| set.update(&name(item), NEVER_PACKED, |_| Some(rng.f64())));
        group.bench_function(BenchmarkId::new("rank", size), |bencher| {
            bencher.iter(|| set.rank_and_score(&name(rng.usize(..size))).unwrap())
        });
        group.bench_function(BenchmarkId::new("20 from a score", size), |bencher| {
            bencher.iter(|| {
                let ranks = set.ranks_between(Cut::BelowScore(rng.f64()), Cut::End);
                let members = set.range(ranks, Order::Ascending).take(20);
                members.map(|(member, _)| member.len()).sum::<usize>()
            })
        });
        group.bench_function(BenchmarkId::new("change a score", size), |bencher| {
            bencher.iter(|| set.update(&name(rng.usize(..size)), NEVER_PACKED, |_| Some(rng.f64())))
        });
    }
}

/// 12 bytes. Formatting a number would cost more than a lookup.
fn name(item: usize) -> [u8; 12] {
    let mut name = *b"key:........";
    name[4..].copy_from_slice(&(item as u64).to_le_bytes());
    name
}

fn array(words: &[&str]) -> String {
    let bulks =
        String::from_iter(words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len())));
    format!("*{}\r\n{bulks}", words.len())
}
