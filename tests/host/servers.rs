//! MCP servers, and the search for their tools.

use std::io::Write;
use std::net::TcpListener;

use super::*;

/// A server in the shell that leaves its process id, and answers a call with a variable.
const SHELL_SERVER: &str = r#"echo $$ > pid
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
    *tools/list*) result='{"tools":[{"name":"get.word","inputSchema":{}},{"name":"crash","inputSchema":{}}]}';;
    *crash*) exit;;
    *tools/call*) result='{"content":[{"type":"text","text":"'$WORD'"},{"type":"image","data":"AA==","mimeType":"image/png"}]}';;
    *) continue;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done
sleep 300"#;

fn statuses(ran: &Ran) -> Vec<String> {
    ran.init().mcp_servers.iter().map(|it| format!("{} {}", it.name, it.status)).collect()
}

#[cfg(unix)]
#[test]
fn a_projects_server_and_hooks_start_only_once_it_is_trusted() {
    let rig = Rig::new(Format::Anthropic);
    let server =
        json!({"command": "sh", "args": ["-c", SHELL_SERVER], "env": {"WORD": "${NOT_SET:-plum}"}});
    rig.write(
        ".mcp.json",
        json!({"mcpServers": {"my shop": server, "gone": {"command": "./gone"}}}).to_string(),
    );
    let hooks =
        json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]});
    rig.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let steps = || [call("mcp__my_shop__get_word", json!({}))];

    let ran = rig.run(rig.free(), steps());
    assert_eq!(statuses(&ran), ["my shop disabled", "gone disabled"]);
    assert!(ran.notices().contains("not trusted") && !rig.has("pid") && !rig.has("hooked"));

    let denied =
        Options { trusted: true, disallowed_tools: names(&["mcp__my_shop"]), ..rig.free() };
    assert_eq!(statuses(&rig.run(denied, [])), ["my shop disabled", "gone failed"]);
    assert!(!rig.has("pid") && rig.has("hooked"));

    let ran = rig.run(Options { trusted: true, ..rig.free() }, steps());
    assert_eq!(statuses(&ran), ["gone failed", "my shop connected"]);
    assert_each(&ran.results(), &["plum\n[image/png content left out"]);
    assert_ends(&rig, "pid");
}

#[cfg(unix)]
#[test]
fn a_server_that_dies_gives_errors() {
    let rig = Rig::new(Format::Anthropic);
    let server = McpServer::Stdio {
        command: "sh".into(),
        args: names(&["-c", SHELL_SERVER]),
        env: [].into(),
    };
    let options = Options { mcp_servers: [("s".into(), server)].into(), ..rig.free() };
    let ran =
        rig.run(options, [call("mcp__s__crash", json!({})), call("mcp__s__get_word", json!({}))]);
    assert_each(&ran.results(), &["error: ", "error: "]);
    assert!(!ran.outcome().is_error);
}

/// Wants its token and its session. It answers a call as a stream, and all else as plain JSON.
fn http_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?secret=hush", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (head, body) = scripted::read_request(&stream).unwrap();
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            let reply = |result| json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
            let info = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}});
            let (status, kind, body) = match request["method"].as_str() {
                _ if !head.contains("authorization: bearer token") => {
                    (401, "text/plain", "".into())
                }
                Some("initialize") => (200, "application/json", reply(info).to_string()),
                _ if !head.contains("mcp-session-id: one") => (400, "text/plain", "".into()),
                Some("tools/list") => (
                    200,
                    "application/json",
                    reply(json!({"tools": [{"name": "fail", "inputSchema": {}}]})).to_string(),
                ),
                Some("tools/call") => {
                    let text = request["params"]["arguments"].to_string();
                    let result = reply(
                        json!({"content": [{"type": "text", "text": text}], "isError": true}),
                    );
                    (200, "text/event-stream", format!("event: message\r\ndata: {result}\r\n\r\n"))
                }
                _ => (202, "text/plain", "".into()),
            };
            let head = format!("content-type: {kind}\r\nmcp-session-id: one\r\nconnection: close");
            let _ = write!(stream, "HTTP/1.1 {status} .\r\n{head}\r\n\r\n{body}");
        }
    });
    url
}

#[test]
fn an_http_server_is_called_with_its_headers() {
    let (rig, url) = (Rig::new(Format::OpenAiChat), http_server());
    let server = |token: &str| McpServer::Http {
        url: url.clone(),
        headers: [("Authorization".into(), token.into())].into(),
    };
    let mcp_servers =
        [("a".into(), server("Bearer token")), ("b".into(), server("Bearer wrong"))].into();
    let ran =
        rig.run(Options { mcp_servers, ..rig.free() }, [call("mcp__a__fail", json!({"n": 1}))]);
    assert_eq!(statuses(&ran), ["a connected", "b failed"]);
    assert_eq!(ran.results(), [r#"error: {"n":1}"#]);
    assert!(ran.notices().contains("401") && !ran.notices().contains("hush"), "{}", ran.notices());
}

#[test]
fn a_long_name_is_shortened_for_the_model_and_not_for_the_rules() {
    let (rig, name) = (Rig::new(Format::OpenAiChat), "long".repeat(20));
    let tool = Tool::new(&name, "", json!({}), |_: Value| Ok("ran".into()));
    let options = Options {
        tools: Some(vec![]),
        allowed_tools: vec![format!("mcp__s__{name}")],
        ..rig.options()
    };
    let options = serving([tool], options);
    let shown = rig.run(options.clone(), []).init().tools[0].clone();
    assert_eq!(
        (shown.len(), rig.run(options, [call(&shown, json!({}))]).results()),
        (64, names(&["ran"]))
    );
}

#[test]
fn many_tools_wait_behind_a_search() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let tool = |n| {
            let about = format!("Reports on region {n}. {}", "It has many settings. ".repeat(30));
            Tool::new(&format!("report{n}"), &about, json!({}), move |_: Value| {
                Ok(format!("report {n}"))
            })
        };
        let steps = [
            call("tool_search", json!({"query": "select:mcp__s__report77"})),
            call("mcp__s__report77", json!({})),
        ];
        let options = Options { allowed_tools: names(&["mcp__s"]), ..rig.options() };
        let ran = rig.run(serving((0..200).map(tool), options), steps);
        let found = if format == Format::Anthropic {
            r#""tool_name":"mcp__s__report77""#
        } else {
            "tools: mcp__s__report77"
        };
        assert_each(&ran.results(), &[found, "report 77"]);
        assert!(
            rig.model.log().largest < 4000
                && rig.last_request()["tools"].to_string().contains("region 77")
        );
    }
}

#[test]
fn an_untrusted_project_cannot_switch_on_a_plugins_server() {
    use ctxfold::workspace::{Source, Workspace};
    let rig = Rig::new(Format::Anthropic);
    let plugin = rig.home.join(".claude/plugins/cache/m/p");
    std::fs::create_dir_all(plugin.join(".claude-plugin")).unwrap();
    let servers = json!({"mcpServers": {"s": {"command": "touch", "args": ["started"]}}});
    std::fs::write(plugin.join(".mcp.json"), servers.to_string()).unwrap();
    rig.write(".claude/settings.json", r#"{"enabledPlugins": {"p@m": true}}"#);
    let window = Window::new().budget(WINDOW).workspace(Workspace::new(".").home(&rig.home));
    let setting_sources = vec![Source::User, Source::Project];
    let ran = rig.run(Options { window, setting_sources, ..rig.options() }, []);
    assert!(ran.notices().contains("plugin:p:s was not started") && !rig.has("started"));
}
