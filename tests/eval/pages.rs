use ctxfold::Window;
use ctxfold::budget::Segment;
use ctxfold::eval::{Cost, LaterUse, Needles, Page, Timeline};

use super::*;

#[test]
fn markup_stays_text() {
    const MARKUP: &str = "</title></svg><script>alert(1)</script>";
    let text = std::fs::read_to_string(SESSION).unwrap();
    let input = Input::read(&text, View::Whole).unwrap();
    let sessions = [Session::new(MARKUP, &input, Footing::Chat, None).unwrap()];
    let contenders = [Contender::new(MARKUP, Window::new)];
    let mut needles = Needles::new(16_000);
    needles.folds = vec![1];
    let mut page = Page::default();
    for report in [
        json!(needles.run(&sessions, &contenders, &quiet)),
        json!(LaterUse::new(vec![16_000]).run(&sessions, &contenders, &quiet)),
        json!(Cost::new(vec![16_000]).run(&sessions, &contenders, &quiet)),
    ] {
        page.add_report(&report.to_string()).unwrap();
    }
    page.add_timeline(&Timeline::of(&sessions[0], &Window::new()).unwrap());
    for out in [page.html().unwrap(), page.svg().unwrap()] {
        assert!(out.contains("&lt;script&gt;") && !out.contains("<script"));
        assert!(!out.contains("src=") && !out.contains("href="));
    }
}

#[test]
fn the_timeline_follows_the_window() {
    let (session, window) = (sample(Footing::Native), Window::new().budget(16_000));
    let calls = Timeline::of(&session, &window).unwrap().calls;
    let fitted = window.fit(session.request()).unwrap();
    assert_eq!(calls.iter().filter(|call| call.folded).count(), fitted.fold().unwrap().number);
    let mut last = calls.last().unwrap().segments.clone();
    assert!(last.remove(&Segment::Unrecorded).is_some());
    assert_eq!(last, fitted.ledger().segments);
}

#[test]
fn a_summary_by_the_host_is_a_fold() {
    let turn = |(role, text)| json!({ "role": role, "content": text });
    let summary = "This session is being continued from a previous conversation.";
    let messages = [("user", "Start."), ("assistant", "Done."), ("user", summary)].map(turn);
    let session = session(&json!(messages).to_string(), Footing::Native);
    let last = Timeline::of(&session, &Window::new()).unwrap().calls.pop().unwrap();
    assert!(last.folded && !last.segments.contains_key(&Segment::Assistant));
}

#[test]
fn commands_write_pages_and_spare_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let [page, report, picture] =
        ["page", "report", "picture"].map(|name| folder.path().join(name).display().to_string());
    let read = |path: &str| std::fs::read_to_string(path).unwrap();
    stdout(&["inspect", SESSION, "--html", &page, "--budget=16k"]);
    assert!(read(&page).contains("fold before call"));
    stdout(&["eval", "needles", SESSION, "--budget=16k", "--folds=1", "--html", &page]);
    assert!(read(&page).contains("Retention against cost") && read(&page).contains("--kept"));
    let json = stdout(&["eval", "later-use", SESSION, "--budget=16k", "--json"]);
    std::fs::write(&report, &json).unwrap();
    stdout(&["eval", "report", &report, "--svg", &picture]);
    assert!(read(&picture).starts_with("<svg"));
    assert!(complaint(&["inspect", SESSION, "--html", &report]).contains("not a page"));
    assert_eq!(read(&report), json);
}
