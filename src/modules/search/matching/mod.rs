//! Running a query against a store: which documents match, and how well.
//!
//! A query is first [bound](plan) to the store's own lists. Then whole sets are worked out, the
//! smallest of an intersection first, and each later part looks only at what is left. So a query takes
//! time in proportion to its most selective part. [Scores](scoring) come last, and only where wanted.

mod expansion;
mod plan;
mod proximity;
mod ranking;
mod scoring;
mod sets;

use roaring::RoaringBitmap;

use plan::{Plan, Term};
pub use ranking::Order;
pub use scoring::{SCORERS, Scorer, Scoring};

use super::definition::TextFields;
use super::query::{Kind, Query, VectorQuery};
use super::settings::Settings;
use super::store::{DocId, Store, Values, Vectors, WordId};
use super::timer::Timer;
use crate::clock::UnixMillis;
use crate::resp::Result;

/// What every step of matching needs.
#[derive(Clone, Copy)]
pub struct Matcher<'s> {
    pub store: &'s Store,
    pub settings: &'s Settings,
    pub timer: &'s Timer,
    pub now: UnixMillis,
}

pub struct Matches<'s> {
    pub docs: RoaringBitmap,
    plan: Plan<'s>,
    matcher: Matcher<'s>,
}

impl<'s> Matcher<'s> {
    /// With `keys`, only those are looked at.
    pub fn run(self, query: &Query, keys: Option<&[&[u8]]>) -> Result<Matches<'s>> {
        let documents = &self.store.documents;
        let mut within = keys
            .map(|keys| RoaringBitmap::from_iter(keys.iter().filter_map(|it| documents.id_of(it))));
        let expired = RoaringBitmap::from_iter(documents.expired(self.now));
        if !expired.is_empty() {
            within = Some(within.as_ref().unwrap_or(documents.all()) - expired);
        }
        let is_unfiltered = matches!(query.filter.kind, Kind::Everything);
        let (plan, docs) = match &query.nearest {
            Some((count, nearest)) if is_unfiltered => {
                (Plan::NOTHING, self.nearest(nearest, *count, within.as_ref()))
            }
            nearest => {
                let plan = self.bind(&query.filter)?;
                let docs = self.docs(&plan, within.as_ref())?;
                let docs = nearest
                    .as_ref()
                    .map(|(count, it)| self.nearest(it, *count, Some(&docs)))
                    .unwrap_or(docs);
                (plan, docs)
            }
        };
        Ok(Matches { docs, plan, matcher: self })
    }

    /// Whether any document has a word in one of some fields.
    pub fn occurs_in(self, id: WordId, fields: TextFields) -> Result<bool> {
        let term = Term { id, postings: &self.store.terms.dictionary[id], fields };
        let place = term.postings.iter().position(|posting| self.is_in_fields(term, posting));
        self.timer.spend(place.unwrap_or(term.postings.len())).map(|()| place.is_some())
    }

    /// `None` if the document has no vector within the radius.
    pub fn distance(self, query: &VectorQuery, radius: f64, doc: DocId) -> Option<f64> {
        self.vectors(query).distance(doc, &query.vector).filter(|&it| it as f32 <= radius as f32)
    }

    fn nearest(
        self,
        query: &VectorQuery,
        count: usize,
        among: Option<&RoaringBitmap>,
    ) -> RoaringBitmap {
        let vectors = self.vectors(query);
        let breadth =
            vectors.field.graph.map(|graph| query.breadth.unwrap_or(graph.search_breadth));
        let breadth = breadth.filter(|_| !query.is_exact);
        vectors
            .nearest(&query.vector, count, among, breadth)
            .into_iter()
            .map(|(doc, _)| doc)
            .collect()
    }

    /// A graph cannot be asked for a radius. So it is asked for more and more of the nearest, until
    /// the farthest of those is well outside.
    fn near(self, query: &VectorQuery, radius: f64) -> Result<RoaringBitmap> {
        let vectors = self.vectors(query);
        let (mut count, epsilon) = match vectors.field.graph {
            Some(graph) if !query.is_exact => (64, query.epsilon.unwrap_or(graph.epsilon)),
            _ => (usize::MAX, 0.0),
        };
        loop {
            let found = vectors.nearest(&query.vector, count, None, Some(count));
            let reach = (radius + radius.abs() * epsilon) as f32;
            if found.len() < count || found.last().is_none_or(|&(_, distance)| distance > reach) {
                return Ok(found
                    .iter()
                    .filter(|it| it.1 <= radius as f32)
                    .map(|it| it.0)
                    .collect());
            }
            self.timer.spend(count * vectors.field.dimensions)?;
            count *= 4;
        }
    }

    fn vectors(self, query: &VectorQuery) -> &'s Vectors {
        match &self.store.fields[query.field].values {
            Values::Vectors(vectors) => vectors,
            _ => unreachable!("the parser has checked the field's type"),
        }
    }
}

impl Matches<'_> {
    /// The terms that are looked for, which are those to highlight.
    pub fn terms(&self) -> impl Iterator<Item = &[u8]> {
        self.plan
            .terms()
            .into_iter()
            .map(|(term, _)| self.matcher.store.terms.dictionary.word(term))
    }
}
