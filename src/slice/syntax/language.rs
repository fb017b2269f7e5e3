//! The languages, and how to tell them apart.

/// A language's rules file, and its grammar if that was built in.
pub(crate) struct Language {
    rules: &'static [&'static str],
    #[cfg(feature = "syntax")]
    pub(super) grammar: fn() -> Option<tree_sitter::Language>,
}

/// The first rules file is the language's own; it shares the definitions of the others.
macro_rules! language {
    ($feature:literal, $grammar:path, $($rules:literal),+) => {
        Language {
            rules: &[$(include_str!(concat!("languages/", $rules, ".rules"))),+],
            #[cfg(all(feature = "syntax", feature = $feature))]
            grammar: || Some($grammar.into()),
            #[cfg(all(feature = "syntax", not(feature = $feature)))]
            grammar: || None,
        }
    };
}

/// Of two languages that fit a text equally, the earlier is taken.
static LANGUAGES: [Language; 15] = [
    language!("lang-python", tree_sitter_python::LANGUAGE, "python"),
    language!("lang-rust", tree_sitter_rust::LANGUAGE, "rust"),
    language!(
        "lang-typescript",
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "typescript",
        "javascript"
    ),
    language!(
        "lang-typescript",
        tree_sitter_typescript::LANGUAGE_TSX,
        "tsx",
        "typescript",
        "javascript"
    ),
    language!("lang-javascript", tree_sitter_javascript::LANGUAGE, "javascript"),
    language!("lang-go", tree_sitter_go::LANGUAGE, "go"),
    language!("lang-java", tree_sitter_java::LANGUAGE, "java"),
    language!("lang-c", tree_sitter_c::LANGUAGE, "c"),
    language!("lang-cpp", tree_sitter_cpp::LANGUAGE, "cpp", "c"),
    language!("lang-csharp", tree_sitter_c_sharp::LANGUAGE, "csharp"),
    language!("lang-kotlin", tree_sitter_kotlin_ng::LANGUAGE, "kotlin"),
    language!("lang-ruby", tree_sitter_ruby::LANGUAGE, "ruby"),
    language!("lang-php", tree_sitter_php::LANGUAGE_PHP, "php"),
    language!("lang-swift", tree_sitter_swift::LANGUAGE, "swift"),
    language!("lang-bash", tree_sitter_bash::LANGUAGE, "bash"),
];

impl Language {
    /// The languages whose files have this lower-case extension.
    fn with_extension(extension: &str) -> impl Iterator<Item = &'static Self> {
        let is_known =
            move |language: &&Self| language.own("files").any(|known| known == extension);
        LANGUAGES.iter().filter(is_known)
    }

    /// Whether files with this lower-case extension hold code, with or without a grammar here.
    pub fn is_source(extension: &str) -> bool {
        const OTHERS: &str = "dart ex exs groovy jl lua m mm pl pm scala svelte vue zig";
        Self::with_extension(extension).next().is_some()
            || OTHERS.split(' ').any(|known| known == extension)
    }

    /// The language of a file. Its text decides between those that share an extension.
    pub fn of_file(extension: &str, text: &str) -> Option<&'static Self> {
        let candidates: Vec<_> = Self::with_extension(extension).collect();
        let lines: Vec<_> =
            text.lines().take(if candidates.len() > 1 { 1000 } else { 0 }).collect();
        candidates.into_iter().rev().max_by_key(|language| language.evidence(&lines))
    }

    /// The language that `lines` are most like, after the number of lines that say so.
    pub fn of_content(lines: &[&str]) -> Option<(usize, &'static Self)> {
        let scored = LANGUAGES.iter().rev().map(|language| (language.evidence(lines), language));
        scored.max_by_key(|&(evidence, _)| evidence).filter(|&(evidence, _)| evidence >= 2)
    }

    /// The number of lines that have one of the language's tells.
    fn evidence(&self, lines: &[&str]) -> usize {
        let tells: Vec<_> = self.own("tells").map(|tell| tell.replace('·', " ")).collect();
        let tells: Vec<_> = tells.iter().map(|tell| tell.split_once('…')).collect();
        let shows = |line: &str| {
            let fits =
                |&(start, end): &(&str, &str)| line.starts_with(start) && line.ends_with(end);
            tells.iter().flatten().any(fits)
        };
        lines.iter().filter(|line| shows(line.trim())).count()
    }

    /// The words after `keyword` in the language's own file.
    fn own(&self, keyword: &'static str) -> impl Iterator<Item = &'static str> {
        self.rules[0]
            .lines()
            .filter_map(move |line| line.strip_prefix(keyword))
            .flat_map(str::split_whitespace)
    }

    /// Every line of the rules, as words.
    #[cfg(feature = "syntax")]
    pub(super) fn rules(&self) -> impl Iterator<Item = Vec<&'static str>> {
        self.rules
            .iter()
            .flat_map(|file| file.lines())
            .map(|line| line.split_whitespace().collect())
    }
}
