//! Rows that each show the part of a range, or the options, in which something holds.

use serde::Serialize;

#[derive(Serialize)]
pub struct SpanRow {
    pub name: String,
    /// What is asked of it, if anything is.
    pub note: String,
    /// One for each agent.
    pub tracks: Vec<Track>,
}

#[derive(Serialize)]
pub struct Track {
    /// Tells it from the row's other tracks.
    pub label: String,
    /// What it shows, in words.
    pub caption: String,
    /// The drawing of a number.
    pub span: Option<Span>,
    /// The drawing of a choice.
    pub options: Vec<(String, Standing)>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Passed,
    Failed,
    Unknown,
}

/// Each place is a percentage of the way from one end to the other.
#[derive(Serialize)]
pub struct Span {
    ends: [String; 2],
    #[serde(skip)]
    range: [f64; 2],
    nominal: f64,
    held: [f64; 2],
    required: Vec<f64>,
    /// Each with the text that it shows under the pointer.
    dots: Vec<(f64, Standing, String)>,
}

impl Span {
    pub fn new(range: [f64; 2], ends: [String; 2], nominal: f64, held: [f64; 2]) -> Self {
        Self {
            ends,
            range,
            nominal: place(range, nominal),
            held: held.map(|value| place(range, value)),
            required: Vec::new(),
            dots: Vec::new(),
        }
    }

    pub fn require(&mut self, value: f64) {
        self.required.push(place(self.range, value));
    }

    pub fn add_dot(&mut self, value: f64, standing: Standing, title: String) {
        self.dots.push((place(self.range, value), standing, title));
    }
}

fn place([low, high]: [f64; 2], value: f64) -> f64 {
    falter_core::text::rounded(100.0 * (value - low) / (high - low), 1)
}
