//! The commands that auto mode stops before its classifier sees them.

use std::path::Path;

use super::programs::git_subcommand;
use super::word::{Word, among};
use crate::gate::read_text;

const DELETES: &str = "deletes what cannot be brought back";

/// What harm a command does. `cwd` is `None` if the command line changes folder.
pub(super) fn harm(words: &[Word], cwd: Option<&Path>) -> Option<&'static str> {
    let (name, arguments) = words.split_first()?;
    let deletes = match &*name.program() {
        "git" => {
            let rest = git_subcommand(arguments);
            return git(rest, cwd.filter(|_| rest.len() == arguments.len()));
        }
        "rm" => {
            has(arguments, "rRf", "--recursive --force") || !arguments.iter().all(Word::is_known)
        }
        "find" => arguments.iter().any(|word| word.text == "-delete"),
        "rsync" => arguments.iter().any(|word| word.text.starts_with("--del")),
        "dd" => arguments.iter().any(|word| word.text.starts_with("of=")),
        program => among("dropdb shred truncate wipefs", program) || program.starts_with("mkfs"),
    };
    deletes.then_some(DELETES)
}

fn has(arguments: &[Word], short: &str, long: &str) -> bool {
    arguments.iter().any(|it| it.has_short(short) || long.split(' ').any(|name| it.is_long(name)))
}

fn git(words: &[Word], cwd: Option<&Path>) -> Option<&'static str> {
    let (subcommand, arguments) = words.split_first()?;
    let says = |list| arguments.iter().any(|word| among(list, &word.text));
    let deletes = match &*subcommand.text {
        "push" => return push(arguments, cwd),
        "reset" => has(arguments, "", "--hard"),
        "clean" => !has(arguments, "n", "--dry-run"),
        "checkout" | "switch" => says("-- .") || has(arguments, "f", "--force --discard-changes"),
        "restore" => !has(arguments, "S", "--staged") || has(arguments, "W", "--worktree"),
        "branch" => has(arguments, "Df", "--force"),
        "stash" | "reflog" => says("drop clear expire delete"),
        _ => false,
    };
    deletes.then_some(DELETES)
}

fn push(arguments: &[Word], cwd: Option<&Path>) -> Option<&'static str> {
    let operands = arguments.iter().filter(|word| !word.is_flag());
    let mut targets: Vec<_> = operands.skip(1).map(|word| &*word.text).collect();
    let starts = |sign| targets.iter().any(|target| target.starts_with(sign));
    if has(arguments, "f", "--force --force-with-lease --mirror") || starts('+') {
        return Some("is a force push");
    }
    if has(arguments, "d", "--delete --prune") || starts(':') {
        return Some(DELETES);
    }
    // After a flag with a value, the remote's name would be taken for a branch.
    if targets.is_empty() || has(arguments, "o", "--push-option --repo --receive-pack --exec") {
        targets.push("HEAD");
    }
    let is_main = |name: &str| among("main master", name.rsplit(['/', ':']).next().unwrap_or(name));
    let reaches_main = |target: &&str| match *target {
        "HEAD" | "@" => cwd.and_then(branch).is_none_or(|branch| is_main(&branch)),
        target => is_main(target) || target.contains('*'),
    };
    let is_wide = has(arguments, "", "--all --branches") || !arguments.iter().all(Word::is_known);
    (is_wide || targets.iter().any(reaches_main)).then_some("may push to main")
}

/// The branch that is checked out in `cwd`.
fn branch(cwd: &Path) -> Option<String> {
    let root = cwd.ancestors().find(|dir| dir.join(".git").exists())?;
    // In a worktree, `.git` is a file that names the folder.
    let link = read_text(&root.join(".git")).ok().flatten();
    let folder = link.as_deref().and_then(|text| text.strip_prefix("gitdir:")).unwrap_or(".git");
    let head = read_text(&root.join(folder.trim()).join("HEAD")).ok()??;
    Some(head.strip_prefix("ref:")?.trim().into())
}
