//! Reading the data back: at start-up, from a primary's snapshot, and for DEBUG.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::records::{RdbRecord, Reader};
use super::state::{LoadedKeys, Persistence, Progress};
use crate::client::{Client, Endpoint};
use crate::engine::{Instance, Replayer};
use crate::journal::LogPosition;
use crate::keyspace::{Database, Entry, KeyHash, Restore, Source, Transaction};
use crate::persistence::aof::tail;
use crate::persistence::dump_file;
use crate::persistence::files::naming;
use crate::rdb;
use crate::rdb::module::{ModuleRecord, unsupported_record};
use crate::resp::Error;
use crate::script::Functions;

const READ_BYTES: usize = 256 * 1024;
/// Keys are added in groups, so that their cache misses overlap.
const GROUP: usize = 32;
/// The loader lets other commands in, such as INFO, after this many groups.
const GROUPS_PER_TURN: usize = 128;
/// In a file. It is also about what a key costs in a table.
const SHORT_KEY_BYTES: u64 = 10;
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// What to do with a snapshot's keys that are past their deadlines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExpiredKeys {
    Skip,
    /// The commands that follow the snapshot may still need them.
    Keep,
}

pub struct Loader<'a, 'k> {
    instance: &'k Instance,
    /// It holds the token.
    pub(super) txn: &'a mut Transaction<'k>,
    shares_locks: bool,
    /// Whether a key or a library may replace one of the same name.
    pub merges: bool,
    tally: LoadedKeys,
    /// The expired keys that were left out of a snapshot which replicas may resume from.
    pub(super) skipped_keys: Vec<(Database, Box<[u8]>)>,
    /// A file's hints are believed only as far as its size bears them out.
    reservable_keys: u64,
    /// Of the files before this one.
    earlier_bytes: u64,
    last_logged: Instant,
}

impl<'a, 'k> Loader<'a, 'k> {
    /// For a command that holds all locks.
    pub fn keeping_locks(instance: &'k Instance, txn: &'a mut Transaction<'k>) -> Self {
        let (tally, last_logged) = (LoadedKeys::default(), Instant::now());
        Self {
            instance,
            txn,
            shares_locks: false,
            merges: false,
            tally,
            skipped_keys: Vec::new(),
            reservable_keys: 0,
            earlier_bytes: 0,
            last_logged,
        }
    }

    /// For a thread that has raised the LOADING gate. It holds all locks again when a load returns.
    pub fn sharing_locks(instance: &'k Instance, txn: &'a mut Transaction<'k>) -> Self {
        Self { shares_locks: true, ..Self::keeping_locks(instance, txn) }
    }

    pub fn discard_everything(&mut self) {
        self.txn.discard(None);
        self.instance.scripting.change_functions(|functions| *functions = Functions::default());
    }

    pub fn load_dump(&mut self, path: &Path, expired: ExpiredKeys) -> io::Result<LogPosition> {
        let loaded = File::open(path).and_then(|file| {
            let position = self.load_snapshot(&file, expired)?;
            self.instance
                .service::<Persistence>()
                .own_dumps
                .claim(path, dump_file::fingerprint(&file)?);
            Ok(position)
        });
        loaded.map_err(|error| naming(path, error))
    }

    /// Returns what the file says of its place in the replication stream.
    pub fn load_snapshot(&mut self, file: &File, expired: ExpiredKeys) -> io::Result<LogPosition> {
        self.showing_progress(file.metadata()?.len(), |loader| {
            loader.read_rdb(&mut BufReader::with_capacity(READ_BYTES, file), expired)
        })
    }

    pub fn load_aof(&mut self, parts: &[PathBuf]) -> io::Result<()> {
        let size =
            |path: &PathBuf| Ok(fs::metadata(path).map_err(|error| naming(path, error))?.len());
        let sizes = parts.iter().map(size).collect::<io::Result<Vec<_>>>()?;
        self.showing_progress(sizes.iter().sum(), |loader| {
            for (index, path) in parts.iter().enumerate() {
                loader
                    .read_aof_part(path, index + 1 == parts.len())
                    .map_err(|error| naming(path, error))?;
                loader.earlier_bytes += sizes[index];
            }
            Ok(())
        })
    }

