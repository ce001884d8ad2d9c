//! The tables and plots of methods side by side.

use crate::contest::{Contest, MEASURES, Measure, Pair, Standing};
use falter_report::{Mark, Plot, Table, p_value};
use falter_stats::five_numbers;

pub fn comparisons<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Table {
    let row = |pair: &Pair| {
        let names = [&pair.measure, &pair.first, &pair.second].map(String::clone);
        let p_values = [pair.test.p_value, pair.p_holm, pair.test.p_greater].map(p_value);
        [&names[..], &[format!("{:.3}", pair.test.a12)], &p_values].concat()
    };
    Table::new(
        &["Measure", "Method", "Against", "A12", "p", "p (Holm)", "p (one-sided)"],
        pairs.into_iter().map(row),
    )
}

impl Contest {
    pub fn results(&self) -> Table {
        let cell =
            |measure: &Measure| format!("{:.2} ± {:.2}", measure.interval.mean, measure.deviation);
        let row = |method: &Standing| {
            [method.name.clone()].into_iter().chain(method.measures.iter().map(cell)).collect()
        };
        Table::new(&[&["Method"][..], &MEASURES].concat(), self.methods.iter().map(row))
    }

    pub fn intervals(&self) -> Table {
        let rows = self.methods.iter().flat_map(|method| {
            method.measures.iter().map(|Measure { name, interval, deviation, .. }| {
                let numbers = [interval.mean, *deviation, interval.low, interval.high]
                    .map(|number| format!("{number:.2}"));
                [&[method.name.clone(), name.clone()][..], &numbers].concat()
            })
        });
        Table::new(&["Method", "Measure", "Mean", "SD", "95% low", "95% high"], rows)
    }

    pub fn runs(&self, first_seed: u64) -> Table {
        let rows = self.methods.iter().flat_map(|method| {
            (0..method.measures.first().map_or(0, |measure| measure.values.len())).map(move |run| {
                let values = method
                    .measures
                    .iter()
                    .map(|measure| ((measure.values[run] * 100.0).round() / 100.0).to_string());
                [method.name.clone(), first_seed.wrapping_add(run as u64).to_string()]
                    .into_iter()
                    .chain(values)
                    .collect()
            })
        });
        Table::new(&[&["Method", "Seed"][..], &MEASURES].concat(), rows)
    }

    pub fn boxes(&self) -> impl Iterator<Item = Plot> {
        MEASURES.iter().enumerate().map(|(index, name)| {
            let add = |plot: Plot, method: &Standing| {
                plot.with_box(&method.name, five_numbers(&method.measures[index].values))
            };
            self.methods
                .iter()
                .fold(Plot::new(name, if index < 2 { "In a run" } else { "Percent" }, ""), add)
        })
    }

    pub fn curves(&self) -> [Plot; 2] {
        [0, 1].map(|index| {
            let add = |plot: Plot, method: &Standing| {
                plot.with(
                    &method.name,
                    Mark::Line,
                    method.discovery.iter().map(|point| [point[0], point[1 + index]]),
                )
            };
            self.methods.iter().fold(Plot::new("", "Episodes", MEASURES[index]), add)
        })
    }
}
