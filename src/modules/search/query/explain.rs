//! A query as FT.EXPLAIN draws it.

use std::fmt::{Display, Write};

use super::{Clause, Kind, Pattern, Proximity, Query, VectorQuery};
use crate::modules::search::arguments::shown;
use crate::modules::search::definition::{Definition, FieldId, TextFields};
use crate::modules::search::text::Variant;
use crate::values::geo::{Area, SearchShape};

pub fn query(query: &Query, definition: &Definition) -> String {
    let mut drawing = Drawing { text: String::new(), depth: 0, definition };
    match &query.nearest {
        None => drawing.clause(&query.filter),
        Some((count, nearest)) => {
            let about = drawing.about(format!("K={count} nearest vectors to"), nearest);
            if let Kind::Everything = query.filter.kind {
                drawing.line(format!("VECTOR {about}"));
            } else {
                drawing.block("VECTOR {", &format!(" => {about}"), |it| it.clause(&query.filter));
            }
        }
    }
    drawing.text
}

struct Drawing<'a> {
    text: String,
    depth: usize,
    definition: &'a Definition,
}

impl Drawing<'_> {
    fn clause(&mut self, clause: &Clause) {
        let after = &attributes(clause);
        let parts = |drawing: &mut Self| clause.parts().iter().for_each(|it| drawing.clause(it));
        match &clause.kind {
            Kind::Nothing => self.line("<empty>"),
            Kind::Everything => self.line("<WILDCARD>"),
            Kind::Word { word, variants, fields } if variants.is_empty() => {
                self.line(format!("{}{}{after}", self.scope(*fields), shown(word)));
            }
            Kind::Word { word, variants, fields } => {
                let scope = self.scope(*fields);
                self.block(&format!("{scope}UNION {{"), after, |drawing| {
                    drawing.line(format!("{scope}{}", shown(word)));
                    variants
                        .iter()
                        .for_each(|it| drawing.line(format!("{scope}{}(expanded)", variant(it))));
                });
            }
            Kind::Pattern { pattern: it, fields } => {
                self.line(format!("{}{}{after}", self.scope(*fields), pattern(it)))
            }
            Kind::Tags(field, tags) => {
                self.block(&format!("TAG:@{} {{", self.name(*field)), after, |drawing| {
                    tags.iter().for_each(|tag| drawing.line(pattern(tag)));
                })
            }
            Kind::Numbers(field, range) => {
                let (least, most) = (range.start(), range.end());
                self.line(format!(
                    "NUMERIC {{{least:.6} <= @{} <= {most:.6}}}{after}",
                    self.name(*field)
                ));
            }
            Kind::Within(field, Area { center, shape }) => {
                let (&SearchShape::Circle { radius } | &SearchShape::Box { width: radius, .. }) =
                    shape;
                let (name, longitude, latitude) =
                    (self.name(*field), center.longitude, center.latitude);
                self.line(format!(
                    "GEO {name}:{{{longitude:.6},{latitude:.6} --> {radius:.6} m}}{after}"
                ));
            }
            Kind::Missing(field) => self.line(format!("ISMISSING{{{}}}", self.name(*field))),
            Kind::Near(radius, query) => {
                let about = self
                    .about(format!("Vectors that are within {radius} distance radius from"), query);
                self.line(format!("VECTOR {about}"));
            }
            Kind::All(..) | Kind::Any(_) => {
                let name = match clause.kind {
                    Kind::All(_, Proximity::PHRASE) => "EXACT",
                    Kind::All(..) => "INTERSECT",
                    _ => "UNION",
                };
                self.block(&format!("{}{name} {{", self.scope(shared_scope(clause))), after, parts)
            }
            Kind::Not(_) => self.block("NOT{", after, parts),
            Kind::Optional(_) => self.block("OPTIONAL{", after, parts),
        }
    }

    fn about(&self, subject: String, query: &VectorQuery) -> String {
        let (parameter, field) = (shown(&query.parameter), self.name(query.field));
        let distance =
            query.distance_name.iter().map(|it| format!(", yields distance as `{}`", shown(it)));
        format!(
            "{{{subject} `${parameter}` in vector index associated with field @{field}{}}}",
            String::from_iter(distance)
        )
    }

    fn scope(&self, fields: TextFields) -> String {
        let chosen = self.definition.fields.iter().filter(|field| field.text_bit() & fields != 0);
        match fields {
            TextFields::MAX => String::new(),
            0 => "@NULL:".into(),
            _ => format!("@{}:", Vec::from_iter(chosen.map(|field| shown(&field.name))).join("|")),
        }
    }

    fn name(&self, field: FieldId) -> String {
        shown(&self.definition.fields[field].name).into()
    }

    fn block(&mut self, start: &str, after: &str, inside: impl FnOnce(&mut Self)) {
        self.line(start);
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line(format!("}}{after}"));
    }

    fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{:indent$}{line}", "", indent = 2 * self.depth);
    }
}

/// The fields that all its words are confined to, if they are the same ones.
fn shared_scope(clause: &Clause) -> TextFields {
    if let Kind::Word { fields, .. } | Kind::Pattern { fields, .. } = clause.kind {
        return fields;
    }
    let scopes = clause.parts().iter().map(shared_scope);
    scopes.reduce(|a, b| if a == b { a } else { TextFields::MAX }).unwrap_or(TextFields::MAX)
}

fn attributes(clause: &Clause) -> String {
    let mut text = String::new();
    if clause.weight != 1.0 {
        _ = write!(text, " $weight: {};", clause.weight);
    }
    if let Kind::All(_, proximity) = clause.kind
        && ![Proximity::default(), Proximity::PHRASE].contains(&proximity)
    {
        text.extend(proximity.slop.map(|slop| format!(" $slop: {slop};")));
        _ = write!(text, " $inorder: {};", proximity.is_in_order);
    }
    if text.is_empty() { text } else { format!(" => {{{text} }}") }
}

fn variant(term: &[u8]) -> String {
    match Variant::of(term) {
        Some(Variant::Stem) => format!("+{}", shown(&term[1..])),
        Some(Variant::Sound) => format!("<{}", shown(&term[1..])),
        Some(Variant::Synonyms) => format!("~{}", shown(&term[1..])),
        None => shown(term).into(),
    }
}

fn pattern(pattern: &Pattern) -> String {
    match pattern {
        Pattern::Exact(text) => shown(text).into(),
        Pattern::Prefix(text) => format!("PREFIX{{{}*}}", shown(text)),
        Pattern::Suffix(text) => format!("SUFFIX{{*{}}}", shown(text)),
        Pattern::Infix(text) => format!("INFIX{{*{}*}}", shown(text)),
        Pattern::Wildcard(text) => format!("WILDCARD{{{}}}", shown(text)),
        Pattern::Fuzzy { word: text, .. } => format!("FUZZY{{{}}}", shown(text)),
    }
}
