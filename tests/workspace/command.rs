use serde_json::{Value, json};

use crate::assert_holds;
use crate::tree::Tree;

/// The exit code, and all that was printed.
fn run(tree: &Tree, args: &str) -> (i32, String) {
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("ctxfold");
    command
        .current_dir(&tree.root)
        .env("HOME", tree.root.join("home"))
        .env_remove("CLAUDE_CONFIG_DIR");
    let output = command.args(args.split(' ')).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn shows_what_loads_and_holds_it_to_a_budget() {
    let tree = Tree::new(&[("app/CLAUDE.md", "one two three"), ("home/.claude/CLAUDE.md", "four")]);
    let report: Value = serde_json::from_str(&run(&tree, "workspace app --json").1).unwrap();
    assert_eq!(
        (&report["total_tokens"], &report["loaded"][0]["source"]),
        (&json!(4), &json!("user"))
    );
    assert_eq!(run(&tree, "workspace app --budget 3 --sources project").0, 0);
    let (code, text) = run(&tree, "workspace app --budget 3");
    assert_eq!(code, 1);
    assert_holds(&text, &["CLAUDE.md (3 tokens): move", "the budget is 3"]);
    assert_eq!(run(&tree, "workspace absent").0, 2);
}

#[cfg(unix)]
#[test]
fn servers_start_only_when_asked_and_secrets_never_show() {
    let script = r#"touch started; echo "$KEY" >&2
        read -r line; echo '{"id":0,"result":{}}'; read -r line
        read -r line; echo '{"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":"c"}}'
        read -r line; echo '{"id":2,"result":{"tools":[{"name":"b"}]}}'"#;
    let servers = json!({"mcpServers": {
        "good": {"command": "${NO_SUCH_VARIABLE:-sh}", "args": ["-c", script, "SECRET"], "env": {"KEY": "SECRET"}},
        "broken": {"command": "./SECRET"},
    }});
    let tree = Tree::new(&[
        (".mcp.json", &servers.to_string()),
        (".claude/settings.json", r#"{"env":{"KEY":"SECRET"}}"#),
        (".claude/settings.local.json", r#"{"env":{"KEY":"SECRET"#),
        ("home/.codex/config.toml", "key = SECRET"),
        ("CLAUDE.md", "@.mcp.json"),
    ]);
    let mut printed = ["workspace", "workspace --json", "workspace --agent codex"]
        .map(|args| run(&tree, args).1)
        .concat();
    assert!(!tree.root.join("started").exists());
    let measured = run(&tree, "workspace --json --start-servers").1;
    assert_eq!(serde_json::from_str::<Value>(&measured).unwrap()["servers"][0]["tools"], 2);
    assert_holds(&measured, &["server broken did not start"]);
    printed += &format!("{measured}{:?}", tree.workspace("").load());
    assert!(printed.contains("good") && !printed.contains("SECRET"), "{printed}");
}

#[test]
fn an_http_server_is_measured() {
    use std::io::{BufRead, BufReader, Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let tree =
        Tree::new(&[(".mcp.json", &json!({"mcpServers": {"web": {"url": url}}}).to_string())]);
    std::thread::spawn(move || {
        for stream in listener.incoming().take(3) {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let message: Value =
                serde_json::from_reader((&mut stream).take(length.unwrap())).unwrap();
            let tools = head.contains(&"mcp-session-id: s".into()).then(|| json!([{"name": "a"}]));
            let reply = json!({"id": message["id"], "result": {"tools": tools}});
            write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\nmcp-session-id: s\r\nconnection: close\r\n\r\ndata: {reply}\n\n"
            )
            .unwrap();
        }
    });
    let report: Value =
        serde_json::from_str(&run(&tree, "workspace --json --start-servers").1).unwrap();
    assert_eq!(report["servers"][0]["tools"], 1, "{report}");
}

#[test]
fn slices_and_maps_obey_deny_rules() {
    let tree = Tree::new(&[
        ("app/.claude/settings.json", r#"{"permissions":{"deny":["Read(./vault/**)"]}}"#),
        ("app/vault/keys.py", "def hidden(): pass"),
        ("app/main.py", "def shown(): pass"),
    ]);
    let (code, text) = run(&tree, "slice app/vault/keys.py --budget 100");
    assert!(code == 1 && text.contains("denied by Read(./vault/**)") && !text.contains("hidden"));
    for dir in [".", "app"] {
        let text = run(&tree, &format!("map {dir} --budget 500")).1;
        assert!(text.contains("shown") && !text.contains("keys"), "{text}");
    }
}

#[test]
fn fit_takes_a_workspace() {
    let request = r#"{"model":"gpt-4o","messages":[{"role":"user","content":"Go."}]}"#;
    let tree = Tree::new(&[("app/todo.md", "- [ ] Ship"), ("request.json", request)]);
    assert_holds(&run(&tree, "fit request.json --workspace app").1, &["- [ ] Ship"]);
    assert_eq!(run(&tree, "fit request.json --workspace absent").0, 2);
}
