//! A VECTOR field: its parameters, and the form in which its index keeps vectors.

use half::{bf16, f16};

use crate::engine::Args;
use crate::modules::search::arguments::{
    OUT_OF_BOUNDS, Operands, bad, name_of, shown, unsupported,
};
use crate::resp::{Error, Result};
use crate::vectors::{Component, Metric, Space, split};

#[derive(Clone, Copy)]
pub struct VectorField {
    pub component: Component,
    pub dimensions: usize,
    pub similarity: Similarity,
    /// `None` for FLAT.
    pub graph: Option<GraphShape>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Similarity {
    L2,
    InnerProduct,
    Cosine,
}

/// The parameters of HNSW.
#[derive(Clone, Copy)]
pub struct GraphShape {
    pub links: usize,
    pub build_breadth: usize,
    pub search_breadth: usize,
    /// By what share of its radius a range query looks beyond it.
    pub epsilon: f64,
}

impl Default for GraphShape {
    fn default() -> Self {
        Self { links: 16, build_breadth: 200, search_breadth: 10, epsilon: 0.01 }
    }
}

impl VectorField {
    /// These two are in the order of their numbers in a file.
    pub(super) const COMPONENTS: [(&str, Component); 6] = [
        ("FLOAT32", Component::Float32),
        ("FLOAT64", Component::Float64),
        ("BFLOAT16", Component::BFloat16),
        ("FLOAT16", Component::Float16),
        ("INT8", Component::Int8),
        ("UINT8", Component::Uint8),
    ];
    pub(super) const SIMILARITIES: [(&str, Similarity); 3] =
        [("L2", Similarity::L2), ("IP", Similarity::InnerProduct), ("COSINE", Similarity::Cosine)];
    const MOST_LINKS: usize = 4096;

    pub(super) fn parse(args: &mut Args) -> Result<Self> {
        const ALGORITHM: &str = "vector similarity algorithm";
        if args.eat("SVS-VAMANA") {
            return Err(unsupported("the algorithm SVS-VAMANA"));
        }
        let mut graph =
            args.choice_of(ALGORITHM, &[("FLAT", None), ("HNSW", Some(GraphShape::default()))])?;
        let algorithm = if graph.is_some() { "HNSW" } else { "FLAT" };
        let mut parameters = args.list_of("vector similarity number of parameters")?;
        let (mut component, mut dimensions, mut similarity) = (None, None, None);
        while let Some(name) = parameters.option() {
            let about = &format!("vector similarity {algorithm} index `{}`", shown(&name));
            match (&*name, &mut graph) {
                (b"TYPE", _) => component = Some(parameters.choice_of(about, &Self::COMPONENTS)?),
                (b"DIM", _) => dimensions = Some(parameters.positive_of(about)?),
                (b"DISTANCE_METRIC", _) => {
                    similarity = Some(parameters.choice_of(about, &Self::SIMILARITIES)?);
                }
                // The index grows as it needs to.
                (b"INITIAL_CAP" | b"BLOCK_SIZE", _) => drop(parameters.count_of(about)?),
                (b"M", Some(graph)) => graph.links = parameters.positive_of(about)?,
                (b"EF_CONSTRUCTION", Some(graph)) => {
                    graph.build_breadth = parameters.positive_of(about)?
                }
                (b"EF_RUNTIME", Some(graph)) => {
                    graph.search_breadth = parameters.positive_of(about)?
                }
                (b"EPSILON", Some(graph)) => graph.epsilon = parameters.number_of(about)?,
                _ => return Err(bad(&format!("algorithm {algorithm}"), &shown(name.original))),
            }
        }
        let missing = |name| -> Error {
            format!(
                "Missing mandatory parameter: cannot create {algorithm} index without specifying \
                 {name} argument"
            )
            .into()
        };
        Self {
            component: component.ok_or_else(|| missing("TYPE"))?,
            dimensions: dimensions.ok_or_else(|| missing("DIM"))?,
            similarity: similarity.ok_or_else(|| missing("DISTANCE_METRIC"))?,
            graph,
        }
        .checked()
    }

