//! Each client's long task through the proxy.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::history::log;
use crate::http::{self, Proxy};
use crate::mock::{Mock, Move, list};
use crate::sandbox::{Sandbox, isolated};
use crate::{anthropic, responses};

const STEPS: usize = 150;
const WINDOW: usize = 48_000;
const BUDGET: &str = "44k";
const TASK: &str = "Read the job logs, one after another.";
const DONE: &str = "All of the logs are read.";

#[derive(Clone, Copy, PartialEq)]
enum Client {
    Claude,
    Codex,
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Steady,
    /// The proxy is killed during the first call of the second fold, and again at call 100.
    Killed,
    Replicas,
}

fn write_logs(sandbox: &Sandbox) {
    for step in 0..STEPS {
        let text = log(step, 20 + step * 7 % 40) + &format!("end of file {step}.\n");
        sandbox.write(&format!("{step}.log"), &text);
    }
}

fn script(client: Client, sandbox: &Sandbox) -> impl Fn(usize, &Value) -> Move + use<> {
    let project = sandbox.project();
    move |step, _| match (client, format!("cat {step}.log")) {
        _ if step == STEPS => Move::Say(DONE),
        (Client::Codex, cat) if step % 10 == 0 => {
            let run = json!({"cmd": cat, "login": false});
            Move::Call(step, "exec", format!("text(await tools.exec_command({run}))").into())
        }
        // Codex starts a sandbox for each command, which is slow, and has no tool that reads.
        (Client::Codex, _) => {
            let rows = 20 + step * 7 % 40;
            let line = format!(
                "`job {step}.${{n}}: the queue handed ${{n * 7919 % 9973}} rows to the shard`"
            );
            let lines = format!("Array.from({{length: {rows}}}, (_, n) => {line}).join('\\n')");
            Move::Call(step, "exec", format!("text({lines} + '\\nend of file {step}.')").into())
        }
        (_, cat) if step % 10 == 0 => Move::Call(step, "Bash", json!({"command": cat})),
        _ => Move::Call(step, "Read", json!({"file_path": project.join(format!("{step}.log"))})),
    }
}

/// A server that hands each request to the next of `replicas`.
fn take_turns(replicas: Vec<String>) -> String {
    let turn = AtomicUsize::new(0);
    http::serve(move |seen, out| {
        let replica = &replicas[turn.fetch_add(1, Ordering::Relaxed) % replicas.len()];
        let request = ureq::http::Request::builder().method(&*seen.method);
        let request = seen.headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let request = request.uri(format!("{replica}{}", seen.path)).body(&seen.body[..]).unwrap();
        let (head, mut body) = http::client().run(request).unwrap().into_parts();
        let kind = format!("content-type: {}\r\n", body.mime_type().unwrap_or("text/plain"));
        out.reply(head.status.as_u16(), &kind, &body.read_to_string().unwrap());
    })
}

