//! One directive: its names, its default, the values that it takes, and what it sets.

use std::ops::RangeInclusive;

use super::syntax::{Canonicalize, Setting, Syntax};

/// A directive that sets something in an `S`: the whole [`Config`](super::Config), or a part of it.
pub struct DirectiveOf<S> {
    /// The name, then any older names, separated by spaces.
    names: &'static str,
    pub(super) default: &'static str,
    pub(super) syntax: Syntax,
    pub mutability: Mutability,
    pub(super) apply: Option<Apply<S>>,
    /// Why no value but the default is taken, if that is so.
    pub(super) refusal: Option<&'static str>,
    pub(super) help: &'static str,
    /// Its place in the [table](super::DirectiveTable).
    pub(super) index: usize,
}

type Apply<S> = Box<dyn Fn(&mut S, &Setting) + Send + Sync>;

/// Whether CONFIG SET may change a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutability {
    Mutable,
    /// Only as `enable-protected-configs` allows.
    Protected,
    Immutable,
}

type Text = &'static str;

impl<S: 'static> DirectiveOf<S> {
    /// Out of line, or each directive would take a copy of its code.
    #[inline(never)]
    pub fn new(names: Text, default: Text, syntax: Syntax) -> Self {
        let mutability = Mutability::Mutable;
        Self { names, default, syntax, mutability, apply: None, refusal: None, help: "", index: 0 }
    }

    pub fn switch(names: Text, default: Text) -> Self {
        Self::new(names, default, Syntax::Switch)
    }

    pub fn integer(names: Text, default: Text, range: RangeInclusive<i64>) -> Self {
        Self::new(names, default, Syntax::Integer(range))
    }

    pub fn memory(names: Text, default: Text, range: RangeInclusive<i64>) -> Self {
        Self::new(names, default, Syntax::Memory(range))
    }

    /// `choices` are separated by spaces.
    pub fn choice(names: Text, default: Text, choices: Text) -> Self {
        Self::new(names, default, Syntax::Choice(choices))
    }

    pub fn text(names: Text, default: Text) -> Self {
        Self::new(names, default, Syntax::Text)
    }

    pub fn words(names: Text, default: Text, canonicalize: Canonicalize) -> Self {
        Self::new(names, default, Syntax::Words(canonicalize))
    }

    pub fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<S> {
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

    pub fn sets(self, apply: fn(&mut S, &Setting)) -> Self {
        Self { apply: Some(Box::new(apply)), ..self }
    }

    pub(super) fn refused(self, why: &'static str) -> Self {
        Self { refusal: Some(why), ..self }
    }

    pub fn immutable(self) -> Self {
        Self { mutability: Mutability::Immutable, ..self }
    }

    pub fn protected(self) -> Self {
        Self { mutability: Mutability::Protected, ..self }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// The same directive, for settings of which an `S` is the part that `part` picks.
    pub fn within<Whole: 'static>(self, part: fn(&mut Whole) -> &mut S) -> DirectiveOf<Whole> {
        let Self { names, default, syntax, mutability, apply, refusal, help, index } = self;
        let apply = apply.map(|apply| -> Apply<Whole> {
            Box::new(move |whole, value| apply(part(whole), value))
        });
        DirectiveOf { names, default, syntax, mutability, apply, refusal, help, index }
    }
}
