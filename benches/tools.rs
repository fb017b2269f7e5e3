//! Indexing and searching 10,000 generated tools.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use ctxfold::tools::{Catalog, Definition};

const VERBS: &str = "get list create update delete search run send read write";
const NOUNS: &str = "issue file user message branch invoice event chart page table record image";

/// Every tool shares a verb and nouns with a tenth of the others, so queries match thousands.
fn tools() -> Vec<Definition> {
    let mut random = fastrand::Rng::with_seed(1);
    let rare: Vec<String> =
        (0..20_000).map(|_| (0..8).map(|_| random.lowercase()).collect()).collect();
    let [verbs, nouns] = [VERBS, NOUNS].map(|words| words.split(' ').collect::<Vec<_>>());
    let tool = |number: usize| {
        let [verb, noun, other] =
            [&verbs, &nouns, &nouns].map(|words| words[random.usize(..words.len())]);
        let [kind, detail] = [1, 25].map(|count| {
            (0..count).map(|_| &*rare[random.usize(..rare.len())]).collect::<Vec<_>>().join(" ")
        });
        Definition {
            name: format!("mcp__server{}__{verb}_{kind}_{noun}", number / 20),
            description: format!("{verb} the {noun} of a {other}: {detail}"),
            schema: format!(r#"{{"properties":{{"{noun}_id":{{"description":"The {other}"}}}}}}"#),
            server: String::new(),
        }
    };
    (0..10_000).map(tool).collect()
}

fn search(criterion: &mut Criterion) {
    let tools = tools();
    criterion.bench_function("index", |bencher| {
        bencher.iter(|| Catalog::new(tools.clone()).search("file", 5).len())
    });
    let catalog = Catalog::new(tools);
    let long = "Find the latest invoices that each user sent last month, read the attached files, \
        create a table and a chart of the totals, save the image to a page and send me a message";
    for (name, query) in [
        ("words", "remove an old branch"),
        ("paragraph", long),
        ("name", &catalog.tools()[9000].name),
        ("glob", "mcp__server499__*"),
        ("regex", "/server499.*(get|list|read)_/"),
    ] {
        assert!(!catalog.search(query, 5).is_empty());
        criterion
            .bench_function(name, |bencher| bencher.iter(|| catalog.search(black_box(query), 5)));
    }
}

criterion_group!(benches, search);
criterion_main!(benches);
