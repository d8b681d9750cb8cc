//! Commands that edit a string in place.

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("append", 3, WRITE | DENYOOM | FAST, append)
            .key(1, RW | INSERT)
            .since("2.0.0")
            .syntax("key value")
            .summary("Adds to the end of a string, and returns its length."),
        Command::new("setrange", 4, WRITE | DENYOOM, setrange)
            .key(1, RW | UPDATE)
            .since("2.2.0")
            .syntax("key offset:int value")
            .summary("Overwrites a part of a string, padding it with zeros if need be."),
    ]
}

fn append(call: &mut Call) -> Result {
    let (key, suffix) = (call.args.key()?, call.args.bytes()?);
    let longest = call.txn.longest_string();
    call.txn.write(key, |handle| {
        match handle.string()? {
            None => handle.update_string(suffix),
            Some(text) => {
                check_length(text.len() + suffix.len(), longest)?;
                handle.editable_string()?.extend_from_slice(suffix);
            }
        }
        handle.changed(Event::string("append"));
        call.reply.count(handle.string()?.map_or(0, <[u8]>::len));
        Ok(())
    })
}

fn setrange(call: &mut Call) -> Result {
    let (key, offset, patch) = (call.args.key()?, call.args.integer()?, call.args.bytes()?);
    let start = usize::try_from(offset).map_err(|_| Error::new("ERR offset is out of range"))?;
    let (end, longest) = (start + patch.len(), call.txn.longest_string());
    call.txn.write(key, |handle| {
        let mut length = handle.string()?.map_or(0, <[u8]>::len);
        if !patch.is_empty() {
            check_length(end, longest)?;
            length = length.max(end);
            let text = handle.editable_string()?;
            text.resize(length, 0);
            text[start..end].copy_from_slice(patch);
            handle.changed(Event::string("setrange"));
        }
        call.reply.count(length);
        Ok(())
    })
}

fn check_length(length: usize, longest: usize) -> Result {
    let error = Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    if length > longest { Err(error) } else { Ok(()) }
}
