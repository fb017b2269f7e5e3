//! Makes one verdict of all that was found about a call.

use std::collections::HashSet;

use super::call::{Finding, Standing};
use super::{Decision, HookOutput, Mode, Verdict};

/// How many findings a reason spells out.
const MOST_REASONS: usize = 6;

/// The strictest of what each mode makes of each finding.
pub(super) fn weigh(
    findings: Vec<Finding>,
    modes: &[Mode],
    classify: impl FnOnce() -> Option<(Decision, String)>,
) -> Verdict {
    let mut weighed = Vec::new();
    for finding in findings {
        weighed.extend(modes.iter().map(|&mode| (mode.decide(&finding), mode, finding.clone())));
    }
    // A classifier takes time, so it is not asked about a call that is stopped anyway.
    let is_stopped = weighed.iter().any(|it| it.0.is_some_and(|it| it != Decision::Allow));
    let is_open = !is_stopped && weighed.iter().any(|it| it.0.is_none());
    let classified = is_open.then(classify).flatten();
    for (decision, _, finding) in weighed.iter_mut().filter(|it| it.0.is_none()) {
        *decision = Some(classified.as_ref().map_or(Decision::Ask, |(answer, _)| *answer));
        if let Some((_, why)) = &classified {
            finding.reason = format!("the classifier says: {why}");
        }
    }
    let decision = weighed.iter().filter_map(|it| it.0).min().unwrap_or(Decision::Ask);
    weighed.retain(|it| it.0 == Some(decision));
    explain(decision, weighed)
}

/// The verdict of the findings that each came to `decision`.
fn explain(decision: Decision, mut weighed: Vec<(Option<Decision>, Mode, Finding)>) -> Verdict {
    use Standing::*;
    let is_firm = match decision {
        Decision::Allow => weighed.iter().all(|it| matches!(it.2.standing, Allowed | Free)),
        _ => weighed.iter().any(|it| matches!(it.2.standing, Denied | Asked)),
    };
    let suggestions: Option<Vec<_>> = weighed.iter().map(|it| it.2.suggestion.clone()).collect();
    let mut suggestions = suggestions.filter(|_| decision == Decision::Ask).unwrap_or_default();
    weighed.sort_by_key(|(.., it)| (it.standing as u8, it.rule.is_none()));
    let mut seen = HashSet::new();
    weighed.retain(|(.., finding)| seen.insert(finding.reason.clone()));
    suggestions.retain(|text| seen.insert(text.clone()));
    let mut rules: Vec<_> = weighed.iter().filter_map(|it| it.2.rule.clone()).collect();
    rules.retain(|rule| seen.insert(rule.to_string()));
    let spell = |(_, mode, finding): &(_, Mode, Finding)| match (finding.standing, decision) {
        (Denied, _) | (Asked, Decision::Ask) | (Allowed | Free, Decision::Allow) => {
            finding.reason.clone()
        }
        _ => format!("{}, and the mode is {mode}", finding.reason),
    };
    let mut reasons: Vec<_> = weighed.iter().take(MOST_REASONS).map(spell).collect();
    if weighed.len() > MOST_REASONS {
        reasons.push(format!("and {} more", weighed.len() - MOST_REASONS));
    }
    Verdict {
        decision,
        reason: reasons.join("; ").replace(char::is_control, " "),
        rules,
        updated_input: None,
        suggestions,
        hooks: HookOutput::default(),
        is_firm,
    }
}
