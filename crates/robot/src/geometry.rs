//! Vectors of three numbers, and rotations as MuJoCo stores them: nine numbers, row by row.

pub type Vector = [f64; 3];

/// The vector at this place in an array of vectors.
pub fn vector_at(vectors: &[f64], index: usize) -> Vector {
    three(&vectors[3 * index..])
}

pub fn three(values: &[f64]) -> Vector {
    [values[0], values[1], values[2]]
}

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The orientation of a body or a site.
#[derive(Clone, Copy)]
pub struct Frame<'a>(&'a [f64]);

impl<'a> Frame<'a> {
    pub fn at(matrices: &'a [f64], index: usize) -> Self {
        Self(&matrices[9 * index..9 * index + 9])
    }

    /// One of its own axes, in the world's frame.
    pub fn axis(self, axis: usize) -> Vector {
        [self.0[axis], self.0[3 + axis], self.0[6 + axis]]
    }

    pub fn to_local(self, world: Vector) -> Vector {
        [0, 1, 2].map(|axis| dot(self.axis(axis), world))
    }

    pub fn to_world(self, local: Vector) -> Vector {
        [0, 1, 2].map(|row| dot(vector_at(self.0, row), local))
    }

    /// The angle from +x towards which it faces.
    pub fn heading(self) -> f64 {
        let [x, y, _] = self.axis(0);
        libm::atan2(y, x)
    }
}

/// Turns a vector in the ground's plane anticlockwise.
pub fn turned([x, y]: [f64; 2], angle: f64) -> [f64; 2] {
    let (sin, cos) = libm::sincos(angle);
    [x * cos - y * sin, x * sin + y * cos]
}
