use crate::Matrix;
use crate::product::{Left, Product};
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

    pub fn forward(&self, input: &Matrix, out: &mut Matrix) {
        self.product(input, out).compute();
    }

    pub(crate) fn product<'a>(&'a self, input: &'a Matrix, out: &'a mut Matrix) -> Product<'a> {
        let product = Product::of(Left::plain(input), &self.weights, out);
        Product { bias: Some(&self.bias), ..product }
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
