//! From a request's first word to its row.

use std::sync::LazyLock;

use super::{Command, rows};
use crate::resp::Request;

/// Several times the number of commands, so that nearly every name is in its first slot.
const SLOT_BITS: u32 = 11;
const SLOTS: usize = 1 << SLOT_BITS;

/// The commands under the names that one server gives them: a table that never changes, searched
/// from a name's slot to the next empty one.
pub struct CommandIndex(Box<[Option<Box<Named>>; SLOTS]>);

struct Named {
    /// Those of the name, in lower case.
    ends: Ends,
    /// The bits in which those of another spelling may differ.
    case_bits: u64,
    name: Box<[u8]>,
    row: &'static Command,
}

/// The commands as if none were renamed.
pub fn usual_names() -> &'static CommandIndex {
    static INDEX: LazyLock<CommandIndex> =
        LazyLock::new(|| CommandIndex::new(&[]).expect("only a renaming can fail"));
    &INDEX
}

impl CommandIndex {
    /// Applies each `rename-command` in turn.
    pub fn new(renamings: &[(Vec<u8>, Vec<u8>)]) -> Result<Self, String> {
        let mut names = Vec::from_iter(rows().iter().map(|row| (row.name.as_bytes(), row)));
        for (old, new) in renamings {
            let Some(place) = names.iter().position(|(name, _)| name.eq_ignore_ascii_case(old))
            else {
                // Configurations disable commands wholesale, also ones that this server lacks.
                tracing::warn!("rename-command: there is no command '{}'", old.escape_ascii());
                continue;
            };
            let (_, row) = names.remove(place);
            if names.iter().any(|(name, _)| name.eq_ignore_ascii_case(new)) {
                return Err(format!(
                    "rename-command: '{}' is a command already",
                    new.escape_ascii()
                ));
            }
            names.extend((!new.is_empty()).then_some((&new[..], row)));
        }
        let mut slots = Box::new([const { None }; SLOTS]);
        for (name, row) in names {
            let ends = Ends::of(&name.to_ascii_lowercase());
            let case_bits = ends.0 ^ Ends::of(&name.to_ascii_uppercase()).0;
            let free =
                ends.slots().find(|&slot| slots[slot].is_none()).expect("the search goes round");
            slots[free] = Some(Box::new(Named { ends, case_bits, name: name.into(), row }));
        }
        Ok(Self(slots))
    }

    #[inline(always)]
    pub fn get(&self, name: &[u8]) -> Option<&'static Command> {
        let ends = Ends::of(name);
        for slot in ends.slots() {
            let named = self.0[slot].as_ref()?;
            if named.is(ends, name) {
                return Some(named.row);
            }
        }
        None
    }

    /// The command or subcommand that a request names.
    #[inline(always)]
    pub fn resolve(&self, request: Request) -> Option<&'static Command> {
        let command = self.get(request.name())?;
        if command.subcommands.is_empty() {
            return Some(command);
        }
        request.get(1).map_or(Some(command), |word| command.subcommand(word))
    }

    /// The commands that have a name here, in the order of the table.
    pub fn rows(&self) -> Vec<&'static Command> {
        let mut rows = Vec::from_iter(self.0.iter().flatten().map(|named| named.row));
        rows.sort_by_key(|row| row.id);
        rows
    }
}

impl Named {
    #[inline(always)]
    fn is(&self, ends: Ends, name: &[u8]) -> bool {
        (self.ends.0, self.name.len()) == (ends.0 | self.case_bits, name.len())
            && (name.len() <= size_of::<Ends>() || self.name.eq_ignore_ascii_case(name))
    }
}

/// A name's first and last bytes. With its length, they are all of a short name.
#[derive(Clone, Copy)]
struct Ends(u64);

impl Ends {
    #[inline(always)]
    fn of(name: &[u8]) -> Self {
        Self(match (name.first_chunk(), name.last_chunk(), name) {
            (Some(&first), Some(&last), _) => {
                u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << 32
            }
            (_, _, []) => 0,
            _ => [0, name.len() / 2, name.len() - 1]
                .iter()
                .fold(0, |word, &index| word << 8 | u64::from(name[index])),
        })
    }

    /// The same in any case. Clients cannot add names, so it need not resist collisions.
    #[inline(always)]
    fn slots(self) -> impl Iterator<Item = usize> {
        let caseless = self.0 | u64::from_le_bytes([b'a' ^ b'A'; 8]);
        let first = caseless.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS);
        (first as usize..).map(|slot| slot % SLOTS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_case_of_letters_is_ignored() {
        for name in ["get", "echo", "bf.add", "eval_ro", "bf.mexists", "georadiusbymember_ro"] {
            for (index, byte) in
                (0..name.len()).flat_map(|index| (0..=u8::MAX).map(move |byte| (index, byte)))
            {
                let mut changed = name.as_bytes().to_vec();
                changed[index] = byte;
                let is_found = usual_names().get(&changed).is_some_and(|row| row.name == name);
                assert_eq!(
                    is_found,
                    changed.eq_ignore_ascii_case(name.as_bytes()),
                    "{}",
                    changed.escape_ascii()
                );
            }
        }
    }
}
