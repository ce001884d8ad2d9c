//! Version 0.1's public modules.

pub mod inspect {
    pub use crate::commands::inspect::read_observations;

    use crate::flat_settings::Settings;
    use crate::host::Host;
    use falter_core::Result;
    use serde_json::Value;

    /// Each observation is treated as the first of an episode.
    pub fn inspect(settings: &Settings, observations: &[Value], host: &dyn Host) -> Result<Value> {
        host.add_module_folder(settings.config_folder.as_deref());
        crate::commands::inspect::describe(
            &settings.part()?,
            settings.seed.unwrap_or(0),
            observations,
            false,
            host,
        )
    }
}

pub mod report {
    use crate::api::in_session;
    use crate::commands::report;
    use crate::host::Standalone;
    use falter_core::Result;
    use falter_store::Reader;
    use std::path::{Path, PathBuf};

    /// Writes `report.html` in the folder, or else the file named.
    pub fn write(folder: &Path, file: Option<&Path>) -> Result<PathBuf> {
        in_session(&Standalone::default(), |session| report::write(folder, file, session))
    }

    /// A run's page with at most `cards` episodes drawn and no script, for a notebook.
    pub fn render(run: &Reader, cards: usize) -> Result<String> {
        in_session(&Standalone::default(), |session| report::render(run, cards, false, session))
    }
}

pub mod trainer {
    pub use crate::commands::check_trainer::{Check, explain};
    pub use crate::spec::CheckSettings;

    use crate::host::Host;
    use falter_core::{Result, text};

    impl Check {
        pub fn run(settings: &CheckSettings, host: &dyn Host) -> Result<Self> {
            host.add_module_folder(settings.config.as_deref().and_then(std::path::Path::parent));
            text::from_stored(
                crate::api::call("check-trainer", crate::spec::stated(settings)?, None, host)?.data,
            )
        }
    }
}
