//! Judges the files that a command names.

use std::path::{Path, PathBuf};

use super::parts::Part;
use super::programs::Use;
use super::word::{Value, Word, among};
use crate::gate::call::{Access, Finding, Standing, quoted};
use crate::gate::pattern::wildcard;
use crate::gate::policy::Policy;
use crate::gate::{Rule, absolute, resolved};

/// The most entries of folders that are looked at for one command line.
const MOST_ENTRIES: usize = 20_000;
/// The most folders that a command line's relative paths are tried in.
const MOST_FOLDERS: usize = 16;

pub(super) struct Files<'a> {
    policy: &'a Policy,
    /// Each folder that the shell may be in. A `cd` can fail, so the first stays among them.
    folders: Vec<PathBuf>,
    /// Whether it may be in yet another.
    is_lost: bool,
    entries_left: usize,
    /// How often it changes folder.
    pub moves: usize,
    pub findings: Vec<Finding>,
}

impl<'a> Files<'a> {
    /// Follows each `cd` of `parts`.
    pub fn new(policy: &'a Policy, cwd: &Path, parts: &[Part]) -> Self {
        let (folders, findings) = (vec![cwd.into()], Vec::new());
        let mut files = Self {
            policy,
            folders,
            is_lost: false,
            entries_left: MOST_ENTRIES,
            moves: 0,
            findings,
        };
        for Part { words, .. } in parts {
            let target = match (&*words[0].program(), &words[1..]) {
                ("cd", []) => Word::known("~"),
                ("cd" | "pushd", [target]) if !target.text.starts_with(['-', '+']) => {
                    target.clone()
                }
                ("cd" | "pushd" | "popd", _) => Word::unseen(Value::Unknown),
                _ => continue,
            };
            let found = if target.is_known() { files.paths(&target) } else { Vec::new() };
            if !found.is_empty() && found.iter().all(|folder| folder == cwd) {
                continue;
            }
            files.moves += 1;
            // The shell takes `..` back through a link, and the system does not.
            let mut found: Vec<_> = found.into_iter().flat_map(|it| [absolute(&it), it]).collect();
            found.dedup();
            files.findings.extend(found.iter().map(|folder| policy.path(folder, Access::Read)));
            if found.is_empty() || files.folders.len() + found.len() > MOST_FOLDERS {
                files.is_lost = true;
                files.findings.push(unknown(&target));
            } else {
                files.folders.extend(found);
            }
        }
        files
    }

    pub fn cwd(&self) -> &Path {
        &self.folders[0]
    }

    /// What `word` may name, with its wildcards left in.
    fn paths(&self, word: &Word) -> Vec<PathBuf> {
        let path = Path::new(&word.text);
        match self.policy.at_home(path).filter(|_| word.raw.starts_with('~')) {
            Some(path) => vec![path],
            None if path.is_absolute() => vec![path.into()],
            None => self.folders.iter().map(|folder| folder.join(path)).collect(),
        }
    }

