//! One step of many episodes: which neurons are active, and how much each is used. Reading the
//! outputs takes most of the time, so one pass finds both.

use crate::{Plan, usage};
use falter_nn::{Masker, Matrix, vectorised};

/// A matrix pads its rows to a multiple of this.
const LINE: usize = 16;

#[derive(Default)]
pub struct Firing {
    /// For each row, the set of its active neurons.
    pub active: Vec<u64>,
    /// For each neuron, the sum over the rows of its [`usage::units`].
    pub units: Vec<u32>,
}

impl Firing {
    /// Returns the greatest |output|, which is not finite if any output is not.
    pub fn find(&mut self, plan: &Plan, layers: &[&Matrix]) -> f32 {
        self.active.clear();
        self.active.resize(layers[0].rows() * plan.words(), 0);
        self.units.resize(plan.neurons(), 0);
        let mut greatest = 0;
        for (layer, &outputs) in plan.layers.iter().zip(layers) {
            let mut first = 0;
            while first < outputs.columns() {
                let columns = Columns {
                    outputs,
                    first,
                    threshold: plan.thresholds.threshold,
                    words_in_row: plan.words(),
                };
                let active = self.active.get_mut(layer.words.start + first / 64..);
                let units = &mut self.units[layer.neurons.start + first..layer.neurons.end];
                let (scan, width): (fn(_, _, _) -> _, _) = match (units.len(), plan.pools_usage()) {
                    (64.., true) => (Columns::scan::<64, true>, 64),
                    (64.., false) => (Columns::scan::<64, false>, 64),
                    _ => (Columns::scan::<LINE, true>, LINE),
                };
                greatest = scan(columns, active.unwrap_or_default(), units).max(greatest);
                first += width;
            }
        }
        f32::from_bits(greatest)
    }
}

/// A few columns of a layer's outputs, whose sums fit in registers.
struct Columns<'a> {
    outputs: &'a Matrix,
    first: usize,
    threshold: f32,
    words_in_row: usize,
}

impl Columns<'_> {
    /// `active` and `units` begin at these columns. It returns the bits of the greatest |output|:
    /// without the sign, floats are ordered as their bits are, and a NaN is above them all.
    fn scan<const N: usize, const SUMS: bool>(self, active: &mut [u64], units: &mut [u32]) -> u32 {
        let Self { outputs, first, threshold, words_in_row } = self;
        let (count, masker) = (units.len().min(N), Masker::default());
        vectorised(
            #[inline(always)]
            move || {
                let (mut greatest, mut sums) = ([0; N], [0u32; N]);
                let (cells, stride) = (outputs.padded(), outputs.stride());
                for row in 0..outputs.rows() {
                    let numbers = &cells[row * stride + first..][..N];
                    let passed = masker.above(numbers, threshold);
                    active[row * words_in_row] |=
                        (passed & u64::MAX >> (64 - count)) << (first % 64);
                    for i in 0..N {
                        greatest[i] = numbers[i].abs().to_bits().max(greatest[i]);
                        if SUMS {
                            sums[i] = sums[i].wrapping_add(usage::units(numbers[i]));
                        }
                    }
                }
                // What came of a row's padding is left out here.
                let (greatest, sums) = std::hint::black_box((greatest, sums));
                units[..count].copy_from_slice(&sums[..count]);
                greatest[..count].iter().fold(0, |most, &own| own.max(most))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Criterion, Thresholds, bits};

    const WIDTHS: [usize; 6] = [1, 63, 64, 70, 256, 113];

    fn layers() -> (Plan, [Matrix; 6]) {
        let thresholds = Thresholds { threshold: 0.25, ..Thresholds::default() };
        let layer = |width| {
            let mut outputs = Matrix::zeros(5, width);
            outputs.padded_mut().fill(f32::INFINITY);
            for (row, column) in (0..5).flat_map(|row| (0..width).map(move |column| (row, column)))
            {
                outputs.row_mut(row)[column] = ((row * 31 + column * 17 + width) as f32).sin();
            }
            outputs
        };
        (Plan::new(&WIDTHS, thresholds, &[Criterion::Dormant]).unwrap(), WIDTHS.map(layer))
    }

    #[test]
    fn it_finds_each_neuron_s_bit_and_usage_whatever_the_padding_holds() {
        let ((plan, layers), mut firing) = (layers(), Firing::default());
        let bound = firing.find(&plan, &layers.each_ref());
        let (mut greatest, mut active, mut sums) = (0f32, 0, vec![0.0; plan.neurons()]);
        for (row, set) in firing.active.chunks(plan.words()).enumerate() {
            for (layer, outputs) in plan.layers.iter().zip(&layers) {
                usage::add(&mut sums[layer.neurons.clone()], outputs.row(row));
                for (neuron, &output) in outputs.row(row).iter().enumerate() {
                    assert_eq!(bits::has(&set[layer.words.clone()], neuron), output > 0.25);
                    greatest = greatest.max(output.abs());
                    active += u32::from(output > 0.25);
                }
            }
        }
        assert_eq!((bound, bits::count(&firing.active)), (greatest, active));
        let found: Vec<_> = firing.units.iter().map(|&units| f64::from(units) / 16384.0).collect();
        assert_eq!(found, sums);
    }

    #[test]
    fn an_output_that_is_not_finite_shows_in_the_bound() {
        for (column, bad) in [(3, f32::NAN), (69, -f32::NAN), (40, f32::NEG_INFINITY)] {
            let (plan, mut layers) = layers();
            layers[3].row_mut(1)[column] = bad;
            assert!(!Firing::default().find(&plan, &layers.each_ref()).is_finite());
        }
    }
}
