//! From JSON to Lua.

use mlua::{Lua, Table, Value};

use super::lexer::{Lexer, Token};
use super::settings::Settings;
use crate::script::libraries::Result;
use crate::script::libraries::limits::{DEEPEST_NESTING, descend};

pub fn decode(
    lua: &Lua,
    text: &[u8],
    settings: Settings,
    array_metatable: &Table,
) -> Result<Value> {
    if matches!(text, [0, _, ..] | [_, 0, ..]) {
        return Err("JSON parser does not support UTF-16 or UTF-32".into());
    }
    let mut decoder = Decoder {
        lua,
        lexer: Lexer::new(lua, text, settings.reads_any_number),
        deepest: settings.decode_depth.min(DEEPEST_NESTING),
        array_metatable: settings.marks_arrays.then_some(array_metatable),
    };
    let first = decoder.lexer.token()?;
    let value = decoder.value(first, 0)?;
    decoder.expect(Token::End, "the end")?;
    Ok(value)
}

struct Decoder<'a> {
    lua: &'a Lua,
    lexer: Lexer<'a>,
    deepest: usize,
    array_metatable: Option<&'a Table>,
}

impl<'a> Decoder<'a> {
    /// The value that begins with this token.
    fn value(&mut self, token: Token, depth: usize) -> Result<Value> {
        Ok(match token {
            Token::String(text) => Value::String(self.lua.create_string(text)?),
            Token::Number(number) => Value::Number(number),
            Token::Boolean(truth) => Value::Boolean(truth),
            Token::Null => Value::NULL,
            Token::ObjectStart | Token::ArrayStart if depth == self.deepest => {
                let (depth, place) = (depth + 1, self.lexer.character());
                let problem =
                    format!("Found too many nested data structures ({depth}) at character {place}");
                return Err(problem.into());
            }
            Token::ObjectStart => Value::Table(descend(|| self.object(depth + 1))?),
            Token::ArrayStart => Value::Table(descend(|| self.array(depth + 1))?),
            other => return Err(self.lexer.unexpected(&other, "value")),
        })
    }

    fn object(&mut self, depth: usize) -> Result<Table> {
        let table = self.lua.create_table()?;
        self.items(Token::ObjectEnd, "comma or object end", |decoder, token| {
            let Token::String(key) = token else {
                return Err(decoder.lexer.unexpected(&token, "object key string"));
            };
            decoder.expect(Token::Colon, "colon")?;
            let token = decoder.lexer.token()?;
            let value = decoder.value(token, depth)?;
            Ok(table.raw_set(decoder.lua.create_string(key)?, value)?)
        })?;
        Ok(table)
    }

    fn array(&mut self, depth: usize) -> Result<Table> {
        let (table, mut length) = (self.lua.create_table()?, 0);
        if let Some(metatable) = self.array_metatable {
            table.set_metatable(Some(metatable.clone()))?;
        }
        self.items(Token::ArrayEnd, "comma or array end", |decoder, token| {
            length += 1;
            Ok(table.raw_seti(length, decoder.value(token, depth)?)?)
        })?;
        Ok(table)
    }

    /// Reads items with commas between them, up to `end`. `item` is given each one's first token.
    fn items(
        &mut self,
        end: Token,
        expected: &str,
        mut item: impl FnMut(&mut Self, Token<'a>) -> Result,
    ) -> Result {
        let mut first = self.lexer.token()?;
        if first == end {
            return Ok(());
        }
        loop {
            item(self, first)?;
            first = match self.lexer.token()? {
                Token::Comma => self.lexer.token()?,
                token if token == end => return Ok(()),
                token => return Err(self.lexer.unexpected(&token, expected)),
            };
        }
    }

    fn expect(&mut self, wanted: Token, expected: &str) -> Result {
        let token = self.lexer.token()?;
        if token == wanted { Ok(()) } else { Err(self.lexer.unexpected(&token, expected)) }
    }
}
