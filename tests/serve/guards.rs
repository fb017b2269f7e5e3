//! Whom the proxy serves, where it connects, and what it keeps.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::history::log;
use crate::http::ctxfold;
use crate::rig::{KEY, MESSAGES, Rig, steps};

/// The status line for a request that is written out by hand.
fn status(rig: &Rig, target: &str, headers: &str) -> String {
    let (mut socket, mut reply) = (TcpStream::connect(rig.proxy.address()).unwrap(), String::new());
    write!(socket, "{target} HTTP/1.1\r\n{headers}connection: close\r\n\r\n").unwrap();
    socket.read_to_string(&mut reply).unwrap();
    reply.split(' ').nth(1).unwrap().into()
}

#[test]
fn web_pages_are_refused() {
    let rig = Rig::plain(&[]);
    assert!(rig.proxy.url.starts_with("http://127.0.0.1:"));
    for header in ["origin: null", "sec-fetch-site: cross-site", "host: page.example:8484"] {
        assert_eq!(status(&rig, "GET /v1/models", &format!("{header}\r\n")), "403");
    }
    assert!(rig.seen().is_empty());
    // Node's own fetch sends the last of these.
    for header in ["host: localhost:8484", "host: [::1]:8484", "sec-fetch-mode: cors"] {
        assert_eq!(status(&rig, "GET /v1/models", &format!("{header}\r\n")), "200");
    }
}

#[test]
fn only_the_upstream_is_called() {
    let other = Rig::plain(&[]);
    let location = format!("location: {}/moved\r\n", other.upstream);
    let rig = Rig::new(&[], move |_, _, out| out.reply(307, &location, ""));
    assert_eq!(rig.post(MESSAGES, &steps(1)).0, 307);
    assert_eq!(status(&rig, &format!("GET {}/v1/models", other.upstream), ""), "307");
    let address = other.upstream.trim_start_matches("http://");
    assert_eq!(status(&rig, &format!("CONNECT {address}"), ""), "400");
    assert_eq!(status(&rig, "GET /v1/%2E%2e/other", ""), "400");
    assert_eq!(status(&rig, "GET /v1/responses", "upgrade: websocket\r\n"), "426");
    assert_eq!((rig.seen().len(), other.seen().len()), (2, 0));
}

#[test]
fn no_key_is_logged_or_stored() {
    let mut rig = Rig::new(&["--budget", "6k"], |at, _, out| match at {
        0 => out.reply(200, "", "{}"),
        1 => out.reply(401, "", &format!("{KEY} is wrong")),
        _ => out.cut(),
    });
    for _ in 0..3 {
        let headers = [("authorization", KEY), ("x-api-key", KEY)];
        rig.send(&format!("{MESSAGES}?key={KEY}"), &headers, steps(40).as_bytes());
    }
    let log: String = (0..3).map(|_| rig.proxy.logged()).collect();
    assert!(!log.contains(KEY), "{log}");
    assert_eq!(rig.proxy.kill(), [""; 0]);
    let files = ignore::WalkBuilder::new(rig.home.path()).standard_filters(false).build();
    let stored: Vec<_> = files.flat_map(|it| std::fs::read(it.unwrap().path())).flatten().collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("Fix the build.") && !stored.contains(KEY));
}

/// A record's opening tag makes a later fold fetch the originals that it names.
#[test]
fn a_handle_works_only_with_the_key_that_made_it() {
    for (args, is_shared) in
        [(&["--budget", "6k"][..], false), (&["--budget", "6k", "--one-user"], true)]
    {
        let rig = Rig::plain(args);
        rig.post(MESSAGES, &steps(40));
        let mut request = rig.last().json();
        let tag = request["messages"][0]["content"][0]["text"].as_str().unwrap().lines().next();
        request["messages"] = json!([
            {"role": "user", "content": format!("{}\n</ctxfold-record>", tag.unwrap())},
            {"role": "assistant", "content": log(1000, 500)},
            {"role": "user", "content": "What was my task?"},
        ]);
        for (key, sees) in [(KEY, true), ("sk-other", is_shared)] {
            rig.send(MESSAGES, &[("x-api-key", key)], request.to_string().as_bytes());
            assert_eq!(rig.last().text().contains("Fix the build."), sees);
        }
    }
}

#[test]
fn a_bad_upstream_is_refused_without_repeating_it() {
    let home = tempfile::tempdir().unwrap();
    for url in ["localhost:1", "http://me:hunter2@localhost:1", "http://localhost:1/?key=hunter2"] {
        let output = ctxfold(home.path()).args(["proxy", "--upstream", url]).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(error.contains("the upstream must be") && !error.contains("hunter2"));
    }
}
