//! Draws results as HTML files that load nothing and hold no script.

mod document;
mod figure;
mod page;
mod plot;
mod table;

pub use document::{Cell, Document};
pub use figure::short;
pub use plot::{Mark, Plot};
pub use table::Table;

use falter_core::{Error, Result};
use falter_store::Reader;
use minijinja::value::{Serde, Value};
use std::path::{Path, PathBuf};

/// More drawings than this make a page that browsers cannot scroll.
pub const MAX_CARDS: usize = 2000;
/// A name that ends in .html turns escaping on.
const TEMPLATES: [(&str, &str); 3] = [
    ("parts.html", include_str!("../templates/parts.html")),
    ("report.html", include_str!("../templates/report.html")),
    ("document.html", include_str!("../templates/document.html")),
];

fn filled(template: &str, content: &impl serde::Serialize) -> Result<String> {
    let mut templates = minijinja::Environment::new();
    templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
    templates.add_filter("grouped", falter_core::text::grouped);
    templates.add_global(
        "style",
        Value::from_safe_string(include_str!("../templates/report.css").into()),
    );
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).map_err(Error::input)?;
    }
    templates
        .get_template(template)
        .and_then(|page| page.render(Serde(content)))
        .map_err(Error::input)
}

fn save(folder: &Path, page: &str) -> Result<PathBuf> {
    let path = folder.join("report.html");
    falter_core::files::write_whole(&path, page)?;
    Ok(path)
}

/// A run's page, with at most `cards` episodes drawn.
pub fn render(run: &Reader, cards: usize) -> Result<String> {
    render_with(run, cards, Document::new("", ""))
}

/// The same, opening with `lead`.
pub fn render_with(run: &Reader, cards: usize, lead: Document) -> Result<String> {
    filled("report.html", &page::gather(run, cards, lead)?)
}

/// Writes `report.html` in the run's folder.
pub fn write(run: &Reader) -> Result<PathBuf> {
    save(run.folder(), &render(run, MAX_CARDS)?)
}
