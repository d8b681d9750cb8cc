//! From a request's first word to its command.

use super::Command;
use crate::resp::Request;

/// Several times the number of commands, so that nearly every name is in its first bucket.
const BUCKET_BITS: u32 = 11;
const BUCKETS: usize = 1 << BUCKET_BITS;

/// The commands under the names that one server gives them: a table that never changes, searched
/// from a name's bucket to the next empty one.
pub struct CommandIndex(Box<[Option<Box<Named>>; BUCKETS]>);

struct Named {
    /// Those of the name, in lower case.
    ends: Ends,
    /// The bits in which the same name in another case may differ.
    case_bits: u64,
    name: Box<[u8]>,
    command: &'static Command,
}

impl CommandIndex {
    /// Applies each `rename-command` in turn.
    pub(super) fn new(
        commands: &'static [Command],
        renamings: &[(Vec<u8>, Vec<u8>)],
    ) -> Result<Self, String> {
        let mut names =
            Vec::from_iter(commands.iter().map(|command| (command.name.as_bytes(), command)));
        for (old, new) in renamings {
            let Some(place) = names.iter().position(|(name, _)| name.eq_ignore_ascii_case(old))
            else {
                // Configurations disable commands wholesale, also ones that this server lacks.
                tracing::warn!("rename-command: there is no command '{}'", old.escape_ascii());
                continue;
            };
            let (_, command) = names.remove(place);
            if names.iter().any(|(name, _)| name.eq_ignore_ascii_case(new)) {
                return Err(format!(
                    "rename-command: '{}' is a command already",
                    new.escape_ascii()
                ));
            }
            names.extend((!new.is_empty()).then_some((&new[..], command)));
        }
        let mut buckets = Box::new([const { None }; BUCKETS]);
        for (name, command) in names {
            let ends = Ends::of(&name.to_ascii_lowercase());
            let case_bits = ends.0 ^ Ends::of(&name.to_ascii_uppercase()).0;
            let free = ends
                .buckets()
                .find(|&bucket| buckets[bucket].is_none())
                .expect("the search goes round");
            buckets[free] = Some(Box::new(Named { ends, case_bits, name: name.into(), command }));
        }
        Ok(Self(buckets))
    }

    #[inline(always)]
    pub fn get(&self, name: &[u8]) -> Option<&'static Command> {
        let ends = Ends::of(name);
        for bucket in ends.buckets() {
            let named = self.0[bucket].as_ref()?;
            if named.is(ends, name) {
                return Some(named.command);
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
    pub fn commands(&self) -> Vec<&'static Command> {
        let mut commands = Vec::from_iter(self.0.iter().flatten().map(|named| named.command));
        commands.sort_by_key(|command| command.id);
        commands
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
    fn buckets(self) -> impl Iterator<Item = usize> {
        let caseless = self.0 | u64::from_le_bytes([b'a' ^ b'A'; 8]);
        let first = caseless.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BUCKET_BITS);
        (first as usize..).map(|bucket| bucket % BUCKETS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_case_of_letters_is_ignored() {
        let names = ["get", "echo", "ts.add", "eval_ro", "ts.mrange", "georadiusbymember_ro"];
        let commands = names.map(|name| Command::new(name, 1, Default::default(), |_| Ok(())));
        let usual_names = CommandIndex::new(Box::leak(Box::new(commands)), &[]).unwrap();
        for name in names {
            for (index, byte) in
                (0..name.len()).flat_map(|index| (0..=u8::MAX).map(move |byte| (index, byte)))
            {
                let mut changed = name.as_bytes().to_vec();
                changed[index] = byte;
                let is_found =
                    usual_names.get(&changed).is_some_and(|command| command.name == name);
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
