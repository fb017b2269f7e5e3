//! Errors, in the form from which each package makes its own exceptions.

use std::fmt::Display;

use ctxfold::archive::ArchiveError;
use ctxfold::{Error, ReadError};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Why a call failed.
#[derive(Debug)]
pub struct Failure {
    /// The name of the exception's class.
    class: &'static str,
    message: String,
    details: Value,
}

impl Failure {
    fn new(class: &'static str, message: impl Display) -> Self {
        Self { class, message: message.to_string(), details: json!({}) }
    }

    /// The input cannot be read.
    pub fn input(message: impl Display) -> Self {
        Self::new("InputError", message)
    }

    pub(crate) fn settings(message: impl Display) -> Self {
        Self::new("SettingsError", message)
    }

    pub(crate) fn workspace(message: impl Display) -> Self {
        Self::new("WorkspaceError", message)
    }

    pub(crate) fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The exception's `class`, its `message`, and the `details` that become its fields.
    pub fn json(&self) -> String {
        json!({"class": self.class, "message": self.message, "details": self.details}).to_string()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (class, details) = match &error {
            Error::Read(_) => ("InputError", json!({})),
            Error::TooLarge { budget, needed, parts } => {
                let parts: Map<_, _> =
                    parts.iter().map(|&(name, tokens)| (name.into(), tokens.into())).collect();
                ("TooLargeError", json!({"budget": budget, "needed": needed, "parts": parts}))
            }
            Error::OverCap { segment, tokens, cap } => {
                ("OverCapError", json!({"segment": segment, "tokens": tokens, "cap": cap}))
            }
            Error::Invalid(violations) => {
                ("InvalidRequestError", json!({"violations": violations}))
            }
            Error::ServerHeld { field } => ("ServerHeldError", json!({"field": field})),
            Error::NoBudget { .. } | Error::Settings(_) => ("SettingsError", json!({})),
            Error::NotFound(handle) => ("NotFoundError", json!({"handle": handle})),
            Error::Workspace(_) => ("WorkspaceError", json!({})),
            Error::Archive(_) => ("ArchiveError", json!({})),
            _ => ("CtxfoldError", json!({})),
        };
        Self { details, ..Self::new(class, error) }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::input(error)
    }
}

impl From<ArchiveError> for Failure {
    fn from(error: ArchiveError) -> Self {
        Error::from(error).into()
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::input(error)
    }
}

/// Reads options, among which null means unset. A failure names the option.
pub(crate) fn options<T: DeserializeOwned>(mut value: Value) -> Result<T, Failure> {
    fn drop_nulls(value: &mut Value) {
        if let Value::Object(fields) = value {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
    }
    drop_nulls(&mut value);
    serde_path_to_error::deserialize(value).map_err(Failure::settings)
}
