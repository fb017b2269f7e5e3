use ctxfold::search::terms;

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
