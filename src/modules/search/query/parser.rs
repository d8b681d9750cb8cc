//! The grammar of a query. A clause is `None` where it has only stop words, and is then left out.
//!
//! From dialect 2 on, `|` binds more loosely than a space, and `-`, `~` and `@field:` take one clause.
//! In dialect 1 a run of words binds first, then `|`, then a space. There `@field:` takes a whole
//! union, and `-` and `~` take what follows up to the next such sign.

use super::operands::{Operands, Target, expected, vector_error};
use super::tokens::{Term, Token, Tokens};
use super::words::Context;
use super::{Clause, Kind, Pattern, Query, Syntax, VectorQuery};
use crate::modules::search::definition::{Definition, FieldFlags, IndexFlags, TextFields};
use crate::modules::search::text::{lowercase, unescaped};
use crate::number::parse_integer;
use crate::resp::{Error, Result};

const DEEPEST: usize = 500;
const LONGEST_QUERY: usize = 16 << 20;

type Parsed = Result<Option<Clause>>;

pub fn parse(text: &[u8], definition: &Definition, syntax: &Syntax) -> Result<Query> {
    if text.len() > LONGEST_QUERY {
        return Err(Error::new("The query is too long"));
    }
    let (tokens, context) = (Tokens::new(text, syntax.dialect), Context { definition, syntax });
    let mut parser = Parser { tokens, context, depth: 0 };
    let fields = syntax.text_fields.unwrap_or(TextFields::MAX);
    let filter =
        if parser.tokens.peek() == Token::End { None } else { parser.expression(fields)? };
    let has_nearest = parser.tokens.peek() == Token::Arrow && syntax.dialect > 1;
    let nearest = has_nearest.then(|| parser.nearest()).transpose()?;
    if parser.tokens.peek() != Token::End {
        return Err(parser.tokens.unexpected());
    }
    let query = Query { filter: filter.unwrap_or(Kind::Nothing.into()), nearest };
    check_distance_names(&query, definition).map(|()| query)
}

