//! Keeps from a Valkey replica the commands that it does not know.
//!
//! Valkey skips such a command, with the whole transaction around it, and still acknowledges the
//! offset. So it would differ from its primary while WAIT counted it. Most effects are journaled in
//! a form that Valkey knows. For the rest, the replica is dropped and must take a full copy.

use crate::engine::CommandTable;
use crate::persistence::records::payload::Payload;
use crate::resp::{Limits, Request, RequestBuffer};

/// Valkey's major and minor version.
pub type Release = (u32, u32);

/// The commands from after Redis 7.2, where Valkey branched off, that Valkey has too.
const ADOPTED: [(Release, &str); 2] = [
    ((9, 0), "hexpire hexpireat hgetex hpersist hpexpire hpexpireat hsetex delifeq"),
    ((9, 1), "hgetdel msetex"),
];

/// Reads the stream on its way to one Valkey replica.
pub struct Guard {
    table: &'static CommandTable,
    release: Release,
    requests: RequestBuffer,
}

impl Guard {
    pub fn new(table: &'static CommandTable, release: Release) -> Self {
        Self { table, release, requests: RequestBuffer::default() }
    }

    /// Takes the next bytes of the stream. If they complete a command that the replica does not
    /// know, it returns that command's name, and the bytes must not be sent.
    pub fn inspect(&mut self, bytes: &[u8]) -> Option<String> {
        const GROUP: usize = 32;
        let limits = Limits { longest_bulk: isize::MAX as usize, authenticated: true };
        self.requests.input().extend_from_slice(bytes);
        while self.requests.next_group(GROUP, limits).is_ok_and(|count| count > 0) {
            let mut requests = self.requests.requests_from(0);
            if let Some(unknown) =
                requests.find(|&request| !is_known(self.table, request, self.release))
            {
                return Some(unknown.name().to_ascii_uppercase().escape_ascii().to_string());
            }
        }
        None
    }
}

/// Reads the version that a replica gives in REPLCONF.
pub fn release(version: &[u8]) -> Option<Release> {
    let mut numbers = str::from_utf8(version).ok()?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn is_known(table: &CommandTable, request: Request, release: Release) -> bool {
    let Some(command) = table.usual_names.resolve(request) else { return false };
    let word = |index: usize| request.get(index).unwrap_or_default();
    let has_any = |from: usize, names| request.iter().skip(from).any(|word| is_one_of(word, names));
    let is_readable = |payload| Payload::verify(payload).is_some_and(|it| it.opens_in_valkey());
    match command.name {
        "set" => !has_any(3, "IFNE IFDEQ IFDNE"),
        "bitop" => is_one_of(word(1), "AND OR XOR NOT"),
        "zunionstore" | "zinterstore" => !(3..request.len()).any(|index| {
            is_one_of(word(index - 1), "AGGREGATE") && is_one_of(word(index), "COUNT")
        }),
        "xadd" | "xtrim" => has_only_old_stream_options(request),
        "restore" | "restore-asking" => is_readable(word(3)),
        "function|restore" => is_readable(word(2)),
        // A dot marks the command of a module.
        name if name.contains('.') => false,
        _ if self::release(command.since.as_bytes()) <= Some((7, 2)) => true,
        name => ADOPTED
            .iter()
            .any(|&(since, names)| since <= release && is_one_of(name.as_bytes(), names)),
    }
}

fn has_only_old_stream_options(request: Request) -> bool {
    let mut words = request.iter().skip(2).filter(|word| !is_one_of(word, "= ~ NOMKSTREAM"));
    while let Some(word) = words.next() {
        if !is_one_of(word, "MAXLEN MINID LIMIT") {
            return !is_one_of(word, "KEEPREF DELREF ACKED IDMP IDMPAUTO");
        }
        words.next();
    }
    true
}

fn is_one_of(word: &[u8], names: &str) -> bool {
    names.split(' ').any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sent(line: &str, release: Release) -> bool {
        Guard::new(crate::server::command_table(), release)
            .inspect(format!("{line}\r\n").as_bytes())
            .is_none()
    }

    #[test]
    fn newer_commands_and_options_are_held_back() {
        for line in [
            "XDELEX s IDS 1 1-1",
            "XADD s MAXLEN = 5 LIMIT 9 DELREF 1-1 f v",
            "XADD s IDMP p i 1-1 f v",
            "XTRIM s MINID 1-1 ACKED",
            "SET k v IFNE old",
            "BITOP DIFF d a b",
            "ZUNIONSTORE d 1 z AGGREGATE COUNT",
            "BF.ADD f item",
        ] {
            assert!(!is_sent(line, (9, 1)), "{line}");
        }
        assert!(!is_sent("HPEXPIREAT h 1 FIELDS 1 f", (8, 1)));
    }

    #[test]
    fn data_that_is_spelled_like_a_newer_option_is_sent() {
        for line in
            ["XADD s 1-1 ACKED DELREF", "SET IFNE IFNE", "HPEXPIREAT h 1 FIELDS 1 f", "PING"]
        {
            assert!(is_sent(line, (9, 1)), "{line}");
        }
    }
}
