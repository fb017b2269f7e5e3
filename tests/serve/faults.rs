//! Upstreams that refuse or break, and clients that leave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};

use ctxfold::Format;
use serde_json::{Value, json};

use crate::http::{PATIENCE, event};
use crate::rig::{MESSAGES, ROUTES, Rig, request, steps};

const TOO_LONG: [&str; 4] = [
    r#"{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 9000 tokens > 6000 maximum"}}"#,
    r#"{"error":{"code":"context_length_exceeded","message":"This model's maximum context length is 6000 tokens"}}"#,
    r#"{"error":{"code":"context_length_exceeded","message":"Your input exceeds the context window"}}"#,
    r#"{"error":{"status":"INVALID_ARGUMENT","message":"The input token count (9000) exceeds the maximum number of tokens allowed (6000)"}}"#,
];

fn typed(kind: &str) -> Value {
    json!({"type": kind})
}

#[test]
fn errors_come_back_unchanged_and_are_not_retried() {
    let (statuses, body) =
        ([429, 400, 401, 500, 529], "{\"error\": {\"message\": \"slow down\"}}\n");
    let headers = "retry-after: 7\r\nx-should-retry: true\r\n";
    let rig = Rig::new(&[], move |at, _, out| out.reply(statuses[at], headers, body));
    for (at, status) in statuses.into_iter().enumerate() {
        let mut reply = rig.send(MESSAGES, &[], steps(1).as_bytes());
        assert_eq!(reply.status(), status);
        assert_eq!(reply.headers()["retry-after"], "7");
        assert_eq!(reply.body_mut().read_to_string().unwrap(), body);
        assert_eq!(rig.seen().len(), at + 1);
    }
}

#[test]
fn an_overflow_is_refitted_and_remembered() {
    for ((format, path, model), error) in ROUTES.into_iter().zip(TOO_LONG) {
        let rig = Rig::new(&["--budget", "20k"], move |at, _, out| match at {
            0 => out.reply(400, "", error),
            _ => out.reply(200, "", "{}"),
        });
        assert_eq!(rig.post(path, &request(format, model, 20)), (200, "{}".into()));
        assert!(rig.proxy.logged().contains("refitted"));
        rig.post(path, &request(format, model, 21));
        let sizes: Vec<_> = rig.seen().iter().map(|seen| seen.body.len()).collect();
        assert!(matches!(sizes[..], [first, second, next] if second < next && next < first));
    }
}

#[test]
fn a_second_overflow_is_the_clients() {
    let rig = Rig::new(&["--budget", "20k"], |_, _, out| out.reply(400, "", TOO_LONG[0]));
    assert_eq!(rig.post(MESSAGES, &steps(20)), (400, TOO_LONG[0].into()));
    assert_eq!(rig.seen().len(), 2);
}

#[test]
fn an_overflow_inside_a_stream_is_refitted() {
    let error: Value = serde_json::from_str(TOO_LONG[2]).unwrap();
    let refused =
        [typed("response.created"), json!({"type": "response.failed", "response": error})];
    let answered = [typed("response.created"), typed("response.completed")];
    let text = |events: &[Value]| events.iter().map(event).collect::<String>();
    let spliced = event(&refused[0]) + &text(&answered);
    for (second, expected) in [(Some(answered), spliced), (None, text(&refused))] {
        let refused = refused.clone();
        let rig = Rig::new(&["--budget", "20k"], move |at, _, out| match (at, &second) {
            (0, _) => out.stream(&refused),
            (_, Some(events)) => out.stream(events),
            (_, None) => out.reply(429, "", "{}"),
        });
        let request = request(Format::OpenAiResponses, "gpt-4o", 20);
        assert_eq!(rig.post("/v1/responses", &request), (200, expected));
        assert!(rig.seen()[1].body.len() < rig.seen()[0].body.len());
    }
}

