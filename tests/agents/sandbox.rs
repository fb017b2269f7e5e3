//! Runs a client with nothing but loopback, a scratch home and a scratch project.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::http::BINARY;

const INSIDE: &str = "CTXFOLD_TEST_IN_NAMESPACE";
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Ends a client that hangs.
const PATIENCE: &str = "400";

/// Runs the calling test again in a network namespace, and there runs `test`.
pub fn isolated(test: impl FnOnce(Sandbox)) {
    if std::env::var_os(INSIDE).is_some() {
        return test(Sandbox::new());
    }
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        r#"ip link set lo up && exec "$@""#,
        "sh",
    ]);
    command.arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    print!("{printed}{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && printed.contains(" 1 passed"));
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        std::fs::create_dir(sandbox.project()).unwrap();
        sandbox
    }

    pub fn home(&self) -> &Path {
        self.0.path()
    }

    pub fn project(&self) -> PathBuf {
        self.home().join("project")
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.project().join(name), text).unwrap();
    }

    pub fn claude(&self, url: &str, with_plugin: bool, prompts: &[&str]) -> String {
        let plugin = if with_plugin { format!("{ROOT}/plugin") } else { String::new() };
        self.run(
            &[&["node", &format!("{ROOT}/tests/agents/claude.mjs"), url, &plugin], prompts]
                .concat(),
        )
    }

    pub fn codex(&self, url: &str, prompt: &str) -> String {
        let codex = format!("{ROOT}/tests/clients/node_modules/.bin/codex");
        let provider = format!(
            r#"model_providers.mock={{name="mock",base_url="{url}/v1",wire_api="responses",env_key="MOCK_KEY"}}"#
        );
        let settings = ["-c", r#"model_provider="mock""#, "-c", &provider, prompt];
        self.run(&[&[&codex, "exec", "--skip-git-repo-check"][..], &settings].concat())
    }

    /// Runs a client in the project, and returns what it prints.
    pub fn run(&self, words: &[&str]) -> String {
        let built = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new("timeout");
        command.arg(PATIENCE).args(words).current_dir(self.project()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.home());
        command.env("PATH", format!("{built}:{}", std::env::var("PATH").unwrap()));
        // A key of its own keeps each run apart in a shared archive.
        let output =
            command.env("MOCK_KEY", format!("key-{}", fastrand::u64(..))).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        let end = &error[error.floor_char_boundary(error.len().saturating_sub(2000))..];
        assert!(output.status.success(), "{}: {end}", output.status);
        String::from_utf8(output.stdout).unwrap()
    }
}
