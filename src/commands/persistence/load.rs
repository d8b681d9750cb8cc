//! Reading the data back: at start-up, from a primary's snapshot, and for DEBUG.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dump_path;
use crate::client::{Client, Endpoint};
use crate::clock::UnixMillis;
use crate::commands::Instance;
use crate::commands::replay::Replayer;
use crate::keyspace::{Database, Db, Entry, Gate, KeyHash, Source};
use crate::persist::aof::Folder;
use crate::persist::draft::naming;
use crate::persist::rdb::{self, Record};
use crate::resp::Error;
use crate::script::Functions;
use crate::stats::Stat;

const READ_BYTES: usize = 256 * 1024;
/// Keys are added in groups, so that their cache misses overlap.
const GROUP: usize = 32;
/// The loader lets other commands in, such as INFO, after this many groups.
const GROUPS_PER_TURN: usize = 128;
/// In a file. It is also about what a key costs in a table.
const SHORT_KEY_BYTES: u64 = 10;
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    pub started: Instant,
    pub started_at: UnixMillis,
    pub total_bytes: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub loaded: u64,
    pub expired: u64,
}

/// What to do with a snapshot's keys that are past their deadlines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overdue {
    Skip,
    /// The commands that follow the snapshot may still need them.
    Keep,
}

pub struct Loader<'a, 'k> {
    instance: &'k Instance,
    /// It holds the token.
    db: &'a mut Db<'k>,
    shares_locks: bool,
    /// Whether a key or a library may replace one of the same name.
    pub merges: bool,
    tally: Tally,
    /// A file's hints are believed only as far as its size bears them out.
    reservable_keys: u64,
    /// Of the files before this one.
    earlier_bytes: u64,
    last_logged: Instant,
}

impl Instance {
    /// Loads what the settings name, and lowers the LOADING gate. It blocks.
    pub fn load_files(&self) -> io::Result<()> {
        let Self { keyspace, persistence, .. } = self;
        let mut db = self.exclusive(keyspace.blocking_token());
        let mut loader = Loader::sharing_locks(self, &mut db);
        let config = self.config();
        let dump = Some(dump_path(&config)).filter(|path| !matches!(path.try_exists(), Ok(false)));
        if config.persistence.aof.is_on {
            let folder = loader.load_or_create_aof(dump.as_deref())?;
            persistence.aof.resume(keyspace, folder)?;
        } else if let Some(dump) = dump {
            loader.load_dump(&dump)?;
        }
        self.note_saved(keyspace.stats.total(Stat::Changes));
        self.finish_loading();
        Ok(())
    }

    /// Lowers the LOADING gate, and acts on what CONFIG SET has changed meanwhile.
    pub fn finish_loading(&self) {
        if !self.config().persistence.aof.is_on {
            self.stop_aof();
        }
        self.keyspace.gates.set(Gate::LOADING, false);
        self.persistence.wake();
    }
}

impl<'a, 'k> Loader<'a, 'k> {
    /// For a command that holds all locks.
    pub fn keeping_locks(instance: &'k Instance, db: &'a mut Db<'k>) -> Self {
        let (tally, last_logged) = (Tally::default(), Instant::now());
        Self {
            instance,
            db,
            shares_locks: false,
            merges: false,
            tally,
            reservable_keys: 0,
            earlier_bytes: 0,
            last_logged,
        }
    }

    /// For a thread that has raised the LOADING gate. It holds all locks again when a load returns.
    pub fn sharing_locks(instance: &'k Instance, db: &'a mut Db<'k>) -> Self {
        Self { shares_locks: true, ..Self::keeping_locks(instance, db) }
    }

    pub fn discard_everything(&mut self) {
        self.db.discard(None);
        self.instance.scripting.change_functions(|functions| *functions = Functions::default());
    }

    pub fn load_dump(&mut self, path: &Path) -> io::Result<()> {
        let loaded = File::open(path).and_then(|file| self.load_snapshot(&file, Overdue::Skip));
        loaded.map(drop).map_err(|error| naming(path, error))
    }