/// A distance must not hide a field, or another distance.
fn check_distance_names(query: &Query, definition: &Definition) -> Result {
    let mut names = ahash::HashSet::default();
    for (name, ..) in query.distances() {
        if definition.field_named(name).is_some() {
            return Err(Error::quoting("Property `", name, "` already exists in schema"));
        }
        if !names.insert(name) {
            return Err(Error::quoting("Property `", name, "` specified more than once"));
        }
    }
    Ok(())
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    context: Context<'a>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, fields: TextFields) -> Parsed {
        match self.is_first_dialect() {
            true => self.old_intersection(fields, b""),
            false => {
                self.union(|parser| parser.intersection(b"", |parser| parser.prefixed(fields)))
            }
        }
    }

    fn old_intersection(&mut self, fields: TextFields, stops: &[u8]) -> Parsed {
        self.intersection(stops, |parser| parser.union(|parser| parser.prefixed(fields)))
    }

    fn union(&mut self, mut part: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let mut parts = Vec::from_iter(part(self)?);
        while self.tokens.eat(b'|') {
            parts.extend(part(self)?);
        }
        Ok(if parts.len() > 1 { Some(Kind::Any(parts).into()) } else { parts.pop() })
    }

    /// It ends before any of the marks in `stops`.
    fn intersection(&mut self, stops: &[u8], mut part: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let mut parts = Vec::from_iter(part(self)?);
        loop {
            match self.tokens.peek() {
                Token::End | Token::Arrow | Token::Mark(b')' | b'|') => return Ok(self.all(parts)),
                Token::Mark(mark) if stops.contains(&mark) => return Ok(self.all(parts)),
                _ => parts.extend(part(self)?),
            }
        }
    }

    fn all(&self, mut parts: Vec<Clause>) -> Option<Clause> {
        if parts.len() > 1 {
            Some(Kind::All(parts, self.context.syntax.proximity).into())
        } else {
            parts.pop()
        }
    }

    /// A clause, with what may come before it and after it.
    fn prefixed(&mut self, fields: TextFields) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("The query is nested more than {DEEPEST} deep").into());
        }
        let mut clause = match self.tokens.peek() {
            Token::Mark(sign @ (b'-' | b'~')) => {
                self.tokens.take();
                let (kind, stops): (fn(_) -> _, &[u8]) =
                    if sign == b'-' { (Kind::Not, b"-~") } else { (Kind::Optional, b"~") };
                let inner = match self.is_first_dialect() {
                    true => self.old_intersection(fields, stops)?,
                    false => self.prefixed(fields)?,
                };
                inner.map(|inner| kind(inner.into()).into())
            }
            Token::Field(_) => self.on_field(fields)?,
            _ => self.plain(fields)?,
        };
        while self.tokens.peek() == Token::Arrow && self.tokens.is_second(b'{') {
            let context = self.context;
            self.attributes(|name, value| {
                clause.iter_mut().try_for_each(|it| it.set_attribute(name, value, context))
            })?;
        }
        self.depth -= 1;
        Ok(clause)
    }

    fn plain(&mut self, fields: TextFields) -> Parsed {
        let token = self.tokens.peek();
        if let Some(pattern) = self.context.pattern(token, false)? {
            self.tokens.take();
            return Ok(Some(Kind::Pattern { pattern, fields }.into()));
        }
        if self.tokens.eat(b'*') {
            return Ok(Some(Kind::Everything.into()));
        }
        if self.tokens.eat(b'(') {
            let inner = self.expression(fields)?;
            return self.tokens.expect(b')').map(|()| inner);
        }
        if token == Token::Mark(b'%') {
            return self.fuzzy(fields).map(Some);
        }
        if !self.is_first_dialect()
            && self.tokens.is_second(b'(')
            && self.tokens.eat_word("ismissing")
        {
            return self.missing().map(Some);
        }
        let mut words = Vec::from_iter(self.context.term_clause(self.tokens.term()?, fields)?);
        let is_word = |token| matches!(token, Token::Term(Term::Bare(_)));
        while self.is_first_dialect() && is_word(token) && is_word(self.tokens.peek()) {
            words.extend(self.context.term_clause(self.tokens.term()?, fields)?);
        }
        Ok(self.all(words))
    }

    fn fuzzy(&mut self, fields: TextFields) -> Result<Clause> {
        let edits = (0..3).take_while(|_| self.tokens.eat(b'%')).count();
        let word = lowercase(self.context.text_of(self.tokens.term()?)?);
        (0..edits).try_for_each(|_| self.tokens.expect(b'%'))?;
        let pattern =
            Pattern::Fuzzy { word, most_edits: edits, admits_empty: !self.is_first_dialect() };
        Ok(Kind::Pattern { pattern, fields }.into())
    }

    fn missing(&mut self) -> Result<Clause> {
        self.tokens.expect(b'(')?;
        let target = self.field()?.filter(|(_, field)| field.has(FieldFlags::INDEXMISSING));
        self.tokens.expect(b')')?;
        let error = Error::new("'ismissing' requires field to be defined with 'INDEXMISSING'");
        Ok(Kind::Missing(target.ok_or(error)?.0).into())
    }

    fn on_field(&mut self, outer: TextFields) -> Parsed {
        let mut targets = vec![self.field()?];
        if let Token::Comparison(operator) = self.tokens.peek() {
            self.tokens.take();
            return Ok(Some(self.operands().comparison(targets[0], operator)?.into()));
        }
        while self.tokens.eat(b'|') {
            targets.push(self.field()?);
        }
        self.tokens.expect(b':')?;
        match targets[..] {
            [target] if self.tokens.eat(b'{') => {
                return Ok(Some(self.operands().tags(target)?.into()));
            }
            [target] if self.tokens.eat(b'[') => {
                return Ok(Some(self.operands().bracketed(target)?.into()));
            }
            _ => {}
        }
        let named = || targets.iter().flatten().map(|(_, field)| field);
        if let Some(other) = named().find(|field| field.text_bit() == 0 && !self.is_first_dialect())
        {
            return Err(expected("TEXT", &other.name));
        }
        let fields = match self.context.definition.flags.contains(IndexFlags::NOFIELDS) {
            true => outer,
            false => outer & named().fold(0, |all, field| all | field.text_bit()),
        };
        match self.is_first_dialect() {
            true => self.union(|parser| parser.prefixed(fields)),
            false => self.prefixed(fields),
        }
    }

    /// After a `|`, a field's name needs no `@`.
    fn field(&mut self) -> Result<Target<'a>> {
        let (Token::Field(name) | Token::Term(Term::Bare(name))) = self.tokens.peek() else {
            return Err(self.tokens.unexpected());
        };
        self.tokens.take();
        let target = self.context.definition.field_named(&unescaped(name));
        if target.is_none() && !self.is_first_dialect() {
            return Err(self.tokens.error("Unknown field"));
        }
        Ok(target)
    }

    /// Reads `=>[KNN count @field $vector option value...]`, and any attributes after it.
    fn nearest(&mut self) -> Result<(usize, VectorQuery)> {
        self.tokens.take();
        self.tokens.expect(b'[')?;
        if !self.tokens.eat_word("KNN") {
            return Err(self.tokens.unexpected());
        }
        let count =
            parse_integer(&self.context.text_of(self.tokens.term()?)?).filter(|&it| it >= 0);
        let count = count.ok_or_else(|| self.tokens.error("Invalid numeric value"))? as usize;
        if count > 1 << 58 {
            return Err(vector_error("query KNN K parameter is too large"));
        }
        let target = self.field()?;
        let mut query = self.operands().vector(target)?;
        while !self.tokens.eat(b']') {
            let name = self.context.text_of(self.tokens.term()?)?;
            query.set_option(&name, &self.context.text_of(self.tokens.term()?)?)?;
        }
        if self.tokens.peek() == Token::Arrow {
            self.attributes(|name, value| query.set_option(name, value))?;
        }
        let name = &self.context.definition.fields[query.field].name;
        query.distance_name.get_or_insert_with(|| [b"__", &name[..], b"_score"].concat());
        Ok((count, query))
    }

    /// Reads `=>{$name: value; ...}`.
    fn attributes(&mut self, mut set: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
        self.tokens.take();
        self.tokens.expect(b'{')?;
        while let Token::Term(Term::Parameter(name)) = self.tokens.peek() {
            self.tokens.take();
            self.tokens.expect(b':')?;
            set(name, &self.context.text_of(self.tokens.term()?)?)?;
            if !self.tokens.eat(b';') {
                break;
            }
        }
        self.tokens.expect(b'}')
    }

    fn operands(&mut self) -> Operands<'_, 'a> {
        Operands { tokens: &mut self.tokens, context: self.context }
    }

    fn is_first_dialect(&self) -> bool {
        self.context.syntax.dialect == 1
    }
}
