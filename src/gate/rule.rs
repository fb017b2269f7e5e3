//! Which tools a rule names, and whether it is well formed.

use super::call::Access;
use super::pattern::wildcard;
use super::{Decision, Rule};

impl Rule {
    /// Whether it is a deny or an ask rule. Those are read widely, and allow rules narrowly.
    pub(super) fn is_guard(&self) -> bool {
        self.decision != Decision::Allow
    }

    pub(super) fn specifier(&self) -> Option<&str> {
        self.parts().1.filter(|specifier| !matches!(*specifier, "" | "*"))
    }

    pub(super) fn is_malformed(&self) -> bool {
        let (name, specifier) = self.parts();
        // Two rules in one string, as in `Bash(a), Bash(b)`, close a bracket before they open one.
        let inside = specifier.and_then(|it| it.split_once('(')).map_or("", |(start, _)| start);
        let is_two = inside.contains("),") || inside.ends_with(&format!(") {name}"));
        let is_blank = specifier == Some("") && !self.is_guard();
        is_two || is_blank || (!name.is_empty() && !is_name(&name.replace('*', "_")))
    }

    pub(super) fn names(&self, tool: &str) -> bool {
        let (name, tool) = (canonical(self.parts().0), canonical(tool));
        let is_server = name.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        if is_server && tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__")) {
            return true;
        }
        match (self.is_guard(), name.contains('*')) {
            (true, false) => name.eq_ignore_ascii_case(tool),
            (false, false) => name == tool,
            (is_guard, true) => (is_guard || names_server(name)) && wildcard(name, tool),
        }
    }

    /// The kind of access to paths that it is about.
    pub(super) fn access(&self) -> Option<Access> {
        let is_scoped = self.specifier().is_some();
        let tools: &[&str] = match (self.is_guard(), is_scoped) {
            (true, true) => &["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Grep", "Glob"],
            (false, false) => &[],
            _ => &["Read", "Edit"],
        };
        let tool = tools.iter().find(|tool| tool.eq_ignore_ascii_case(self.parts().0))?;
        file_field(tool).map(|(_, access)| access)
    }

    /// What is wrong with the rule, if it does not do what it seems to.
    pub(super) fn warning(&self) -> Option<String> {
        let (name, is_scoped) = (self.parts().0, self.specifier().is_some());
        let why = match self.is_guard() {
            true if self.is_malformed() => {
                "is not `Tool` or `Tool(…)`, so every call needs approval"
            }
            true => return None,
            false if self.is_malformed() => "is ignored: it is not `Tool` or `Tool(…)`",
            false if name.contains('*') && !names_server(name) => {
                "is ignored: an allow rule must name its tool or server, as in mcp__SERVER__*"
            }
            false if is_scoped && file_field(name).is_some() && self.access().is_none() => {
                "is ignored: paths are allowed by Read(…) and Edit(…)"
            }
            false => return None,
        };
        Some(format!("{self} {why}"))
    }
}

/// Whether a tool's pattern spells out an MCP server before its first `*`.
fn names_server(pattern: &str) -> bool {
    let server = pattern.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    server.is_some_and(|(server, _)| is_name(server))
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

pub(super) fn canonical(tool: &str) -> &str {
    if tool == "Task" { "Agent" } else { tool }
}

/// The field that holds the path of a tool that reads or writes files.
pub(super) fn file_field(tool: &str) -> Option<(&'static str, Access)> {
    match tool {
        "Read" => Some(("file_path", Access::Read)),
        "Grep" | "Glob" => Some(("path", Access::Read)),
        "Edit" | "MultiEdit" | "Write" => Some(("file_path", Access::Write)),
        "NotebookEdit" => Some(("notebook_path", Access::Write)),
        _ => None,
    }
}
