//! A document as the value of a key: in an RDB file as RedisJSON has it, and as a command.

use super::document::{Builder, DEEPEST, Document, Node, Shape, Text};
use super::formats::{cbor, parse, to_text};
use super::number::Number;
use crate::collections::Compactor;
use crate::collections::prefetch::Lines;
use crate::journal::Recreation;
use crate::rdb::module::{FieldInput, FieldOutput, TypeId};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};

const BAD_DOCUMENT: &str = "a JSON document is damaged";
const DAMAGED: Problem = Problem::Damaged(BAD_DOCUMENT);

pub static TYPE: ModuleType = ModuleType {
    name: "ReJSON-RL",
    version: 4,
    decode,
    example: &[
        r#"JSON.SET k $ '{"a":[1,0.1,18446744073709551615],"b":{"c":"\n","d":null}}'"#,
        "JSON.NUMINCRBY k $.a[1] 0.2",
        "JSON.SET k $.e [0.1,2] FPHA FP16",
    ],
};

impl ModuleValue for Document {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn first_lines(&self) -> Lines {
        self.first_lines()
    }

    /// Text, which every RedisJSON since 2.0 reads.
    fn encoded_version(&self) -> u16 {
        3
    }

    fn encode(&self, fields: &mut FieldOutput) {
        fields.string(&to_text(self.root()));
    }

    /// One command will do, since `proto-max-bulk-len` does not hold in a replay.
    fn recreate(&self, commands: &mut Recreation) {
        commands.command("JSON.SET", |command| command.word("$").word(to_text(self.root())));
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        Document::defragment(self, cursor, compactor)
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        Some(Box::new(self.clone()))
    }
}

fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Box<dyn ModuleValue>> {
    let document = match version {
        0 => {
            let mut builder = Builder::new(0);
            read_tree(fields, &mut builder, 0)?;
            builder.finish()
        }
        2 | 3 => {
            let text = String::from_utf8(fields.string()?).map_err(|_| DAMAGED)?;
            parse(&text, None).map_err(|_| DAMAGED)?
        }
        4 => cbor::decode(&fields.string()?).ok_or(DAMAGED)?,
        _ => return Err(Problem::Unsupported(TypeId::new(TYPE.name, version).to_string())),
    };
    // The names of a search index, which Redis drops too.
    if version == 2 && fields.unsigned()? > 0 {
        fields.string()?;
        fields.string()?;
    }
    Ok(Box::new(document))
}

/// RedisJSON 1 stored each value as its type, and then its own fields.
fn read_tree(fields: &mut dyn FieldInput, builder: &mut Builder, depth: usize) -> Result {
    const NULL: u64 = 0x01;
    const STRING: u64 = 0x02;
    const FLOAT: u64 = 0x04;
    const INTEGER: u64 = 0x08;
    const BOOLEAN: u64 = 0x10;
    const OBJECT: u64 = 0x20;
    const ARRAY: u64 = 0x40;
    const MEMBER: u64 = 0x80;

    match fields.unsigned()? {
        NULL => builder.node(Node::NULL),
        STRING => builder.string(Text::checked(&fields.string()?).ok_or(DAMAGED)?),
        FLOAT => builder.number(Number::float(fields.double()?).ok_or(DAMAGED)?),
        INTEGER => builder.number(Number::Integer(fields.unsigned()? as i64)),
        BOOLEAN => builder.node(Node::boolean(fields.string()?.starts_with(b"1"))),
        kind @ (OBJECT | ARRAY) if depth < DEEPEST => {
            let mut open = builder.open(if kind == ARRAY { Shape::Array } else { Shape::Object });
            for _ in 0..fields.unsigned()? {
                if kind == OBJECT {
                    require(fields.unsigned()? == MEMBER, BAD_DOCUMENT)?;
                    builder.name(&mut open, Text::checked(&fields.string()?).ok_or(DAMAGED)?);
                }
                read_tree(fields, builder, depth + 1)?;
                builder.end_entry(&mut open);
            }
            builder.close(open);
        }
        _ => return Err(DAMAGED),
    }
    Ok(())
}
