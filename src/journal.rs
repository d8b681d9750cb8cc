//! The journal: every change to the data, in order, as commands that would make it again.
//!
//! An effect must not depend on when or where it is replayed. So deadlines are absolute, SPOP is
//! recorded as SREM, and a command with a condition as the plain command that it came to.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::resp::Reply;

/// Records nothing until it is [started](Self::start).
#[derive(Default)]
pub struct Journal {
    is_on: AtomicBool,
    stream: Mutex<Stream>,
}

impl Journal {
    pub fn start(&self) {
        self.is_on.store(true, Ordering::Release);
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Acquire)
    }

    /// Empties `effects` into the journal, as one transaction. Call it before releasing the locks
    /// under which they were made.
    pub fn append(&self, effects: &mut Effects) {
        let Effects { stream: added, first_database: Some(first_database), count } =
            std::mem::take(effects)
        else {
            return;
        };
        let mut stream = self.stream.lock();
        if count > 1 {
            stream.commands.bulks(["MULTI"]);
        }
        stream.select(first_database);
        stream.commands.raw(added.commands.bytes());
        stream.database = added.database;
        if count > 1 {
            stream.commands.bulks(["EXEC"]);
        }
    }

    /// What was recorded since the last call, in the wire format.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(self.stream.lock().commands.buffer())
    }
}

#[derive(Default)]
struct Stream {
    commands: Reply,
    database: Option<u16>,
}

impl Stream {
    fn select(&mut self, database: u16) {
        if self.database.replace(database) != Some(database) {
            self.commands.bulks(["SELECT", itoa::Buffer::new().format(database)]);
        }
    }
}

/// The effects of one command or transaction, on their way to the journal.
#[derive(Default)]
pub struct Effects {
    stream: Stream,
    first_database: Option<u16>,
    count: usize,
}

impl Effects {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn record(&mut self, database: u16, spell: impl FnOnce(Effect) -> Effect) {
        if self.is_empty() {
            (self.first_database, self.stream.database) = (Some(database), Some(database));
        }
        self.count += 1;
        self.stream.select(database);
        self.stream.commands.counted(Reply::array, |out| spell(Effect { out, words: 0 }).words);
    }
}

/// One command of the journal, spelled word by word.
pub struct Effect<'a> {
    out: &'a mut Reply,
    words: usize,
}

impl Effect<'_> {
    pub fn word(self, word: impl AsRef<[u8]>) -> Self {
        self.out.bulk(word);
        Self { words: self.words + 1, ..self }
    }

    pub fn words(self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        words.into_iter().fold(self, Self::word)
    }

    pub fn number(self, number: impl itoa::Integer) -> Self {
        self.word(itoa::Buffer::new().format(number))
    }
}
