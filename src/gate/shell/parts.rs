//! Looks through wrappers, such as `timeout` and `sh -c`, to the commands that they run.

use super::parse::{KEYWORDS, Script, parse};
use super::word::{Value, Word, among, written};

/// The most wrappers that are looked through, one within another.
const DEEPEST: usize = 8;

/// Variables that change how a program reports, and never what it runs.
const HARMLESS_VARIABLES: &str = "CI CGO_ENABLED COLORTERM FORCE_COLOR GO111MODULE GOARCH GOOS LANG \
    LANGUAGE LC_ALL LC_CTYPE LC_TIME NODE_ENV NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED \
    RUST_BACKTRACE RUST_LOG TERM TZ";

const SHELLS: &str = "ash bash dash fish ksh sh zsh";

/// Programs that run their arguments: the name, the short flags that take a value, and how many
/// operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("chroot", "", 1),
    ("command", "", 0),
    ("doas", "uC", 0),
    ("env", "uC", 0),
    ("exec", "a", 0),
    ("flock", "wE", 1),
    ("ionice", "cn", 0),
    ("nice", "n", 0),
    ("noglob", "", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "ioe", 0),
    ("strace", "eop", 0),
    ("sudo", "ugCDhpRrTt", 0),
    ("taskset", "", 1),
    ("time", "fo", 0),
    ("timeout", "sk", 1),
    ("xargs", "adEILnPs", 0),
];

/// One program with its arguments.
pub(super) struct Part {
    /// Never empty.
    pub words: Vec<Word>,
    /// The command as it is written, with its assignments and wrappers.
    pub whole: String,
    /// The text that an allow rule must match. `None` for a wrapper that adds nothing, and for what
    /// runs within a part that has one: deny and ask rules alone look at those.
    pub to_allow: Option<String>,
    /// Whether no variable is set for it that could change what it does.
    pub is_plain: bool,
}

/// All that a command line runs.
pub(super) struct Parts {
    pub parts: Vec<Part>,
    /// Its `commands` have become `parts`.
    pub script: Script,
}

impl Parts {
    pub fn of(line: &str) -> Self {
        let mut all = Self { parts: Vec::new(), script: parse(line) };
        for words in std::mem::take(&mut all.script.commands) {
            all.add(&words, &written(&words), true, 0);
        }
        all
    }

    fn add(&mut self, words: &[Word], whole: &str, is_outer: bool, depth: usize) {
        if depth > DEEPEST {
            self.script.unparsed = Some("it has over 8 wrappers");
            return;
        }
        let start = words.iter().take_while(|word| word.assigns().is_some()).count();
        let is_harmless = |word: &&Word| {
            let name = word.raw.split('=').next().unwrap_or_default();
            depth == 0 && word.is_known() && among(HARMLESS_VARIABLES, name)
        };
        let harmless = words[..start].iter().take_while(is_harmless).count();
        let is_plain = harmless == start;
        if words.iter().any(|word| word.value == Value::Unknown) || start == words.len() {
            self.script.opaque.get_or_insert("a word whose value is known only when it runs");
        }
        let Some((name, arguments)) = words[start..].split_first() else { return };
        if among(KEYWORDS, &name.raw) {
            self.script.unparsed.get_or_insert("a keyword stands where a command should");
            return self.add(arguments, whole, false, depth + 1);
        }
        let program = name.program();
        let inner = WRAPPERS.iter().find(|it| it.0 == program).map(|it| wrapped(it, arguments));
        let is_clear = is_plain
            && matches!(inner.as_deref(), Some([at]) if adds_nothing(&name.raw, &arguments[..*at]));
        let to_allow = (is_outer && !is_clear).then(|| written(&words[harmless..]));
        let (words, line) = (words[start..].to_vec(), whole.to_owned());
        self.parts.push(Part { words, whole: line, to_allow, is_plain });
        for at in inner.into_iter().flatten() {
            let mut words = arguments[at..].to_vec();
            if program == "xargs" {
                words.push(Word { raw: String::new(), ..Word::unseen(Value::Filled) });
            }
            self.add(&words, whole, is_outer && is_clear, depth + 1);
        }
        self.add_quoted(&program, arguments, depth + 1);
    }

