use ctxfold::search::{IndexBuilder, terms};

#[test]
fn identifiers_give_their_parts_and_themselves() {
    assert_eq!(terms("parseHTTPHeaders"), ["pars", "http", "header", "parsehttpheaders"]);
    assert_eq!(terms("get_user"), terms("getUser"));
    assert_eq!(terms("Listing the URLs of a Café"), ["list", "url", "café"]);
}

#[test]
fn text_without_spaces_gives_pairs() {
    assert_eq!(terms("查询天气api 雨"), ["查询", "询天", "天气", "api", "雨"]);
}

#[test]
fn rare_terms_and_heavy_fields_rank_first_and_ties_keep_their_order() {
    let mut builder = IndexBuilder::new([3.0, 1.0]);
    for fields in [
        ["read", "file branch"],
        ["branch", "file read"],
        ["write", "file disk"],
        ["copy", "file disk"],
    ] {
        builder.add(fields);
    }
    let index = builder.build();
    let ranked = |query, limit| {
        Vec::from_iter(index.search(query, limit).iter().map(|found| found.document))
    };
    assert_eq!(ranked("files in branches", 9), [1, 0, 2, 3]);
    assert_eq!(ranked("disk", 1), [2]);
    assert!(ranked("the unknown", 9).is_empty() && ranked("disk", 0).is_empty());
}
