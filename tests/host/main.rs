//! The agent host, against a strict scripted model.

mod command;
mod files;
mod long;
mod permissions;
mod replies;
#[path = "../../examples/scripted/mod.rs"]
mod scripted;
mod servers;
mod sessions;
mod shell;
mod subagents;

use std::path::PathBuf;
use std::sync::mpsc;

use ctxfold::gate::Mode;
use ctxfold::host::{Block, Init, McpServer, Message, Options, Outcome, System, Tool, query};
use ctxfold::{Format, Window};
use scripted::{Model, Step, call, calls, say};
use serde_json::{Value, json};

const FORMATS: [Format; 2] = [Format::Anthropic, Format::OpenAiChat];
const WINDOW: usize = 16_000;
const KEY: &str = "sk-test-0123456789abcdefghij";

/// A folder to work in, one for all else, and a model that says "Done." once it is out of steps.
struct Rig {
    cwd: PathBuf,
    home: PathBuf,
    model: Model,
    steps: mpsc::Sender<Step>,
    _root: tempfile::TempDir,
}

impl Rig {
    fn new(format: Format) -> Self {
        let root = tempfile::tempdir().unwrap();
        let [cwd, home] =
            ["project", "home"].map(|it| root.path().canonicalize().unwrap().join(it));
        [&cwd, &home].iter().for_each(|dir| std::fs::create_dir(dir).unwrap());
        let (steps, script) = mpsc::channel();
        let model =
            Model::start(format, WINDOW, move |_| script.try_recv().unwrap_or(say("Done.")));
        Self { cwd, home, model: model.unwrap(), steps, _root: root }
    }

    fn script(&self, steps: impl IntoIterator<Item = Step>) {
        steps.into_iter().for_each(|step| self.steps.send(step).unwrap());
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.cwd.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.cwd.join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.cwd.join(name).exists()
    }

    fn options(&self) -> Options {
        let (window, cwd) = (Window::new().budget(WINDOW), self.cwd.clone());
        Options { window, cwd, ..Options::new(self.model.client().key(KEY)) }
    }

    /// Options under which every call is allowed that no rule denies.
    fn free(&self) -> Options {
        Options { permission_mode: Some(Mode::BypassPermissions), ..self.options() }
    }

    /// Runs a query in which the model takes `steps`, and refuses nothing.
    fn run(&self, options: Options, steps: impl IntoIterator<Item = Step>) -> Ran {
        self.script(steps);
        let ran = Ran(query("Go.", options).unwrap().collect());
        assert_eq!(self.model.log().rejections, [""; 0]);
        ran
    }

    fn last_request(&self) -> Value {
        self.model.log().requests.last().unwrap().clone()
    }
}

/// All that a query streamed.
struct Ran(Vec<Message>);

impl Ran {
    fn init(&self) -> &Init {
        let Message::System(System::Init(init)) = &self.0[0] else { panic!("{:?}", self.0[0]) };
        init
    }

    fn outcome(&self) -> &Outcome {
        let Some(Message::Result(outcome)) = self.0.last() else { panic!("{:?}", self.0) };
        outcome
    }

    /// The text of each result, after `error: ` if it is one.
    fn results(&self) -> Vec<String> {
        let result = |message: &Message| {
            let Message::User { message, .. } = message else { return None };
            let Block::ToolResult { content, is_error, .. } = &message.content[0] else {
                return None;
            };
            let text = content.as_str().map_or(content.to_string(), Into::into);
            Some(if *is_error { format!("error: {text}") } else { text })
        };
        self.0.iter().filter_map(result).collect()
    }

    /// The subtype of each message, or else its type.
    fn kinds(&self) -> Vec<String> {
        let kind = |it: Value| it["subtype"].as_str().or(it["type"].as_str()).unwrap().into();
        self.0.iter().map(|message| kind(json!(message))).collect()
    }

    fn notices(&self) -> String {
        let notices = self.0.iter().filter_map(|message| match message {
            Message::System(System::Notice { text }) => Some(format!("{text}\n")),
            _ => None,
        });
        notices.collect()
    }
}

/// Asserts that each of `texts` holds its part.
#[track_caller]
fn assert_each(texts: &[String], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    for (text, part) in texts.iter().zip(parts) {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

fn serving(tools: impl IntoIterator<Item = Tool>, options: Options) -> Options {
    let server = McpServer::InProcess(tools.into_iter().collect());
    Options { mcp_servers: [("s".into(), server)].into(), ..options }
}

/// `mcp__s__echo` returns its arguments.
fn echo() -> Tool {
    Tool::new("echo", "Echo.", json!({}), |input: Value| Ok(input.to_string()))
}

fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

fn read(path: &str) -> Step {
    call("Read", json!({"file_path": path}))
}

fn write(path: &str, content: &str) -> Step {
    call("Write", json!({"file_path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Step {
    call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// Waits for what another process is about to do.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
    assert!((0..3000).any(|_| holds() || (pause(), false).1), "it never happened");
}

/// Waits until the process whose id is in `file` has ended.
#[track_caller]
fn assert_ends(rig: &Rig, file: &str) {
    let pid = rig.read(file).trim().parse::<u32>().unwrap().to_string();
    eventually(|| {
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid]).output();
        state.unwrap().stdout.trim_ascii().first().is_none_or(|&state| state == b'Z')
    });
}
