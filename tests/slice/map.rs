use std::path::Path;

use ctxfold::map::Mapper;
use ctxfold::tokens::{Counter, Tokenizer};
use tempfile::TempDir;

use crate::{assert_holds, word};

fn mapper() -> Mapper<'static> {
    Mapper::new(&Tokenizer::O200k)
}

fn write(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// Sixty modules that all use one function of `store.py`.
fn project() -> TempDir {
    let root = TempDir::new().unwrap();
    write(
        root.path(),
        "store.py",
        "def unused():\n    pass\n\nclass Store:\n    def save(self):\n        pass\n",
    );
    for name in (0..60).map(word) {
        let code =
            format!("import store\n\ndef run_{name}():\n    store.Store().save('{name}ish')\n");
        write(root.path(), &format!("jobs/job_{name}.py"), &code);
    }
    root
}

#[test]
fn what_is_most_used_comes_first() {
    let map = mapper().map(project(), 100).unwrap();
    assert!(map.text.starts_with("store.py\n"), "{}", map.text);
    assert_holds(&map.text, &["4\tclass Store:\n5\t    def save(self):\n", "more files"]);
}

#[test]
fn a_query_outranks_references() {
    let root = project();
    for query in ["run_pp", "ppish"] {
        let map = mapper().query(query).map(&root, 60).unwrap();
        assert!(map.text.starts_with("jobs/job_pp.py\n3\tdef run_pp():\n"), "{}", map.text);
    }
}

#[test]
fn any_budget_holds_and_the_map_is_the_same_each_time() {
    let root = project();
    for budget in (0..40).chain([200, 700, 5000]) {
        let map = mapper().map(&root, budget).unwrap();
        assert!(Tokenizer::O200k.count(&map.text) <= budget);
        assert_eq!(map, mapper().map(&root, budget).unwrap());
    }
    assert_eq!(mapper().map(&root, 5000).unwrap().text.matches("\tdef run_").count(), 60);
}

#[test]
fn ignored_binary_linked_and_filtered_files_are_left_out() {
    let (root, outside) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    write(outside.path(), "far.py", "def far(): pass\n");
    write(root.path(), ".gitignore", "built/\n");
    write(root.path(), "binary.py", "def binary(): pass\n\0");
    for path in ["built/a.py", "denied/a.py", ".hidden.py", "kept.py"] {
        write(root.path(), path, "\u{feff}def kept(): pass\r\n");
    }
    #[cfg(unix)]
    for (target, link) in
        [(outside.path().join("far.py"), "link.py"), (outside.path().into(), "link")]
    {
        std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
    }
    let map = mapper().filter(|path| !path.ends_with("denied")).map(&root, 1000).unwrap();
    assert_eq!(map.text, "kept.py\n1\tdef kept(): pass\n");
}

#[test]
fn each_repository_in_a_folder_obeys_its_own_ignore_file_and_gets_a_say() {
    let root = project();
    for name in ["one", "two"] {
        write(root.path(), &format!("{name}/.git/HEAD"), "");
        write(root.path(), &format!("{name}/.gitignore"), &format!("{name}.py\n"));
        write(root.path(), &format!("{name}/one.py"), "def first(): pass\n");
        write(root.path(), &format!("{name}/two.py"), "def second(): pass\n");
    }
    let map = mapper().map(&root, 120).unwrap();
    assert_holds(&map.text, &["one/two.py\n1\tdef second", "two/one.py\n1\tdef first"]);
    assert_eq!(map.files, 63);
}
