//! What SCAN, SSCAN, HSCAN and ZSCAN share.

use crate::engine::prelude::*;
use crate::glob;

pub fn cursor(args: &mut Args) -> Result<u64> {
    let cursor = str::from_utf8(args.bytes()?).ok().and_then(|digits| digits.parse().ok());
    cursor.ok_or(Error::new("ERR invalid cursor"))
}

pub struct ScanOptions<'a> {
    pattern: Option<&'a [u8]>,
    pub count: usize,
    /// SCAN's TYPE.
    pub type_name: Option<&'a [u8]>,
    /// HSCAN's NOVALUES.
    pub without_values: bool,
}

impl<'a> ScanOptions<'a> {
    pub fn parse(args: &mut Args<'a>, command: &Command) -> Result<Self> {
        let mut options = Self { pattern: None, count: 10, type_name: None, without_values: false };
        while let Some(option) = args.option() {
            match (&*option, command.name) {
                (b"MATCH", _) => {
                    options.pattern = Some(args.bytes()?).filter(|&pattern| pattern != b"*")
                }
                (b"COUNT", _) => {
                    options.count = args
                        .integer()?
                        .try_into()
                        .ok()
                        .filter(|&count| count > 0)
                        .ok_or(Error::SYNTAX)?
                }
                (b"TYPE", "scan") => options.type_name = Some(args.bytes()?),
                (b"NOVALUES", "hscan") => options.without_values = true,
                (b"NOVALUES", _) => {
                    return Err(Error::new("ERR NOVALUES option can only be used in HSCAN"));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::matches(pattern, name))
    }
}

/// Replies with the next cursor and a page of strings. `fill` writes the page, and returns the
/// cursor and the number of strings.
pub fn reply_with_page(reply: &mut Reply, fill: impl FnOnce(&mut Reply) -> (u64, usize)) {
    let mut page = Reply::new(reply.protocol);
    let (cursor, strings) = fill(&mut page);
    reply.array(2);
    reply.bulk(itoa::Buffer::new().format(cursor));
    reply.array(strings);
    reply.raw(page.bytes());
}
