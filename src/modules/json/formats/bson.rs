//! Reads BSON, for `JSON.SET ... FORMAT BSON`, as far as its types are JSON's own.

use crate::modules::json::document::{Builder, DEEPEST, Document, Node, Shape, Text};
use crate::modules::json::number::Number;

const DOUBLE: u8 = 0x01;
const STRING: u8 = 0x02;
const DOCUMENT: u8 = 0x03;
const ARRAY: u8 = 0x04;
const BOOLEAN: u8 = 0x08;
const NULL: u8 = 0x0a;
const INT32: u8 = 0x10;
const INT64: u8 = 0x12;

/// The value of the first field, which is all that Redis takes.
pub fn decode(mut bytes: &[u8]) -> Option<Document> {
    let mut builder = Builder::new(bytes.len());
    value(DOCUMENT, &mut bytes, &mut builder, 0)?;
    let whole = builder.finish();
    Some(whole.items_at(&[]).get(0).map_or(Node::NULL, |field| field.node).into())
}

fn value(kind: u8, rest: &mut &[u8], builder: &mut Builder, depth: usize) -> Option<()> {
    match kind {
        DOUBLE => builder.number(Number::float(f64::from_le_bytes(take(rest)?))?),
        INT32 => builder.number(Number::Integer(i32::from_le_bytes(take(rest)?).into())),
        INT64 => builder.number(Number::Integer(i64::from_le_bytes(take(rest)?))),
        STRING => builder.string(Text::checked(sized(rest, 0)?)?),
        BOOLEAN => builder.node(Node::boolean(take(rest)? != [0])),
        NULL => builder.node(Node::NULL),
        DOCUMENT | ARRAY if depth <= DEEPEST => {
            let mut fields = sized(rest, size_of::<u32>())?;
            let mut open = builder.open(if kind == ARRAY { Shape::Array } else { Shape::Object });
            while let Some([field_kind]) = take(&mut fields) {
                let name = fields.split_off(..memchr::memchr(0, fields)?)?;
                fields.split_off_first();
                if kind == DOCUMENT {
                    builder.name(&mut open, Text::checked(name)?);
                }
                value(field_kind, &mut fields, builder, depth + 1)?;
                builder.end_entry(&mut open);
            }
            builder.close(open);
        }
        _ => return None,
    }
    Some(())
}

/// What lies between a length and a closing zero. The length counts `own_bytes` of its own.
fn sized<'a>(rest: &mut &'a [u8], own_bytes: usize) -> Option<&'a [u8]> {
    let length = (u32::from_le_bytes(take(rest)?) as usize).checked_sub(own_bytes)?;
    rest.split_off(..length)?.strip_suffix(&[0])
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}