fn long_task(client: Client, setting: Setting, sandbox: Sandbox) {
    write_logs(&sandbox);
    let mut args = vec!["--budget".to_owned(), BUDGET.into()];
    if cfg!(feature = "postgres") && setting == Setting::Replicas {
        args.extend(["--archive".into(), std::env::var("CTXFOLD_TEST_POSTGRES").unwrap()]);
    }
    let home = sandbox.home().to_owned();
    let start = move |upstream: &str, listen: &str| {
        Proxy::start(&home, upstream, listen, &args.iter().map(|it| &**it).collect::<Vec<_>>())
    };
    let (mock, proxies) =
        (Arc::new(Mutex::new(Mock::new(WINDOW))), Arc::new(Mutex::new(Vec::<Proxy>::new())));
    let upstream = http::serve({
        let (mock, proxies, start) = (mock.clone(), proxies.clone(), start.clone());
        let script = script(client, &sandbox);
        move |seen, out| {
            let (mut mock, mut proxies) = (mock.lock().unwrap(), proxies.lock().unwrap());
            let is_due = match proxies.len() {
                1 => mock.folds == 1 && seen.body.len() < mock.last_bytes,
                count => count == 2 && mock.requests >= 100,
            };
            if setting == Setting::Killed && is_due {
                let last = proxies.last_mut().unwrap();
                last.kill();
                let next =
                    start(&format!("http://{}", out.0.local_addr().unwrap()), last.address());
                return proxies.push(next);
            }
            mock.last_bytes = seen.body.len();
            match client {
                Client::Claude => anthropic::answer(&mut mock, &seen, out, &script),
                Client::Codex => responses::answer(&mut mock, &seen, out, &script),
            }
        }
    });
    let count = if setting == Setting::Replicas { 2 } else { 1 };
    proxies.lock().unwrap().extend((0..count).map(|_| start(&upstream, "0")));
    let mut urls: Vec<_> = proxies.lock().unwrap().iter().map(|it| it.url.clone()).collect();
    let url = if count == 1 { urls.remove(0) } else { take_turns(urls) };
    let said = std::panic::catch_unwind(|| match client {
        Client::Claude => sandbox.claude(&url, false, &[TASK]),
        Client::Codex => sandbox.codex(&url, TASK),
    });

    let logs: Vec<_> = proxies.lock().unwrap().iter_mut().map(Proxy::kill).collect();
    let mock = mock.lock().unwrap();
    println!(
        "{} requests, {} folds, largest {}, cache share {:.3}, thinking kept and dropped {:?}",
        mock.requests,
        mock.folds,
        mock.largest,
        mock.cache_share(),
        mock.thinking
    );
    assert_eq!(mock.rejections, [""; 0], "{logs:#?}");
    assert!(said.unwrap().contains(DONE));
    assert_eq!(mock.answered.len(), STEPS);
    assert!(mock.folds >= 5 && mock.cache_share() >= 0.9);
    assert!(mock.thinking.0 > STEPS && mock.thinking.1 == 0);
    let fitted = |log: &Vec<String>| log.iter().filter(|line| line.contains(" fold=")).count();
    match setting {
        Setting::Steady => assert_eq!(fitted(&logs[0]), mock.requests),
        Setting::Killed => assert_eq!(logs.len(), 3),
        Setting::Replicas => assert!(logs.iter().all(|log| fitted(log) >= STEPS / 2)),
    }
}

macro_rules! long_tasks {
    ($($name:ident: $client:ident, $setting:ident;)*) => {$(
        #[test]
        fn $name() {
            isolated(|sandbox| long_task(Client::$client, Setting::$setting, sandbox));
        }
    )*};
}

long_tasks! {
    claude_steady: Claude, Steady;
    claude_killed: Claude, Killed;
    claude_replicas: Claude, Replicas;
    codex_steady: Codex, Steady;
    codex_killed: Codex, Killed;
    codex_replicas: Codex, Replicas;
}

#[test]
fn claude_compacts_when_its_body_nears_the_limit() {
    const LAST: usize = 60;
    isolated(|sandbox| {
        write_logs(&sandbox);
        let (mock, read) =
            (Arc::new(Mutex::new(Mock::new(WINDOW))), script(Client::Claude, &sandbox));
        let shared = mock.clone();
        let upstream = http::serve(move |seen, out| {
            let mut mock = shared.lock().unwrap();
            let reached = mock.answered.len();
            anthropic::answer(&mut mock, &seen, out, |step, request| {
                let asked = list(&request["messages"]).iter().rfind(|it| it["role"] == "user");
                match step.max(reached) {
                    _ if asked.unwrap().to_string().contains("create a detailed summary") => {
                        Move::Say("<summary>Some logs are read.</summary>")
                    }
                    LAST => Move::Say(DONE),
                    step => read(step, request),
                }
            });
        });
        let args = ["--budget", BUDGET, "--max-body", "220KB"];
        let mut proxy = Proxy::start(sandbox.home(), &upstream, "0", &args);
        let said = sandbox.claude(&proxy.url, false, &[TASK]);
        let (log, mock) = (proxy.kill(), mock.lock().unwrap());
        assert!(said.contains(DONE));
        let refused = log.iter().position(|line| line.contains("nears the limit")).unwrap();
        let [summarising, next, ..] = &log[refused + 1..] else { panic!("{log:#?}") };
        assert!(summarising.contains(" 200 ") && !summarising.contains("fold=no"), "{log:#?}");
        let size = next.split_once(" in=").unwrap().1.split(' ').next().unwrap();
        assert!(size.parse::<usize>().unwrap() < 28_000 && next.contains("fold=no"), "{log:#?}");
        // Claude Code keeps its last turn's thinking under the summary, with a proxy or without.
        assert_eq!(mock.rejections.len(), usize::from(next.contains(" 400 ")));
        assert!(mock.rejections.iter().all(|it| it.contains("signature")));
    });
}
