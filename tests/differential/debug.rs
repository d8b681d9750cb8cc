//! DEBUG DIGEST, DIGEST-VALUE and OBJECT.

use crate::Family;
use crate::generator::Generator;
use crate::rig::Rig;
use crate::support::wire::Client;

/// Every type and every encoding of Redis's, with and without deadlines, in several databases.
pub const EVERY_TYPE: &[&str] = &[
    r#"MSET text hello number 12345 empty "" "bin\xff\x00\n\"ary" "\x00\xfe""#,
    "SET expiring v PXAT 4102444800123",
    "SETBIT bits 100000 1",
    "PFADD hll a b c",
    r#"RPUSH list a 1 "" -7 a"#,
    "SADD integers 3 1 70000",
    "SADD words a b 1",
    "ZADD scores 1 a 0.1 b -inf c inf d 100000000 e 1.5e300 f 1e-7 g 0 7",
    "ARMSET array 1 a 2 7 3 0.25 900 far",
    "GEOADD places 13.361389 38.115556 Palermo",
    "HSET hash a 1 b two",
    "HSET fields a 1 b 2",
    "HPEXPIREAT fields 4102444800123 FIELDS 1 a",
    "PEXPIREAT fields 4102444800456",
    "XADD stream 1-1 a 1 b 2",
    "XADD stream 2-0 a 3 b 4",
    "XADD stream 18446744073709551615-7 c 5",
    "XDEL stream 2-0",
    "XGROUP CREATE stream group 0",
    "XREADGROUP GROUP group reader STREAMS stream >",
    "XGROUP CREATE no-entries group 0 MKSTREAM",
    "SELECT 9",
    r#"EVAL "for i = 1, 1000 do
        redis.call('SET', 'key:' .. i, i) redis.call('RPUSH', 'list', 'long item ' .. i)
        redis.call('SADD', 'set', 'm' .. i) redis.call('ZADD', 'zset', i / 8, 'm' .. i)
        redis.call('HSET', 'hash', 'f' .. i, i) redis.call('XADD', 'stream', i, 'f', i)
    end" 0"#,
    "HPEXPIREAT hash 4102444800123 FIELDS 2 f1 f500",
    "SELECT 15",
    "SET text hello",
    "SELECT 0",
];

/// Sends a command to both, and then compares the digests of all their data.
#[track_caller]
fn compare_after(rig: &mut Rig, line: &str) {
    for client in [&mut rig.ruddle, &mut rig.redis] {
        let reply = client.ask(line);
        assert!(!reply.is_error(), "{line}: {reply}");
    }
    assert_eq!(rig.ruddle.ask("DEBUG DIGEST"), rig.redis.ask("DEBUG DIGEST"), "after {line}");
}

#[test]
fn digests_of_every_type_are_the_same() {
    let mut rig = Rig::new();
    for line in ["PING"].iter().chain(EVERY_TYPE).chain(&["SWAPDB 0 15", "SWAPDB 0 15"]) {
        compare_after(&mut rig, line);
    }
    let keys = rig.redis.ask("KEYS *");
    let mut request = vec![&b"DEBUG"[..], b"DIGEST-VALUE", b"missing"];
    request.extend(keys.items().iter().map(|key| key.bytes()));
    let digests = rig.redis.call(&request);
    assert_eq!(digests.items().len(), keys.items().len() + 1);
    assert_eq!(rig.ruddle.call(&request), digests);
}

#[test]
fn digests_of_scores_are_the_same() {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(1));
    for most_packed in [128, 0] {
        compare_after(&mut rig, &format!("CONFIG SET zset-max-listpack-entries {most_packed}"));
        for _ in 0..3000 {
            let whole = (random.i64(..) >> random.u32(..64)) as f64;
            let score = match random.u8(..4) {
                0 => whole,
                1 => f64::from(random.i8(..)) * 10f64.powi(random.i32(-10..25)),
                2 => whole / 1000.0,
                _ => f64::from_bits(random.u64(..f64::INFINITY.to_bits())),
            };
            compare_after(&mut rig, &format!("ZADD z {score:e} member"));
        }
        compare_after(&mut rig, "ZADD z -0 zero");
        compare_after(&mut rig, "DEL z");
    }
}

#[test]
fn digests_after_random_commands_are_the_same() {
    let mut rig = Rig::new();
    let address = rig.redis.0.get_ref().peer_addr().unwrap();
    for group in ["string", "bitmap", "list", "set", "sorted-set", "hash", "stream", "geo"] {
        let family = Family::of(group);
        let generator = Generator::new(&family, &mut rig);
        for seed in 0..20 {
            // On a connection of their own, since Redis answers some bad requests twice.
            let mut writer = Client::connect(address).unwrap();
            for request in generator.sequence(seed).iter().flatten() {
                writer.call(request);
            }
            writer.send("QUIT");
            writer.read_to_close();
            // DUMP carries the data over, since some commands depend on chance or time.
            for key in rig.redis.ask("KEYS *").items() {
                let (key, payload) = (key.bytes(), rig.redis.call(&[b"DUMP", key.bytes()]));
                for client in [&mut rig.ruddle, &mut rig.redis] {
                    client.call(&[b"RESTORE", key, b"0", payload.bytes(), b"REPLACE"]);
                }
                let request = [b"DEBUG", &b"DIGEST-VALUE"[..], key];
                assert_eq!(rig.ruddle.call(&request), rig.redis.call(&request), "{group} {seed}");
            }
            compare_after(&mut rig, "FLUSHALL");
        }
    }
}

#[test]
fn debug_object_has_the_same_fields() {
    let mut rig = Rig::new();
    for line in ["SET k hello", "SET k 12345"] {
        compare_after(&mut rig, line);
        let [ours, theirs] = [&mut rig.ruddle, &mut rig.redis].map(|client| {
            let text = client.ask("DEBUG OBJECT k").text();
            // An address and the times differ, so only their names are compared.
            let shape = |word: &str| match word.split_once(':') {
                Some((name @ ("at" | "lru" | "lru_seconds_idle"), _)) => name.to_owned(),
                _ => word.to_owned(),
            };
            Vec::from_iter(text.split(' ').map(shape))
        });
        assert_eq!(ours, theirs);
    }
}
