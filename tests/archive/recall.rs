//! Folding into an archive, and getting originals back.

use std::sync::Arc;

use ctxfold::archive::{Archive, ArchiveError, Conversation, Entry, MemoryArchive};
use ctxfold::tokens::{Counter, Tokenizer};
use ctxfold::{Error, Handle, Recall, Window};
use serde_json::Value;

use crate::{BUDGET, each_archive, messages, output, output_item, request, session, window};

fn fold(window: &Window, topic: &str, steps: usize) -> Handle {
    window.fit(&session(topic, steps)).unwrap().fold().unwrap().handle
}

/// The handle over the best passage of an answer.
fn best(answer: &str) -> Handle {
    answer[1..].split(' ').next().unwrap().parse().unwrap_or_else(|_| panic!("{answer}"))
}

#[test]
fn another_window_recalls_what_one_folded() {
    each_archive(|archive| {
        let handle = fold(&window(&archive), "amber", 40);
        let item = Recall::handle(handle.item(output_item(2)));
        assert_eq!(window(&archive).recall_archived(&item).unwrap(), output("amber", 2));
        let last_line = Recall { lines: Some(13..=99), ..item };
        let line = window(&archive).recall_archived(&last_line).unwrap();
        assert_eq!(line, "seal amber2x was checked\n");
    });
}

