//! Draws results as HTML files that load nothing. Only their own script may run.

mod clips;
mod document;
mod figure;
mod findings;
mod gallery;
mod junit;
mod kept;
mod map;
mod page;
mod plot;
mod robot;
mod spans;
mod table;
mod timeline;

pub use clips::clip_path;
pub use document::{Cell, Document, Panel};
pub use figure::{Figure, p_value, short};
pub use findings::{Findings, Footer};
pub use junit::{Outcome, TestCase, junit};
pub use kept::Kept;
pub use plot::{Mark, Plot};
pub use robot::{FloorFriction, Robot};
pub use spans::{Span, SpanRow, Standing, Track};
pub use table::Table;

use base64::prelude::{BASE64_STANDARD, Engine};
use falter_core::{Error, Result};
use falter_store::Reader;
use minijinja::value::{Serde, Value};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// More drawings than this make a page that browsers cannot scroll.
pub const MAX_CARDS: usize = 2000;
/// A name that ends in .html or .xml turns escaping on.
const TEMPLATES: &[(&str, &str)] = &[
    ("junit.xml", include_str!("../templates/junit.xml")),
    ("parts.html", include_str!("../templates/parts.html")),
    ("spans.html", include_str!("../templates/spans.html")),
    ("timeline.html", include_str!("../templates/timeline.html")),
    ("report.html", include_str!("../templates/report.html")),
    ("document.html", include_str!("../templates/document.html")),
];
const STYLES: &[&str] = &[
    include_str!("../templates/report.css"),
    include_str!("../templates/spans.css"),
    include_str!("../templates/timeline.css"),
];

fn filled(template: &str, content: &impl serde::Serialize) -> Result<String> {
    let mut templates = minijinja::Environment::new();
    templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
    templates.add_filter("grouped", falter_core::text::grouped);
    templates.add_global("style", Value::from_safe_string(STYLES.concat()));
    let script = include_str!("../templates/report.js").replace('\r', "");
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    templates.add_global("script_hash", Value::from_safe_string(hash));
    templates.add_global("script", Value::from_safe_string(script));
    for &(name, source) in TEMPLATES {
        templates.add_template(name, source).map_err(Error::input)?;
    }
    templates
        .get_template(template)
        .and_then(|page| page.render(Serde(content)))
        .map_err(Error::input)
}

fn save(folder: &Path, page: &str) -> Result<PathBuf> {
    let path = folder.join("report.html");
    falter_core::files::write_whole(&path, page).map(|()| path)
}

#[deprecated = "it is now `PageOptions`"]
pub type Wishes = PageOptions;

/// What a run's page shows.
pub struct PageOptions {
    /// The most episodes to draw.
    pub cards: usize,
    /// What it opens with. Its headline, if any, replaces the count of failures.
    pub lead: Document,
    /// The run's folder, as a word of a command.
    pub folder: String,
    /// Without its script it has no playback and no map.
    pub has_script: bool,
}

/// A run's page, with at most `cards` episodes drawn.
pub fn render(run: &Reader, cards: usize) -> Result<String> {
    render_with(
        run,
        PageOptions { cards, lead: Document::new("", ""), folder: "DIR".into(), has_script: true },
    )
}

pub fn render_with(run: &Reader, options: PageOptions) -> Result<String> {
    filled("report.html", &page::gather(run, options)?)
}

/// Writes `report.html` in the run's folder.
pub fn write(run: &Reader) -> Result<PathBuf> {
    save(run.folder(), &render(run, MAX_CARDS)?)
}
