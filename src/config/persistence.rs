//! The directives of snapshots and of the append-only file.

use std::path::PathBuf;
use std::time::Duration;

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, MAX, Setting, Syntax};

#[derive(Clone, Default)]
pub struct PersistenceSettings {
    /// False in an embedded server, which reads and writes no file.
    pub uses_files: bool,
    pub file_name: PathBuf,
    pub save_points: Vec<SavePoint>,
    pub stops_writes_on_error: bool,
    pub compresses: bool,
    pub checksums: bool,
    pub dialect: Dialect,
    /// For each key, so that tests can meet a save or a load in progress.
    pub save_delay: Duration,
    pub load_delay: Duration,
    pub aof: AofSettings,
    pub on_sigterm: ShutdownOptions,
    pub on_sigint: ShutdownOptions,
    pub shutdown_patience: Duration,
}

impl PersistenceSettings {
    /// Whether the server saves without being asked: at its save points, and when it stops.
    pub fn saves_by_itself(&self) -> bool {
        self.uses_files && !self.save_points.is_empty()
    }
}

/// Save once both have been reached since the last save.
#[derive(Clone, Copy)]
pub struct SavePoint {
    pub seconds: u64,
    pub changes: u64,
}

#[derive(Clone, Default)]
pub struct AofSettings {
    pub is_on: bool,
    pub directory_name: PathBuf,
    pub file_name: PathBuf,
    pub fsync: Fsync,
    pub skips_fsync_while_saving: bool,
    pub has_rdb_base: bool,
    pub loads_truncated: bool,
    pub longest_damaged_end: u64,
    pub keeps_replaced_parts: bool,
    pub has_timestamps: bool,
    /// 0 turns automatic rewrites off.
    pub rewrite_growth_percent: u64,
    pub least_rewritten_bytes: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Fsync {
    Always,
    #[default]
    EverySecond,
    Never,
}

/// The options of SHUTDOWN.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ShutdownOptions {
    /// `None` saves if there are save points.
    pub saves: Option<bool>,
    /// Does not wait for replicas.
    pub is_now: bool,
    /// Stops even if saving fails.
    pub is_forced: bool,
}

/// Whose format an RDB file has, where Redis's and Valkey's differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Redis,
    Valkey,
}

type Directive = DirectiveOf<PersistenceSettings>;

pub fn directives() -> Vec<Directive> {
    [snapshots(), append_only_file(), stopping()].into_iter().flatten().collect()
}

fn snapshots() -> Vec<Directive> {
    vec![
        Directive::words("save", "3600 1 300 100 60 10000", check_save_points)
            .sets(|settings, value| {
                settings.save_points = save_points(&value.words()).unwrap_or_default()
            })
            .help(
                "Pairs of seconds and changes: save once both of a pair have been reached.\n\
                 With any pair, the server also saves when it stops. \"\" turns that off.",
            ),
        Directive::new("dbfilename", "dump.rdb", Syntax::FileName)
            .protected()
            .sets(|settings, value| settings.file_name = value.path().unwrap_or_default())
            .help("The snapshot's name in dir."),
        Directive::switch("stop-writes-on-bgsave-error", "yes")
            .sets(|settings, value| settings.stops_writes_on_error = value.is_on())
            .help("Refuse writes with MISCONF while saving fails."),
        Directive::switch("rdbcompression", "yes")
            .sets(|settings, value| settings.compresses = value.is_on())
            .help("Compress long strings in snapshots."),
        Directive::switch("rdbchecksum", "yes")
            .immutable()
            .sets(|settings, value| settings.checksums = value.is_on())
            .help("End each snapshot with a checksum."),
        Directive::choice("rdb-dialect", "redis", "redis valkey")
            .sets(|settings, value| {
                settings.dialect =
                    if value.text == b"valkey" { Dialect::Valkey } else { Dialect::Redis }
            })
            .help(
                "Which of the two can open a snapshot that holds field TTLs. Redis has no such \
                 directive.",
            ),
        Directive::integer("rdb-key-save-delay", "0", -INT_MAX..=INT_MAX)
            .sets(|settings, value| settings.save_delay = delay(value))
            .help(
                "For tests: microseconds that a background save waits for each key.\n\
                 A negative number is a fraction: -10 is a tenth.",
            ),
        Directive::integer("key-load-delay", "0", -INT_MAX..=INT_MAX)
            .sets(|settings, value| settings.load_delay = delay(value))
            .help("The same for loading."),
    ]
}

