//! Scratch trees, and the one that has every kind of file.

use std::path::PathBuf;

use ctxfold::workspace::{State, Workspace};

/// The folder of the full tree in which an agent starts.
pub const START: &str = "work/repo/apps/web";

pub struct Tree {
    pub root: PathBuf,
    _dir: tempfile::TempDir,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let tree = Self { root: dir.path().canonicalize().unwrap(), _dir: dir };
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    /// Every text in this tree starts with a word such as `MARK-root`, by which it is known.
    pub fn full() -> Self {
        let tree = Self::new(&[]);
        let root = tree.root.to_str().unwrap();
        let project =
            format!("{root}/work/repo").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        for file in format!("\n{}", include_str!("tree.txt")).split("\n== ").skip(1) {
            let (name, text) = file.split_once('\n').unwrap_or((file, ""));
            tree.write(&name.replace("PROJECT", &project), &(text.replace("ROOT", root) + "\n"));
        }
        tree
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// The workspace in `dir`, whose home and managed folders are in this tree.
    pub fn workspace(&self, dir: &str) -> Workspace {
        let mut workspace = Workspace::new(self.root.join(dir)).home(self.root.join("home"));
        workspace.places.managed = Some(self.root.join("managed"));
        workspace
    }
}

/// The marks in `text`, in order.
pub fn marks(text: &str) -> Vec<String> {
    let name = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '-').collect();
    text.split("MARK-").skip(1).map(name).collect()
}

pub fn loaded(state: &State) -> Vec<String> {
    state.loaded.iter().flat_map(|item| marks(&item.text)).collect()
}
