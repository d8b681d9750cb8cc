//! A row of the table of directives.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::syntax::{Canonicalize, Setting, Syntax};
use super::{
    Config, diagnostics, directives, eviction, extras, features, inert, persistence, refused,
    replication, tls,
};

pub struct Directive {
    /// The name, then any older names, separated by spaces.
    names: &'static str,
    pub(super) default: &'static str,
    pub(super) syntax: Syntax,
    pub mutability: Mutability,
    pub(super) apply: Option<fn(&mut Config, &Setting)>,
    /// Why no value but the default is taken, if that is so.
    pub(super) refusal: Option<&'static str>,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes `redis.conf.example`"))]
    pub(super) help: &'static str,
    pub(super) index: usize,
}

/// Whether CONFIG SET may change a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutability {
    Mutable,
    /// Only as `enable-protected-configs` allows.
    Protected,
    Immutable,
}

impl Directive {
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Directive>> = LazyLock::new(|| {
            let rows = [
                directives::honoured(),
                persistence::directives(),
                replication::directives(),
                eviction::directives(),
                features::directives(),
                tls::directives(),
                diagnostics::directives(),
                extras::directives(),
                refused::directives(),
                inert::directives(),
            ];
            rows.into_iter()
                .flatten()
                .enumerate()
                .map(|(index, row)| Directive { index, ..row })
                .collect()
        });
        &ALL
    }

    /// Each directive under each of its names, which are in lower case.
    pub fn by_name() -> &'static BTreeMap<&'static [u8], &'static Self> {
        static BY_NAME: LazyLock<BTreeMap<&[u8], &Directive>> = LazyLock::new(|| {
            let rows = Directive::all().iter();
            rows.flat_map(|row| row.names().map(move |name| (name.as_bytes(), row))).collect()
        });
        &BY_NAME
    }

    /// The directive with this name, in any case.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        Self::by_name().get(&*name.to_ascii_lowercase()).copied()
    }

    pub fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    /// Whether logs must not show its value.
    pub fn is_secret(&self) -> bool {
        ["pass", "masterauth", "masteruser"]
            .iter()
            .any(|ending| self.names().any(|name| name.ends_with(ending)))
    }

    pub(super) fn is_inert(&self) -> bool {
        self.apply.is_none()
    }

    pub(super) fn sets(self, apply: fn(&mut Config, &Setting)) -> Self {
        Self { apply: Some(apply), ..self }
    }

    pub(super) fn refused(self, why: &'static str) -> Self {
        Self { refusal: Some(why), ..self }
    }

    pub(super) fn immutable(self) -> Self {
        Self { mutability: Mutability::Immutable, ..self }
    }

    pub(super) fn protected(self) -> Self {
        Self { mutability: Mutability::Protected, ..self }
    }

    pub(super) fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }
}

type Text = &'static str;

pub(super) fn row(names: Text, default: Text, syntax: Syntax) -> Directive {
    let mutability = Mutability::Mutable;
    Directive { names, default, syntax, mutability, apply: None, refusal: None, help: "", index: 0 }
}

pub(super) fn switch(names: Text, default: Text) -> Directive {
    row(names, default, Syntax::Switch)
}

pub(super) fn integer(names: Text, default: Text, range: RangeInclusive<i64>) -> Directive {
    row(names, default, Syntax::Integer(range))
}

pub(super) fn memory(names: Text, default: Text, range: RangeInclusive<i64>) -> Directive {
    row(names, default, Syntax::Memory(range))
}

/// `choices` are separated by spaces.
pub(super) fn choice(names: Text, default: Text, choices: Text) -> Directive {
    row(names, default, Syntax::Choice(choices))
}

pub(super) fn text(names: Text, default: Text) -> Directive {
    row(names, default, Syntax::Text)
}

pub(super) fn words(names: Text, default: Text, canonicalize: Canonicalize) -> Directive {
    row(names, default, Syntax::Words(canonicalize))
}
