//! Commands that change a vector set.

use super::{
    BAD_VECTOR, define, dimension_mismatch, input_mismatch, parse_breadth, parse_vector,
    require_finite,
};
use crate::engine::prelude::*;
use crate::keyspace::Source;
use crate::modules::vector_set::projection::Projection;
use crate::modules::vector_set::quantization::Quantization;
use crate::modules::vector_set::set::{Shape, SharedSet, USUAL_BUILD_BREADTH, VectorSet};

const USUAL_LINKS: usize = 16;

pub fn commands() -> Vec<Command> {
    vec![
        define("VADD", -5, WRITE | DENYOOM, vadd)
            .syntax(
                "key [REDUCE dim:int] (FP32|VALUES) vector element [CAS] [NOQUANT|BIN|Q8] \
                 [EF build-exploration-factor:int] [SETATTR attributes] [M numlinks:int]",
            )
            .summary("Adds an element to a vector set, or gives it a new vector."),
        define("VREM", 3, WRITE, vrem)
            .syntax("key element")
            .summary("Removes an element from a vector set, and the key with its last one."),
        define("VSETATTR", 4, WRITE | FAST, vsetattr)
            .syntax("key element json")
            .summary("Sets an element's attributes, or with an empty string removes them."),
    ]
}

struct Addition<'a> {
    reduces_to: Option<usize>,
    vector: Vec<f32>,
    name: &'a [u8],
    quantization: Quantization,
    links: usize,
    breadth: usize,
    attributes: Option<&'a [u8]>,
}

fn vadd(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let mut addition = Addition::parse(&mut call.args, call.command)?;
    // Redis takes such vectors, and its stream and files must still be followed.
    if call.txn.source() == Source::Clients {
        require_finite(&addition.vector)?;
        addition.check_matrix_size()?;
    }
    call.txn.write(key, |handle| {
        let mut set = handle.get_or_create_with(|| SharedSet::new(addition.new_set()))?.write();
        let vector = addition.take_vector_for(&set)?;
        let is_new = set.add(addition.name, vector, addition.breadth);
        if let (Some(text), Some(slot)) = (addition.attributes, set.slot_of(addition.name)) {
            set.set_attributes(slot, as_attributes(text));
        }
        drop(set);
        handle.changed(Change::Unannounced);
        call.reply.boolean(is_new);
        Ok(())
    })
}

impl<'a> Addition<'a> {
    fn parse(args: &mut Args<'a>, command: &Command) -> Result<Self> {
        const BAD_M: Error = Error::new("ERR invalid M");
        let reduces_to = args.eat("REDUCE").then(|| args.count_or(1, BAD_VECTOR)).transpose()?;
        let vector = parse_vector(args)?;
        if reduces_to.is_some_and(|outputs| outputs > vector.len()) {
            return Err(BAD_VECTOR);
        }
        let mut addition = Self {
            reduces_to,
            vector,
            name: args.next().ok_or_else(|| command.wrong_arity())?,
            quantization: Quantization::Int8,
            links: USUAL_LINKS,
            breadth: USUAL_BUILD_BREADTH,
            attributes: None,
        };
        while let Some(option) = args.option() {
            match (&*option, args.len()) {
                // It lets Redis search on another thread. Here other keys are never held up.
                (b"CAS", _) => {}
                (b"NOQUANT", _) => addition.quantization = Quantization::None,
                (b"Q8", _) => addition.quantization = Quantization::Int8,
                (b"BIN", _) => addition.quantization = Quantization::Binary,
                (b"EF", 1..) => addition.breadth = parse_breadth(args)?,
                (b"M", 1..) => {
                    let links = Some(args.count_or(0, BAD_M)?);
                    addition.links = links.filter(|it| Shape::LINKS.contains(it)).ok_or(BAD_M)?;
                }
                (b"SETATTR", 1..) => addition.attributes = args.next(),
                _ => return Err(Error::new("ERR invalid option after element")),
            }
        }
        Ok(addition)
    }

    fn check_matrix_size(&self) -> Result {
        let entries = self.reduces_to.unwrap_or(0) * self.vector.len();
        let error = Error::new("ERR the projection matrix would be too large");
        (entries <= Projection::MOST_ENTRIES).then_some(()).ok_or(error)
    }

    fn new_set(&self) -> VectorSet {
        let Self { quantization, links, reduces_to, .. } = *self;
        let dimensions = reduces_to.unwrap_or(self.vector.len());
        let projection = reduces_to.map(|outputs| Projection::new(self.vector.len(), outputs));
        VectorSet::new(Shape { quantization, dimensions, links }, projection)
    }

    /// The vector in the set's own dimensions, if the request agrees with the set.
    fn take_vector_for(&mut self, set: &VectorSet) -> Result<Vec<f32>> {
        let (shape, given) = (set.shape, self.vector.len());
        if self.quantization != shape.quantization {
            return Err(Error::new("ERR asked quantization mismatch with existing vector set"));
        }
        if self.links != shape.links {
            return Err(Error::new("ERR asked M value mismatch with existing vector set"));
        }
        match (self.reduces_to, &set.projection) {
            (None, None) if given == shape.dimensions => Ok(std::mem::take(&mut self.vector)),
            (Some(_), None) => {
                Err(Error::new("ERR cannot add projection to existing set without projection"))
            }
            (Some(outputs), Some(projection)) if outputs == shape.dimensions => {
                let projected =
                    (given == projection.inputs).then(|| projection.apply(&self.vector));
                projected.ok_or_else(|| input_mismatch(given, projection.inputs))
            }
            _ => Err(dimension_mismatch(given, shape.dimensions)),
        }
    }
}

fn vrem(call: &mut Call) -> Result {
    let (key, name) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let left = handle.get::<SharedSet>()?.and_then(|set| {
            let mut set = set.write();
            set.remove(name).map(|_| set.len())
        });
        if left == Some(0) {
            handle.clear();
        }
        if left.is_some() {
            handle.changed(Change::Unannounced);
        }
        call.reply.boolean(left.is_some());
        Ok(())
    })
}

fn vsetattr(call: &mut Call) -> Result {
    let (key, name, text) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let old = handle.get::<SharedSet>()?.and_then(|set| {
            let mut set = set.write();
            set.slot_of(name).map(|slot| set.set_attributes(slot, as_attributes(text)))
        });
        if old.is_some() {
            handle.changed(Change::Unannounced);
        }
        call.reply.boolean(old.is_some());
        Ok(())
    })
}

fn as_attributes(text: &[u8]) -> Option<Box<[u8]>> {
    (!text.is_empty()).then(|| text.into())
}
