//! What common programs do with their arguments. The facts are in `programs.tsv`.

use std::sync::LazyLock;

use regex::Regex;

use super::word::{Value, Word, among};
use crate::gate::call::Access;

const TABLE: &str = include_str!("programs.tsv");

/// What a program does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    /// Looks at names and sizes.
    List,
    /// Reads a file, or all the files in a folder.
    Read,
    /// The same, without hidden and ignored files.
    Search,
    Write,
    /// Changes a file, or a folder and all that is in it.
    Sweep,
}

impl Use {
    pub fn access(self) -> Access {
        if matches!(self, Self::Write | Self::Sweep) { Access::Write } else { Access::Read }
    }
}

/// What one run of a known program does.
#[derive(Default)]
pub(super) struct Effect {
    /// Whether each of its flags is known, so that it does no more than `files` tells.
    pub is_understood: bool,
    /// Whether acceptEdits takes it as an edit.
    pub is_edit: bool,
    pub files: Vec<(Word, Use)>,
}

/// The arguments of `git` from its subcommand on.
pub(super) fn git_subcommand(mut arguments: &[Word]) -> &[Word] {
    while let [flag, rest @ ..] = arguments
        && flag.is_flag()
    {
        let valued = "-C -c --git-dir --work-tree --namespace --config-env --attr-source";
        arguments = rest.get(usize::from(among(valued, &flag.text))..).unwrap_or_default();
    }
    arguments
}

/// The effect of a program that is in the table.
pub(super) fn effect(words: &[Word]) -> Option<Effect> {
    let (mut name, mut arguments) = (words.first()?.program(), &words[1..]);
    let mut is_understood = words[0].text == name;
    if name == "git" {
        let (subcommand, rest) = git_subcommand(arguments).split_first()?;
        is_understood &= rest.len() + 1 == arguments.len();
        (name, arguments) = (format!("git {}", subcommand.text), rest);
    }
    let row = TABLE.lines().find_map(|row| row.strip_prefix(&name)?.strip_prefix('\t'))?;
    let (kind, flags) = row.split_once('\t').unwrap_or((row, ""));
    let (mut operands, all_known) = match name == "find" {
        true => find_operands(arguments, flags),
        false => operands(arguments, flags, among("grep rg", &name) || name.starts_with("git ")),
    };
    is_understood &= all_known;
    let has = |short, long| arguments.iter().any(|it| it.has_short(short) || it.is_long(long));
    // After a flag that is not known, the first operand may as well be a file.
    let takes_script = among("grep rg sed jq", &name) && !has("e", "--regexp") && all_known;
    let script =
        (takes_script && operands.first().is_some_and(Word::is_known)).then(|| operands.remove(0));
    is_understood &= !takes_script || script.is_some_and(|it| is_plain_script(&name, &it.text));
    let in_place = name == "sed" && has("i", "--in-place");
    let use_ = match kind {
        _ if in_place || (name == "sort" && has("o", "--output")) => Use::Write,
        _ if among("chmod chown rm", &name) => Use::Sweep,
        _ if name.starts_with("git ") && has("", "--output") => Use::Sweep,
        // Given two paths, it compares them whether or not they are tracked.
        _ if name == "git diff" && operands.len() > 1 => Use::Read,
        "write" | "edit" => Use::Write,
        "search" if all_known && !has("gt", "--glob") && !has("", "--type") => Use::Search,
        "read" | "search" => Use::Read,
        "list" => Use::List,
        _ => {
            let is_format = |word: &Word| name == "date" && word.text.starts_with('+');
            is_understood &= kind != "bare" || operands.iter().all(is_format);
            return Some(Effect { is_understood, ..Effect::default() });
        }
    };
    // `uniq` writes its second operand, and after `-i` BSD's `sed` takes its second as the script.
    is_understood &= (name != "uniq" || operands.is_empty()) && (!in_place || operands.len() == 1);
    let recurses = name == "rg" || (name == "grep" && has("rRd", "--recursive"));
    if (operands.is_empty() && (recurses || use_ == Use::List)) || (recurses && !all_known) {
        operands.push(Word::known("."));
    }
    if name.starts_with("git ") {
        // `HEAD:path` names a file too.
        let paths = operands.iter().filter_map(|word| word.text.split_once(':'));
        operands.extend(paths.map(|(_, path)| Word::known(path)).collect::<Vec<_>>());
    }
    let mut files: Vec<_> = operands.into_iter().map(|word| (word, use_)).collect();
    if let ("cp" | "mv" | "ln", [sources @ .., (target, _)]) = (&*name, &mut files[..]) {
        let target = target.clone();
        let only_reads = name == "cp" && !has("lst", "--target-directory") && !has("", "--link");
        let inside = sources.iter_mut().map(|(source, use_)| {
            *use_ = if only_reads { Use::Read } else { Use::Sweep };
            let file = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let text = format!("{}/{file}", target.text);
            (Word { text, value: target.value.max(source.value), ..target.clone() }, Use::Sweep)
        });
        let inside: Vec<_> = inside.collect();
        files.extend(inside);
    }
    Some(Effect { is_understood, is_edit: kind == "edit" || in_place, files })
}

