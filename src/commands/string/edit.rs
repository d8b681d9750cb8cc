//! Commands that edit a string in place.

use crate::commands::prelude::*;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("append", 3, WRITE | DENYOOM | FAST, append).key(1, RW | INSERT).docs(
            "2.0.0",
            "key value",
            "Adds to the end of a string, and returns its length.",
        ),
        Command::new("setrange", 4, WRITE | DENYOOM, setrange).key(1, RW | UPDATE).docs(
            "2.2.0",
            "key offset:int value",
            "Overwrites a part of a string, padding it with zeros if need be.",
        ),
    ]
}

fn append(call: &mut Call) -> Result {
    let (key, suffix) = (call.args.key()?, call.args.bytes()?);
    let longest = call.db.longest_string();
    call.db.write(key, |slot| {
        match slot.string()? {
            None => slot.update_string(suffix),
            Some(text) => {
                check_length(text.len() + suffix.len(), longest)?;
                slot.editable_string()?.extend_from_slice(suffix);
            }
        }
        slot.changed(Event::string("append"));
        call.reply.count(slot.string()?.map_or(0, <[u8]>::len));
        Ok(())
    })
}

fn setrange(call: &mut Call) -> Result {
    let (key, offset, patch) = (call.args.key()?, call.args.integer()?, call.args.bytes()?);
    let start = usize::try_from(offset).map_err(|_| Error::new("ERR offset is out of range"))?;
    let (end, longest) = (start + patch.len(), call.db.longest_string());
    call.db.write(key, |slot| {
        let mut length = slot.string()?.map_or(0, <[u8]>::len);
        if !patch.is_empty() {
            check_length(end, longest)?;
            length = length.max(end);
            let text = slot.editable_string()?;
            text.resize(length, 0);
            text[start..end].copy_from_slice(patch);
            slot.changed(Event::string("setrange"));
        }
        call.reply.count(length);
        Ok(())
    })
}

fn check_length(length: usize, longest: usize) -> Result {
    let error = Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    if length > longest { Err(error) } else { Ok(()) }
}
