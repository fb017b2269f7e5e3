use ctxfold::workspace::WriteError;
use proptest::prelude::*;

use crate::tree::Tree;

fn read(tree: &Tree, name: &str) -> String {
    std::fs::read_to_string(tree.root.join(name)).unwrap()
}

#[test]
fn the_rest_of_the_file_stays() {
    let tree = Tree::new(&[("TODO.md", "\u{feff}* [ ] Ship it\r\n  * [ ] Ship\r\n\r\nNotes  ")]);
    let workspace = tree.workspace("");
    assert!(matches!(workspace.tick_todo("ship"), Err(WriteError::Ambiguous(_))));
    assert!(matches!(workspace.tick_todo("sail"), Err(WriteError::NoSuchItem(_))));
    assert!(matches!(workspace.add_todo(" \n"), Err(WriteError::Blank)));
    for _ in 0..2 {
        workspace.tick_todo("Ship").unwrap();
        workspace.add_todo("Test\n# it").unwrap();
    }
    assert_eq!(
        read(&tree, "TODO.md"),
        "\u{feff}* [ ] Ship it\r\n  * [x] Ship\r\n* [ ] Test # it\r\n\r\nNotes  "
    );
}

#[test]
fn concurrent_writers_lose_nothing() {
    let tree = Tree::new(&[("MEMORY.md", "# Memory")]);
    let workspace = &tree.workspace("");
    std::thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || workspace.remember(&format!("note {number}")).unwrap());
        }
    });
    assert_eq!(read(&tree, "MEMORY.md").lines().count(), 17);
    assert_eq!(tree.root.read_dir().unwrap().count(), 1);
}

#[test]
fn what_may_not_be_written_is_left_alone() {
    let tree =
        Tree::new(&[(".claude/settings.json", r#"{"permissions":{"deny":["Edit(todo.md)"]}}"#)]);
    assert!(tree.workspace("").add_todo("x").unwrap_err().to_string().contains("Edit(todo.md)"));
    std::fs::write(tree.root.join("MEMORY.md"), b"caf\xe9").unwrap();
    assert!(tree.workspace("").remember("x").is_err());
    assert_eq!(std::fs::read(tree.root.join("MEMORY.md")).unwrap(), b"caf\xe9");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn an_added_item_can_be_ticked_and_no_open_item_is_shed(
        lines in prop::collection::vec("( {0,4}|> )(- \\[[ x]\\] é?[a-c]{1,30}|1\\. \\[ \\] d|# h|text|- e|)", 0..12),
    ) {
        let old: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let tree = Tree::new(&[("todo.md", &old)]);
        let workspace = tree.workspace("");
        workspace.add_todo("new").unwrap();
        for form in workspace.load().unwrap().loaded[0].shorter() {
            for line in lines.iter().filter(|line| line.contains("[ ]")) {
                prop_assert!(form.contains(line.trim_start_matches(['>', ' '])), "{}", form);
            }
        }
        workspace.tick_todo("new").unwrap();
        prop_assert_eq!(read(&tree, "todo.md").replace("- [x] new\n", ""), old);
    }
}
