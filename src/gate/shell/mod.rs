//! Judges a shell command: each program that it runs, and each file that it names.

mod destructive;
mod files;
mod parse;
mod parts;
mod programs;
mod word;

use std::path::Path;

use files::Files;
use parts::{Part, Parts};
use programs::{Effect, Use};
use word::{Value, Word, among};

use super::Rule;
use super::call::{Access, Finding, Standing, quoted};
use super::pattern::CommandPattern;
use super::policy::Policy;

/// Judges `line`, which starts in `cwd`. `whole` is a rule that allows all of Bash.
pub(super) fn judge(
    policy: &Policy,
    line: &str,
    cwd: &Path,
    whole: Option<&Rule>,
    is_auto: bool,
) -> Vec<Finding> {
    let Parts { parts, mut script } = Parts::of(line);
    let mut files = Files::new(policy, cwd, &parts);
    let guards = || policy.commands().iter().take_while(|(rule, _)| rule.is_guard());
    // A rule such as `curl * | sh` is about the line, and matches none of its parts.
    let spans = guards().find(|(_, it)| it.spans_parts() && it.matches(line.trim()));
    let mut findings = Vec::from_iter(spans.map(|(rule, _)| Finding::by(rule, &quoted(line))));
    // A git status runs what the repository's configuration says, and any folder can be made one.
    let may_be_planted = files.moves > 0 || cwd.join("HEAD").exists();

    for part in &parts {
        let (program, effect) = (part.words[0].program(), programs::effect(&part.words));
        findings.extend(guard(policy, part));
        for (word, use_) in effect.iter().flat_map(|effect| &effect.files) {
            files.judge(word, *use_, Some(&program));
        }
        let is_vouched = |rule: &(Rule, _)| allows(rule, part) && rule.1.is_exact();
        if is_auto
            && let Some(harm) =
                destructive::harm(&part.words, (files.moves == 0).then(|| files.cwd()))
            && !policy.commands().iter().any(is_vouched)
        {
            let reason = format!("{} {harm}", quoted(&word::written(&part.words)));
            findings.push(Finding::new(Standing::Destructive, reason));
        }
        if part.to_allow.is_some() {
            let git = (program == "git" && may_be_planted).then_some("git in another folder");
            script.opaque = script.opaque.or(programs::opacity(&part.words)).or(git);
            let needs_rule = script.has_document || (is_auto && among("rm rmdir", &program));
            findings.push(allowance(policy, part, effect.filter(|_| !needs_rule)));
        }
    }
    for (word, access) in &script.redirects {
        files.judge(word, if *access == Access::Write { Use::Write } else { Use::Read }, None);
        if script.has_document {
            script.opaque.get_or_insert("a here-document and a redirect");
        }
    }
    let opaque = script.opaque.or((files.moves > 1).then_some("more than one `cd`"));
    let opaque = opaque.or(parts.is_empty().then_some("no command"));
    findings.append(&mut files.findings);
    findings.extend(opaque.filter(|_| script.unparsed.is_none()).map(|what| {
        Finding::new(Standing::Open, format!("no Bash(…) rule can allow a line with {what}"))
    }));
    if let Some(allowance) = whole.map(|rule| Finding::by(rule, "the command")) {
        findings.iter_mut().for_each(|finding| finding.settle(&allowance));
    }
    if let Some(why) = script.unparsed {
        let subject = format!("the command is not parsed, as {why}");
        let on_paths = || policy.path_rules(Access::Write).chain(policy.path_rules(Access::Read));
        let on_paths = || on_paths().map(|it| it.rule()).find(|rule| rule.is_guard());
        findings.retain(|finding| finding.standing != Standing::Open);
        findings.push(match guards().next().map(|(rule, _)| rule).or_else(on_paths) {
            Some(rule) => Finding::doubt(rule, &format!("{subject}, and so")),
            None if is_auto => Finding::new(Standing::Asked, subject),
            None => Finding::new(Standing::Open, subject),
        });
    }
    findings
}

/// The deny or ask rule that covers `part`, or that may.
fn guard(policy: &Policy, part: &Part) -> Option<Finding> {
    let guards = || policy.commands().iter().take_while(|(rule, _)| rule.is_guard());
    guards().next()?;
    let (name, arguments) = part.words.split_first()?;
    let program = Word { value: name.value, ..Word::known(&name.program()) };
    let mut readings = vec![reading(name, arguments), reading(&program, arguments)];
    if program.text == "git" {
        readings.push(reading(&program, programs::git_subcommand(arguments)));
    }
    readings.extend([(word::written(&part.words), None), (part.whole.clone(), None)]);
    readings.dedup();
    let subject = quoted(&readings[0].0);
    let covering = guards().find(|it| readings.iter().any(|(text, _)| it.1.matches(text)));
    let starts = || readings.iter().filter_map(|(text, certain)| text.get(..(*certain)?));
    let doubtful = || guards().find(|it| starts().any(|start| it.1.may_match(start)));
    let covering = covering.map(|(rule, _)| Finding::by(rule, &subject));
    covering.or_else(|| Some(Finding::doubt(&doubtful()?.0, &subject)))
}

/// A command without its quotes, and how much of that text is certain unless all of it is.
fn reading(name: &Word, arguments: &[Word]) -> (String, Option<usize>) {
    let (mut text, mut certain) = (name.text.clone(), (!name.is_known()).then_some(0));
    for word in arguments {
        text.push(' ');
        certain = certain.or((!word.is_known()).then_some(text.len() + word.certain));
        text.push_str(&word.text);
    }
    (text, certain)
}

fn allows((rule, pattern): &(Rule, CommandPattern), part: &Part) -> bool {
    let matches = |text: &String| {
        pattern.matches(text) || (pattern.is_exact() && pattern.matches(&part.whole))
    };
    let is_fed = part.words.iter().any(Word::is_fed);
    !rule.is_guard()
        && (!is_fed || pattern.is_open_ended())
        && part.to_allow.as_ref().is_some_and(matches)
}

/// What lets `part` run, if anything does.
fn allowance(policy: &Policy, part: &Part, effect: Option<Effect>) -> Finding {
    let text = part.to_allow.as_deref().unwrap_or_default();
    let subject = quoted(text);
    let is_literal = part.words.iter().all(|word| word.value <= Value::Glob);
    let effect = effect.filter(|effect| effect.is_understood && part.is_plain && is_literal);
    let writes =
        |effect: &Effect| effect.files.iter().any(|(_, use_)| use_.access() == Access::Write);
    let is_read_only = effect.as_ref().is_some_and(|effect| !writes(effect) && !effect.is_edit);
    match policy.commands().iter().find(|rule| allows(rule, part)) {
        Some((rule, _)) if is_read_only => {
            Finding { standing: Standing::Free, ..Finding::by(rule, &subject) }
        }
        Some((rule, _)) => Finding::by(rule, &subject),
        None if is_read_only => Finding::new(Standing::Free, format!("{subject} is read-only")),
        None => {
            let is_edit = effect.is_some_and(|effect| effect.is_edit);
            let standing = if is_edit { Standing::Edit } else { Standing::Open };
            let is_exact = is_literal && !text.contains(['*', '\\', '\n', '\u{a0}']);
            let suggestion = is_exact.then(|| format!("Bash({text})"));
            let finding = Finding::new(standing, format!("{subject} matches no allow rule"));
            Finding { suggestion, ..finding }
        }
    }
}
