//! The commands that would make one key again, for an append-only file without an RDB preamble.

use super::effects::Effect;
use crate::resp::Reply;

/// A command ends after this many items, or once it is this long, so that replaying it is brief
/// and it stays within the limits on requests.
const MOST_ITEMS: usize = 64;
const ENOUGH_BYTES: usize = 1 << 20;

pub struct Recreation<'a> {
    key: &'a [u8],
    out: Reply,
}

impl<'a> Recreation<'a> {
    /// Appends the commands that `write` gives, in the wire format.
    pub fn append(out: &mut Vec<u8>, key: &'a [u8], write: impl FnOnce(&mut Self)) {
        let mut commands = Self { key, out: Reply::default() };
        std::mem::swap(commands.out.buffer(), out);
        write(&mut commands);
        std::mem::swap(commands.out.buffer(), out);
    }

    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// `name` is what comes before the key, such as `SET` or `XGROUP CREATE`.
    pub fn command(&mut self, name: &str, after_key: impl FnOnce(Effect) -> Effect) {
        Effect::write(&mut self.out, |start| {
            after_key(start.words(name.split(' ')).word(self.key))
        });
    }

    /// As many commands as the items need.
    pub fn batches<T>(
        &mut self,
        name: &str,
        items: impl Iterator<Item = T>,
        write_item: impl Fn(Effect, T) -> Effect,
    ) {
        let mut items = items.peekable();
        while items.peek().is_some() {
            let start = self.out.len();
            self.command(name, |mut command| {
                for item in items.by_ref().take(MOST_ITEMS) {
                    command = write_item(command, item);
                    if command.end() - start >= ENOUGH_BYTES {
                        break;
                    }
                }
                command
            });
        }
    }
}
