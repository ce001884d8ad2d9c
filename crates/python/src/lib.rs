//! `falter._native`. Its types are in `_native.pyi`.

mod agent_files;
mod commands;
mod connection;
mod coverage;
mod data;
mod disturb;
mod episodes;
mod errors;
mod extensions;
mod host;
mod oracle;
mod reply;
mod robots;
mod runner;
mod statistics;
mod trainers;
mod training;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::agent_files::read_agent;
    #[pymodule_export]
    use crate::commands::{
        export, main, report_html, request, runs_natively, stored_summary, suite_cases,
        write_report,
    };
    #[pymodule_export]
    use crate::coverage::Coverage;
    #[pymodule_export]
    use crate::disturb::{Plan, Playthrough};
    #[pymodule_export]
    use crate::episodes::{Policy, Rules, Simulation, Trace, exit_with_parent};
    #[pymodule_export]
    use crate::extensions::SearchContext;
    #[pymodule_export]
    use crate::oracle::{OracleSimulation, OracleTask};
    #[pymodule_export]
    use crate::robots::{Controller, Wiring, scene_digest};
    #[pymodule_export]
    use crate::statistics::statistic;
    #[pymodule_export]
    use crate::trainers::{probe_names, stored_check};
    #[pymodule_export]
    use crate::training::CauseDraws;

    #[pymodule_export]
    const RUN_FILE: &str = falter_store::FILE_NAME;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
