//! From JSON to Lua.

use super::ARRAY_METATABLE;
use super::lexer::{Lexer, Token};
use super::settings::Settings;
use crate::script::libraries::limits::DEEPEST_NESTING;
use crate::script::stack::{Result, Stack};

pub fn push_decoded(stack: &mut Stack, text: &[u8], settings: Settings) -> Result {
    if matches!(text, [0, _, ..] | [_, 0, ..]) {
        return Err("JSON parser does not support UTF-16 or UTF-32".into());
    }
    let mut decoder = Decoder {
        lexer: Lexer::new(text, settings.reads_any_number),
        deepest: settings.decode_depth.min(DEEPEST_NESTING),
        marks_arrays: settings.marks_arrays,
    };
    let first = decoder.lexer.token();
    decoder.push_value(stack, first, 0)?;
    decoder.expect(Token::End, "the end")
}

struct Decoder<'a> {
    lexer: Lexer<'a>,
    deepest: usize,
    marks_arrays: bool,
}

impl<'a> Decoder<'a> {
    /// The value that begins with this token.
    fn push_value(&mut self, stack: &mut Stack, token: Token, depth: usize) -> Result {
        match token {
            Token::String(text) => stack.push_string(text),
            Token::Number(number) => stack.push_number(number),
            Token::Boolean(truth) => stack.push_boolean(truth),
            Token::Null => stack.push_null(),
            Token::ObjectStart | Token::ArrayStart if depth == self.deepest => {
                let (depth, place) = (depth + 1, self.lexer.character());
                Err(format!("Found too many nested data structures ({depth}) at character {place}")
                    .into())
            }
            Token::ObjectStart => self.push_object(stack, depth + 1),
            Token::ArrayStart => self.push_array(stack, depth + 1),
            other => Err(self.lexer.unexpected(&other, "value")),
        }
    }

    fn push_object(&mut self, stack: &mut Stack, depth: usize) -> Result {
        let mut object = stack.push_table(0, 0)?;
        self.items(Token::ObjectEnd, "comma or object end", |decoder, token| {
            let Token::String(key) = token else {
                return Err(decoder.lexer.unexpected(&token, "object key string"));
            };
            stack.push_string(key)?;
            if !decoder.lexer.eat(b':') {
                decoder.expect(Token::Colon, "colon")?;
            }
            let token = decoder.lexer.token();
            decoder.push_value(stack, token, depth)?;
            object.insert(stack)
        })
    }

    fn push_array(&mut self, stack: &mut Stack, depth: usize) -> Result {
        let mut array = stack.push_table(0, 0)?;
        if self.marks_arrays {
            array.set_metatable(stack, ARRAY_METATABLE);
        }
        self.items(Token::ArrayEnd, "comma or array end", |decoder, token| {
            decoder.push_value(stack, token, depth)?;
            array.append(stack)
        })
    }

    /// Reads items with commas between them, up to `end`. `item` is given each one's first token.
    fn items(
        &mut self,
        end: Token,
        expected: &str,
        mut item: impl FnMut(&mut Self, Token<'a>) -> Result,
    ) -> Result {
        let mut first = self.lexer.token();
        if first == end {
            return Ok(());
        }
        loop {
            item(self, first)?;
            first = match if self.lexer.eat(b',') { Token::Comma } else { self.lexer.token() } {
                Token::Comma => self.lexer.token(),
                token if token == end => return Ok(()),
                token => return Err(self.lexer.unexpected(&token, expected)),
            };
        }
    }

    fn expect(&mut self, wanted: Token, expected: &str) -> Result {
        let token = self.lexer.token();
        if token == wanted { Ok(()) } else { Err(self.lexer.unexpected(&token, expected)) }
    }
}
