use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// Floats in a cache line, and in the widest vector register.
pub(crate) const LINE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// A row-major matrix whose rows are padded to whole cache lines, so kernels need no tail loops.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    lines: Vec<Line>,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self::default();
        matrix.reshape(rows, columns);
        matrix
    }

    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut value: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for r in 0..rows {
            for (c, cell) in matrix.row_mut(r).iter_mut().enumerate() {
                *cell = value(r, c);
            }
        }
        matrix
    }

    /// Changes the shape and keeps the allocation. The contents are then unspecified.
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (rows, columns);
        self.lines.resize(rows * columns.div_ceil(LINE), Line::zeroed());
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The distance between rows in [`Self::padded`].
    #[inline]
    pub fn stride(&self) -> usize {
        self.columns.next_multiple_of(LINE)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.padded()[row * self.stride()..][..self.columns]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let (start, columns) = (row * self.stride(), self.columns);
        &mut self.padded_mut()[start..][..columns]
    }

    /// Every cell, padding included. Padding never reaches a result.
    #[inline]
    pub fn padded(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    #[inline]
    pub fn padded_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    pub fn transpose_into(&self, target: &mut Matrix) {
        target.reshape(self.columns, self.rows);
        let stride = target.stride();
        let cells = target.padded_mut();
        for r in 0..self.rows {
            for (c, &value) in self.row(r).iter().enumerate() {
                cells[c * stride + r] = value;
            }
        }
    }
}
