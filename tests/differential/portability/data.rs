//! Commands that make every type in each of its encodings.

/// What any server since Redis 7.0 can hold.
pub fn ordinary() -> Vec<String> {
    let words =
        |count: usize, word: fn(usize) -> String| Vec::from_iter((0..count).map(word)).join(" ");
    let mut lines = Vec::from_iter(FIXED.lines().map(String::from));
    for (size, count) in [("small", 40), ("large", 1100)] {
        lines.extend([
            format!("SET string:{size} '{}'", words(count * 20, item)),
            format!("RPUSH list:{size} {}", words(count * 4, item)),
            format!("SADD set:{size} {}", words(count, item)),
            format!(
                "ZADD zset:{size} {}",
                words(count, |n| format!("{}e-3 {}", n % 9 * 7777, item(n)))
            ),
            format!("HSET hash:{size} {}", words(count * 2, item)),
            format!("PFADD hll:{size} {}", words(count * 3, item)),
        ]);
    }
    for bits in [14, 30, 62] {
        lines.push(format!("SADD integers:{bits} 0 7 -{0} {0}", 1u64 << bits));
    }
    // On both sides of each size at which a listpack encodes a length another way.
    for (index, len) in [63, 64, 125, 126, 4095, 4096, 16377, 16379].into_iter().enumerate() {
        lines.push(format!("XADD long 1-{} f {}", index + 1, "x".repeat(len)));
        lines.push(format!("RPUSH list:long {}", "y".repeat(len)));
    }
    // Redis 7.0 and 8.8 disagree about this one.
    lines.push(format!("RPUSH list:long {}", "z".repeat(16378)));
    for n in 1..260u64 {
        let (name, value) = (item(n as usize / 50), item(n as usize));
        lines.push(format!("XADD stream {}-{} {name} {value} at {n}", n.pow(7), n * 999 % 5000));
    }
    lines.extend(GROUPS.lines().map(String::from));
    lines
}

/// Integers of every width, and short text.
fn item(index: usize) -> String {
    match index % 2 {
        0 if index < 44 => (-7i64).pow(index as u32 / 2).to_string(),
        _ => format!("item-{index}"),
    }
}

const FIXED: &str = r##"
    FUNCTION LOAD "#!lua name=library\nredis.register_function('one', function() return 1 end)"
    SELECT 9
    SET elsewhere 1 PXAT 9000000000000
    SELECT 0
    MSET "" "" 127 -128 32767 -32768 2147483647 -2147483649 007 "\x00\xff\r\n"
    ZADD extremes -inf a +inf b 5e-324 c 1.7976931348623157e308 d 0.1 e 0 f
    XGROUP CREATE empty group $ MKSTREAM
"##;

const GROUPS: &str = "
    XGROUP CREATE stream readers 0
    XGROUP CREATE stream latecomers $
    XREADGROUP GROUP readers alice COUNT 3 STREAMS stream >
    XREADGROUP GROUP readers bob COUNT 2 STREAMS stream >
    XACK stream readers 128-1998
    XDEL stream 78125-4995 10000000-4990
    PEXPIREAT stream 9000000000001
";

/// A peer's rewrite drops a pending entry that was deleted, and Redis 7.0 does not journal how many
/// entries a group has read.
pub const WHAT_PEERS_CAN_JOURNAL: &[&str] =
    &["XACK stream readers 78125-4995", "XGROUP SETID stream readers 78125-4995 ENTRIESREAD 5"];

/// A consumer that has never read, and a length that Redis 7.0 encodes another way in a stream.
pub const NEWER_STREAMS: &str = r#"
    XGROUP CREATECONSUMER stream readers carol
    EVAL "return redis.call('XADD', KEYS[1], '2-1', 'f', string.rep('z', 16378))" 1 long
"#;

/// Since Redis 7.4 and Valkey 9.0, each in its own way.
pub const FIELD_DEADLINES: &str = "
    HSET expiring:small a 1 b 2 c 3
    HPEXPIREAT expiring:small 9000000000000 FIELDS 1 c
    HPEXPIREAT expiring:small 8000000000000 FIELDS 1 b
    COPY hash:large expiring:large
    HPEXPIREAT expiring:large 9000000000000 FIELDS 2 item-101 item-102
    HPEXPIREAT expiring:large 8000000000000 FIELDS 1 item-104
";

/// Since Redis 8.6 and 8.8.
pub const PRODUCERS_AND_RELEASES: &str = "
    XADD sent 9000000000000-0 f v
    XCFGSET sent IDMP-DURATION 500 IDMP-MAXSIZE 7
    XADD sent IDMP producer first * f v
    XADD sent IDMP producer second * f v
    XADD sent IDMP producer first * f v
    XNACK stream readers FAIL IDS 2 2187-2997 1-999
";
