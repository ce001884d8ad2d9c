use crate::{Mlp, vectorised};

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-8;

/// Adam (Kingma and Ba, 2015), with decoupled weight decay.
#[derive(Clone)]
pub struct Adam {
    pub rate: f32,
    pub weight_decay: f32,
    mean: Mlp,
    square: Mlp,
    /// β₁ᵗ and β₂ᵗ.
    powers: (f32, f32),
}

impl Adam {
    pub fn new(network: &Mlp, rate: f32) -> Self {
        let mut zeros = network.clone();
        zeros.parameters_mut().for_each(|matrix| matrix.padded_mut().fill(0.0));
        Self { rate, weight_decay: 0.0, mean: zeros.clone(), square: zeros, powers: (1.0, 1.0) }
    }

    pub fn step(&mut self, network: &mut Mlp, gradient: &Mlp) {
        self.powers = (flush(self.powers.0 * BETA_1), flush(self.powers.1 * BETA_2));
        let step = self.rate / (1.0 - self.powers.0);
        let unbias = (1.0 - self.powers.1).recip();
        let keep = 1.0 - self.rate * self.weight_decay;
        let moments = self.mean.parameters_mut().zip(self.square.parameters_mut());
        for ((values, slopes), (mean, square)) in
            network.parameters_mut().zip(gradient.parameters()).zip(moments)
        {
            let cells = values.padded_mut().iter_mut().zip(slopes.padded());
            let moments = mean.padded_mut().iter_mut().zip(square.padded_mut());
            vectorised(
                #[inline(always)]
                || {
                    for ((value, &slope), (mean, square)) in cells.zip(moments) {
                        *mean = flush(BETA_1 * *mean + (1.0 - BETA_1) * slope);
                        *square = flush(BETA_2 * *square + (1.0 - BETA_2) * slope * slope);
                        *value =
                            keep * *value - step * *mean / ((*square * unbias).sqrt() + EPSILON);
                    }
                },
            );
        }
    }
}

/// A dead neuron's moments decay into subnormal numbers, which are slow.
#[inline(always)]
fn flush(x: f32) -> f32 {
    if x.abs() < 1e-30 { 0.0 } else { x }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_gradient_moves_a_weight_by_the_rate_each_step() {
        let (mut network, mut gradient) = (Mlp::zeros(&[1, 1]), Mlp::zeros(&[1, 1]));
        gradient.layers[0].weights.row_mut(0)[0] = 37.0;
        let mut adam = Adam::new(&network, 0.01);
        (0..10).for_each(|_| adam.step(&mut network, &gradient));
        assert!((network.layers[0].weights.row(0)[0] + 0.1).abs() < 1e-5);
    }
}
