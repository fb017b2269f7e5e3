use std::sync::Arc;

use ctxfold::Format;
use ctxfold::tools::{Catalog, Definition, Ranker};
use serde_json::json;

fn definitions() -> serde_json::Value {
    let label = json!({"properties": {"milestone": {"enum": ["backlog"]}}});
    json!([
        {"name": "mcp__hub__list_issues", "description": "Lists issues, as get_issue does for one"},
        {"name": "mcp__hub__get_issue", "description": "One issue", "inputSchema": label},
        {"name": "deleteBranch", "description": "Deletes a branch"},
        {"name": "deleteBranch", "description": "Deletes a branch elsewhere"},
        {"name": "createBranch", "description": "Creates a branch"},
        {"name": "stockquotes", "description": "查询股票价格"},
    ])
}

fn names(catalog: &Catalog, query: &str, limit: usize) -> String {
    catalog.search(query, limit).iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(" ")
}

#[test]
fn words_names_and_patterns() {
    let catalog = Catalog::from_json(&definitions().to_string()).unwrap();
    for (query, limit, expected) in [
        ("remove old branches", 2, "deleteBranch createBranch"),
        ("make a branch", 1, "createBranch"),
        ("backlog milestone", 5, "mcp__hub__get_issue"),
        ("a quote", 5, "stockquotes"),
        ("股票", 5, "stockquotes"),
        ("GET_ISSUE", 1, "mcp__hub__get_issue"),
        ("list issues with get_issue", 1, "mcp__hub__get_issue"),
        ("select:stockquotes, list_issues,absent", 5, "stockquotes mcp__hub__list_issues"),
        ("select:branch", 5, ""),
        ("mcp__hub__*", 5, "mcp__hub__list_issues mcp__hub__get_issue"),
        ("/^(get|create)/", 5, "mcp__hub__get_issue createBranch"),
        ("get_.*", 5, "mcp__hub__get_issue mcp__hub__list_issues"),
        ("[quotes", 5, "stockquotes"),
        ("", 5, ""),
    ] {
        assert_eq!(names(&catalog, query, limit), expected, "{query}");
    }
}

#[test]
fn every_spelling_of_a_catalog() {
    let tool = Definition { name: "a".into(), description: "b".into(), ..Definition::default() };
    for format in Format::ALL {
        let list = format!("[{}]", tool.json(format));
        for text in [
            format!("\u{feff}{list}"),
            format!(r#"{{"id":1,"result":{{"tools":{list}}}}}"#),
            format!(r#"{{"tools":[{{"googleSearch":{{}}}},{{"functionDeclarations":{list}}}]}}"#),
            format!(r#"{{"server":{list}}}"#),
        ] {
            assert_eq!(names(&Catalog::from_json(&text).unwrap(), "b", 5), "a", "{text}");
        }
    }
    let error = Catalog::from_json(r#"[{"name":"a"},{"description":"b"}]"#).err().unwrap();
    assert!(error.to_string().starts_with("$[1]: "), "{error}");
}

#[test]
fn a_host_brings_its_own_ranker() {
    struct Last;
    impl Ranker for Last {
        fn rank(&self, _: &str, tools: &[Definition], _: usize) -> Vec<usize> {
            vec![usize::MAX, tools.len() - 1]
        }
    }
    let catalog = Catalog::from_json(&definitions().to_string()).unwrap().ranker(Arc::new(Last));
    assert_eq!(names(&catalog, "createBranch", 5), "createBranch stockquotes");
}

#[test]
fn the_command_answers_each_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, definitions().to_string()).unwrap();
    assert_cmd::cargo::cargo_bin_cmd!("ctxfold")
        .args(["tools", "search", "--limit", "1", "--catalog"])
        .arg(file.path())
        .write_stdin("\u{feff}new branch\r\n\nquotes")
        .assert()
        .stdout("[\"createBranch\"]\n[]\n[\"stockquotes\"]\n");
}