fn append_only_file() -> Vec<Directive> {
    vec![
        Directive::switch("appendonly", "no")
            .sets(|settings, value| settings.aof.is_on = value.is_on())
            .help("Write each change to the append-only file before replying."),
        Directive::choice("appendfsync", "everysec", "everysec always no")
            .sets(|settings, value| {
                settings.aof.fsync = match &*value.text {
                    b"always" => Fsync::Always,
                    b"everysec" => Fsync::EverySecond,
                    _ => Fsync::Never,
                }
            })
            .help(
                "When that file is forced to the disk: each second, before each reply, or when \
                 the system likes.",
            ),
        Directive::switch("no-appendfsync-on-rewrite", "no")
            .sets(|settings, value| settings.aof.skips_fsync_while_saving = value.is_on())
            .help("Act as under appendfsync no while a snapshot is being written."),
        Directive::new("appenddirname", "appendonlydir", Syntax::FileName)
            .immutable()
            .sets(|settings, value| settings.aof.directory_name = value.path().unwrap_or_default())
            .help("The folder in dir that holds the parts of the append-only file."),
        Directive::new("appendfilename", "appendonly.aof", Syntax::FileName)
            .immutable()
            .sets(|settings, value| settings.aof.file_name = value.path().unwrap_or_default())
            .help("How the names of those parts begin."),
        Directive::switch("aof-use-rdb-preamble", "yes")
            .sets(|settings, value| settings.aof.has_rdb_base = value.is_on())
            .help("Write the base of the append-only file as a snapshot, not as commands."),
        Directive::switch("aof-load-truncated", "yes")
            .sets(|settings, value| settings.aof.loads_truncated = value.is_on())
            .help(
                "Cut off a last command or transaction that a crash left unfinished. With no, \
                 refuse to start.",
            ),
        Directive::integer("auto-aof-rewrite-percentage", "100", 0..=INT_MAX)
            .sets(|settings, value| settings.aof.rewrite_growth_percent = value.number as u64)
            .help("Rewrite the append-only file once it has grown by this much. 0: never."),
        Directive::memory("auto-aof-rewrite-min-size", "67108864", 0..=MAX)
            .sets(|settings, value| settings.aof.least_rewritten_bytes = value.number as u64)
            .help("But not while it is smaller than this."),
        Directive::switch("aof-disable-auto-gc", "no")
            .sets(|settings, value| settings.aof.keeps_replaced_parts = value.is_on())
            .help(
                "Keep the parts that a rewrite replaces, as a backup that is copying them needs.",
            ),
        Directive::switch("aof-timestamp-enabled", "no")
            .sets(|settings, value| settings.aof.has_timestamps = value.is_on())
            .help("Note each second in it, so that redis-check-aof can cut it back to a time."),
        Directive::integer("aof-load-corrupt-tail-max-size", "0", 0..=MAX)
            .sets(|settings, value| settings.aof.longest_damaged_end = value.number as u64)
            .help("Also cut off a damaged end, if it has no more than this many bytes."),
        Directive::switch("rdb-del-sync-files", "no")
            .sets(|_, _| ())
            .help("Remove the files that a full copy for a replica needs. They never outlast it."),
    ]
}

fn stopping() -> Vec<Directive> {
    vec![
        Directive::words("shutdown-on-sigterm", "default", check_shutdown_options)
            .sets(|settings, value| settings.on_sigterm = shutdown_options(value))
            .help(
                "The options of SHUTDOWN that SIGTERM stands for: default, or any of save, \
                 nosave, now and force.",
            ),
        Directive::words("shutdown-on-sigint", "default", check_shutdown_options)
            .sets(|settings, value| settings.on_sigint = shutdown_options(value))
            .help("The same for SIGINT."),
        Directive::integer("shutdown-timeout", "10", 0..=INT_MAX)
            .sets(|settings, value| {
                settings.shutdown_patience = value.seconds().unwrap_or_default()
            })
            .help("Seconds that stopping waits for replicas to catch up."),
    ]
}

fn save_points(words: &[impl AsRef<str>]) -> Option<Vec<SavePoint>> {
    let (pairs, []) = words.as_chunks() else { return None };
    let point = |[seconds, changes]: &[_; 2]| {
        let number = |word| AsRef::<str>::as_ref(word).parse().ok();
        Some(SavePoint {
            seconds: number(seconds).filter(|&seconds| seconds > 0)?,
            changes: number(changes)?,
        })
    };
    pairs.iter().map(point).collect()
}

fn check_save_points(words: &[&str], _current: &str) -> Result<String, String> {
    save_points(words).map(|_| words.join(" ")).ok_or("Invalid save parameters".into())
}

fn delay(micros: &Setting) -> Duration {
    match micros.number {
        divisor @ ..0 => Duration::from_micros(1) / divisor.unsigned_abs() as u32,
        micros => Duration::from_micros(micros as u64),
    }
}

fn check_shutdown_options(words: &[&str], _current: &str) -> Result<String, String> {
    const KNOWN: [&str; 5] = ["default", "save", "nosave", "now", "force"];
    /// Valkey's. They concern only a node of a cluster, there too.
    const FOR_CLUSTERS: [&str; 2] = ["safe", "failover"];
    let all = || KNOWN.into_iter().chain(FOR_CLUSTERS);
    let has = |known: &str| words.iter().any(|word| word.eq_ignore_ascii_case(known));
    let is_known = |word: &&str| all().any(|known| word.eq_ignore_ascii_case(known));
    if words.is_empty() || !words.iter().all(is_known) {
        return Err(format!("argument(s) must be one of the following: {}", KNOWN.join(", ")));
    }
    if has("save") && has("nosave") {
        return Err("shutdown options SAVE and NOSAVE can't be used simultaneously".into());
    }
    let chosen = Vec::from_iter(all().skip(1).filter(|known| has(known)));
    Ok(if chosen.is_empty() { KNOWN[0].into() } else { chosen.join(" ") })
}

fn shutdown_options(value: &Setting) -> ShutdownOptions {
    let has = |option: &str| value.words().iter().any(|word| word == option);
    let saves = (has("save") || has("nosave")).then(|| has("save"));
    ShutdownOptions { saves, is_now: has("now"), is_forced: has("force") }
}
