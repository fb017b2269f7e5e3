//! What every archive promises.

use std::sync::Arc;
use std::time::Duration;

use ctxfold::archive::{Archive, Capped, Entry, Prune};

use crate::each_archive;

fn put(archive: &dyn Archive, scope: &str, conversation: &str, key: &str, value: &str) {
    archive.put(scope, conversation, &[Entry::new(key, value)]).unwrap();
}

fn get(archive: &dyn Archive, scope: &str, key: &str) -> Option<String> {
    archive.get(scope, &[key.into()]).unwrap().pop().unwrap()
}

fn names(archive: &dyn Archive) -> Vec<String> {
    archive.list().unwrap().into_iter().map(|conversation| conversation.name).collect()
}

#[test]
fn values_come_back_exactly_and_in_the_order_asked() {
    each_archive(|archive| {
        let odd = "\u{feff}a\0b\r\n'; DROP TABLE entries; -- 日本語 🦀";
        let entries = [Entry::new("a'\"%", odd), Entry::new("b", ""), Entry::new("b", "later")];
        archive.put("", "c", &entries).unwrap();
        let keys = ["b", "none", "a'\"%", "b"].map(String::from);
        let expected = [Some(""), None, Some(odd), Some("")].map(|value| value.map(String::from));
        assert_eq!(archive.get("", &keys).unwrap(), expected);
    });
}

#[test]
fn a_scan_takes_its_prefix_literally() {
    each_archive(|archive| {
        for key in ["a_/é", "a_/Z", "a_/b", "ab/c", "a_", "a_0"] {
            put(&*archive, "", "one", key, key);
            put(&*archive, "", "two", key, "second");
        }
        let expected = ["a_/Z", "a_/b", "a_/é"].map(|key| (key.to_owned(), key.to_owned()));
        assert_eq!(archive.scan("", "a_/").unwrap(), expected);
    });
}

#[test]
fn the_first_of_racing_writers_wins_for_all() {
    each_archive(|archive| {
        let race = |writer: usize| {
            let round = |round: usize| {
                put(&*archive, "", "c", &format!("key{round}"), &format!("writer {writer}"));
                get(&*archive, "", &format!("key{round}")).unwrap()
            };
            (0..5).map(round).collect::<Vec<_>>()
        };
        let seen: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..12).map(|writer| scope.spawn(move || race(writer))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert!(seen.iter().all(|values| *values == seen[0]), "{seen:?}");
    });
}

#[test]
fn a_shared_key_stays_until_its_last_conversation_goes() {
    each_archive(|archive| {
        put(&*archive, "", "one", "ticket", "text");
        put(&*archive, "", "two", "ticket", "other text");
        archive.remove("", "one").unwrap();
        assert_eq!(get(&*archive, "", "ticket").unwrap(), "text");
        archive.remove("", "two").unwrap();
        assert_eq!(get(&*archive, "", "ticket"), None);
        assert!(names(&*archive).is_empty());
    });
}

#[test]
fn scopes_are_apart() {
    each_archive(|archive| {
        put(&*archive, "a", "c", "key", "of a");
        assert_eq!(get(&*archive, "", "key"), None);
        assert!(archive.scan("A", "").unwrap().is_empty());
        put(&*archive, "b", "c", "key", "of b");
        assert_eq!(get(&*archive, "b", "key").unwrap(), "of b");
        archive.remove("b", "c").unwrap();
        assert_eq!(get(&*archive, "a", "key").unwrap(), "of a");
    });
}

#[test]
fn pruning_takes_the_longest_unwritten_first() {
    each_archive(|archive| {
        for name in ["a", "b", "c", "a"] {
            put(&*archive, "", name, name, &"x".repeat(99));
        }
        assert_eq!(names(&*archive), ["b", "c", "a"]);
        assert!(archive.list().unwrap().iter().all(|conversation| conversation.bytes == 100));
        let by_age =
            |seconds| Prune { older_than: Some(Duration::from_secs(seconds)), max_bytes: None };
        assert!(by_age(3600).apply(&*archive).unwrap().is_empty());
        Prune { max_bytes: Some(200), older_than: None }.apply(&*archive).unwrap();
        assert_eq!(names(&*archive), ["c", "a"]);
        assert_eq!(by_age(0).apply(&*archive).unwrap().len(), 2);
    });
}

#[test]
fn a_cap_holds_but_spares_what_was_just_written() {
    each_archive(|archive| {
        let capped = Capped::new(Arc::clone(&archive), 250);
        for name in ["a", "b", "c", "d"] {
            put(&capped, "", name, name, &"x".repeat(99));
        }
        assert_eq!(names(&*archive), ["c", "d"]);
        put(&capped, "", "huge", "huge", &"x".repeat(999));
        assert_eq!(names(&*archive), ["huge"]);
    });
}
