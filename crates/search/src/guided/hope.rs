//! Turns a surrogate's prediction into the hope that a candidate is worth playing.

use crate::surrogate::Prediction;

/// Trees average several examples in each leaf, so they never rule a place out. A network predicts
/// nearly 0 far from the failures that it knows, and nearly 1 beside the newest, so a hunt that
/// believed it would stay there. Its predictions get this floor, this cap and this power.
const NETWORK_FLOOR: f32 = 0.2;
const NETWORK_CAP: f32 = 0.4;
const NETWORK_POWER: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Hope {
    /// Whether doubt is a reason to look.
    pub adds_doubt: bool,
    pub tempers_a_network: bool,
}

impl Hope {
    pub fn of(self, prediction: Prediction) -> f32 {
        let doubt = prediction.uncertainty.filter(|_| self.adds_doubt).unwrap_or(0.0);
        let worth = prediction.probability + doubt;
        if self.tempers_a_network {
            libm::powf(NETWORK_FLOOR + worth.min(NETWORK_CAP), NETWORK_POWER)
        } else {
            worth + 1e-4
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubt_counts_only_where_it_is_added_and_a_network_rules_nothing_out() {
        let hope = |adds_doubt, tempers_a_network, probability| {
            let prediction = Prediction { probability, uncertainty: Some(0.1) };
            Hope { adds_doubt, tempers_a_network }.of(prediction)
        };
        assert!((hope(true, false, 0.2) - hope(false, false, 0.2) - 0.1).abs() < 1e-6);
        assert!(hope(false, false, 1.0) > 1000.0 * hope(false, false, 0.0));
        assert!(hope(false, true, 1.0) < 6.0 * hope(false, true, 0.0));
    }
}
