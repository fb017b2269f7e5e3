//! What a person's answers leave on disk: trusted projects, and allow rules.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Places, Problem, read_json, replace, resolved, take_turn};

/// A user's record of the project folders that they trust.
#[derive(Clone, Debug)]
pub struct Trust(PathBuf);

impl Trust {
    /// The record in `~/.claude/ctxfold/trusted.json`. `None` without a home folder.
    pub fn of_user(places: &Places) -> Option<Self> {
        Some(Self(places.clone().with_user().claude_dir()?.join("ctxfold/trusted.json")))
    }

    /// The record in `file`, which should be where no project can write.
    pub fn at(file: impl Into<PathBuf>) -> Self {
        Self(file.into())
    }

    /// Whether `dir` itself is trusted. Trust does not pass to the folders in it.
    pub fn holds(&self, dir: &Path) -> bool {
        let record = read_json(&self.0).ok().flatten().unwrap_or_default();
        let (dirs, dir) = (record["trusted"].as_array(), resolved(dir));
        dirs.into_iter().flatten().filter_map(Value::as_str).any(|known| dir == Path::new(known))
    }

    /// Records `dir` as trusted.
    pub fn grant(&self, dir: &Path) -> Result<(), Problem> {
        let name = resolved(dir).into_os_string().into_string();
        append(&self.0, &["trusted"], &[name.map_err(|_| Problem::new(dir, "not UTF-8"))?])
    }
}

/// Adds allow rules to `file`, the local settings of the project in `dir`.
pub(super) fn save_rules(dir: &Path, file: &Path, rules: &[String]) -> Result<(), Problem> {
    // A project could ship a link to the user's own settings.
    if !resolved(file).starts_with(resolved(dir).join(".claude")) {
        return Err(Problem::new(file, "it links out of the project's .claude folder"));
    }
    append(file, &["permissions", "allow"], rules)
}

/// Adds to the list at `keys` in a JSON file. A file that cannot be read is left as it is.
fn append(file: &Path, keys: &[&str], items: &[String]) -> Result<(), Problem> {
    let (real, failed) = (resolved(file), |error: io::Error| Problem::new(file, error));
    let _turn = take_turn(&real).map_err(failed)?;
    let mut json = read_json(file)?.unwrap_or_else(|| json!({}));
    let slot = keys.iter().try_fold(&mut json, |parent, key| {
        (parent.is_object() || parent.is_null()).then(|| &mut parent[key])
    });
    let list = slot.and_then(|slot| {
        if slot.is_null() {
            *slot = json!([]);
        }
        slot.as_array_mut()
    });
    let list = list.ok_or_else(|| Problem::new(file, format!("{} is no list", keys.join("."))))?;
    for item in items {
        if !list.iter().any(|known| known == item) {
            list.push(json!(item));
        }
    }
    replace(&real, &format!("{json:#}\n")).map_err(failed)
}
