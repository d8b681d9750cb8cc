//! Writes JSON text.

use std::io::Write;

use crate::modules::json::budget::{Budget, Refusal};
use crate::modules::json::document::{Items, Node, Shape, Text, Value};

type Result = std::result::Result<(), Refusal>;

/// The text of a value, with no space in it.
pub fn to_text(node: Node) -> Vec<u8> {
    let mut budget = Budget::UNLIMITED;
    let mut writer = Writer::new(Style::default(), &mut budget);
    writer.node(node).expect("there is no limit");
    writer.finish()
}

/// The options of JSON.GET.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    pub indent: &'a [u8],
    pub newline: &'a [u8],
    /// What follows a colon.
    pub space: &'a [u8],
}

pub struct Writer<'a> {
    out: Vec<u8>,
    /// `None` if it adds nothing.
    style: Option<Style<'a>>,
    depth: usize,
    budget: &'a mut Budget,
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn new(style: Style<'a>, budget: &'a mut Budget) -> Self {
        let adds = style.indent.len() + style.newline.len() + style.space.len() > 0;
        Self { out: Vec::with_capacity(64), style: adds.then_some(style), depth: 0, budget }
    }

    /// Pays for a value by its size in memory, before any of it is written.
    #[inline]
    pub fn node(&mut self, node: Node) -> Result {
        let size = node.size();
        self.budget.spend(size)?;
        self.out.reserve(size + size / 2);
        self.value(node)
    }

    #[inline]
    pub fn array<T>(
        &mut self,
        elements: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> Result,
    ) -> Result {
        self.list(*b"[]", elements, write)
    }

    #[inline]
    pub fn object<'n, T>(
        &mut self,
        members: impl IntoIterator<Item = (Text<'n>, T)>,
        mut write: impl FnMut(&mut Self, T) -> Result,
    ) -> Result {
        self.list(*b"{}", members, |writer, (name, value)| {
            writer.string(name);
            writer.out.push(b':');
            if let Some(Style { space, .. }) = writer.style {
                writer.budget.spend(space.len())?;
                writer.out.extend(space);
            }
            write(writer, value)
        })
    }

    pub fn finish(self) -> Vec<u8> {
        self.out
    }

    /// Only [`Self::container`] recurses, so that a scalar costs no call.
    #[inline(always)]
    fn value(&mut self, node: Node) -> Result {
        match node.value() {
            Value::Null => self.out.extend(b"null"),
            Value::Boolean(true) => self.out.extend(b"true"),
            Value::Boolean(false) => self.out.extend(b"false"),
            Value::Number(number) => number.write(&mut self.out),
            Value::String(text) => self.string(text),
            Value::Array(items) | Value::Object(items) => return self.container(items),
        }
        Ok(())
    }

    fn container(&mut self, items: Items) -> Result {
        if let (Items::Packed(shape, inside @ [_, ..]), None) = (items, self.style) {
            return self.packed(shape, inside);
        }
        match items.shape() {
            Shape::Array => self.array(items.iter(), |writer, entry| writer.value(entry.node)),
            Shape::Object => {
                self.object(items.iter().map(|entry| (entry.name(), entry.node)), Self::value)
            }
        }
    }

    /// The usual case, in one loop over names and values alike. It must not be empty.
    fn packed(&mut self, shape: Shape, mut inside: &[u8]) -> Result {
        let ([opening, closing], mut separators) = match shape {
            Shape::Array => (*b"[]", *b",,"),
            Shape::Object => (*b"{}", *b":,"),
        };
        self.out.push(opening);
        while !inside.is_empty() {
            if let Some((window, length)) = Node::take_short_text::<48>(&mut inside) {
                self.out.push(b'"');
                let end = self.out.len() + length;
                self.out.extend(window);
                self.out.truncate(end);
                self.out.extend(&[b'"', separators[0]]);
            } else {
                self.value(Node::take_packed(&mut inside))?;
                self.out.push(separators[0]);
            }
            separators.swap(0, 1);
        }
        self.out.pop();
        self.out.push(closing);
        Ok(())
    }

    #[inline]
    fn list<T>(
        &mut self,
        [opening, closing]: [u8; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result,
    ) -> Result {
        let mut separator = opening;
        self.depth += 1;
        for item in items {
            self.out.push(std::mem::replace(&mut separator, b','));
            self.break_line()?;
            write(self, item)?;
        }
        self.depth -= 1;
        if separator == opening {
            self.out.push(opening)
        } else {
            self.break_line()?
        }
        self.out.push(closing);
        Ok(())
    }

    #[inline]
    fn break_line(&mut self) -> Result {
        if let Some(Style { indent, newline, .. }) = self.style {
            self.budget.spend(newline.len() + self.depth * indent.len())?;
            self.out.extend(newline);
            (0..self.depth).for_each(|_| self.out.extend(indent));
        }
        Ok(())
    }

    #[inline]
    fn string(&mut self, text: Text) {
        self.out.push(b'"');
        if text.is_plain {
            self.out.extend(text.bytes)
        } else {
            self.escape(text.bytes)
        }
        self.out.push(b'"');
    }

    fn escape(&mut self, mut text: &[u8]) {
        while let Some(plain) = text.iter().copied().position(Text::needs_escape) {
            self.out.extend(&text[..plain]);
            match text[plain] {
                byte @ (b'"' | b'\\') => self.out.extend([b'\\', byte]),
                b'\x08' => self.out.extend(b"\\b"),
                b'\x0c' => self.out.extend(b"\\f"),
                b'\n' => self.out.extend(b"\\n"),
                b'\r' => self.out.extend(b"\\r"),
                b'\t' => self.out.extend(b"\\t"),
                byte => write!(self.out, "\\u{byte:04x}").expect("a vector takes anything"),
            }
            text = &text[plain + 1..];
        }
        self.out.extend(text);
    }
}
