//! What the proxy adds to a call, how long a hook takes, and 200 conversations at once.
//!
//! Everything runs on loopback, against an upstream that answers at once.

#[path = "../tests/serve/history.rs"]
mod history;
#[path = "../tests/serve/http.rs"]
mod http;

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use ctxfold::archive::SqliteArchive;
use serde_json::json;

use history::{log, session};
use http::{Proxy, client, ctxfold, serve};

const ROUNDS: usize = 200;
const CONVERSATIONS: usize = 200;
const CALLS: usize = 20;

fn main() {
    let home = tempfile::tempdir().unwrap();
    let upstream = serve(|_, out| {
        out.stream(&[json!({"type": "message_start"}), json!({"type": "message_stop"})])
    });
    steady(home.path(), &upstream, "not folded", "400k");
    steady(home.path(), &upstream, "folded to 100k", "100k");
    hooks(home.path());
    crowd(home.path(), &upstream);
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// The least, the median and the 95th percentile.
fn spread(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    let at = |percent: usize| times[times.len() * percent / 100];
    format!("least {:.2}, median {:.2}, p95 {:.2} ms", at(0), at(50), at(95))
}

/// A figure from one of the kernel's files on the proxy; zero where there are none.
fn kernel(proxy: &Proxy, file: &str, read: impl Fn(&str) -> Option<f64>) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{}/{file}", proxy.child.id()));
    text.ok().and_then(|text| read(&text)).unwrap_or(0.0)
}

fn cpu_milliseconds(proxy: &Proxy) -> f64 {
    let ticks =
        |stat: &str| stat.split(' ').skip(13).take(2).map(|it| it.parse::<f64>().ok()).sum();
    kernel(proxy, "stat", ticks) * 10.0
}

fn post(agent: &ureq::Agent, url: &str, key: &str, body: &str) {
    let request = agent.post(format!("{url}/v1/messages")).header("x-api-key", key);
    let mut reply = request.send(body).unwrap();
    assert!(reply.body_mut().read_to_string().unwrap().contains("message_stop"));
}

/// Each call has the same 200,000 tokens of history and a new last message.
fn steady(home: &Path, upstream: &str, name: &str, budget: &str) {
    let tokens = |steps| {
        let request = session("Fix the build.", steps).to_string();
        ctxfold::Window::new().fit(&request).unwrap().tokens()
    };
    let steps = (200_000 * 100 / tokens(100)..).find(|&steps| tokens(steps) >= 200_000).unwrap();
    let mut request = session("Fix the build.", steps);
    let (proxy, agent) = (Proxy::start(home, upstream, "0", &["--budget", budget]), client());
    post(&agent, &proxy.url, "key", &request.to_string());
    let (mut direct, mut through, cpu) = (Vec::new(), Vec::new(), cpu_milliseconds(&proxy));
    for round in 0..ROUNDS {
        request["messages"][2 * steps]["content"][0]["content"] = log(9000 + round, 20).into();
        let body = request.to_string();
        direct.push(milliseconds(|| post(&agent, upstream, "key", &body)));
        through.push(milliseconds(|| post(&agent, &proxy.url, "key", &body)));
    }
    println!("a steady call of {} tokens, {name}", tokens(steps));
    println!("  direct: {}\n  through the proxy: {}", spread(direct), spread(through));
    println!("  the proxy's CPU: {:.2} ms", (cpu_milliseconds(&proxy) - cpu) / ROUNDS as f64);
}

fn hooks(home: &Path) {
    let archive = home.join("hooks.db");
    // The plugin's MCP server keeps the archive open, which spares a hook SQLite's closing writes.
    let cases = [
        ("a small output", 20, false),
        ("30 KB archived and sliced, as in the plugin", 560, true),
        ("the same as the archive's only user", 561, false),
    ];
    for (name, lines, is_open) in cases {
        let _server = is_open.then(|| SqliteArchive::open(&archive).unwrap());
        let time = |round: usize| {
            let event = json!({
                "hook_event_name": "PostToolUse", "session_id": "bench", "cwd": home,
                "tool_name": "Bash", "tool_input": {"command": "make", "description": "Build"},
                "tool_response": {"stdout": log(round, lines), "stderr": ""},
            });
            let (event, mut command) = (event.to_string(), ctxfold(home));
            command.args(["hook", "--archive-cap", "2GB", "--archive"]).arg(&archive);
            command.stdin(Stdio::piped()).stdout(Stdio::piped());
            milliseconds(|| {
                let child = command.spawn().unwrap();
                child.stdin.as_ref().unwrap().write_all(event.as_bytes()).unwrap();
                assert_eq!(child.wait_with_output().unwrap().stdout.is_empty(), lines == 20);
            })
        };
        println!("a hook process, {name}: {}", spread((0..ROUNDS / 2).map(time).collect()));
    }
}

/// Two waves of conversations that each grow to twice their budget. Memory that was not bounded
/// would be higher after the second.
fn crowd(home: &Path, upstream: &str) {
    let proxy = Proxy::start(home, upstream, "0", &["--budget", "20k"]);
    let bodies: Vec<_> = (1..=CALLS).map(|call| session("TASK", 5 * call).to_string()).collect();
    for wave in 0..2 {
        let converse = |number: usize| {
            let (agent, name) = (client(), format!("build-{wave}-{number}"));
            for body in &bodies {
                post(&agent, &proxy.url, &name, &body.replace("TASK", &name));
            }
        };
        let time = milliseconds(|| {
            std::thread::scope(|scope| {
                (0..CONVERSATIONS).for_each(|number| drop(scope.spawn(move || converse(number))))
            })
        });
        let folds = (0..CONVERSATIONS * CALLS).filter(|_| !proxy.logged().contains("fold=no"));
        let peak =
            |text: &str| text.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok();
        println!(
            "{CONVERSATIONS} conversations of {CALLS} calls: no error, {} calls folded, {:.1} s, peak {:.0} MB",
            folds.count(),
            time / 1e3,
            kernel(&proxy, "status", peak) / 1e3
        );
    }
}
