//! A command's definition: all that dispatch, locking and COMMAND know of it.

use super::flags::*;
use super::keys::{Extent, KeySpec, Locate, Start};
use crate::acl::{CORE_CATEGORIES, Proviso};
use crate::config::Config;
use crate::engine::Handler;
use crate::engine::args::Args;
use crate::resp::{Error, Request};

pub struct Command {
    /// As Redis spells it, which for its own is in lower case. A subcommand's is `config|get`.
    pub name: &'static str,
    /// The number of arguments, the name included. If negative, at least that many.
    pub arity: isize,
    pub flags: Flags,
    pub handler: Handler,
    pub keys: Vec<KeySpec>,
    /// Where the key is, for the many commands that have exactly one, in a fixed place.
    pub sole_key_index: Option<usize>,
    /// For a key with `VARIABLE_FLAGS`: the flags that apply with these arguments.
    pub narrow_key_flags: Option<fn(Args) -> KeyFlags>,
    pub subcommands: Vec<Command>,
    pub prefetched: Option<Prefetched>,
    pub channels: ChannelArguments,
    /// For a command with passwords among its arguments, which MONITOR and the slow log hide.
    pub is_secret: Option<IsSecret>,
    /// See [`Self::only_for_those_with`]. The table makes `proviso` of it.
    pub as_powerful_as: Option<[&'static str; 2]>,
    pub proviso: Option<Proviso>,
    pub is_subcommand: bool,
    /// Advice to cluster clients and proxies, separated by spaces.
    pub tips: &'static str,
    /// The version of Redis that introduced it.
    pub since: &'static str,
    /// The arguments, in the notation of [`super::syntax`].
    pub syntax: &'static str,
    pub summary: &'static str,
    pub group: Group,
    /// Its place in the statistics.
    pub id: usize,
}

/// What a pipeline starts loading of the first key's value, before the command runs.
#[derive(Clone, Copy)]
pub enum Prefetched {
    /// The member or field that this argument names.
    Member(usize),
    /// The element of an array at the index that this argument gives.
    Element(usize),
    /// The start of a module's value.
    Start,
}

impl Command {
    /// This and [`Self::with_keys`] are out of line, or each definition would take a kilobyte of code.
    #[inline(never)]
    pub fn new(name: &'static str, arity: isize, flags: Flags, handler: Handler) -> Self {
        let (keys, subcommands, group) = (Vec::new(), Vec::new(), Group::default());
        Self {
            name,
            arity,
            flags,
            handler,
            keys,
            sole_key_index: None,
            narrow_key_flags: None,
            prefetched: None,
            channels: ChannelArguments::None,
            is_secret: None,
            as_powerful_as: None,
            proviso: None,
            subcommands,
            is_subcommand: name.contains('|'),
            tips: "",
            since: "",
            syntax: "",
            summary: "",
            group,
            id: 0,
        }
    }

    pub fn also(mut self, flags: Flags) -> Self {
        self.flags |= flags;
        self
    }

    pub fn subcommands(self, subcommands: Vec<Self>) -> Self {
        Self { subcommands, ..self }
    }

    /// Declares that the argument at `index` is a key. Only declared keys are locked.
    pub fn key(self, index: usize, flags: KeyFlags) -> Self {
        self.keys(index, index as isize, 1, flags)
    }

    /// Every `step`th argument from `start` through `last`, which counts from the end if negative.
    pub fn keys(self, start: usize, last: isize, step: usize, flags: KeyFlags) -> Self {
        let extent = if last < 0 {
            Extent::AllBut(last.unsigned_abs() - 1)
        } else {
            Extent::Further(last as usize - start)
        };
        self.with_keys(KeySpec { start: Start::Index(start), extent, step, flags })
    }

    /// The argument at `index` is a number of keys, which follow it `step` apart.
    pub fn counted_keys(self, index: usize, step: usize, flags: KeyFlags) -> Self {
        self.with_keys(KeySpec { start: Start::Index(index), extent: Extent::Counted, step, flags })
            .also(MOVABLEKEYS)
    }

    /// Keys that follow a keyword, which comes at the argument `from` or later. If that is
    /// negative, clients search backwards from there.
    pub fn keys_after(
        self,
        keyword: &'static str,
        from: isize,
        locate: Locate,
        extent: Extent,
        flags: KeyFlags,
    ) -> Self {
        self.with_keys(KeySpec {
            start: Start::Keyword(keyword, from, locate),
            extent,
            step: 1,
            flags,
        })
        .also(MOVABLEKEYS)
    }

    /// A key that only `locate` can find.
    pub fn unknown_keys(self, locate: Locate, flags: KeyFlags) -> Self {
        self.key_at(Start::Unknown(locate), flags).also(MOVABLEKEYS)
    }

    pub fn key_at(self, start: Start, flags: KeyFlags) -> Self {
        self.with_keys(KeySpec { start, extent: Extent::Further(0), step: 1, flags })
    }

    #[inline(never)]
    fn with_keys(mut self, spec: KeySpec) -> Self {
        self.keys.push(spec);
        self.sole_key_index = match self.keys[..] {
            [KeySpec { start: Start::Index(index), extent: Extent::Further(0), flags, .. }] => {
                (!flags.contains(NOT_KEY)).then_some(index)
            }
            _ => None,
        };
        self
    }