    fn showing_progress<R>(
        &mut self,
        total_bytes: u64,
        load: impl FnOnce(&mut Self) -> io::Result<R>,
    ) -> io::Result<R> {
        let (persistence, started) = (self.instance.service::<Persistence>(), Instant::now());
        self.reservable_keys = total_bytes / SHORT_KEY_BYTES;
        persistence.loaded_bytes.store(0, Ordering::Relaxed);
        persistence.state.lock().loading =
            Some(Progress { started, started_at: self.txn.now(), total_bytes });
        let result = load(self);
        self.txn.lock_all_with_token();
        let mut state = persistence.state.lock();
        (state.loading, state.last_load) = (None, self.tally);
        if result.is_ok() {
            let (LoadedKeys { loaded, expired }, seconds) =
                (self.tally, started.elapsed().as_secs_f64());
            tracing::info!(
                "DB loaded from disk: {seconds:.3} seconds, keys loaded: {loaded}, keys expired: \
                 {expired}"
            );
        }
        result
    }

    fn read_rdb(
        &mut self,
        input: &mut impl BufRead,
        expired: ExpiredKeys,
    ) -> io::Result<LogPosition> {
        let (config, now) = (self.instance.config(), self.txn.now());
        let mut reader = Reader::new(input, &config, &self.instance.module_types, now)
            .map_err(io::Error::other)?;
        let (mut group, mut group_database, mut groups) = (Vec::with_capacity(GROUP), 0, 0);
        let (mut position, delay) = (LogPosition::default(), config.persistence.load_delay);
        loop {
            let offset = reader.offset();
            match reader.next().map_err(io::Error::other)? {
                Some(RdbRecord::Key { database, entry })
                    if expired == ExpiredKeys::Skip && entry.has_expired(now) =>
                {
                    self.tally.expired += 1;
                    if position.is_known() {
                        self.skipped_keys.push((database as Database, entry.key().into()));
                    }
                }
                Some(RdbRecord::Key { database, entry }) => {
                    let database = database as Database;
                    if group.len() == GROUP || database != group_database || !delay.is_zero() {
                        let delay = delay * group.len() as u32;
                        self.install(group_database, &mut group)?;
                        (group_database, groups) = (database, groups + 1);
                        if groups % GROUPS_PER_TURN == 0 || !delay.is_zero() {
                            self.take_turns(offset, delay);
                        }
                    }
                    group.push((entry, offset));
                }
                Some(RdbRecord::Size { database, keys }) => {
                    let keys = keys.min(self.reservable_keys);
                    self.reservable_keys -= keys;
                    self.txn.reserve(database as Database, keys as usize);
                }
                Some(RdbRecord::Function(code)) => {
                    let (scripting, limit) = (&self.instance.scripting, config.lua_memory_limit);
                    let loaded = scripting
                        .change_functions(|functions| functions.load(&code, self.merges, limit));
                    loaded.map_err(|error| {
                        io::Error::other(format!("offset {offset}: {}", refused_library(error)))
                    })?;
                }
                Some(RdbRecord::Module(record)) => {
                    self.install(group_database, &mut group)?;
                    let restore = decode_module_record(self.instance, record, offset)?;
                    self.txn.lock_all_with_token();
                    self.txn.on_behalf_of(Source::File, restore);
                }
                Some(RdbRecord::Aux { name, value }) => position.read_field(&name, &value),
                None => return self.install(group_database, &mut group).map(|()| position),
            }
        }
    }

    fn install(&mut self, database: Database, group: &mut Vec<(Entry, u64)>) -> io::Result<()> {
        self.txn.prefetch_held(database, group.iter().map(|(entry, _)| KeyHash::of(entry.key())));
        for (entry, offset) in group.drain(..) {
            self.tally.loaded += 1;
            if !self.txn.on_behalf_of(Source::File, |txn| txn.install(database, entry))
                && !self.merges
            {
                return Err(io::Error::other(format!("offset {offset}: a key comes twice")));
            }
        }
        Ok(())
    }

