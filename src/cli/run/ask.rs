//! Questions for the person at the terminal. Without one, the answer is no.

use std::io::{IsTerminal, Write, stderr, stdin};

use super::show::plain;
use crate::cli::io;
use crate::gate::{Approval, Call, Source, Trust, Verdict};
use crate::host::Options;
use crate::workspace::Workspace;

/// The settings that hold in a project only once it is trusted.
const GRANTS: [&str; 5] = [
    "/enabledPlugins",
    "/hooks",
    "/permissions/allow",
    "/permissions/defaultMode",
    "/permissions/additionalDirectories",
];

pub fn can_ask() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

fn ask(question: &str) -> String {
    let mut answer = String::new();
    let _ = write!(stderr(), "{} ", plain(question)).and_then(|()| stdin().read_line(&mut answer));
    answer.trim().into()
}

/// Shows all of the call. Each of its lines has a margin, so that none can pass for the question.
pub fn approval(call: &Call<'_>, verdict: &Verdict) -> Approval {
    let mut question = format!("{} needs approval: {:?}\n", call.tool, verdict.reason);
    for (name, value) in call.input.as_object().into_iter().flatten() {
        let text =
            format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into));
        question.extend(text.split('\n').map(|line| format!("  | {line}\n")));
    }
    let can_save = !verdict.suggestions.is_empty();
    let always =
        if can_save { format!(", [a]lways {:?}", verdict.suggestions) } else { String::new() };
    let answer = ask(&format!("{question}Allow? [y]es{always}, [N]o, or say what to do instead:"));
    match &*answer.to_lowercase() {
        "y" | "yes" => Approval::Once,
        "a" | "always" if can_save => Approval::Always,
        "" | "n" | "no" => Approval::Deny("the user said no".into()),
        _ => Approval::Deny(format!("the user said no, and: {answer}")),
    }
}

/// Whether the project is trusted. If its files want that, the person is asked, once for all runs.
pub fn trust(options: &Options) -> bool {
    let own = options.setting_sources.iter().copied().filter(|source| *source != Source::User);
    let workspace = Workspace::new(&options.cwd).sources(own);
    let Some(record) = Trust::of_user(&workspace.places) else { return false };
    if record.holds(&options.cwd) {
        return true;
    }
    let Some(state) = can_ask().then(|| workspace.load().ok()).flatten() else { return false };
    let servers = state.servers.iter().filter(|server| server.source == Source::Project);
    let mut wants: Vec<_> = servers.map(|server| format!("server {:?}", server.name)).collect();
    let own = state.settings.files().filter(|(source, _)| *source != Source::Managed);
    if GRANTS.iter().any(|grant| !state.settings.get(grant).is_null()) {
        wants.extend(own.map(|(_, file)| format!("hooks or permissions in {file:?}")));
    }
    let question = format!(
        "{:?} has {}.\nTrusting it lets its files run commands, now and later. Trust it? [y/N]",
        state.dir,
        wants.join(", ")
    );
    let is_trusted = !wants.is_empty() && matches!(&*ask(&question).to_lowercase(), "y" | "yes");
    if let Some(Err(problem)) = is_trusted.then(|| record.grant(&options.cwd)) {
        io::note(plain(&format!("note: the trust was not saved: {problem}")));
    }
    is_trusted
}