    /// Adds the commands that `program` finds in its arguments.
    fn add_quoted(&mut self, program: &str, arguments: &[Word], depth: usize) {
        let mut operands = arguments.iter().filter(|word| !word.is_flag());
        let after = |letters| arguments.iter().position(|word| word.has_short(letters));
        match program {
            "eval" => self.add_line(arguments, depth),
            "watch" => {
                let is_option = |it: &&Word| it.is_flag() || it.text.parse::<f32>().is_ok();
                self.add_line(&arguments[arguments.iter().take_while(is_option).count()..], depth);
            }
            "trap" => self.add_line(operands.next().cloned().as_slice(), depth),
            "env"
                if after("S").is_some()
                    || arguments.iter().any(|it| it.is_long("--split-string")) =>
            {
                self.add_line(&[Word::unseen(Value::Unknown)], depth);
            }
            "find" => {
                let starts = |word: &Word| among("-exec -execdir -ok -okdir", &word.text);
                for rest in arguments.split(starts).skip(1) {
                    let words = rest.iter().take_while(|word| !among("; +", &word.text));
                    let found = |word: &Word| match word.text.contains("{}") {
                        true => Word::unseen(Value::Filled),
                        false => word.clone(),
                    };
                    self.add(&words.map(found).collect::<Vec<_>>(), "", false, depth);
                }
            }
            _ if among(SHELLS, program) || among("su flock script", program) => match after("c") {
                Some(at) => {
                    for word in arguments[at..].iter().filter(|word| !word.is_flag()) {
                        self.add_line(std::slice::from_ref(word), depth);
                    }
                }
                // The shell reads its commands from standard input.
                None if among(SHELLS, program)
                    && (after("s").is_some() || operands.all(|it| it.text == "-")) =>
                {
                    self.add_line(&[Word::unseen(Value::Unknown)], depth);
                }
                None => {}
            },
            _ => {}
        }
    }

    /// Adds the commands of the line that `words` make up.
    fn add_line(&mut self, words: &[Word], depth: usize) {
        if !words.iter().all(Word::is_known) {
            self.add(&[Word::unseen(Value::Filled)], "", false, depth);
        }
        let script = parse(&words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "));
        self.script.redirects.extend(script.redirects);
        self.script.unparsed = self.script.unparsed.or(script.unparsed);
        for words in script.commands {
            self.add(&words, &written(&words), false, depth);
        }
    }
}

/// Where the command may start in a wrapper's arguments. A long flag leaves two places, since it
/// may or may not take a value.
fn wrapped(&(name, valued, operands): &(&str, &str, usize), arguments: &[Word]) -> Vec<usize> {
    let (mut at, mut may_take_value) = (0, false);
    while let Some(flag) = arguments.get(at).filter(|word| word.text.starts_with('-')) {
        if name == "command" && flag.has_short("vV") {
            return Vec::new();
        }
        let is_long = flag.text.starts_with("--");
        let takes_value =
            !is_long && flag.text.find(|c| valued.contains(c)) == Some(flag.text.len() - 1);
        may_take_value = is_long && flag.text.len() > 2 && !flag.text.contains('=');
        at += 1 + usize::from(takes_value);
    }
    let starts = at + operands..=at + operands + usize::from(may_take_value);
    starts.filter(|&at| at < arguments.len()).collect()
}

/// Whether a wrapper with these options only runs its command, so that it needs no rule of its own.
fn adds_nothing(name: &str, options: &[Word]) -> bool {
    let is_amount = |word: &Word| {
        let digits = word.raw.trim_end_matches(['s', 'm', 'h', 'd']).replacen('.', "", 1);
        digits.parse::<u32>().is_ok()
    };
    match (name, options) {
        ("builtin" | "command" | "nice" | "noglob" | "nohup" | "time" | "xargs", []) => true,
        ("timeout", [limit]) => is_amount(limit),
        ("nice", [flag, level]) => flag.raw == "-n" && is_amount(level),
        ("stdbuf", flags) => flags.iter().all(|flag| among("-i0 -o0 -e0 -oL -eL", &flag.raw)),
        _ => false,
    }
}
