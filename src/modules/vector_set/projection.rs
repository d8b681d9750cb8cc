//! The matrix with which REDUCE gives vectors fewer dimensions.

pub struct Projection {
    pub inputs: usize,
    /// A row for each output. It is kept, and not worked out, because Redis 8.0 drew it at random.
    pub matrix: Box<[f32]>,
}

impl Projection {
    /// It takes 64 MB.
    pub const MOST_ENTRIES: usize = 4096 * 4096;

    /// A corner of a Hadamard matrix, which is the same on every server.
    pub fn new(inputs: usize, outputs: usize) -> Self {
        let scale = (1.0 / (inputs as f64).sqrt()) as f32;
        let row = |row: usize| {
            (0..inputs).map(move |column| match (row & column).count_ones() % 2 {
                0 => scale,
                _ => -scale,
            })
        };
        Self { inputs, matrix: (0..outputs).flat_map(row).collect() }
    }

    pub fn apply(&self, vector: &[f32]) -> Vec<f32> {
        let output = |row: &[f32]| row.iter().zip(vector).fold(0.0, |sum, (a, b)| sum + a * b);
        self.matrix.chunks(self.inputs).map(output).collect()
    }
}
