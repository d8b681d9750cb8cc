//! Reads the CBOR that Redis 8.8 stores. An array of one type of number is a tagged string of
//! bytes there, as in RFC 8746.

use ciborium_ll::{Decoder, Header, simple};
use half::{bf16, f16};

use crate::modules::json::document::{Builder, DEEPEST, Document, Node, Shape, Text};
use crate::modules::json::number::{Number, Precision};

/// `None` if it is damaged.
pub fn decode(bytes: &[u8]) -> Option<Document> {
    let mut reader = Reader { rest: bytes, builder: Builder::new(bytes.len()) };
    reader.value(0)?;
    reader.rest.is_empty().then(|| reader.builder.finish())
}

struct Reader<'a> {
    rest: &'a [u8],
    builder: Builder,
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Option<()> {
        match self.header()? {
            Header::Simple(simple::NULL) => self.builder.node(Node::NULL),
            Header::Simple(simple::FALSE) => self.builder.node(Node::boolean(false)),
            Header::Simple(simple::TRUE) => self.builder.node(Node::boolean(true)),
            Header::Positive(integer) => self.builder.number(integer.into()),
            Header::Negative(bits) => {
                self.builder.number(Number::Integer(!i64::try_from(bits).ok()?));
            }
            Header::Float(float) => self.builder.number(Number::float(float)?),
            Header::Text(Some(length)) => {
                let text = self.text(length)?;
                self.builder.string(text);
            }
            _ if depth == DEEPEST => return None,
            Header::Array(Some(count)) => self.container(Shape::Array, count, depth)?,
            Header::Map(Some(count)) => self.container(Shape::Object, count, depth)?,
            Header::Tag(tag) => self.typed_array(tag)?,
            _ => return None,
        }
        Some(())
    }

    fn container(&mut self, shape: Shape, count: usize, depth: usize) -> Option<()> {
        let mut open = self.builder.open(shape);
        for _ in 0..count {
            if shape == Shape::Object {
                let Header::Text(Some(length)) = self.header()? else { return None };
                let name = self.text(length)?;
                self.builder.name(&mut open, name);
            }
            self.value(depth + 1)?;
            self.builder.end_entry(&mut open);
        }
        self.builder.close(open);
        Some(())
    }

    fn typed_array(&mut self, tag: u64) -> Option<()> {
        let integer = |integer: i64| Some(Number::Integer(integer));
        match tag {
            64 => self.numbers(|bytes| integer(u8::from_le_bytes(bytes).into())),
            69 => self.numbers(|bytes| integer(u16::from_le_bytes(bytes).into())),
            70 => self.numbers(|bytes| integer(u32::from_le_bytes(bytes).into())),
            71 => self.numbers(|bytes| Some(u64::from_le_bytes(bytes).into())),
            72 => self.numbers(|bytes| integer(i8::from_le_bytes(bytes).into())),
            77 => self.numbers(|bytes| integer(i16::from_le_bytes(bytes).into())),
            78 => self.numbers(|bytes| integer(i32::from_le_bytes(bytes).into())),
            79 => self.numbers(|bytes| integer(i64::from_le_bytes(bytes))),
            84 => self.numbers(|bytes| Precision::F16.restore(f16::from_le_bytes(bytes).into())),
            85 => self.numbers(|bytes| Precision::F32.restore(f32::from_le_bytes(bytes).into())),
            86 => self.numbers(|bytes| Number::float(f64::from_le_bytes(bytes))),
            65536 => {
                self.numbers(|bytes| Precision::BF16.restore(bf16::from_le_bytes(bytes).into()))
            }
            _ => None,
        }
    }

    fn numbers<const WIDTH: usize>(
        &mut self,
        number: impl Fn([u8; WIDTH]) -> Option<Number>,
    ) -> Option<()> {
        let Header::Bytes(Some(length)) = self.header()? else { return None };
        let (elements, []) = self.rest.split_off(..length)?.as_chunks() else { return None };
        let mut open = self.builder.open(Shape::Array);
        for &element in elements {
            self.builder.number(number(element)?);
            self.builder.end_entry(&mut open);
        }
        self.builder.close(open);
        Some(())
    }

    fn header(&mut self) -> Option<Header> {
        Decoder::from(&mut self.rest).pull().ok()
    }

    fn text(&mut self, length: usize) -> Option<Text<'a>> {
        Text::checked(self.rest.split_off(..length)?)
    }
}
