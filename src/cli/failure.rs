//! How a command ends when it does not succeed.

use std::fmt::Display;
use std::io::Write;

/// A message for standard error and an exit code.
pub struct Failure {
    code: u8,
    pub(super) message: String,
}

impl Failure {
    /// The input was understood, but does not fit or is not valid: exit code 1.
    pub fn refused(message: impl Display) -> Self {
        Self { code: 1, message: message.to_string() }
    }

    /// Bad input or usage: exit code 2.
    pub fn input(message: impl Display) -> Self {
        Self { code: 2, message: message.to_string() }
    }

    /// Names the file that the failure is about.
    pub fn in_file(mut self, path: &std::path::Path) -> Self {
        self.message = format!("{}: {}", super::io::name(path), self.message);
        self
    }

    /// Prints the message and returns the exit code.
    pub fn report(self) -> u8 {
        let _ = writeln!(std::io::stderr(), "ctxfold: {}", self.message);
        self.code
    }
}
