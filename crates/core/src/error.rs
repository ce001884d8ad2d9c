use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command gave no result. Each variant has its own exit status.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage or input.
    #[error("{0}")]
    Input(String),
    /// The user's environment, agent or function broke.
    #[error("{0}")]
    Broken(String),
    #[error("interrupted")]
    Interrupted,
    /// The reader of standard output has had enough, as `head` does.
    #[error("the output was closed")]
    OutputClosed,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn file(path: &Path, cause: std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let cause = match cause.kind() {
            NotFound => "no such file or folder".into(),
            StorageFull | QuotaExceeded => "the disk is full".into(),
            ReadOnlyFilesystem => "the folder is read-only".into(),
            PermissionDenied => "permission denied; is it or its folder read-only?".into(),
            _ => cause.to_string(),
        };
        Self::input(cause).at(path.display())
    }

    pub fn every_episode_broke(first_message: &str) -> Self {
        Self::Broken(format!(
            "every episode ended in an error, such as:\n{}",
            first_message.trim_end()
        ))
    }

    pub fn output(cause: std::io::Error) -> Self {
        match cause.kind() {
            std::io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::input(cause).at("standard output"),
        }
    }

    /// Puts the place, such as a file or a field, before the message.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Broken(message) => Self::Broken(format!("{place}: {message}")),
            Self::Interrupted | Self::OutputClosed => self,
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::OutputClosed => 0,
            Self::Input(_) => 2,
            Self::Broken(_) => 3,
            Self::Interrupted => 130,
        }
    }
}

/// Returns an [`Error::Input`] with a formatted message.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}

/// Something the user should know, which does not stop the command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Display) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }
}
