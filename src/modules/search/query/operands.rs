//! What follows a field that is not text: tags in braces, or a range, a circle or a vector in brackets.

use std::ops::RangeInclusive;

use super::tokens::{Term, Token, Tokens};
use super::words::{Context, NEEDS_INDEXEMPTY};
use super::{Kind, Pattern, VectorQuery};
use crate::modules::search::arguments::{named, shown};
use crate::modules::search::definition::{Definition, Field, FieldFlags, FieldId, FieldKind};
use crate::modules::search::text::lowercase;
use crate::number::parse_double;
use crate::resp::{Error, Result};
use crate::values::geo::{Area, Point, SearchShape};

const METERS: [(&str, f64); 4] = [("m", 1.0), ("km", 1000.0), ("mi", 1609.34), ("ft", 0.3048)];

/// One end of a range, and whether the number itself is left out.
type End = (f64, bool);

/// A field of the schema, or in dialect 1 perhaps none.
pub type Target<'a> = Option<(FieldId, &'a Field)>;

pub struct Operands<'p, 'a> {
    pub tokens: &'p mut Tokens<'a>,
    pub context: Context<'a>,
}

impl Operands<'_, '_> {
    /// Reads up to the closing brace.
    pub fn tags(&mut self, target: Target) -> Result<Kind> {
        let is_case_sensitive = matches!(
            target,
            Some((_, Field { kind: FieldKind::Tag { is_case_sensitive: true, .. }, .. }))
        );
        let mut patterns = Vec::new();
        loop {
            patterns.push(match self.context.pattern(self.tokens.peek(), is_case_sensitive)? {
                Some(pattern) => (self.tokens.take(), pattern).1,
                None => {
                    // Words in a row are one tag.
                    let mut words = vec![self.context.text_of(self.tokens.term()?)?];
                    while let Token::Term(_) = self.tokens.peek() {
                        words.push(self.context.text_of(self.tokens.term()?)?);
                    }
                    let tag = words.join(&b' ');
                    if tag.is_empty()
                        && target.is_some_and(|(_, it)| !it.has(FieldFlags::INDEXEMPTY))
                    {
                        return Err(NEEDS_INDEXEMPTY);
                    }
                    Pattern::Exact(if is_case_sensitive { tag } else { lowercase(tag) })
                }
            });
            if !self.tokens.eat(b'|') {
                break;
            }
        }
        self.tokens.expect(b'}')?;
        self.on(target, "TAG", |id| Kind::Tags(id, patterns))
    }

    /// Reads up to the closing bracket.
    pub fn bracketed(&mut self, target: Target) -> Result<Kind> {
        if self.context.syntax.dialect > 1 && self.tokens.eat_word("VECTOR_RANGE") {
            let (radius, query) = (self.number()?, self.vector(target)?);
            self.tokens.expect(b']')?;
            if radius < 0.0 {
                let problem = format!("negative radius ({radius}) given in a range query");
                return Err(vector_error(&problem));
            }
            return Ok(Kind::Near(radius, query));
        }
        let first = self.end()?;
        if self.context.syntax.dialect > 1 && self.tokens.eat(b']') {
            return self.on(target, "NUMERIC", |id| Kind::Numbers(id, between(first, first)));
        }
        let second = self.end()?;
        if self.tokens.eat(b']') {
            return self.on(target, "NUMERIC", |id| Kind::Numbers(id, between(first, second)));
        }
        let (radius, unit) = (self.number()?, self.context.text_of(self.tokens.term()?)?);
        self.tokens.expect(b']')?;
        let area = area(first.0, second.0, radius, &unit)?;
        self.on(target, "GEO", |id| Kind::Within(id, area))
    }

    /// Reads the number after an operator such as `>=`.
    pub fn comparison(&mut self, target: Target, operator: &str) -> Result<Kind> {
        let (number, [least, most]) =
            (self.number()?, [f64::NEG_INFINITY, f64::INFINITY].map(|it| (it, false)));
        let [below, above] =
            [between(least, (number, operator != "<=")), between((number, operator != ">="), most)];
        self.on(target, "NUMERIC", |id| match operator {
            "==" => Kind::Numbers(id, number..=number),
            "!=" => Kind::Any([below, above].map(|range| Kind::Numbers(id, range).into()).into()),
            "<" | "<=" => Kind::Numbers(id, below),
            _ => Kind::Numbers(id, above),
        })
    }

    /// Reads the parameter that holds a vector.
    pub fn vector(&mut self, target: Target) -> Result<VectorQuery> {
        let Term::Parameter(name) = self.tokens.term()? else {
            return Err(self.tokens.error("Syntax error"));
        };
        let (id, _) = target.ok_or_else(|| self.tokens.error("Unknown field"))?;
        let mut query =
            VectorQuery::new(self.context.definition, id, self.context.parameter(name)?)?;
        query.parameter = name.into();
        Ok(query)
    }

