//! Any text can stand in each file of a workspace, and adding to the todo list loses none of it.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use ctxfold::Window;
use ctxfold::gate::{Call, Gate, Places};
use ctxfold::workspace::Workspace;

const FILES: [&str; 7] = [
    "todo.md",
    "CLAUDE.md",
    ".claude/rules/rule.md",
    ".claude/skills/skill/SKILL.md",
    ".claude/settings.json",
    ".mcp.json",
    "memory/note.md",
];

static DIR: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let dir = tempfile::tempdir().unwrap();
    FILES
        .iter()
        .for_each(|file| fs::create_dir_all(dir.path().join(file).parent().unwrap()).unwrap());
    dir
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    FILES.iter().for_each(|file| fs::write(DIR.path().join(file), text).unwrap());
    let workspace = Workspace::new(DIR.path());
    let window = Window::new().budget(1000).workspace(workspace.clone());
    window.fit(r#"{"messages":[{"role":"user","content":"Go"}]}"#).unwrap();
    let input = serde_json::json!({"file_path": "src/a.rs"});
    Gate::new(&Places::new(DIR.path()), false).decide(&Call::new("Edit", &input));
    if let Ok(path) = workspace.add_todo("Feed the heron") {
        let after = fs::read_to_string(path).unwrap();
        assert!(text.lines().all(|line| after.contains(line.trim())));
        let _ = workspace.tick_todo("Feed the heron");
    }
});
