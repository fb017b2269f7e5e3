//! The modes, and what each makes of the calls that no deny or ask rule stops.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Decision;
use super::call::{Access, Finding, Standing};

/// What happens to a call that no rule decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Reads in the working directories and read-only commands run. The rest needs approval.
    #[default]
    Default,
    /// Edits in the working directories run too.
    AcceptEdits,
    /// Only reads run. Writes are denied whatever the allow rules say.
    Plan,
    /// What would need approval is denied.
    DontAsk,
    /// Everything runs.
    BypassPermissions,
    /// Edits run, destructive commands are denied, and a classifier decides the rest.
    Auto,
}

const NAMES: [(Mode, &str); 6] = [
    (Mode::Default, "default"),
    (Mode::AcceptEdits, "acceptEdits"),
    (Mode::Plan, "plan"),
    (Mode::DontAsk, "dontAsk"),
    (Mode::BypassPermissions, "bypassPermissions"),
    (Mode::Auto, "auto"),
];

/// A name that is no mode's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no mode; expected one of {names}", names = NAMES.map(|it| it.1).join(", "))]
pub struct ModeError(String);

impl FromStr for Mode {
    type Err = ModeError;

    fn from_str(text: &str) -> Result<Self, ModeError> {
        let found = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        found.map(|(mode, _)| *mode).ok_or_else(|| ModeError(text.into()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

impl Mode {
    /// Decides one finding. `None` leaves it to the classifier.
    pub(super) fn decide(self, finding: &Finding) -> Option<Decision> {
        use Standing::*;
        let decision = match (finding.standing, self, finding.access) {
            (Denied, ..) | (Destructive, Self::Auto, _) => Decision::Deny,
            (Free | Destructive, ..) | (Allowed, _, Some(Access::Read)) => Decision::Allow,
            (_, Self::Plan, Some(Access::Write)) | (Open | Edit, Self::Plan, None) => {
                Decision::Deny
            }
            (Asked, ..) | (_, Self::Plan, _) => Decision::Ask,
            (Allowed, ..) | (_, Self::BypassPermissions, _) => Decision::Allow,
            (Edit, Self::AcceptEdits | Self::Auto, _) => Decision::Allow,
            (Open, Self::Auto, _) => return None,
            (Open | Edit | Protected, ..) => Decision::Ask,
        };
        let is_unasked = self == Self::DontAsk && decision == Decision::Ask;
        Some(if is_unasked { Decision::Deny } else { decision })
    }
}