    pub fn narrowed_by(self, narrow: fn(Args) -> KeyFlags) -> Self {
        Self { narrow_key_flags: Some(narrow), ..self }
    }

    pub fn channels(self, channels: ChannelArguments) -> Self {
        Self { channels, ..self }
    }

    pub fn secrets(self, is_secret: IsSecret) -> Self {
        Self { is_secret: Some(is_secret), ..self }
    }

    /// For a command that can do what these do. Only a user who may run them may run it, unless it
    /// is granted by name.
    pub fn only_for_those_with(self, commands: [&'static str; 2]) -> Self {
        Self { as_powerful_as: Some(commands), ..self }
    }

    pub fn tips(self, tips: &'static str) -> Self {
        Self { tips, ..self }
    }

    pub fn prefetches_member(self, index: usize) -> Self {
        Self { prefetched: Some(Prefetched::Member(index)), ..self }
    }

    pub fn prefetches_element(self, index: usize) -> Self {
        Self { prefetched: Some(Prefetched::Element(index)), ..self }
    }

    pub fn prefetches_start(self) -> Self {
        Self { prefetched: Some(Prefetched::Start), ..self }
    }

    pub fn since(self, since: &'static str) -> Self {
        Self { since, ..self }
    }

    pub fn syntax(self, syntax: &'static str) -> Self {
        Self { syntax, ..self }
    }

    pub fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// A subcommand's own word, or the whole name of any other.
    pub fn word(&self) -> &'static str {
        self.name.rsplit('|').next().unwrap_or_default()
    }

    pub fn subcommand(&self, word: &[u8]) -> Option<&Self> {
        self.subcommands.iter().find(|command| word.eq_ignore_ascii_case(command.word().as_bytes()))
    }

    #[inline]
    pub fn accepts_count(&self, arguments: usize) -> bool {
        arguments as isize == self.arity || (self.arity < 0 && arguments as isize >= -self.arity)
    }

    pub fn wrong_arity(&self) -> Error {
        format!("ERR wrong number of arguments for '{}' command", self.name).into()
    }

    #[inline(always)]
    pub fn sole_key<'a>(&self, request: Request<'a>) -> Option<&'a [u8]> {
        request.get(self.sole_key_index?)
    }

    /// A malformed request may show fewer keys than it means, so a handler checks the shape of its
    /// arguments before it looks at any key.
    #[inline]
    pub fn for_each_key<'a>(
        &self,
        request: Request<'a>,
        mut visit: impl FnMut(&'a [u8], KeyFlags),
    ) {
        if let (Some(key), [spec]) = (self.sole_key(request), &self.keys[..]) {
            return visit(key, spec.flags);
        }
        for spec in self.keys.iter().filter(|spec| !spec.flags.contains(NOT_KEY)) {
            spec.find(request).into_iter().flatten().for_each(|key| visit(key, spec.flags));
        }
    }

    /// The ACL categories, in Redis's order.
    pub fn categories(&self) -> impl Iterator<Item = &'static str> + use<> {
        let has = |flags| self.flags.intersects(flags);
        // WAIT and SORT are among the commands on keys, but not in their category.
        let is_excepted =
            |&name: &&str| name == "keyspace" && has(ACL_COLLECTIONS | ACL_CONNECTION);
        let of_group =
            self.group.category.filter(|name| self.subcommands.is_empty() && !is_excepted(name));
        let of_flags = [
            ("keyspace", has(ACL_KEYSPACE)),
            ("read", has(READONLY) && !has(RUNS_SCRIPT)),
            ("write", has(WRITE)),
            ("set", has(ACL_COLLECTIONS)),
            ("sortedset", has(ACL_COLLECTIONS)),
            ("list", has(ACL_COLLECTIONS)),
            ("pubsub", has(PUBSUB)),
            ("admin", has(ADMIN | ACL_ADMIN)),
            ("fast", has(FAST)),
            ("slow", !has(FAST)),
            ("blocking", has(BLOCKING)),
            ("dangerous", has(ADMIN | ACL_DANGEROUS)),
            ("connection", has(ACL_CONNECTION)),
        ];
        // Redis puts a module's commands in no category unless the module asks for that.
        let has_any = self.group.module.is_none() || of_group.is_some();
        let applies = move |&name: &&str| {
            of_group == Some(name) || (has_any && of_flags.contains(&(name, true)))
        };
        let of_module = of_group.filter(|name| !CORE_CATEGORIES.contains(name));
        CORE_CATEGORIES.iter().copied().filter(applies).chain(of_module)
    }
}

/// A family of commands.
#[derive(Clone, Copy, Default)]
pub struct Group {
    /// As COMMAND DOCS gives it.
    pub name: &'static str,
    /// The ACL category that its commands are in, if it has one.
    pub category: Option<&'static str>,
    /// The module that has them in Redis.
    pub module: Option<Release>,
}

/// A module's name and version, as MODULE LIST gives them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub name: &'static str,
    pub version: u32,
}

/// Which arguments are channels, for the ACL rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChannelArguments {
    None,
    First,
    All,
    AllAsPatterns,
}

/// Says whether the argument at an index is a secret.
pub type IsSecret = fn(&Config, Request, usize) -> bool;