    /// Judges an operand of `program`, or with none the target of a redirect.
    pub fn judge(&mut self, word: &Word, use_: Use, program: Option<&str>) {
        // Not `/dev/stdout` and its like, which open again whatever file stands behind them.
        if word.raw == "/dev/null" && (use_ == Use::Read || program.is_none_or(|it| it == "tee")) {
            return;
        }
        let access = use_.access();
        let guard = self.policy.path_rules(access).map(|it| it.rule()).find(|it| it.is_guard());
        let is_moved = self.moves > 0 && !word.raw.starts_with(['/', '~']);
        let removes = program.is_some_and(|name| among("rm rmdir", name));
        let mut paths = self.paths(word);
        let expanded = match word.value {
            Value::Known => Some(Vec::new()),
            Value::Glob => paths.iter().map(|path| self.expand(path)).collect(),
            _ => None,
        };
        let is_known = expanded.is_some() && !(is_moved && self.is_lost);
        paths.extend(expanded.into_iter().flatten().flatten());
        let subject = format!("the path {}", quoted(&word.text));
        self.findings.extend(guard.filter(|_| !is_known).map(|it| Finding::doubt(it, &subject)));
        // A rule for `grep` covers what `xargs` gives it, since the rule has no other use.
        let is_fed = word.is_fed() && access == Access::Read;
        let is_unsure = (access == Access::Write && (is_moved || !word.is_known()))
            || (is_moved && guard.is_some());
        if (!is_known && !is_fed) || is_unsure {
            self.findings.push(unknown(word));
        }
        let may_be_root = word.text.trim_end_matches('}').ends_with("HOME")
            || word.text.trim_end_matches('*').ends_with('/');
        let is_vital = |path: &PathBuf| {
            [absolute(path), resolved(path)].iter().any(|it| self.policy.is_vital(it))
        };
        if removes && if is_known { paths.iter().any(is_vital) } else { may_be_root } {
            let reason = format!("removing {} may take a vital folder", quoted(&word.text));
            self.findings.push(Finding::new(Standing::Asked, reason));
        }
        for path in paths {
            let finding = self.policy.path(&path, access);
            let is_guarded = matches!(finding.standing, Standing::Denied | Standing::Asked);
            // Whether a program may write is for its own rule, or the mode, to say.
            if program.is_none() || !matches!(finding.standing, Standing::Edit | Standing::Free) {
                self.findings.push(finding);
            }
            if program == Some("diff") && path.is_dir() {
                // It follows the links that it finds there.
                self.findings.push(unknown(word));
            }
            let descends = !matches!(use_, Use::List | Use::Write);
            if let Some(guard) = guard.filter(|_| descends && !is_guarded && path.is_dir()) {
                let finding = self.search(&path, use_, access, guard);
                self.findings.extend(finding);
            }
        }
    }

    /// Every path that `pattern` may expand to, and some more: `?` and `[…]` count as `*`.
    /// `None` if there are too many to look at, or one could be taken for a flag.
    fn expand(&mut self, pattern: &Path) -> Option<Vec<PathBuf>> {
        let mut found = vec![PathBuf::new()];
        for part in pattern {
            let text = part.to_string_lossy();
            if !text.contains(['*', '?', '[']) {
                found.iter_mut().for_each(|path| path.push(part));
                continue;
            }
            let class = text
                .split_once('[')
                .and_then(|(before, rest)| Some(format!("{before}*{}", rest.rsplit_once(']')?.1)));
            let wide = class.as_deref().unwrap_or(&text).replace('?', "*");
            for folder in std::mem::take(&mut found) {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                for name in entries.map(|entry| entry.file_name()).chain(["..".into()]) {
                    self.entries_left = self.entries_left.checked_sub(1)?;
                    let shown = name.to_string_lossy();
                    if wildcard(&wide, &shown) && (text.starts_with('.') || !shown.starts_with('.'))
                    {
                        found.push((!shown.starts_with('-')).then(|| folder.join(&name))?);
                    }
                }
            }
        }
        Some(found)
    }

    /// Looks in `folder` for a file that a deny or ask rule covers. `guard` is one such rule.
    fn search(
        &mut self,
        folder: &Path,
        use_: Use,
        access: Access,
        guard: &Rule,
    ) -> Option<Finding> {
        let (shown, real) = (absolute(folder), resolved(folder));
        let mut walk = ignore::WalkBuilder::new(&real);
        if use_ == Use::Search {
            walk.add_custom_ignore_filename(".rgignore");
        }
        for entry in walk.standard_filters(use_ == Use::Search).build() {
            let Some(left) = self.entries_left.checked_sub(1) else {
                let subject = format!("the large folder {}", quoted(&shown.to_string_lossy()));
                return Some(Finding::doubt(guard, &subject));
            };
            self.entries_left = left;
            let Ok(entry) = entry else { continue };
            let name = shown.join(entry.path().strip_prefix(&real).unwrap_or(entry.path()));
            let target = if entry.path_is_symlink() { resolved(&name) } else { entry.into_path() };
            let names = [name, target];
            if let Some(rule) = self.policy.path_guard(&names, access) {
                let file = quoted(&names[0].to_string_lossy());
                let reason = format!("the command may reach {file}, which is covered by {rule}");
                return Some(Finding { reason, ..Finding::doubt(rule, "") });
            }
        }
        None
    }
}

fn unknown(word: &Word) -> Finding {
    let reason = format!("what {} names is known only when the command runs", quoted(&word.text));
    Finding::new(Standing::Open, reason)
}
