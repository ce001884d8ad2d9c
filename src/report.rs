//! Writes the report of whatever a folder holds.

use crate::findings::Findings;
use crate::folder::quoted;
use crate::study::{CoverageStudy, Study};
use crate::surrogate::{Fit, Tuning};
use crate::trainer::Check;
use crate::triage::verdict;
use crate::{Kept, coverage, journal};
use falter_core::files::write_whole;
use falter_core::{Result, refuse};
use falter_report::{Document, Wishes};
use falter_store::Reader;
use std::path::{Path, PathBuf};

/// The files that mark a folder as taken.
pub(crate) const RESULT_FILES: [&str; 6] =
    [Check::FILE, Fit::FILE, Tuning::FILE, Study::FILE, CoverageStudy::FILE, journal::FILE];

/// Writes `report.html` in the folder, or else the file named.
pub fn write(folder: &Path, file: Option<&Path>) -> Result<PathBuf> {
    fn page<T: Findings>(folder: &Path) -> Option<Result<String>> {
        T::is_in(folder).then(|| T::open(folder)?.page().render())
    }
    let pages = [page::<Check>, page::<Fit>, page::<Tuning>, page::<Study>, page::<CoverageStudy>];
    let (page, folder) = match pages.iter().find_map(|page| page(folder)) {
        Some(page) => (page?, folder.to_path_buf()),
        None if folder.join(journal::FILE).exists() => {
            refuse!(
                "{} is not finished. {}",
                folder.display(),
                crate::folder::how_to_resume(folder)
            )
        }
        None => {
            let run = Reader::open(folder)?;
            (of_run(&run, falter_report::MAX_CARDS, true)?, run.folder().into())
        }
    };
    let path = file.map_or_else(|| folder.join("report.html"), PathBuf::from);
    write_whole(&path, page).map(|()| path)
}

/// A run's page with at most `cards` episodes drawn and no script, for a notebook.
pub fn render(run: &Reader, cards: usize) -> Result<String> {
    of_run(run, cards, false)
}

fn of_run(run: &Reader, cards: usize, has_script: bool) -> Result<String> {
    let (mut lead, folder) = (Document::new("", ""), quoted(run.folder()));
    coverage::add_sections(run, &mut lead)?;
    verdict::add_sections(run, &mut lead)?;
    falter_report::render_with(run, Wishes { cards, lead, folder, has_script })
}
