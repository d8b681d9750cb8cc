//! The list of an append-only file's parts, in Redis's format:
//!
//! ```text
//! file appendonly.aof.2.base.rdb seq 2 type b
//! file appendonly.aof.3.incr.aof seq 3 type i
//! ```

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::config::lines;
use crate::resp::words;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    /// The data at some moment.
    pub base: Option<Part>,
    /// The changes since, oldest first.
    pub increments: Vec<Part>,
    /// Parts that a rewrite has replaced, and has not deleted.
    pub replaced: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub name: OsString,
    pub sequence: u64,
}

impl Manifest {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut manifest = Self::default();
        for (index, line) in lines(text).enumerate() {
            if !line.starts_with(b"#") && !line.trim_ascii().is_empty() {
                manifest.add(line).map_err(|problem| format!("line {}: {problem}", index + 1))?;
            }
        }
        if manifest.parts().next().is_none() {
            Err("it names no file".into())
        } else {
            Ok(manifest)
        }
    }

    /// In the order of loading.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }

    pub fn text(&self) -> Vec<u8> {
        let base = self.base.iter().map(|part| (part, 'b'));
        let replaced = self.replaced.iter().map(|part| (part, 'h'));
        let increments = self.increments.iter().map(|part| (part, 'i'));
        let lines = base.chain(replaced).chain(increments).map(|(part, kind)| {
            let name = words::quote_if_needed(part.name.as_bytes());
            [b"file ", &name[..], format!(" seq {} type {kind}\n", part.sequence).as_bytes()]
                .concat()
        });
        lines.flatten().collect()
    }

    /// Keys that it does not know, such as `startoffset`, are skipped.
    fn add(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let words = words::split(line).map_err(|_| "a quote is not closed")?;
        let (pairs, []) = words.as_chunks() else { return Err("a key has no value") };
        let value = |key: &[u8]| {
            let pair = pairs.iter().find(|[known, _]| known.eq_ignore_ascii_case(key));
            pair.map(|[_, value]| value).ok_or("it needs 'file', 'seq' and 'type'")
        };
        let sequence =
            crate::number::parse_integer(value(b"seq")?).and_then(|number| number.try_into().ok());
        let sequence = sequence.ok_or("'seq' is not a number")?;
        if value(b"file")?.contains(&b'/') {
            return Err("'file' is a path, not a name");
        }
        let part = Part { name: OsString::from_vec(value(b"file")?.clone()), sequence };
        match &value(b"type")?[..] {
            b"b" if self.base.is_some() => return Err("there is a second base"),
            b"b" => self.base = Some(part),
            b"i" if self.increments.last().is_some_and(|last| last.sequence >= sequence) => {
                return Err("the parts are out of order");
            }
            b"i" => self.increments.push(part),
            b"h" => self.replaced.push(part),
            _ => return Err("'type' is not b, i or h"),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_reads_back_whatever_the_names() {
        let part = |name: &str, sequence| Part { name: name.into(), sequence };
        let manifest = Manifest {
            base: Some(part("a b\"\n.1.base.rdb", 1)),
            increments: vec![part("x.1.incr.aof", 1), part("x.2.incr.aof", 2)],
            replaced: vec![part("x.0.incr.aof", 0)],
        };
        assert_eq!(Manifest::parse(&manifest.text()), Ok(manifest));
    }

    #[test]
    fn an_edited_manifest_reads_like_a_clean_one() {
        let edited = "\u{feff}# mine\r\n\r\nFILE a  seq 1\ttype i startoffset 7\r\n";
        assert_eq!(Manifest::parse(edited.as_bytes()), Manifest::parse(b"file a seq 1 type i\n"));
    }

    #[test]
    fn a_damaged_manifest_is_refused_by_line() {
        for (text, problem) in [
            ("", "it names no file"),
            ("file a seq 1", "line 1: it needs 'file', 'seq' and 'type'"),
            ("file ../a seq 1 type b", "line 1: 'file' is a path, not a name"),
            ("file a seq 1 type b\nfile b seq 2 type b", "line 2: there is a second base"),
            ("file a seq 2 type i\nfile b seq 1 type i", "line 2: the parts are out of order"),
        ] {
            assert_eq!(Manifest::parse(text.as_bytes()), Err(problem.into()));
        }
    }
}
