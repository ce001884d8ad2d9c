//! Riccati and Lyapunov equations, with Q = R = I. Each solver gives `None` where there is no
//! stabilising solution.

pub type Matrix = nalgebra::DMatrix<f64>;

const ROUNDS: usize = 100;
const PRECISION: f64 = 1e-13;

fn identity(like: &Matrix) -> Matrix {
    Matrix::identity(like.nrows(), like.nrows())
}

fn symmetric(matrix: Matrix) -> Matrix {
    (&matrix + matrix.transpose()) / 2.0
}

/// X = Aᵀ X (I + G X)⁻¹ A + I, by the structure-preserving doubling of Chu, Fan, Lin and Wang (2004).
fn doubling(mut a: Matrix, mut g: Matrix) -> Option<Matrix> {
    let mut x = identity(&a);
    for _ in 0..ROUNDS {
        let divisor = (identity(&a) + &g * &x).lu();
        let over_a = divisor.solve(&a)?;
        let over_g = divisor.solve(&g)?;
        let change = a.transpose() * &x * &over_a;
        g += &a * over_g * a.transpose();
        a *= over_a;
        x += &change;
        if change.norm() <= PRECISION * x.norm() {
            return x.norm().is_finite().then(|| symmetric(x));
        }
    }
    None
}

/// Aᵀ X + X A − X G X + I = 0, by the sign function of the Hamiltonian (Roberts, 1980).
fn sign_function(a: &Matrix, g: &Matrix) -> Option<Matrix> {
    let n = a.nrows();
    let unit = identity(a);
    let mut sign = Matrix::from_fn(2 * n, 2 * n, |row, column| match (row < n, column < n) {
        (true, true) => a[(row, column)],
        (true, false) => -g[(row, column - n)],
        (false, true) => -unit[(row - n, column)],
        (false, false) => -a[(column - n, row - n)],
    });
    for _ in 0..ROUNDS {
        let next = (&sign + sign.clone().try_inverse()?) / 2.0;
        // Convergence is quadratic, so the error is about the square of this step.
        let is_settled = (&next - &sign).norm() <= 1e-8 * next.norm();
        sign = next;
        if is_settled {
            // The columns of [I; X] span the null space of sign + I.
            let shifted = &sign + identity(&sign);
            let factors = shifted.columns(n, n).into_owned().qr();
            let known = -factors.q().transpose() * shifted.columns(0, n);
            let x = symmetric(factors.r().solve_upper_triangular(&known)?);
            return x.clone().cholesky().map(|_| x);
        }
    }
    None
}

/// The cost matrix X and the gain K of the optimal controller u = −K x.
pub fn lqr(a: &Matrix, b: &Matrix, continuous: bool) -> Option<(Matrix, Matrix)> {
    let g = b * b.transpose();
    let across = b.transpose();
    if continuous {
        let x = sign_function(a, &g)?;
        return Some((x.clone(), across * x));
    }
    let x = doubling(a.clone(), g)?;
    let gain = (identity(&across) + &across * &x * b).lu().solve(&(&across * &x * a))?;
    Some((x, gain))
}

/// P with Fᵀ P F − P = −I, or in continuous time Fᵀ P + P F = −I.
pub fn lyapunov(f: &Matrix, continuous: bool) -> Option<Matrix> {
    let none = Matrix::zeros(f.nrows(), f.nrows());
    if continuous { sign_function(f, &none) } else { doubling(f.clone(), none) }
}

/// Whether B, AB, A²B and so on span every state. Each is made orthogonal to those before it, since
/// the plain powers of a large A lose all precision.
pub fn is_controllable(a: &Matrix, b: &Matrix) -> bool {
    let mut basis: Vec<nalgebra::DVector<f64>> = Vec::new();
    let mut waiting: std::collections::VecDeque<_> =
        b.column_iter().map(|column| column.into_owned()).collect();
    while let Some(mut direction) = waiting.pop_front() {
        let length = direction.norm();
        for known in basis.iter().chain(&basis) {
            direction -= known * known.dot(&direction);
        }
        if direction.norm() > 1e-6 * length {
            basis.push(direction.normalize());
            waiting.push_back(a * &basis[basis.len() - 1]);
        }
    }
    basis.len() == a.nrows()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scalar(value: f64) -> Matrix {
        Matrix::from_element(1, 1, value)
    }

    #[test]
    fn scalar_equations_have_their_closed_forms() {
        let near =
            |matrix: Matrix, value: f64| assert!((matrix[0] - value).abs() < 1e-12, "{matrix}");
        near(lqr(&scalar(2.0), &scalar(1.0), false).unwrap().0, 2.0 + 5f64.sqrt());
        near(lqr(&scalar(1.0), &scalar(1.0), true).unwrap().0, 1.0 + 2f64.sqrt());
        near(lyapunov(&scalar(0.5), false).unwrap(), 4.0 / 3.0);
        near(lyapunov(&scalar(-2.0), true).unwrap(), 0.25);
    }

    #[test]
    fn an_unstable_loop_has_no_lyapunov_function() {
        assert!(lyapunov(&scalar(1.5), false).is_none());
        assert!(lyapunov(&scalar(0.5), true).is_none());
    }

    #[test]
    fn two_equal_modes_on_one_input_are_not_controllable() {
        let b = Matrix::from_element(2, 1, 1.0);
        assert!(!is_controllable(&Matrix::from_row_slice(2, 2, &[2.0, 0.0, 0.0, 2.0]), &b));
        assert!(is_controllable(&Matrix::from_row_slice(2, 2, &[2.0, 0.0, 0.0, 3.0]), &b));
    }
}
