//! `falter._native`. Settings and results cross as JSON text. `_native.pyi` holds its types.

mod commands;
mod coverage;
mod episodes;
mod errors;
mod exams;
mod extensions;
mod host;
mod runner;
mod statistics;
mod trainers;
mod wire;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::commands::{
        execute, export, main, report_html, request, resume, runs_natively, stored_summary,
        suite_cases, write_report,
    };
    #[pymodule_export]
    use crate::coverage::Coverage;
    #[pymodule_export]
    use crate::episodes::{Policy, Rules, Simulation, Trace, exit_with_parent};
    #[pymodule_export]
    use crate::exams::{Exam, Sitting};
    #[pymodule_export]
    use crate::extensions::SearchContext;
    #[pymodule_export]
    use crate::statistics::statistic;
    #[pymodule_export]
    use crate::trainers::{check_trainer, probe_names, stored_check};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
