use crate::Matrix;
use crate::product::{Bias, Left, Product, gains_from_zeros};
use serde::{Deserialize, Serialize};

/// A fully connected layer: `output = bias + input · weights`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    /// Inputs by outputs.
    pub weights: Matrix,
    /// One row.
    pub bias: Matrix,
}

impl Dense {
    pub fn zeros(inputs: usize, outputs: usize) -> Self {
        Self { weights: Matrix::zeros(inputs, outputs), bias: Matrix::zeros(1, outputs) }
    }

    pub fn inputs(&self) -> usize {
        self.weights.rows()
    }

    pub fn outputs(&self) -> usize {
        self.weights.columns()
    }

    /// Whether the layer is large enough that skipping its zero inputs saves time.
    pub fn gains_from_zeros(&self) -> bool {
        gains_from_zeros(self.inputs(), self.outputs())
    }

    pub fn forward(&self, input: &Matrix, out: &mut Matrix) {
        self.product_by_rows(input, out).compute();
    }

    /// The layer and then a ReLU, in one pass.
    pub fn forward_rectified(&self, input: &Matrix, out: &mut Matrix) {
        Product { rectifies: true, ..self.product_by_rows(input, out) }.compute();
    }

    /// The layer on a batch that has a column for each member. A narrow layer fills whole vectors
    /// that way, and the bits are the same.
    pub fn forward_columns(&self, input: &Matrix, rectifies: bool, out: &mut Matrix) {
        let product = Product::of(Left::transposed(&self.weights), input, out);
        Product { bias: Bias::OfRows(self.bias.row(0)), rectifies, ..product }.compute();
    }

    fn product_by_rows<'a>(&'a self, input: &'a Matrix, out: &'a mut Matrix) -> Product<'a> {
        let product = Product::of(Left::plain(input), &self.weights, out);
        Product { bias: Bias::OfColumns(&self.bias), ..product }
    }

    /// Makes this layer the loss's gradient, given a layer's input and the gradient at its output.
    pub fn set_to_gradient(&mut self, input: &Matrix, at_output: &Matrix) {
        Product::of(Left::transposed(input), at_output, &mut self.weights).compute();
        let bias = self.bias.row_mut(0);
        bias.fill(0.0);
        for row in 0..at_output.rows() {
            bias.iter_mut().zip(at_output.row(row)).for_each(|(sum, term)| *sum += term);
        }
    }

    /// Carries a gradient from the output back to the input.
    pub fn backward(&self, at_output: &Matrix, scratch: &mut Matrix, at_input: &mut Matrix) {
        self.weights.transpose_into(scratch);
        Product::of(Left::plain(at_output), scratch, at_input).compute();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Activation, wavy};

    #[test]
    fn fused_and_columnwise_layers_give_the_bits_of_the_plain_one() {
        for (batch, inputs, outputs) in [(1, 1, 1), (70, 4, 64), (67, 64, 2), (9, 200, 300)] {
            let layer = Dense { weights: wavy(inputs, outputs, 1.0), bias: wavy(1, outputs, 2.0) };
            let waves = wavy(batch, inputs, 0.0);
            let mut input = Matrix::from_fn(batch, inputs, |r, c| (waves.row(r)[c] - 0.6).max(0.0));
            input.row_mut(batch / 2)[0] = f32::NAN;
            let [mut expected, mut fused, mut columns, mut flipped] = Default::default();
            layer.forward(&input, &mut expected);
            Activation::Relu.apply(expected.padded_mut());
            layer.forward_rectified(&input, &mut fused);
            input.transpose_into(&mut flipped);
            layer.forward_columns(&flipped, true, &mut columns);
            columns.transpose_into(&mut flipped);
            let bits = |matrix: &Matrix| -> Vec<_> {
                let cells = (0..batch).flat_map(|row| matrix.row(row).to_vec());
                cells.map(|cell| (!cell.is_nan()).then(|| cell.to_bits())).collect()
            };
            assert_eq!(bits(&fused), bits(&expected));
            assert_eq!(bits(&flipped), bits(&expected));
        }
    }
}
