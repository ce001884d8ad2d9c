//! A result that has a folder of its own: its data, its report and its tables.

use crate::{Document, Kept, Table};
use falter_core::files::write_whole;
use falter_core::{Result, Warning};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Instant;

/// What every such result says of itself.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Footer {
    pub seconds: f64,
    pub out: String,
    pub report: String,
    pub warnings: Vec<Warning>,
}

impl Footer {
    pub fn new(started: Instant, out: &Path, warnings: Vec<Warning>) -> Self {
        let report = out.join("report.html").display().to_string();
        Self {
            seconds: started.elapsed().as_secs_f64(),
            out: out.display().to_string(),
            report,
            warnings,
        }
    }
}

pub trait Findings: Kept {
    fn footer(&self) -> &Footer;
    fn page(&self) -> Document;
    /// The result for the terminal, with no advice on commands.
    fn text(&self) -> String;

    /// Tables to write as files, by name.
    fn tables(&self) -> Vec<(&'static str, Table)> {
        Vec::new()
    }

    /// The page of the result in a folder, if that holds one.
    fn stored_page(folder: &Path) -> Option<Result<Document>> {
        Self::is_in(folder).then(|| Ok(Self::open(folder)?.page()))
    }

    fn printout(&self) -> String {
        format!("{}\nOpen the report: {}", self.text(), self.footer().report)
    }

    fn publish(self) -> Result<Self> {
        let folder = Path::new(&self.footer().out);
        self.keep(folder)?;
        for (name, table) in self.tables() {
            for (ending, content) in [
                ("csv", table.csv()?),
                ("md", table.markdown().into()),
                ("tex", table.latex().into()),
            ] {
                write_whole(&folder.join(format!("{name}.{ending}")), content)?;
            }
        }
        self.page().write(folder)?;
        Ok(self)
    }
}