#[test]
fn a_host_that_keeps_only_fitted_histories_loses_nothing() {
    each_archive(|archive| {
        let all = messages("amber", 70);
        let mut kept = all[..1].to_vec();
        for step in all[1..].chunks(2) {
            kept.extend_from_slice(step);
            let fitted = window(&archive).fit(&request(&kept)).unwrap();
            assert!(fitted.notes().is_empty(), "{:?}", fitted.notes());
            let body: Value = serde_json::from_str(fitted.body()).unwrap();
            kept = body["messages"].as_array().unwrap().clone();
        }
        assert_eq!(archive.list().unwrap().len(), 1);
        for step in [0, 21, 44] {
            let query = format!(r#"{{"query":"amber{step}x"}}"#);
            let found = window(&archive).recall_tool(&request(&kept), &query).unwrap();
            let original = window(&archive).recall_archived(&Recall::handle(best(&found)));
            assert_eq!(original.unwrap(), output("amber", step));
        }
    });
}

#[test]
fn a_search_names_the_conversation_of_each_passage() {
    each_archive(|archive| {
        let window = window(&archive);
        // Several folds of one conversation hold the same messages.
        for (topic, steps) in [("amber", 25), ("amber", 60), ("basalt", 40)] {
            fold(&window, topic, steps);
        }
        let [amber, basalt] = &archive.list().unwrap()[..] else { panic!("two conversations") };
        let both = window.search_archive("amber3x basalt5x", None, None).unwrap();
        assert_eq!(both.matches("seal amber3x").count(), 1, "{both}");
        for (one, needle) in [(amber, "amber3x"), (basalt, "basalt5x")] {
            let passage = both.split("\n\n").find(|passage| passage.contains(needle)).unwrap();
            assert!(passage.contains(&format!("conversation {}]", one.name)), "{passage}");
            assert!(
                window.recall_archived(&Recall::handle(best(passage))).unwrap().contains(needle)
            );
        }
        let one = window.search_archive("amber3x basalt5x", Some(&basalt.name), None).unwrap();
        assert!(one.contains("basalt5x") && !one.contains("amber"), "{one}");
    });
}

#[test]
fn any_query_is_words_and_any_answer_keeps_its_budget() {
    each_archive(|archive| {
        let window = window(&archive);
        fold(&window, "amber", 40);
        window
            .archive_text("notes", "notes", "Größe ändern: 数据库连接失败 in parseHeaders")
            .unwrap();
        for (query, expected) in [
            ("\"amber4x\" AND NOT (x* NEAR: ^'", "seal amber4x"),
            ("MANIFEST7Q", "manifest7q"),
            ("GRÖẞE", "Größe"),
            ("连接", "数据库"),
            ("parsing the header", "parseHeaders"),
            ("", "Nothing"),
            ("the _ \0", "Nothing"),
        ] {
            let found = window.search_archive(query, None, None).unwrap();
            assert!(found.contains(expected), "{query}: {found}");
        }
        for budget in [0, 1, 30, 500] {
            let found = window.search_archive("crates weighed", None, Some(budget)).unwrap();
            assert!(Tokenizer::O200k.count(&found) <= budget);
        }
    });
}

#[test]
fn texts_and_histories_are_archived_without_a_fold() {
    each_archive(|archive| {
        let window = window(&archive);
        let text = window.archive_text("s1", "Bash result", "one\r\nlinker fault E77\r\n").unwrap();
        let history = window.archive_history(Some("s1"), &session("amber", 3)).unwrap();
        let recall = |handle| window.recall_archived(&Recall::handle(handle)).unwrap();
        assert_eq!(recall(text), "one\r\nlinker fault E77\r\n");
        assert_eq!(
            serde_json::from_str::<Vec<Value>>(&recall(history)).unwrap(),
            messages("amber", 3)
        );
        let found = window.search_archive("e77", Some("s1"), None).unwrap();
        assert!(found.starts_with(&format!("[{text} Bash result,")), "{found}");
        let found = window.search_archive("amber1x", None, None).unwrap();
        assert_eq!(best(&found), history.item(output_item(1)));
        archive.remove("", "s1").unwrap();
        assert!(window.search_archive("e77 amber1x", None, None).unwrap().starts_with("Nothing"));
    });
}

#[test]
fn no_scope_reads_another() {
    each_archive(|archive| {
        let (own, other) = (window(&archive).scope("own"), window(&archive).scope("other"));
        let fitted = own.fit(&session("amber", 40)).unwrap();
        let text = own.archive_text("c", "notes", "amber3x").unwrap();
        for handle in [fitted.fold().unwrap().handle, text] {
            let recall = Recall::handle(handle);
            assert!(own.recall(fitted.body(), &recall).is_ok());
            assert!(matches!(other.recall(fitted.body(), &recall), Err(Error::NotFound(_))));
        }
        for conversation in [None, Some("c")] {
            assert!(own.search_archive("amber3x", conversation, None).unwrap().contains("amber3x"));
            let found = other.search_archive("amber3x", conversation, None).unwrap();
            assert!(found.starts_with("Nothing"), "{found}");
        }
    });
}

#[test]
fn a_fit_after_pruning_archives_its_originals_again() {
    each_archive(|archive| {
        let window = window(&archive);
        let recall = Recall::handle(fold(&window, "amber", 40).item(output_item(0)));
        archive.remove("", &archive.list().unwrap()[0].name).unwrap();
        assert!(matches!(window.recall_archived(&recall), Err(Error::NotFound(_))));
        fold(&window, "amber", 40);
        assert_eq!(window.recall_archived(&recall).unwrap(), output("amber", 0));
    });
}

#[test]
fn no_fold_is_returned_whose_originals_were_not_stored() {
    struct ReadOnly(MemoryArchive);
    impl Archive for ReadOnly {
        fn put(&self, _: &str, _: &str, _: &[Entry<'_>]) -> Result<(), ArchiveError> {
            Err(ArchiveError::new("no space left"))
        }
        fn get(&self, scope: &str, keys: &[String]) -> Result<Vec<Option<String>>, ArchiveError> {
            self.0.get(scope, keys)
        }
        fn scan(&self, scope: &str, prefix: &str) -> Result<Vec<(String, String)>, ArchiveError> {
            self.0.scan(scope, prefix)
        }
        fn list(&self) -> Result<Vec<Conversation>, ArchiveError> {
            self.0.list()
        }
        fn remove(&self, scope: &str, conversation: &str) -> Result<(), ArchiveError> {
            self.0.remove(scope, conversation)
        }
    }
    let window = Window::new().budget(BUDGET).archive(Arc::new(ReadOnly(MemoryArchive::default())));
    assert!(window.fit(&session("amber", 2)).is_ok());
    assert!(matches!(window.fit(&session("amber", 40)), Err(Error::Archive(_))));
}

#[test]
fn the_index_of_an_enormous_table_keeps_its_words_and_not_all_of_its_numbers() {
    let table: String = (0..150_000).map(|row| format!("{row} ok\n")).collect();
    let entry = ctxfold::archive::Entry { texts: vec![&table, "heron"], ..Default::default() };
    let terms = entry.terms();
    assert!(
        terms.len() < 101_000 && terms.contains(&"heron".into()) && terms.contains(&"7".into())
    );
}
