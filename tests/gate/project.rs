//! A scratch home with a project in it, and calls written as one line.

use std::path::{Path, PathBuf};

use ctxfold::gate::{Call, Decision, Gate, Places};
use serde_json::{Value, json};

const FILES: &str = "project/a.txt project/.env project/src/a.rs project/src/.env \
    project/secrets/key project/vendor/src/a.rs project/docs/a.md project/notes/n.md other/o.txt";
const LINKS: [(&str, &str); 5] = [
    ("to-env", ".env"),
    ("out", "../other"),
    ("src/docs", "../docs"),
    ("src/away", "../../other/new.txt"),
    ("notes/up", ".."),
];

pub struct Project {
    pub home: PathBuf,
    pub dir: PathBuf,
}

impl Project {
    pub fn in_home(home: &Path) -> Self {
        let home = home.canonicalize().unwrap();
        let project = Self { dir: home.join("project"), home };
        for file in FILES.split_whitespace() {
            project.write(&format!("../{file}"), "x\n");
        }
        for (link, target) in LINKS {
            std::os::unix::fs::symlink(target, project.dir.join(link)).unwrap();
        }
        project
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        let path = name.strip_prefix("../").map_or(self.dir.join(name), |it| self.home.join(it));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.to_string()).unwrap();
    }

    pub fn places(&self) -> Places {
        let mut places = Places::new(&self.dir).with_user();
        (places.home, places.managed) = (Some(self.home.clone()), Some(self.home.join("managed")));
        places
    }

    /// `Read PATH`, `Write PATH`, `Grep PATH`, an MCP tool's name, or else a shell command. `⏎` is
    /// a line break, and `HERE` the project's folder.
    pub fn call(&self, line: &str) -> (&'static str, Value) {
        let line = line.replace('⏎', "\n").replace("HERE", self.dir.to_str().unwrap());
        match line.split_once(' ').map(|(tool, path)| (tool, self.dir.join(path))) {
            Some(("Read", path)) => ("Read", json!({"file_path": path})),
            Some(("Write", path)) => ("Write", json!({"file_path": path, "content": "y"})),
            Some(("Grep", path)) => ("Grep", json!({"pattern": "x", "path": path})),
            _ if line.starts_with("mcp__") => (line.leak(), json!({})),
            _ => ("Bash", json!({"command": line})),
        }
    }

    pub fn decide(&self, gate: &Gate, line: &str) -> (Decision, String) {
        let (tool, input) = self.call(line);
        let verdict = gate.decide(&Call::new(tool, &input));
        (verdict.decision, verdict.reason)
    }
}

pub fn decision(name: &str) -> Decision {
    serde_json::from_value(json!(name)).expect(name)
}
