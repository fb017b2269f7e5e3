use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};

use ctxfold::eval::{Needle, NeedleReport, Needles, Outcome, Topic};

use super::*;

const MOVED: &str = r#"{"question":"Where is the picnic?","answer":"Quarry","statements":[
    {"by":"user","text":"The picnic is at the lake.","is":"stale"},
    {"by":"tool","text":"picnic moved to the quarry"}]}"#;

fn small(folds: usize) -> Needles {
    let mut needles = Needles::new(4000);
    (needles.lengths, needles.folds) = (vec![12_000], vec![folds]);
    needles
}

fn both_topics(seed: u64) -> [Session; 2] {
    [Topic::Code, Topic::Office].map(|topic| Session::generated(topic, 12_000, seed))
}

fn own(contender: Contender) -> NeedleReport {
    let mut needles = small(1);
    needles.own = Needle::read(MOVED).unwrap();
    needles.run(&both_topics(0), &[contender], &quiet)
}

#[test]
fn everything_scores_one_and_nothing_scores_zero() {
    let sessions: Vec<_> = (0..8).flat_map(both_topics).collect();
    let contenders = [Contender::none(), rewriting(|_| saying("nothing"))];
    let report = small(2).run(&sessions, &contenders, &quiet);
    let scores: Vec<_> =
        report.results.iter().map(|result| (result.in_context, result.lost)).collect();
    assert_eq!(scores, [(1.0, 0.0), (1.0, 0.0), (0.0, 1.0), (0.0, 1.0)]);
    let kept = &report.results[0];
    assert_eq!((kept.faults.over_budget, kept.faults.invalid, kept.kinds.len()), (32, 0, 8));
    for Needle { statements, answer, question, .. } in report.rows.iter().map(|row| &row.needle) {
        assert!(statements.iter().any(|said| said.text.contains(answer)), "{question}");
    }
}

#[test]
fn planting_keeps_every_format_valid() {
    let text = std::fs::read_to_string(SESSION).unwrap();
    for format in Format::ALL {
        let request = Input::read(&text, View::Whole).unwrap().request(Some(format), None).unwrap();
        let report =
            small(1).run(&[session(&request.body, Footing::Native)], &[Contender::none()], &quiet);
        assert_eq!(
            (report.results[0].in_context, report.results[0].faults.invalid),
            (1.0, 0),
            "{format}"
        );
    }
}

#[test]
fn a_sliding_window_keeps_only_the_deepest() {
    let report = small(1).run(&both_topics(0), &[Contender::sliding()], &quiet);
    let kept = report.rows.iter().filter(|row| row.outcome == Outcome::InContext);
    let least = kept.map(|row| row.depth).reduce(f64::min).unwrap();
    assert!(least >= 0.7, "{least}");
}

#[test]
fn the_old_value_alone_is_a_failure() {
    assert_eq!(own(rewriting(|_| saying("The picnic is at the lake."))).results[0].stale, 1.0);
    assert_eq!(own(rewriting(|_| saying("picnic moved to the quarry"))).results[0].in_context, 1.0);
}

#[test]
fn retrievable_means_that_a_search_returned_it() {
    struct Searching(&'static str);
    impl Compactor for Searching {
        fn compact(
            &mut self,
            request: &str,
            _: usize,
            _: Format,
        ) -> Result<String, CompactorError> {
            assert!(!request.contains("Where is the picnic?"));
            assert!(request.find("at the lake").unwrap() < request.find("to the quarry").unwrap());
            Ok(saying("nothing"))
        }
        fn search(&mut self, _: &str, _: &str) -> Option<String> {
            Some(self.0.into())
        }
    }
    let run =
        |found| own(Contender::new("search", move || Searching(found))).results[0].retrievable;
    assert_eq!((run("picnic moved to the quarry"), run("the quarry")), (1.0, 0.0));
}

#[test]
fn feeding_back_hands_over_the_last_result() {
    let fed = Arc::new(Mutex::new(Vec::new()));
    let log = fed.clone();
    let spy = rewriting(move |request| {
        log.lock().unwrap().push(request.contains("my last result"));
        saying("my last result")
    });
    small(3).run(&both_topics(0)[..1], &[spy], &quiet);
    assert_eq!(*fed.lock().unwrap(), [false, false, false, false, true, true]);
}

#[test]
fn a_seed_fixes_the_run() {
    let run = |seed| {
        stdout(&[
            "eval",
            "needles",
            SESSION,
            "--budget=8k",
            "--length=16k",
            "--folds=1",
            "--json",
            "--seed",
            seed,
        ])
    };
    let runs: HashSet<_> = ["1", "1", "2"].map(run).into();
    assert_eq!(runs.len(), 2);
}

#[test]
fn a_file_of_needles_is_read_as_users_save_it() {
    let clean = Needle::read(MOVED).unwrap();
    assert_eq!(
        Needle::read(&format!("\u{feff}\r\n[{}]\r\n", MOVED.replace('\n', "\r\n"))).unwrap(),
        clean
    );
    assert_eq!(Needle::read(&format!("{MOVED}\n\n{MOVED}")).unwrap().len(), 2);
    let error = |text: &str| Needle::read(text).unwrap_err().to_string();
    assert!(error(&MOVED.replace("tool", "robot")).contains("line 3"));
    assert!(error(&MOVED.replace("Quarry", " ")).starts_with("needle 1 "));
    assert!(error(" ").contains("at least one"));
}

#[test]
fn a_model_is_asked_over_the_fitted_request() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let headers: Vec<_> = reader
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length = headers.iter().find_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            });
            let mut body = String::new();
            reader.by_ref().take(length.unwrap()).read_to_string(&mut body).unwrap();
            let knows =
                body.contains("moved to the quarry") && body.contains("Where is the picnic?");
            let message = json!({ "content": if knows { "At the QUARRY." } else { "No idea." } });
            let reply =
                json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }).to_string();
            let head =
                format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}", reply.len());
            write!(reader.get_mut(), "{head}\r\n\r\n{reply}").unwrap();
        }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, MOVED).unwrap();
    let grid = [
        "eval",
        "needles",
        "--budget=4k",
        "--length=12k",
        "--folds=1",
        "--depth=20",
        "--compactor=none,sliding",
    ];
    let asking = ["--needles", file.path().to_str().unwrap(), "--endpoint", &url, "--model=mock"];
    let report = json_of(&[&grid[..], &asking].concat());
    assert_eq!([0, 1].map(|at| report["results"][at]["answered"].as_f64()), [Some(1.0), Some(0.0)]);
}
