//! A query bound to one store: each word is its postings, each tag its bitmap.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use roaring::RoaringBitmap;

use super::Matcher;
use super::expansion::expand;
use crate::modules::search::definition::{FieldId, TextFields};
use crate::modules::search::query::{Clause, Kind, Pattern, Proximity};
use crate::modules::search::store::{Numbers, Postings, Values, WordId};
use crate::modules::search::text::Variant;
use crate::resp::Result;
use crate::values::geo::Area;

pub struct Plan<'s> {
    pub step: Step<'s>,
    pub weight: f64,
}

pub enum Step<'s> {
    Everything,
    Term(Term<'s>),
    Tag(&'s RoaringBitmap),
    /// Documents that are known already, and that get no score for it.
    Known(Cow<'s, RoaringBitmap>),
    /// For a GEO field the ranges are of scores, and only cover the area.
    Numbers {
        numbers: &'s Numbers,
        ranges: Vec<RangeInclusive<f64>>,
        area: Option<Area>,
    },
    All(Vec<Plan<'s>>, Proximity),
    Any(Vec<Plan<'s>>),
    Not(Box<Plan<'s>>),
    Optional(Box<Plan<'s>>),
}

#[derive(Clone, Copy)]
pub struct Term<'s> {
    pub id: WordId,
    pub postings: &'s Postings,
    pub fields: TextFields,
}

impl<'s> From<Step<'s>> for Plan<'s> {
    fn from(step: Step<'s>) -> Self {
        Self { step, weight: 1.0 }
    }
}

impl Plan<'_> {
    pub const NOTHING: Self = Self { step: Step::Any(Vec::new()), weight: 1.0 };

    /// The terms that can make it match, in order of their numbers.
    pub fn terms(&self) -> Vec<(WordId, TextFields)> {
        let (mut terms, mut unseen) = (Vec::new(), vec![self]);
        while let Some(plan) = unseen.pop() {
            match &plan.step {
                Step::Term(term) => terms.push((term.id, term.fields)),
                Step::All(parts, _) | Step::Any(parts) => unseen.extend(parts),
                Step::Optional(part) => unseen.push(part),
                _ => {}
            }
        }
        terms.sort_unstable();
        terms
    }
}

impl<'s> Matcher<'s> {
    pub(super) fn bind(self, clause: &Clause) -> Result<Plan<'s>> {
        self.timer.spend(32)?;
        let (store, words) = (self.store, &self.store.terms.dictionary);
        let bind_all =
            |parts: &[Clause]| parts.iter().map(|part| self.bind(part)).collect::<Result<_>>();
        let terms = |ids: &mut dyn Iterator<Item = WordId>, fields| {
            Step::Any(
                ids.map(|id| Step::Term(Term { id, postings: &words[id], fields }).into())
                    .collect(),
            )
        };
        let step = match &clause.kind {
            Kind::Nothing => Step::Any(Vec::new()),
            Kind::Everything => Step::Everything,
            Kind::Word { word, variants, fields } => terms(
                &mut [word].into_iter().chain(variants).filter_map(|it| words.id_of(it)),
                *fields,
            ),
            Kind::Pattern { pattern, fields } => {
                let ids = expand(pattern, words, |word| Variant::of(word).is_none(), self)?;
                terms(&mut ids.into_iter(), *fields)
            }
            Kind::Tags(field, patterns) => self.bind_tags(*field, patterns)?,
            Kind::Numbers(field, range) => self.bind_numbers(*field, vec![range.clone()], None),
            Kind::Within(field, area) => {
                let ranges = area.score_ranges().map(|range| range.start..=range.end.next_down());
                self.bind_numbers(*field, ranges.collect(), Some(*area))
            }
            Kind::Missing(field) => Step::Not(Box::new(
                Step::Known(Cow::Borrowed(&store.fields[*field].present)).into(),
            )),
            Kind::Near(radius, query) => Step::Known(Cow::Owned(self.near(query, *radius)?)),
            Kind::All(parts, proximity) => Step::All(bind_all(parts)?, *proximity),
            Kind::Any(parts) => Step::Any(bind_all(parts)?),
            Kind::Not(part) => Step::Not(self.bind(part)?.into()),
            Kind::Optional(part) => Step::Optional(self.bind(part)?.into()),
        };
        Ok(Plan { step, weight: clause.weight })
    }

    fn bind_tags(self, field: FieldId, patterns: &[Pattern]) -> Result<Step<'s>> {
        let Values::Tags(tags) = &self.store.fields[field].values else {
            unreachable!("the parser has checked the field's type")
        };
        let mut ids = Vec::new();
        for pattern in patterns {
            ids.extend(expand(pattern, &tags.dictionary, |_| true, self)?);
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(Step::Any(ids.into_iter().map(|id| Step::Tag(&tags.dictionary[id]).into()).collect()))
    }

    fn bind_numbers(
        self,
        field: FieldId,
        ranges: Vec<RangeInclusive<f64>>,
        area: Option<Area>,
    ) -> Step<'s> {
        match &self.store.fields[field].values {
            Values::Numbers(numbers) => Step::Numbers { numbers, ranges, area },
            _ => unreachable!("the parser has checked the field's type"),
        }
    }
}