#[test]
fn each_event_arrives_before_the_next_is_sent() {
    let events = [event(&typed("response.created")), ": ping\n\n".into(), event(&typed("delta"))];
    for (format, path, model) in ROUTES {
        let ((arrived, waits), sent) = (mpsc::channel(), events.clone());
        let waits = Mutex::new(waits);
        let rig = Rig::new(&[], move |_, _, out| {
            out.open_stream();
            for event in &sent {
                out.piece(event);
                waits.lock().unwrap().recv_timeout(PATIENCE).unwrap()
            }
            out.piece("");
        });
        let reply = rig.send(path, &[], request(format, model, 1).as_bytes());
        let mut body = reply.into_body().into_reader();
        for event in &events {
            let mut read = vec![0; event.len()];
            body.read_exact(&mut read).unwrap();
            assert_eq!(read, event.as_bytes());
            arrived.send(()).unwrap();
        }
        assert_eq!(body.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn a_cut_stream_is_cut_for_the_client_too() {
    let sent = event(&typed("response.created")) + "event: delta\ndata: {\"ty";
    for (format, path, model) in ROUTES {
        let piece = sent.clone();
        let rig = Rig::new(&[], move |_, _, out| {
            out.open_stream();
            out.piece(&piece);
            out.cut();
        });
        let (reply, mut read) = (rig.send(path, &[], request(format, model, 1).as_bytes()), vec![]);
        assert!(reply.into_body().into_reader().read_to_end(&mut read).is_err());
        assert_eq!(read, sent.as_bytes());
        assert!(rig.proxy.logged().contains("the upstream cut its reply short"));
    }
}

#[test]
fn an_upstream_that_does_not_answer_gives_502() {
    let rig = Rig::new(&[], |at, _, out| if at == 0 { out.cut() } else { out.reply(200, "", "") });
    let (status, body) = rig.post(MESSAGES, &steps(1));
    assert!(status == 502 && body.contains("api_error"), "{body}");
    assert_eq!(rig.post(MESSAGES, &steps(1)).0, 200);
}

#[test]
fn a_client_that_hangs_up_ends_the_upstreams_call() {
    for has_begun in [false, true] {
        let (tell, told) = mpsc::channel();
        let rig = Rig::new(&[], move |at, _, out| {
            if at > 0 {
                return out.reply(200, "", "{}");
            }
            if has_begun {
                out.open_stream();
                out.piece(": ping\n\n");
            }
            tell.send("waiting").unwrap();
            let _ = out.0.read(&mut [0]);
            tell.send("closed").unwrap();
        });
        let (mut socket, body) = (TcpStream::connect(rig.proxy.address()).unwrap(), steps(1));
        let head = format!("POST {MESSAGES} HTTP/1.1\r\ncontent-length: {}\r\n\r\n", body.len());
        socket.write_all((head + &body).as_bytes()).unwrap();
        assert_eq!(told.recv_timeout(PATIENCE), Ok("waiting"));
        socket.read_exact(&mut [0][..usize::from(has_begun)]).unwrap();
        drop(socket);
        assert_eq!(told.recv_timeout(PATIENCE), Ok("closed"));
        assert!(rig.proxy.logged().contains("the client hung up"));
        assert_eq!(rig.post(MESSAGES, &body).0, 200);
    }
}

#[cfg(unix)]
#[test]
fn a_call_in_flight_outlives_sigterm() {
    let (go_on, waits) = mpsc::channel();
    let waits = Mutex::new(waits);
    let mut rig = Rig::new(&[], move |_, _, out| {
        out.open_stream();
        out.piece(": one\n\n");
        let () = waits.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        out.piece(": two\n\n");
        out.piece("");
    });
    let mut reply = rig.send(MESSAGES, &[], steps(1).as_bytes());
    let kill = format!("kill {}", rig.proxy.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(rig.proxy.logged().contains("stopping"));
    go_on.send(()).unwrap();
    assert_eq!(reply.body_mut().read_to_string().unwrap(), ": one\n\n: two\n\n");
    assert!(rig.proxy.child.wait().unwrap().success());
}
