//! VSIM.

use super::{
    define, dimension_mismatch, input_mismatch, parse_breadth, parse_vector, require_finite, score,
};
use crate::engine::prelude::*;
use crate::modules::vector_set::Settings;
use crate::modules::vector_set::filter::Filter;
use crate::modules::vector_set::set::{SharedSet, VectorSet};
use crate::vectors::{Effort, Neighbor, Slot};

pub fn commands() -> Vec<Command> {
    vec![
        define("VSIM", -4, READONLY, vsim)
            .syntax(
                "key (ELE|FP32|VALUES) vector_or_element [WITHSCORES] [WITHATTRIBS] [COUNT count:int] \
                 [EPSILON max_distance:float] [EF search-exploration-factor:int] \
                 [FILTER expression] [FILTER-EF max-filtering-effort:int] [TRUTH] [NOTHREAD]",
            )
            .summary("Returns the elements that are most like a vector or an element."),
    ]
}

struct Options {
    with_scores: bool,
    with_attributes: bool,
    count: usize,
    /// How far below 1 a score may be.
    epsilon: f64,
    breadth: usize,
    filter: Option<Filter>,
    filter_steps: Option<usize>,
    is_exact: bool,
    keeps_locks: bool,
}

fn vsim(call: &mut Call) -> Result {
    let Some(set) = call.txn.read(call.args.key()?)?.map(SharedSet::share) else {
        call.reply.array(0);
        return Ok(());
    };
    let query = parse_query(&mut call.args, &set)?;
    let options = Options::parse(&mut call.args)?;
    if !(options.keeps_locks || call.txn.config().of_module::<Settings>().keeps_locks) {
        call.release_locks();
    }
    let found = options.search(&set, &set.shape.quantization.encode(query).0);
    options.write(call.reply, &set, &found);
    Ok(())
}

fn parse_query(args: &mut Args, set: &VectorSet) -> Result<Vec<f32>> {
    if args.eat("ELE") {
        let slot = set.slot_of(args.bytes()?).ok_or(Error::new("ERR element not found in set"))?;
        return Ok(set.vector(slot));
    }
    let vector = parse_vector(args)?;
    require_finite(&vector)?;
    match &set.projection {
        _ if vector.len() == set.shape.dimensions => Ok(vector),
        Some(projection) if vector.len() == projection.inputs => Ok(projection.apply(&vector)),
        Some(projection) => Err(input_mismatch(vector.len(), projection.inputs)),
        None => Err(dimension_mismatch(vector.len(), set.shape.dimensions)),
    }
}

impl Options {
    fn parse(args: &mut Args) -> Result<Self> {
        const BAD_EPSILON: Error = Error::new("ERR invalid EPSILON");
        let mut options = Self {
            with_scores: false,
            with_attributes: false,
            count: 10,
            epsilon: f64::INFINITY,
            breadth: 100,
            filter: None,
            filter_steps: None,
            is_exact: false,
            keeps_locks: false,
        };
        while let Some(option) = args.option() {
            match (&*option, args.len()) {
                (b"WITHSCORES", _) => options.with_scores = true,
                (b"WITHATTRIBS", _) => options.with_attributes = true,
                (b"TRUTH", _) => options.is_exact = true,
                (b"NOTHREAD", _) => options.keeps_locks = true,
                (b"COUNT", 1..) => {
                    options.count = args.count_or(1, Error::new("ERR invalid COUNT"))?
                }
                (b"EPSILON", 1..) => {
                    let epsilon = Some(args.double_or(BAD_EPSILON)?);
                    options.epsilon = epsilon.filter(|&it| it > 0.0).ok_or(BAD_EPSILON)?;
                }
                (b"EF", 1..) => options.breadth = parse_breadth(args)?,
                (b"FILTER", 1..) => options.filter = Some(Filter::parse(args.bytes()?)?),
                (b"FILTER-EF", 1..) => {
                    let error = Error::new("ERR invalid FILTER-EF");
                    options.filter_steps = Some(args.count_or(1, error)?);
                }
                _ => return Err(Error::new("ERR syntax error in VSIM command")),
            }
        }
        Ok(options)
    }

    fn search(&self, set: &VectorSet, query: &[u8]) -> Vec<Neighbor> {
        let accepts = |slot| {
            self.filter.as_ref().is_none_or(|filter| {
                set.element(slot).attributes.as_deref().is_some_and(|json| filter.accepts(json))
            })
        };
        let mut found = if self.is_exact {
            set.index().scan(query, self.count, (0..set.len() as Slot).filter(|&it| accepts(it)))
        } else {
            let filter_steps = self.filter_steps.unwrap_or(self.count.saturating_mul(100));
            let steps = if self.filter.is_some() { filter_steps } else { usize::MAX };
            set.index().nearest(query, self.count, Effort { breadth: self.breadth, steps }, accepts)
        };
        found.retain(|neighbor| f64::from(neighbor.distance()) / 2.0 <= self.epsilon);
        found
    }

    fn write(&self, reply: &mut Reply, set: &VectorSet, found: &[Neighbor]) {
        let details = usize::from(self.with_scores) + usize::from(self.with_attributes);
        if reply.is_resp3() && details > 0 {
            reply.map(found.len());
        } else {
            reply.array(found.len() * (1 + details));
        }
        for neighbor in found {
            let element = set.element(neighbor.slot());
            reply.bulk(&element.name);
            if reply.is_resp3() && details == 2 {
                reply.array(2);
            }
            if self.with_scores {
                reply.double(score(neighbor.distance()));
            }
            if self.with_attributes {
                reply.bulk_or_null(element.attributes.as_ref());
            }
        }
    }
}
