//! Draws a run as one HTML file that loads nothing and holds no script.

mod chart;
mod figure;
mod page;

use falter_core::{Error, Result};
use falter_store::Reader;
use minijinja::value::{Serde, Value};
use std::path::PathBuf;

/// More drawings than this make a page that browsers cannot scroll.
const MAX_CARDS: usize = 2000;

/// The page, with at most `cards` episodes drawn.
pub fn render(run: &Reader, cards: usize) -> Result<String> {
    let (page, mut templates) = (page::gather(run, cards)?, minijinja::Environment::new());
    templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
    templates.add_filter("grouped", falter_core::text::grouped);
    templates.add_global(
        "style",
        Value::from_safe_string(include_str!("../templates/report.css").into()),
    );
    // A name that ends in .html turns escaping on.
    templates
        .render_named_str("report.html", include_str!("../templates/report.html"), Serde(&page))
        .map_err(Error::input)
}

/// Writes `report.html` in the run's folder.
pub fn write(run: &Reader) -> Result<PathBuf> {
    let path = run.folder().join("report.html");
    std::fs::write(&path, render(run, MAX_CARDS)?).map_err(|cause| Error::file(&path, cause))?;
    Ok(path)
}