/// The operands among `arguments`, and whether every flag is in `flags`. What may be the value of
/// another flag counts as an operand. So does a value after an operand, as it would on BSD, unless
/// the program `permutes` its arguments everywhere.
fn operands(arguments: &[Word], flags: &str, permutes: bool) -> (Vec<Word>, bool) {
    let (mut found, mut all_known, mut words) = (Vec::new(), true, arguments.iter());
    while let Some(word) = words.next() {
        if word.text == "--" {
            found.extend(words.by_ref().cloned());
        } else if !word.is_flag() || flags == "*" {
            found.push(word.clone());
        } else if let Some(takes_value) = flag(&word.text, flags) {
            let value = if takes_value { words.next() } else { None };
            all_known &= word.value <= Value::Glob && value.is_none_or(Word::is_known);
            // What a pattern expands to beyond its first name would be operands.
            let is_late = !permutes && !found.is_empty();
            found.extend(value.filter(|value| is_late || !value.is_known()).cloned());
        } else {
            all_known = false;
            let value = match word.text.starts_with("--") {
                true => word.text.split_once('=').map(|(_, value)| value),
                false => word.text.get(2..).filter(|rest| rest.contains(['/', '.'])),
            };
            found.extend(value.map(|text| Word { text: text.into(), ..word.clone() }));
        }
    }
    (found, all_known)
}

/// Whether the next word is the value of the flag `text`. `None` if it is not in `flags`, which
/// starts with the short ones as getopt lists them, and where `#` stands for a number.
fn flag(text: &str, flags: &str) -> Option<bool> {
    let (short, long) = flags.split_once(' ').unwrap_or((flags, ""));
    if let Some(text) = text.strip_prefix("--") {
        let (name, value) = text.split_once('=').map_or((text, None), |(it, v)| (it, Some(v)));
        let known = long.split(' ').find(|known| known.trim_end_matches(':') == name)?;
        return Some(known.ends_with(':') && value.is_none());
    }
    for (at, letter) in text.char_indices().skip(1) {
        let is_number = letter.is_ascii_digit() && short.contains('#');
        let found = short.find(if is_number { '#' } else { letter }).filter(|_| letter != ':')?;
        if short[found + 1..].starts_with(':') {
            return Some(at + 1 == text.len());
        }
    }
    Some(false)
}

/// The same for `find`, whose folders come before its tests.
fn find_operands(arguments: &[Word], tests: &str) -> (Vec<Word>, bool) {
    let (mut folders, mut all_known, mut words) = (Vec::new(), true, arguments.iter());
    while let Some(word) = words.next() {
        let test = word.text.strip_prefix('-').unwrap_or(&word.text);
        if !word.is_flag() && !among("! ( )", test) {
            folders.push(word.clone());
        } else if among(tests, &format!("{test}:")) {
            all_known &= words.next().is_some_and(Word::is_known);
        } else {
            all_known &= among(tests, test);
        }
    }
    (folders, all_known)
}

/// Whether a program's first operand does no more than select or replace text.
fn is_plain_script(program: &str, script: &str) -> bool {
    static SED: LazyLock<Regex> = LazyLock::new(|| {
        let part = r"(?:[^/\\\[\n]|\\[^\n])*";
        let lines = r"[0-9]+(?:,(?:[0-9]+|\$))?p";
        Regex::new(&format!("^(?:{lines}(?:;{lines})*|s/{part}/{part}/g?)$")).expect("it is valid")
    });
    let reaches_out = ["env", "$", "import", "include", "input"];
    match program {
        "sed" => SED.is_match(script),
        "jq" => !reaches_out.iter().any(|word| script.contains(word)),
        _ => true,
    }
}

/// Whether `printf` may set a variable with this first argument. `-v` and `%n` do, and Zsh
/// evaluates the argument of any number.
fn may_assign(format: &Word) -> bool {
    let text = format.text.replace("%%", "");
    let is_width = |c: char| c.is_ascii_digit() || "-.".contains(c);
    let is_string = |rest: &str| rest.trim_start_matches(is_width).starts_with('s');
    format.is_flag() || !format.is_known() || !text.split('%').skip(1).all(is_string)
}

/// Why no `Bash(…)` rule can vouch for a command, if none can.
pub(super) fn opacity(words: &[Word]) -> Option<&'static str> {
    // These run their arguments, evaluate names in them, or change what later words mean.
    const BUILTINS: &str = ". alias bind compgen complete declare enable eval exec export fc getopts \
        hash let local mapfile popd pushd read readarray readonly set shopt source trap typeset \
        unset wait watch";
    const ACTIONS: &str = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir";
    let (name, arguments) = words.split_first()?;
    let has = |list| arguments.iter().any(|word| !word.is_known() || among(list, &word.text));
    match &*name.program() {
        _ if !name.is_known() => Some("a program whose name is known only when it runs"),
        "find" if has(ACTIONS) => Some("a `find` that may run commands or change files"),
        "cp" | "mv" if arguments.iter().any(Word::is_flag) => Some("a `cp` or `mv` with options"),
        "printf" if arguments.first().is_some_and(may_assign) => {
            Some("a `printf` of more than text")
        }
        "test" | "[" if has("-v -R") => Some("a variable"),
        program => among(BUILTINS, program).then_some("a builtin that can run other commands"),
    }
}
