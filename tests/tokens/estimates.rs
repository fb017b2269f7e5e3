//! The estimates, and the names of the built-in counters.

use ctxfold::tokens::{Counter, Tokenizer};

/// Texts that were not fitted to, with ctok 1.3's counts for Claude 3 and 4.7, less the framing.
const SAMPLES: [(&str, [usize; 2]); 4] = [
    (
        "The migration failed halfway because the staging database still had the old unique index on customer e-mail addresses. I dropped the index, reran the script, and checked that all 48,211 rows arrived. Nothing in production was touched, but we should schedule the same change before Thursday's release.",
        [61, 86],
    ),
    (
        "fn parse_header(line: &str) -> Result<Header, ParseError> {
    let (name, value) = line.split_once(':').ok_or(ParseError::MissingColon)?;
    if name.is_empty() || name.len() > MAX_NAME_LEN {
        return Err(ParseError::BadName(name.to_owned()));
    }
    Ok(Header { name: name.to_ascii_lowercase(), value: value.trim().into() })
}",
        [119, 152],
    ),
    (
        r#"{"level":"warn","time":"2026-03-14T09:26:53Z","requestId":"7f3a9c2e","path":"/api/v2/orders","status":503,"retryAfterMs":1500,"message":"upstream connection reset by peer"}"#,
        [64, 84],
    ),
    (
        "部署失败的原因是配置文件里缺少数据库地址。请先补上这一项，然后重新运行测试，确认所有接口都能正常返回结果。",
        [55, 55],
    ),
];

#[test]
fn claude_estimates_are_near_ctok() {
    for (text, counts) in SAMPLES {
        for (tokenizer, real) in [Tokenizer::Claude3, Tokenizer::Claude47].into_iter().zip(counts) {
            let estimate = tokenizer.count(text);
            assert!(
                estimate.abs_diff(real) * 100 <= real * 8,
                "{tokenizer}: {estimate} for {real}"
            );
        }
    }
}

#[test]
fn gemini_keeps_digits_punctuation_and_line_breaks_apart() {
    assert_eq!(Tokenizer::Gemini.count("1234567"), 7);
    assert_eq!(Tokenizer::Gemini.count("self.name {\n"), 5);
}

#[test]
fn only_estimates_have_a_margin() {
    let estimates = Tokenizer::ALL.map(|tokenizer| tokenizer.margin() > 0.0);
    assert_eq!(estimates, [false, false, true, true, true]);
}

#[test]
fn names_parse_back() {
    let names = ["o200k_base", "cl100k_base", "claude-3", "claude-4.7", "gemini"];
    assert_eq!(Tokenizer::ALL.map(|tokenizer| tokenizer.to_string()), names);
    assert_eq!(names.map(|name| name.parse::<Tokenizer>().unwrap()), Tokenizer::ALL);
    assert!("gpt2".parse::<Tokenizer>().unwrap_err().to_string().contains(&names.join(", ")));
}