    fn read_aof_part(&mut self, path: &Path, is_last: bool) -> io::Result<()> {
        let mut input = BufReader::with_capacity(READ_BYTES, File::open(path)?);
        if [&b"REDIS"[..], b"VALKEY"]
            .iter()
            .any(|magic| input.fill_buf().is_ok_and(|start| start.starts_with(magic)))
        {
            self.read_rdb(&mut input, ExpiredKeys::Keep)?;
        }
        let (instance, start) = (self.instance, input.stream_position()?);
        let client = Arc::new(Client::new(0, Endpoint::default(), self.txn.now()));
        let (mut replayer, mut end) = (Replayer::new(instance, client, 0), start);
        while let bytes @ [_, ..] = input.fill_buf()? {
            let length = bytes.len();
            replayer.requests.input().extend_from_slice(bytes);
            input.consume(length);
            end += length as u64;
            match self.txn.on_behalf_of(Source::File, |txn| replayer.apply(instance, txn)) {
                Ok(()) => self.take_turns(end, Duration::ZERO),
                Err(mut fault) => {
                    fault.offset += start;
                    if !(is_last && fault.is_damage) {
                        return Err(io::Error::other(fault));
                    }
                    return self.cut_damage(path, start + replayer.applied(), &fault.to_string());
                }
            }
        }
        let whole = start + replayer.applied();
        if whole == end {
            return Ok(());
        }
        let problem = format!("offset {whole}: the file ends inside a command or a transaction");
        if !is_last {
            return Err(io::Error::other(problem));
        }
        let unfinished = start + replayer.requests.parsed_offset();
        let is_command = |name: &[u8]| instance.table.usual_names.get(name).is_some();
        if let Some(next) = tail::find_commands(replayer.requests.input(), is_command) {
            let problem = format!(
                "offset {unfinished}: a length is damaged. It reaches past the end of the file, \
                 but whole commands follow from offset {}",
                unfinished + next as u64
            );
            return self.cut_damage(path, whole, &problem);
        }
        if !self.txn.config().persistence.aof.loads_truncated {
            return Err(io::Error::other(format!("{problem}, and 'aof-load-truncated' is off")));
        }
        cut_off(path, whole, &problem)
    }

    /// Damage stops the load, unless the settings give up all that follows `whole`.
    fn cut_damage(&self, path: &Path, whole: u64, problem: &str) -> io::Result<()> {
        let rest = fs::metadata(path)?.len() - whole;
        if rest > self.txn.config().persistence.aof.longest_damaged_end {
            return Err(io::Error::other(format!(
                "{problem}. Mend the file, or give up its last {rest} bytes with \
                 'aof-load-corrupt-tail-max-size {rest}'"
            )));
        }
        cut_off(path, whole, problem)
    }

    fn take_turns(&mut self, offset: u64, pause: Duration) {
        let (keyspace, persistence) =
            (&self.instance.keyspace, self.instance.service::<Persistence>());
        persistence.loaded_bytes.store((self.earlier_bytes + offset) as usize, Ordering::Relaxed);
        if self.last_logged.elapsed() > LOG_INTERVAL {
            self.last_logged = Instant::now();
            tracing::info!("Loading: {} MB read so far", (self.earlier_bytes + offset) >> 20);
        }
        if self.shares_locks {
            self.txn.report_growth();
            self.txn.lap();
            self.txn.finish();
            std::thread::sleep(pause);
            self.txn.grant(keyspace.blocking_token());
        }
    }
}

/// Reads a snapshot without keeping anything, to find out whether it would load.
pub fn check_snapshot(instance: &Instance, file: &File) -> io::Result<()> {
    let (config, input) = (instance.config(), BufReader::with_capacity(READ_BYTES, file));
    let mut reader =
        Reader::new(input, &config, &instance.module_types, instance.keyspace.clock.now())
            .map_err(io::Error::other)?;
    let mut functions = Functions::default();
    loop {
        let offset = reader.offset();
        match reader.next().map_err(io::Error::other)? {
            Some(RdbRecord::Function(code)) => {
                functions.load(&code, false, config.lua_memory_limit).map_err(refused_library)?;
            }
            Some(RdbRecord::Module(record)) => {
                drop(decode_module_record(instance, record, offset)?)
            }
            Some(_) => {}
            None => return Ok(()),
        }
    }
}

fn decode_module_record(
    instance: &Instance,
    record: ModuleRecord,
    offset: u64,
) -> io::Result<Restore> {
    let decoded = match instance.keyspace.indexer() {
        Some(indexer) => indexer.decode(record),
        None => Err(unsupported_record(record.id)),
    };
    decoded.map_err(|problem| io::Error::other(rdb::Error { offset, key: None, problem }))
}

fn refused_library(error: Error) -> io::Error {
    io::Error::other(format!("a library of functions is refused: {}", error.text().escape_ascii()))
}

fn cut_off(path: &Path, whole: u64, problem: &str) -> io::Result<()> {
    let aside = tail::cut_off(path, whole)?;
    let (path, aside) = (path.display(), aside.display());
    tracing::warn!("{path}: {problem}. What follows offset {whole} is moved to {aside}");
    Ok(())
}
