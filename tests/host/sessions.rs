//! Saving and resuming.

use super::*;

fn saved(rig: &Rig, resume: Option<&str>) -> Options {
    let session_dir = Some(rig.home.join("sessions"));
    serving([echo()], Options { session_dir, resume: resume.map(Into::into), ..rig.free() })
}

fn first(rig: &Rig, steps: impl IntoIterator<Item = Step>) -> (String, PathBuf) {
    let id = rig.run(saved(rig, None), steps).init().session_id.clone();
    (id.clone(), rig.home.join(format!("sessions/{id}.jsonl")))
}

#[test]
fn a_resumed_request_extends_the_last_one_across_folds() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let (id, _) = first(
            &rig,
            (0..30).map(|n| call("mcp__s__echo", json!({"n": format!("w{n} ").repeat(200)}))),
        );
        let before = rig.last_request()["messages"].as_array().unwrap().clone();
        assert!(json!(before).to_string().contains("<ctxfold-record"));
        assert_eq!(rig.run(saved(&rig, Some(&id)), []).outcome().session_id, id);
        let after = rig.last_request()["messages"].as_array().unwrap().clone();
        assert_eq!((after.len(), &after[..before.len()]), (before.len() + 2, &before[..]));
    }
}

#[test]
fn a_session_goes_on_with_other_tools_or_another_provider() {
    let (rig, other) = (Rig::new(Format::Anthropic), Rig::new(Format::OpenAiChat));
    let (id, _) = first(&rig, [call("mcp__s__echo", json!({"word": "early"}))]);
    let resumed = || saved(&rig, Some(&id));
    rig.run(Options { tools: Some(names(&["Read"])), ..resumed() }, []);
    other.run(
        Options { client: other.model.client(), ..resumed() },
        [call("mcp__s__echo", json!({}))],
    );
    assert!(!rig.run(resumed(), []).outcome().is_error);
    assert!([&rig, &other].iter().all(|rig| rig.last_request().to_string().contains("early")));
}

#[test]
fn a_file_cut_anywhere_after_its_first_line_resumes() {
    let rig = Rig::new(Format::Anthropic);
    let (id, file) = first(&rig, [calls([1, 2].map(|n| ("mcp__s__echo", json!({"größe": n}))))]);
    let whole = std::fs::read(&file).unwrap();
    let header = whole.iter().position(|&byte| byte == b'\n').unwrap();
    let within_letters = (header..whole.len()).filter(|&at| whole[at] & 0xc0 == 0x80);
    let mut unanswered = 0;
    for end in (header..whole.len()).step_by(29).chain(within_letters) {
        std::fs::write(&file, &whole[..end]).unwrap();
        for _ in 0..2 {
            let ran = rig.run(saved(&rig, Some(&id)), []);
            assert_eq!(
                ran.kinds(),
                ["init", "assistant", "success"],
                "cut at {end}: {}",
                ran.notices()
            );
        }
        unanswered +=
            rig.last_request().to_string().matches("ended before this call returned").count();
    }
    assert!(unanswered > 2);
}

#[test]
fn what_cannot_be_resumed_is_named_and_left_alone() {
    let rig = Rig::new(Format::Anthropic);
    let (id, file) = first(&rig, []);
    let (whole, error) = (std::fs::read_to_string(&file).unwrap(), |options| {
        query("Go.", options).unwrap_err().to_string()
    });
    let with = |text: String| {
        std::fs::write(&file, &text).unwrap();
        let error = error(saved(&rig, Some(&id)));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
        error
    };
    let open = query("Go.", saved(&rig, Some(&id))).unwrap();
    let in_use = error(saved(&rig, Some(&id)));
    drop(open);
    let errors = [
        in_use,
        error(saved(&rig, Some("../sessions/".to_owned() + &id).as_deref())),
        error(Options { cwd: rig.home.clone(), ..saved(&rig, Some(&id)) }),
        with(whole.replace(r#""version":1"#, r#""version":2"#)),
        with(whole.replace(r#"{"type":"user""#, r#"{"type":user"#)),
        with(whole.replace(r#""text":"Done.""#, r#""text":null"#)),
        with("{}".into()),
    ];
    assert_each(
        &errors,
        &[
            "another query",
            "no saved session",
            "resume it there",
            "has version 2",
            "line 3 is damaged",
            "line 4 is damaged",
            "not a session",
        ],
    );
    std::fs::write(&file, format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n"))).unwrap();
    assert!(!rig.run(saved(&rig, Some(&id)), []).outcome().is_error);
}

#[cfg(unix)]
#[test]
fn the_files_are_private_and_hold_no_key() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new(Format::Anthropic);
    rig.write("env", KEY);
    rig.write("CLAUDE.md", format!("Our key is {KEY}."));
    let (_, file) = first(&rig, [bash("cat env"), bash("seq 50000; cat env")]);
    assert!(std::fs::read_to_string(&file).unwrap().contains("[key]"));
    assert!(rig.last_request().to_string().contains("Our key is [key]."));
    for entry in file.parent().unwrap().read_dir().unwrap().flatten() {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0);
        assert!(!String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).contains(KEY));
    }
}