    /// Returns the database that the commands after it begin in.
    pub fn load_snapshot(&mut self, file: &File, overdue: Overdue) -> io::Result<Database> {
        self.showing_progress(file.metadata()?.len(), |loader| {
            loader.read_rdb(&mut BufReader::with_capacity(READ_BYTES, file), overdue)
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

    /// Without a manifest, the data comes from the single file of Redis 6, or else from the snapshot,
    /// and becomes the first base.
    fn load_or_create_aof(&mut self, dump: Option<&Path>) -> io::Result<Folder> {
        let config = self.instance.config();
        let folder = Folder::open(&config)?;
        if !folder.parts().is_empty() {
            return self.load_aof(&folder.parts()).map(|()| folder);
        }
        folder.check_for_orphans()?;
        let single =
            Some(config.dir.join(&config.persistence.aof.file_name)).filter(|path| path.is_file());
        match (&single, dump) {
            (Some(single), _) => self.load_aof(std::slice::from_ref(single))?,
            (None, Some(dump)) => self.load_dump(dump)?,
            (None, None) => {}
        }
        let folder = self.instance.write_base_now(self.db)?;
        single.into_iter().try_for_each(fs::remove_file)?;
        Ok(folder)
    }

    fn showing_progress<R>(
        &mut self,
        total_bytes: u64,
        load: impl FnOnce(&mut Self) -> io::Result<R>,
    ) -> io::Result<R> {
        let (persistence, started) = (&self.instance.persistence, Instant::now());
        self.reservable_keys = total_bytes / SHORT_KEY_BYTES;
        persistence.show_progress(0);
        persistence.state.lock().loading =
            Some(Progress { started, started_at: self.db.now(), total_bytes });
        let result = load(self);
        self.db.widen();
        let mut state = persistence.state.lock();
        (state.loading, state.last_load) = (None, self.tally);
        if result.is_ok() {
            let (Tally { loaded, expired }, seconds) =
                (self.tally, started.elapsed().as_secs_f64());
            tracing::info!(
                "DB loaded from disk: {seconds:.3} seconds, keys loaded: {loaded}, keys expired: {expired}"
            );
        }
        result
    }

    fn read_rdb(&mut self, input: &mut impl BufRead, overdue: Overdue) -> io::Result<Database> {
        let (config, now) = (self.instance.config(), self.db.now());
        let mut reader = rdb::Reader::new(input, &config, now).map_err(io::Error::other)?;
        let (mut group, mut group_database, mut groups) = (Vec::with_capacity(GROUP), 0, 0);
        let (mut stream_database, delay) = (0, config.persistence.load_delay);
        loop {
            let offset = reader.offset();
            match reader.next().map_err(io::Error::other)? {
                Some(Record::Key { entry, .. })
                    if overdue == Overdue::Skip && entry.has_expired(now) =>
                {
                    self.tally.expired += 1
                }
                Some(Record::Key { database, entry }) => {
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
                Some(Record::Size { database, keys }) => {
                    let keys = keys.min(self.reservable_keys);
                    self.reservable_keys -= keys;
                    self.db.reserve(database as Database, keys as usize);
                }
                Some(Record::Function(code)) => {
                    let (scripting, limit) = (&self.instance.scripting, config.lua_memory_limit);
                    let loaded = scripting
                        .change_functions(|functions| functions.load(&code, self.merges, limit));
                    loaded.map_err(|error| {
                        io::Error::other(format!("offset {offset}: {}", refused_library(error)))
                    })?;
                }
                Some(Record::Aux { name, value }) if name == b"repl-stream-db" => {
                    let number = crate::number::parse_integer(&value);
                    stream_database = number.and_then(|number| number.try_into().ok()).unwrap_or(0);
                }
                Some(Record::Aux { .. }) => {}
                None => return self.install(group_database, &mut group).map(|()| stream_database),
            }
        }
    }

    fn install(&mut self, database: Database, group: &mut Vec<(Entry, u64)>) -> io::Result<()> {
        self.db.prefetch_held(database, group.iter().map(|(entry, _)| KeyHash::of(entry.key())));
        for (entry, offset) in group.drain(..) {
            self.tally.loaded += 1;
            if !self.db.on_behalf_of(Source::File, |db| db.install(database, entry)) && !self.merges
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
            self.read_rdb(&mut input, Overdue::Keep)?;
        }
        let (instance, start) = (self.instance, input.stream_position()?);
        let client = Arc::new(Client::new(0, Endpoint::default(), self.db.now()));
        let (mut replayer, mut end) = (Replayer::new(instance, client, 0), start);
        while let bytes @ [_, ..] = input.fill_buf()? {
            let length = bytes.len();
            replayer.requests.input().extend_from_slice(bytes);
            input.consume(length);
            end += length as u64;
            self.db.on_behalf_of(Source::File, |db| replayer.apply(instance, db)).map_err(
                |mut fault| {
                    fault.offset += start;
                    io::Error::other(fault)
                },
            )?;
            self.take_turns(end, Duration::ZERO);
        }
        match start + replayer.applied() {
            whole if whole == end => Ok(()),
            whole if is_last && self.db.config().persistence.aof.loads_truncated => {
                cut_back(path, whole)
            }
            whole => Err(io::Error::other(format!(
                "offset {whole}: the file ends inside a command or a transaction{}",
                if is_last { ", and 'aof-load-truncated' is off" } else { "" }
            ))),
        }
    }

    fn take_turns(&mut self, offset: u64, pause: Duration) {
        let Instance { keyspace, persistence, .. } = self.instance;
        persistence.show_progress(self.earlier_bytes + offset);
        if self.last_logged.elapsed() > LOG_INTERVAL {
            self.last_logged = Instant::now();
            tracing::info!("Loading: {} MB read so far", (self.earlier_bytes + offset) >> 20);
        }
        if self.shares_locks {
            self.db.report_growth();
            self.db.lap();
            self.db.finish();
            std::thread::sleep(pause);
            self.db.grant(keyspace.blocking_token());
        }
    }
}

/// Reads a snapshot without keeping anything, to find out whether it would load.
pub fn check_snapshot(instance: &Instance, file: &File) -> io::Result<()> {
    let (config, input) = (instance.config(), BufReader::with_capacity(READ_BYTES, file));
    let mut reader = rdb::Reader::new(input, &config, instance.keyspace.clock.now())
        .map_err(io::Error::other)?;
    let mut functions = Functions::default();
    while let Some(record) = reader.next().map_err(io::Error::other)? {
        if let Record::Function(code) = record {
            functions.load(&code, false, config.lua_memory_limit).map_err(refused_library)?;
        }
    }
    Ok(())
}

fn refused_library(error: Error) -> io::Error {
    io::Error::other(format!("a library of functions is refused: {}", error.text().escape_ascii()))
}

/// A damaged length in the middle of a file looks like a torn end too, so what is cut off is kept.
fn cut_back(path: &Path, whole: u64) -> io::Result<()> {
    let (mut file, aside) =
        (File::options().read(true).write(true).open(path)?, path.with_added_extension("torn"));
    file.seek(io::SeekFrom::Start(whole))?;
    let kept = File::create(&aside).and_then(|mut copy| io::copy(&mut file.by_ref(), &mut copy));
    match kept {
        Ok(bytes) => tracing::warn!(
            "{} ends inside a command or a transaction. Its last {bytes} bytes, from offset {whole}, are moved to {}",
            path.display(),
            aside.display()
        ),
        // A full disk is the usual cause of a torn end.
        Err(error) => tracing::warn!(
            "{} ends inside a command or a transaction, and is cut at offset {whole}. The rest could not be kept: {error}",
            path.display()
        ),
    }
    file.set_len(whole)?;
    file.sync_all()
}