    pub fn number(&mut self) -> Result<f64> {
        let mut sign = 1.0;
        while self.tokens.eat(b'-') {
            sign = -sign;
        }
        let number = match self.tokens.term()? {
            Term::Parameter(name) => {
                let value = self.context.parameter(name)?;
                let error = || {
                    format!(
                        "Invalid numeric value ({}) for parameter `{}`",
                        shown(value),
                        shown(name)
                    )
                };
                parse_double(value).ok_or_else(error)?
            }
            Term::Bare(text) | Term::Quoted(text) => {
                parse_double(text).ok_or_else(|| self.tokens.error("Syntax error"))?
            }
        };
        Ok(sign * number)
    }

    fn end(&mut self) -> Result<End> {
        let is_excluded = self.tokens.eat(b'(');
        // The value of a parameter may begin with the parenthesis too.
        if let Token::Term(Term::Parameter(name)) = self.tokens.peek()
            && let Some(end @ (_, true)) = parse_end(self.context.parameter(name)?)
        {
            self.tokens.take();
            return Ok(end);
        }
        Ok((self.number()?, is_excluded))
    }

    /// In dialect 1, a field that is unknown or of another type matches nothing.
    fn on(&self, target: Target, wanted: &str, kind: impl FnOnce(FieldId) -> Kind) -> Result<Kind> {
        match target {
            Some((id, field)) if field.kind.name() == wanted => {
                Ok(if field.has(FieldFlags::NOINDEX) { Kind::Nothing } else { kind(id) })
            }
            Some((_, field)) if self.context.syntax.dialect > 1 => {
                Err(expected(wanted, &field.name))
            }
            _ => Ok(Kind::Nothing),
        }
    }
}

impl VectorQuery {
    pub fn new(definition: &Definition, id: FieldId, blob: &[u8]) -> Result<Self> {
        let FieldKind::Vector(field) = &definition.fields[id].kind else {
            return Err(expected("VECTOR", &definition.fields[id].name));
        };
        let (given, wanted) = (blob.len(), field.blob_bytes());
        let vector = field.prepare(blob).ok_or_else(|| match given == wanted {
            true => vector_error("the query vector has a component that is not finite"),
            false => vector_error(&format!(
                "query vector blob size ({given}) does not match index's expected size ({wanted})."
            )),
        })?;
        let parameter = Vec::new();
        Ok(Self {
            field: id,
            vector,
            parameter,
            distance_name: None,
            breadth: None,
            epsilon: None,
            is_exact: false,
        })
    }
}

pub fn expected(kind: &str, name: &[u8]) -> Error {
    format!("Expected a {kind} field `{}`", shown(name)).into()
}

pub fn vector_error(problem: &str) -> Error {
    format!("Error parsing vector similarity query: {problem}").into()
}

/// From two ends as a request's options have them, such as `(5` and `+inf`.
pub fn number_range(least: &[u8], most: &[u8]) -> Result<RangeInclusive<f64>> {
    let end = |text, which: &str| {
        parse_end(text).ok_or_else(|| Error::quoting(&format!("Bad {which} range: "), text, ""))
    };
    Ok(between(end(least, "lower")?, end(most, "upper")?))
}

pub fn area(longitude: f64, latitude: f64, radius: f64, unit: &[u8]) -> Result<Area> {
    let (center, unit) = (Point { longitude, latitude }, named(unit, &METERS));
    let radius = radius * unit.ok_or(Error::new("Invalid GeoFilter unit"))?;
    match () {
        () if !center.is_valid() => Err(Error::new("Invalid GeoFilter lat/lon")),
        () if radius <= 0.0 => Err(Error::new("Invalid GeoFilter radius")),
        () => Ok(Area { center, shape: SearchShape::Circle { radius } }),
    }
}

fn parse_end(text: &[u8]) -> Option<End> {
    let number = text.strip_prefix(b"(");
    Some((parse_double(number.unwrap_or(text))?, number.is_some()))
}

/// Leaving a number out is the same as ending at its neighbour.
fn between((least, is_least_out): End, (most, is_most_out): End) -> RangeInclusive<f64> {
    if (is_least_out && least == f64::INFINITY) || (is_most_out && most == f64::NEG_INFINITY) {
        return f64::INFINITY..=f64::NEG_INFINITY;
    }
    let least = if is_least_out { least.next_up() } else { least };
    least..=if is_most_out { most.next_down() } else { most }
}
