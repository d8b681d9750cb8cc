//! The end of an append-only file that stops inside a command.
//!
//! A crash in the middle of a write leaves such an end, and it is cut off. But a length that is
//! damaged, and now reaches past the end of the file, looks the same to the parser. The two differ
//! in what the unfinished command seems to hold: after damage, the rest of the file's commands.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use memchr::{memchr, memmem};

use crate::number::parse_integer;
use crate::persistence::files::{creating, free_name, naming, sync_directory_of};

/// Where whole commands begin inside an unfinished one, and run on to the end of `tail`.
pub fn find_commands(tail: &[u8], is_command: impl Fn(&[u8]) -> bool) -> Option<usize> {
    // After a power cut a file can end in zeros that were never written.
    let tail = &tail[..tail.iter().rposition(|&byte| byte != 0)? + 1];
    let mut from = 0;
    loop {
        let start = from + memmem::find(&tail[from..], b"\r\n*")? + 2;
        let mut scanner = Scanner { tail, at: start };
        let mut count = 0;
        let stop = loop {
            match scanner.command() {
                Ok(name) if is_command(name) => count += 1,
                Ok(_) => break Stop::Malformed,
                Err(stop) => break stop,
            }
        };
        if stop == Stop::End && count > 0 {
            return Some(start);
        }
        // Going on from where the scan stopped keeps the search linear.
        from = start.max(scanner.at - 2);
    }
}

#[derive(PartialEq, Eq)]
enum Stop {
    End,
    Malformed,
}

struct Scanner<'a> {
    tail: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Steps over the next command, and returns its name.
    fn command(&mut self) -> Result<&'a [u8], Stop> {
        while self.tail.get(self.at) == Some(&b'#') {
            self.at += memchr(b'\n', &self.tail[self.at..]).ok_or(Stop::End)? + 1;
        }
        let count = self.header(b'*')?;
        let name = self.argument()?;
        (1..count).try_for_each(|_| self.argument().map(drop))?;
        Ok(name)
    }

    fn argument(&mut self) -> Result<&'a [u8], Stop> {
        let length = self.header(b'$')?;
        let (text, rest) = self.tail[self.at..].split_at_checked(length).ok_or(Stop::End)?;
        match rest.first_chunk() {
            Some(b"\r\n") => self.at += length + 2,
            Some(_) => return Err(Stop::Malformed),
            None => return Err(Stop::End),
        }
        Ok(text)
    }

    fn header(&mut self, kind: u8) -> Result<usize, Stop> {
        const LONGEST: usize = 24;
        let rest = &self.tail[self.at..];
        if *rest.first().ok_or(Stop::End)? != kind {
            return Err(Stop::Malformed);
        }
        let end = memmem::find(&rest[..rest.len().min(LONGEST)], b"\r\n");
        let end = end.ok_or(if rest.len() < LONGEST { Stop::End } else { Stop::Malformed })?;
        let number = parse_integer(&rest[1..end]).and_then(|number| number.try_into().ok());
        self.at += end + 2;
        number.ok_or(Stop::Malformed)
    }
}

/// Moves what follows `offset` into a file beside this one, and returns that file's path. If it
/// cannot be kept, nothing is cut.
pub fn cut_off(path: &Path, offset: u64) -> io::Result<PathBuf> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let aside = path.with_added_extension("torn");
    if aside.exists() {
        fs::rename(&aside, free_name(&aside))?;
    }
    file.seek(SeekFrom::Start(offset))?;
    let kept = creating().open(&aside).and_then(|mut copy| {
        io::copy(&mut file.by_ref(), &mut copy)?;
        copy.sync_all()?;
        sync_directory_of(&aside)
    });
    if let Err(error) = kept {
        let _ = fs::remove_file(&aside);
        let error = naming(&aside, error);
        return Err(io::Error::other(format!(
            "offset {offset}: what follows must be cut off, but it cannot be kept: {error}"
        )));
    }
    file.set_len(offset)?;
    file.sync_all()?;
    Ok(aside)
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNFINISHED: &str = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$900\r\nvalue\r\n";
    const DEL: &str = "*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n";

    fn found_after(rest: &str) -> Option<usize> {
        let start = find_commands([UNFINISHED, rest].concat().as_bytes(), |name| name == b"DEL");
        start.map(|start| start - UNFINISHED.len())
    }

    #[test]
    fn commands_that_run_to_the_end_are_found() {
        assert_eq!(found_after(DEL), Some(0));
        assert_eq!(found_after(&format!("#TS:1\r\n{DEL}#TS:2\r\n{DEL}")), Some(7));
        assert_eq!(found_after(&format!("{DEL}\0\0\0")), Some(0));
        assert_eq!(found_after(&format!("{UNFINISHED}{DEL}")), Some(UNFINISHED.len()));
        for length in 0..DEL.len() {
            assert_eq!(found_after(&[DEL, &DEL[..length]].concat()), Some(0), "{length}");
        }
    }

    #[test]
    fn a_value_that_only_mentions_commands_is_a_torn_end() {
        for rest in ["", &DEL[..DEL.len() - 1], &format!("{DEL}more"), "*1\r\n$3\r\nFOO\r\n"] {
            assert_eq!(found_after(rest), None, "{rest}");
        }
    }
}