    pub(super) fn checked(self) -> Result<Self> {
        let GraphShape { links, build_breadth, search_breadth, epsilon } =
            self.graph.unwrap_or_default();
        let rules = [
            ("DIM", (1..=Space::MOST_DIMENSIONS).contains(&self.dimensions)),
            ("M", (1..=Self::MOST_LINKS).contains(&links)),
            ("EF_CONSTRUCTION", (1..=i64::MAX as usize).contains(&build_breadth)),
            ("EF_RUNTIME", (1..=i64::MAX as usize).contains(&search_breadth)),
            ("EPSILON", epsilon >= 0.0),
        ];
        let broken = rules.into_iter().find(|(_, holds)| !holds);
        broken.map_or(Ok(self), |(name, _)| {
            Err(bad(&format!("vector similarity `{name}`"), OUT_OF_BOUNDS))
        })
    }

    pub fn algorithm_name(&self) -> &'static str {
        if self.graph.is_some() { "HNSW" } else { "FLAT" }
    }

    pub fn component_name(&self) -> &'static str {
        name_of(self.component, &Self::COMPONENTS)
    }

    pub fn similarity_name(&self) -> &'static str {
        name_of(self.similarity, &Self::SIMILARITIES)
    }

    /// Of a vector as a client sends it.
    pub fn blob_bytes(&self) -> usize {
        self.component.bytes(self.dimensions)
    }

    pub fn space(&self) -> Space {
        let metric = match (self.similarity, self.component) {
            (Similarity::L2, _) => Metric::Squared,
            (Similarity::Cosine, Component::Int8 | Component::Uint8) => Metric::ScaledDot,
            (Similarity::Cosine, _) => Metric::UnitDot,
            _ => Metric::Dot,
        };
        // A vector that fills few cache lines gains nothing from a split.
        let component = match (self.component, self.graph, self.dimensions) {
            (Component::Float32, Some(_), 32..) => Component::SplitFloat32,
            (component, ..) => component,
        };
        Space { component, metric, dimensions: self.dimensions }
    }

    /// A client's vector in the form of its [space](Self::space). `None` if it has the wrong size, or
    /// a component that is not finite.
    pub fn prepare(&self, blob: &[u8]) -> Option<Vec<u8>> {
        let is_split = self.space().component == Component::SplitFloat32;
        self.scaled(blob).map(|vector| if is_split { split::from_floats(&vector) } else { vector })
    }

    /// For the cosine, to length one.
    fn scaled(&self, blob: &[u8]) -> Option<Vec<u8>> {
        let components = || blob.chunks(self.component.bytes(1)).map(|bytes| self.read(bytes));
        if blob.len() != self.blob_bytes() || !components().all(f64::is_finite) {
            return None;
        }
        if self.similarity != Similarity::Cosine {
            return Some(blob.into());
        }
        let length = components().map(|part| part * part).sum::<f64>().sqrt();
        let length = if length > 0.0 { length } else { 1.0 };
        if self.space().metric == Metric::ScaledDot {
            return Some([blob, &((127.0 / length) as f32).to_le_bytes()].concat());
        }
        let mut unit = Vec::with_capacity(blob.len());
        components().for_each(|part| self.write(part / length, &mut unit));
        Some(unit)
    }

    /// A float may be rounded, but an integer must be exact.
    pub fn can_hold(&self, number: f64) -> bool {
        match self.component {
            Component::Int8 => f64::from(number as i8) == number,
            Component::Uint8 => f64::from(number as u8) == number,
            _ => true,
        }
    }

    /// Appends one component, rounded to its type.
    pub fn write(&self, number: f64, blob: &mut Vec<u8>) {
        match self.component {
            Component::Float32 | Component::SplitFloat32 => {
                blob.extend((number as f32).to_le_bytes())
            }
            Component::Float64 => blob.extend(number.to_le_bytes()),
            Component::Float16 => blob.extend(f16::from_f64(number).to_le_bytes()),
            Component::BFloat16 => blob.extend(bf16::from_f64(number).to_le_bytes()),
            Component::Int8 => blob.push(number as i8 as u8),
            Component::Uint8 | Component::Bit => blob.push(number as u8),
        }
    }

    fn read(&self, bytes: &[u8]) -> f64 {
        fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.try_into().expect("it is one component")
        }
        match self.component {
            Component::Float32 | Component::SplitFloat32 => f32::from_le_bytes(array(bytes)).into(),
            Component::Float64 => f64::from_le_bytes(array(bytes)),
            Component::Float16 => f16::from_le_bytes(array(bytes)).into(),
            Component::BFloat16 => bf16::from_le_bytes(array(bytes)).into(),
            Component::Int8 => (bytes[0] as i8).into(),
            Component::Uint8 | Component::Bit => bytes[0].into(),
        }
    }
}
