//! The MCP server, as a client sees it.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use ctxfold::tokens::{Counter, Tokenizer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::history::log;
use crate::http::ctxfold;
use crate::rig::{MESSAGES, Rig, steps};

/// A home folder with a project in it.
pub struct Home(pub TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        std::fs::create_dir(home.project()).unwrap();
        home
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    /// Writes a file, by its path from the project.
    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.project().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn server(&self) -> Server {
        Server::start(self.0.path(), &self.project())
    }
}

pub struct Server(Child, BufReader<ChildStdout>);

impl Server {
    pub fn start(home: &Path, dir: &Path) -> Self {
        let mut command = ctxfold(home);
        command.arg("mcp").current_dir(dir).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self(child, replies);
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        assert_eq!(server.ask("initialize", hello)["result"]["serverInfo"]["name"], "ctxfold");
        server.tell(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    fn tell(&mut self, message: Value) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.tell(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str(&self.1.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result =
            &self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"];
        let text = result["content"][0]["text"].as_str().unwrap().into();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}

/// The server ends when its input does.
impl Drop for Server {
    fn drop(&mut self) {
        assert!(self.0.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn the_definitions_total_under_800_tokens() {
    let tools = Home::new().server().ask("tools/list", json!({}))["result"]["tools"].take();
    let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["slice", "map", "recall", "todo", "memory"]);
    for tokenizer in Tokenizer::ALL {
        let tokens = tokenizer.count(&tools.to_string());
        println!("{}: {tokens}", tokenizer.name());
        assert!(tokens < 800);
    }
}

#[test]
fn slices_and_maps_the_project() {
    let home = Home::new();
    let code: String = (0..500).map(|n| format!("def step_{n}():\r\n    return {n}\r\n")).collect();
    home.write("src/steps.py", &format!("\u{feff}{code}"));
    let mut server = home.server();
    let asked = json!({"path": "src/steps.py", "query": "step_250", "budget": 200, "lines": null});
    let slice = server.call("slice", asked).unwrap();
    assert!(slice.contains("501\tdef step_250():\n") && Tokenizer::O200k.count(&slice) <= 200);
    let lines = server.call("slice", json!({"path": "src/steps.py", "lines": "800-801"})).unwrap();
    assert!(lines.contains("800\t    return 399\n"));
    assert!(server.call("map", json!({"query": "step_77"})).unwrap().contains("def step_77"));
    for (arguments, cause) in [
        (json!({}), "missing field `path`"),
        (json!({"path": "gone.py"}), "does not exist"),
        (json!({"path": "src"}), "not a regular file"),
        (json!({"path": "src/steps.py", "lines": "9-3"}), "not a range"),
    ] {
        assert!(server.call("slice", arguments).unwrap_err().contains(cause));
    }
    assert_eq!(server.ask("tools/call", json!({"name": "other"}))["error"]["code"], -32602);
}

#[cfg(unix)]
#[test]
fn stays_in_the_workspace_and_within_its_rules() {
    let home = Home::new();
    let deny = |rules: &[&str]| json!({"permissions": {"deny": rules}}).to_string();
    home.write(".claude/settings.json", &deny(&["Read(./secrets/**)", "Edit(todo.md)"]));
    home.write("../.claude/settings.json", &deny(&["Read(private.py)", "Edit(MEMORY.md)"]));
    home.write("open.py", "def shown(): pass\n");
    home.write(".claude/settings.local.json", r#"{"permissions":{"ask":["Read(asked.py)"]}}"#);
    let hidden = ["../outside.py", "secrets/keys.py", "src/private.py", "asked.py"];
    let files = hidden.map(|path| home.write(path, "def hidden(): pass\n"));
    std::os::unix::fs::symlink(&files[0], home.project().join("out.py")).unwrap();
    std::os::unix::fs::symlink(&files[1], home.project().join("in.py")).unwrap();
    let mut server = home.server();
    for path in hidden.into_iter().chain(["out.py", "in.py", files[0].to_str().unwrap()]) {
        assert!(server.call("slice", json!({"path": path})).is_err(), "{path}");
    }
    assert!(server.call("map", json!({"path": ".."})).is_err());
    assert!(!server.call("map", json!({"path": "secrets"})).unwrap_or_default().contains("keys"));
    let map = server.call("map", json!({})).unwrap();
    assert!(map.contains("shown") && !map.contains("hidden") && !map.contains("keys"), "{map}");
    for (tool, file) in [("todo", "todo.md"), ("memory", "MEMORY.md")] {
        assert!(server.call(tool, json!({"add": "One"})).is_err());
        assert!(!home.project().join(file).exists());
    }
}

#[test]
fn keeps_the_todo_list_and_the_memory_in_the_project() {
    let home = Home::new();
    let mut server = home.server();
    assert_eq!(server.call("todo", json!({})).unwrap(), "The todo list is empty.");
    server.call("todo", json!({"add": "Write the parser"})).unwrap();
    let list = server.call("todo", json!({"tick": "parser", "add": "Test it"})).unwrap();
    assert_eq!(list, "- [x] Write the parser\n- [ ] Test it");
    assert!(server.call("todo", json!({"tick": "lexer", "add": "Never"})).is_err());
    server.call("memory", json!({"add": "The port is 5433"})).unwrap();
    assert_eq!(server.call("memory", json!({})).unwrap(), "- The port is 5433");
    let read = |name| std::fs::read_to_string(home.project().join(name)).unwrap();
    assert_eq!((read("todo.md"), &*read("MEMORY.md")), (list + "\n", "- The port is 5433\n"));
}

#[test]
fn recalls_what_the_projects_own_proxy_folded() {
    let home = Home::new();
    let project = home.project();
    let rig =
        Rig::plain(&["--budget", "6k", "--one-user", "--workspace", project.to_str().unwrap()]);
    rig.post(MESSAGES, &steps(40));
    let folded = rig.last().text().to_owned();
    let handle = &folded.split_once(r#"handle=\""#).unwrap().1[..16];
    let mut server = Server::start(rig.home.path(), &project);
    assert_eq!(server.call("recall", json!({"handle": format!("{handle}.3")})), Ok(log(0, 20)));
}
