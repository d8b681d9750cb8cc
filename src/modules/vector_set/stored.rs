//! A vector set in an RDB file, as Redis has it: its shape, and then each element with its links.

use ahash::HashMap;

use super::projection::Projection;
use super::quantization::{Quantization, floats};
use super::set::{Element, Shape, SharedSet, VectorSet};
use crate::collections::Compactor;
use crate::journal::Recreation;
use crate::persistence::records::payload;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};
use crate::vectors::{Graph, Slot, Space};

const BAD_SET: &str = "a vector set is damaged";
const HAS_MATRIX: u64 = 1;
const HAS_ATTRIBUTES: u64 = 2;
/// Beside an element's top level, this says that each list of links is followed by its longest.
/// Ruddle leaves that out, and Redis then works it out.
const HAS_WORST_LINKS: u64 = 1 << 24;

pub static TYPE: ModuleType = ModuleType {
    name: "vectorset",
    version: 0,
    decode,
    example: &[
        "VADD k REDUCE 2 VALUES 3 1 2 3 a",
        "VADD k REDUCE 2 VALUES 3 -1 0 3 b SETATTR 5",
        "VADD k REDUCE 2 VALUES 3 4 -2 0 c",
    ],
};

impl ModuleValue for SharedSet {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.read().heap_bytes()
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let set = self.read();
        let (shape, has_attributes) = (set.shape, set.with_attributes() > 0);
        fields.unsigned(shape.dimensions as u64);
        fields.unsigned(set.len() as u64);
        fields.unsigned((shape.links as u64) << 8 | shape.quantization as u64);
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        fields.unsigned(
            flag(HAS_MATRIX, set.projection.is_some()) | flag(HAS_ATTRIBUTES, has_attributes),
        );
        if let Some(Projection { inputs, matrix }) = &set.projection {
            fields.unsigned(*inputs as u64);
            fields.string(&Vec::from_iter(matrix.iter().flat_map(|entry| entry.to_le_bytes())));
        }
        for slot in 0..set.len() as Slot {
            let element = set.element(slot);
            let (components, range) = set.index().space().split(set.index().vector(slot));
            fields.string(&element.name);
            if has_attributes {
                fields.string(element.attributes.as_deref().unwrap_or_default());
            }
            fields.string(components);
            let mut numbers = node_numbers(set.index().graph().expect("a set has one"), slot);
            let [range, length] = [range.unwrap_or_default(), element.length].map(f32::to_bits);
            numbers.push(u64::from(range) << 32 | u64::from(length));
            fields.unsigned(numbers.len() as u64);
            numbers.into_iter().for_each(|number| fields.unsigned(number));
        }
    }

    fn recreate(&self, commands: &mut Recreation) {
        payload::recreate(self, commands);
    }

    /// Nor can Redis copy one.
    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.unshared()?.defragment(cursor, compactor)
    }
}

/// Its id, its top level, and for each level its number of links, their limit and their ids.
fn node_numbers(graph: &Graph, slot: Slot) -> Vec<u64> {
    let id = |slot| u64::from(slot) + 1;
    let mut numbers = vec![id(slot), graph.top_level(slot) as u64];
    for level in 0..=graph.top_level(slot) {
        let links = graph.links(slot, level);
        numbers.extend([links.len() as u64, graph.room(level) as u64]);
        numbers.extend(links.iter().copied().map(id));
    }
    numbers
}

fn decode(fields: &mut dyn FieldInput, _version: u16) -> Result<Box<dyn ModuleValue>> {
    let (dimensions, count) = (dimension(fields)?, fields.unsigned()?);
    let (settings, flags) = (fields.unsigned()?, fields.unsigned()?);
    let quantization = *Quantization::ALL.get(settings as u8 as usize).ok_or(DAMAGED)?;
    // The first files had no `M`.
    let links = Some((settings >> 8) as usize & 0xffff).filter(|&links| links != 0).unwrap_or(16);
    require(count > 0 && Shape::LINKS.contains(&links), BAD_SET)?;
    let projection =
        (flags & HAS_MATRIX != 0).then(|| projection(fields, dimensions)).transpose()?;
    let mut set = VectorSet::new(Shape { quantization, dimensions, links }, projection);

    // Redis's ids have 64 bits, and a link may come before its element. So each id gets a short
    // number when it is first seen, and the links are translated at the end.
    let (mut short_ids, mut slots) = (HashMap::<u64, Slot>::default(), HashMap::default());
    let mut shorten = |id| {
        let next = short_ids.len() as Slot;
        *short_ids.entry(id).or_insert(next)
    };
    for slot in 0..Slot::try_from(count).map_err(|_| DAMAGED)? {
        let name = fields.string()?;
        let attributes = (flags & HAS_ATTRIBUTES != 0).then(|| fields.string()).transpose()?;
        let mut vector = fields.string()?;
        let numbers =
            (0..fields.unsigned()?).map(|_| fields.unsigned()).collect::<Result<Vec<_>>>()?;
        let Node { id, levels, range, length } = Node::of(&numbers, &mut shorten).ok_or(DAMAGED)?;
        fields.spend((levels.len() + 1) * links * size_of::<Slot>())?;
        vector.extend(
            (quantization == Quantization::Int8).then_some(range.to_le_bytes()).iter().flatten(),
        );
        require(vector.len() == set.index().space().vector_bytes(), BAD_SET)?;
        require(set.slot_of(&name).is_none() && slots.insert(id, slot).is_none(), BAD_SET)?;
        let attributes = attributes.filter(|text| !text.is_empty()).map(Box::from);
        set.add_stored(Element { name: name.into(), length, attributes }, &vector, &levels);
    }
    set.mend(|id| slots.get(&id).copied());
    Ok(Box::new(SharedSet::new(set)))
}

const DAMAGED: Problem = Problem::Damaged(BAD_SET);

fn dimension(fields: &mut dyn FieldInput) -> Result<usize> {
    let dimensions = fields.unsigned()? as usize;
    require((1..=Space::MOST_DIMENSIONS).contains(&dimensions), BAD_SET).map(|()| dimensions)
}

fn projection(fields: &mut dyn FieldInput, outputs: usize) -> Result<Projection> {
    let (inputs, matrix) = (dimension(fields)?, fields.string()?);
    require(matrix.len() == inputs * outputs * size_of::<f32>(), BAD_SET)?;
    Ok(Projection { inputs, matrix: floats(&matrix).collect() })
}

struct Node {
    id: Slot,
    levels: Vec<Vec<Slot>>,
    range: f32,
    length: f32,
}

impl Node {
    fn of(numbers: &[u64], mut shorten: impl FnMut(u64) -> Slot) -> Option<Self> {
        let [id, top, lists @ .., scales] = numbers else { return None };
        let (mut lists, has_worst_links) = (lists, top & HAS_WORST_LINKS != 0);
        let top = Some(top & !HAS_WORST_LINKS).filter(|&top| top <= Graph::HIGHEST_LEVEL as u64)?;
        let mut levels = Vec::new();
        for _ in 0..=top {
            let count = lists.split_off(..2)?[0] as usize;
            levels.push(lists.split_off(..count)?.iter().map(|&id| shorten(id)).collect());
            lists.split_off(..usize::from(has_worst_links))?;
        }
        let [range, length] = [scales >> 32, *scales].map(|bits| f32::from_bits(bits as u32));
        lists.is_empty().then(|| Self { id: shorten(*id), levels, range, length })
    }
}
