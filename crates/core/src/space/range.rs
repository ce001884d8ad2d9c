use crate::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    Uniform,
    LogUniform,
    /// Cut off at the range's ends.
    Normal {
        mean: f64,
        sd: f64,
    },
    Triangular {
        mode: f64,
    },
}

/// The values of one number. Both ends belong to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    pub nominal: f64,
    pub integer: bool,
    /// The ends are the same point, as for an angle.
    pub wraps: bool,
    /// Drawn and mutated values are rounded to this many decimals.
    pub decimals: Option<u8>,
    pub distribution: Distribution,
    /// The chance that a draw is exactly the nominal value. Other draws follow `distribution`.
    pub nominal_share: f64,
}

impl Range {
    pub fn real(low: f64, high: f64, nominal: f64) -> Self {
        Self {
            low,
            high,
            nominal,
            integer: false,
            wraps: false,
            decimals: None,
            distribution: Distribution::Uniform,
            nominal_share: 0.0,
        }
    }

    pub fn integer(low: f64, high: f64, nominal: f64) -> Self {
        Self { integer: true, ..Self::real(low, high, nominal) }
    }

    pub fn angle(low: f64, high: f64, nominal: f64) -> Self {
        Self { wraps: true, ..Self::real(low, high, nominal) }
    }

    pub fn rounded(self, decimals: u8) -> Self {
        Self { decimals: Some(decimals), ..self }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.distribution == Distribution::LogUniform
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// The nearest value that has the right decimals and lies in the range.
    pub fn snap(&self, value: f64) -> f64 {
        let rounded = match (self.integer, self.decimals) {
            (true, _) => value.round(),
            (false, Some(decimals)) => {
                let scale = 10u64.pow(decimals.into()) as f64;
                (value * scale).round() / scale
            }
            (false, None) => value,
        };
        // Adding zero turns −0 into 0.
        rounded.clamp(self.low, self.high) + 0.0
    }

    /// Where a value lies between the ends, from 0 to 1.
    pub fn position(&self, value: f64) -> f64 {
        match self.distribution {
            _ if self.low == self.high => 0.0,
            Distribution::LogUniform => {
                libm::log(value / self.low) / libm::log(self.high / self.low)
            }
            _ => (value - self.low) / (self.high - self.low),
        }
    }

    /// The inverse of [`Self::position`].
    pub fn at(&self, position: f64) -> f64 {
        self.snap(match self.distribution {
            Distribution::LogUniform => self.low * libm::pow(self.high / self.low, position),
            _ => self.low + position * (self.high - self.low),
        })
    }

    pub fn sample(&self, rng: &mut Rng) -> f64 {
        // With no share, no random number is spent here, so a seed means what it always has.
        if self.nominal_share > 0.0 && self.contains(self.nominal) && rng.chance(self.nominal_share)
        {
            return self.nominal;
        }
        // Each integer owns a whole unit, the two at the ends too.
        let slack = if self.integer { 0.5 } else { 0.0 };
        let (low, high) = (self.low - slack, self.high + slack);
        self.snap(match self.distribution {
            _ if self.low == self.high => self.low,
            Distribution::Uniform => rng.between(low, high),
            Distribution::LogUniform => low * libm::pow(high / low, rng.unit()),
            Distribution::Triangular { mode } => {
                let (u, width) = (rng.unit(), high - low);
                if u * width < mode - low {
                    low + (u * width * (mode - low)).sqrt()
                } else {
                    high - ((1.0 - u) * width * (high - mode)).sqrt()
                }
            }
            // The mean lies in the range, so either way of drawing is accepted a third of the time.
            Distribution::Normal { mean, sd } if sd < high - low => loop {
                let value = mean + sd * rng.normal();
                if (low..=high).contains(&value) {
                    break value;
                }
            },
            Distribution::Normal { mean, sd } => loop {
                let value = rng.between(low, high);
                let z = (value - mean) / sd;
                if rng.chance(libm::exp(-0.5 * z * z)) {
                    break value;
                }
            },
        })
    }

    /// Moves a value by a share of the range, and an integer by at least one.
    pub fn shift(&self, value: f64, share: f64) -> f64 {
        let position = self.position(value) + share;
        let moved = self.at(if self.wraps { position.rem_euclid(1.0) } else { position });
        if self.integer && moved == value { self.snap(value + share.signum()) } else { moved }
    }

    /// From 0 to 1.
    pub fn distance(&self, a: f64, b: f64) -> f64 {
        let apart = (self.position(a) - self.position(b)).abs();
        if self.wraps { 2.0 * apart.min(1.0 - apart) } else { apart }
    }
}
