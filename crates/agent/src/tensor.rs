//! Arrays of numbers, whichever file they come from.

use falter_core::{Result, refuse};
use falter_nn::{Dense, Matrix};

/// The most numbers in one array: a layer of 8,192 by 8,192.
pub const MAX_ELEMENTS: usize = 1 << 26;
/// The most inputs, or outputs, of one layer.
pub const MAX_WIDTH: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Float(usize),
    BrainFloat,
    Signed(usize),
    Unsigned(usize),
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::Float(bytes) | Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::BrainFloat => 2,
        }
    }

    /// The little-endian element at `index`, if the data reaches that far.
    pub fn read(self, data: &[u8], index: usize) -> Option<f64> {
        let size = self.bytes();
        let mut word = [0; 8];
        word[..size].copy_from_slice(data.get(index.checked_mul(size)?..)?.get(..size)?);
        let (bits, unused) = (u64::from_le_bytes(word), 64 - 8 * size);
        Some(match self {
            Self::Float(2) => half::f16::from_bits(bits as u16).into(),
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
            Self::BrainFloat => half::bf16::from_bits(bits as u16).into(),
            Self::Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Self::Unsigned(_) => bits as f64,
        })
    }

    pub fn read_all(self, data: &[u8]) -> Vec<f64> {
        (0..MAX_ELEMENTS + 1).map_while(|index| self.read(data, index)).collect()
    }
}

/// Row-major.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

impl Tensor {
    pub fn count(shape: &[usize]) -> Result<usize> {
        let count = shape.iter().try_fold(1usize, |count, &side| count.checked_mul(side.max(1)));
        match count {
            Some(..=MAX_ELEMENTS) => Ok(shape.iter().product()),
            _ => refuse!("an array of shape {shape:?} is over the limit of {MAX_ELEMENTS} numbers"),
        }
    }

    pub fn new(shape: Vec<usize>, values: Vec<f64>) -> Result<Self> {
        if Self::count(&shape)? != values.len() {
            refuse!("an array of shape {shape:?} holds {} numbers", values.len());
        }
        Ok(Self { shape, values })
    }

    /// The values as `f32`, which must all be finite.
    pub fn finite(&self) -> Result<Vec<f32>> {
        let values: Vec<f32> = self.values.iter().map(|&value| value as f32).collect();
        if !values.iter().all(|value| value.is_finite()) {
            refuse!("the weights hold NaN or infinity, so training diverged");
        }
        Ok(values)
    }

    /// This matrix as a layer's weights. PyTorch stores one row for each output.
    pub fn to_layer(&self, row_per_output: bool, bias: Option<&Tensor>) -> Result<Dense> {
        let [rows @ 1..=MAX_ELEMENTS, columns @ 1..=MAX_ELEMENTS] = self.shape[..] else {
            refuse!("a layer's weights have shape {:?}, and are not a matrix", self.shape);
        };
        if rows.max(columns) > MAX_WIDTH {
            refuse!("a layer of {rows} by {columns} is over the limit of {MAX_WIDTH} on a side");
        }
        let values = self.finite()?;
        let weights = match row_per_output {
            true => {
                Matrix::from_fn(columns, rows, |input, output| values[output * columns + input])
            }
            false => {
                Matrix::from_fn(rows, columns, |input, output| values[input * columns + output])
            }
        };
        let outputs = weights.columns();
        let bias = bias.map_or(Ok(vec![0.0; outputs]), Tensor::finite)?;
        if bias.len() != outputs {
            refuse!("a layer has {outputs} outputs and {} biases", bias.len());
        }
        Ok(Dense { weights, bias: Matrix::from_fn(1, outputs, |_, output| bias[output]) })
    }
}
