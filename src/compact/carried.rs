//! Reads an earlier record back as material, for a history whose originals are gone.

use super::documents::FROM_HOST;
use super::material::{CHANGED, FAILED, Kind, Material, Now, REPEATED, RUNNING, SAID, UNSURE};
use super::record::{FILES, PLAN, SUMMARY};
use crate::budget::Segment;
use crate::conversation::Stamp;

pub(super) fn read<'f>(record: &'f str, material: &mut Material<'f>) {
    material.lost =
        Stamp::parse(record).filter(|stamp| stamp.replaces > 0).map(|stamp| stamp.handle);
    material.now = Now { item: None, carried: true, ..material.now };
    let (mut rest, mut section, mut group) = (record, "", None);
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after;
        let mut body = |close: &str| {
            let (body, after) = rest.split_once(close).unwrap_or((rest, ""));
            rest = after;
            body
        };
        if line.starts_with("## ") {
            section = line;
        } else if line.starts_with("<user") {
            material.typed(body("\n</user>\n"));
        } else if line.starts_with("<document ") {
            // The others are read again from where they came from.
            let text = body("\n</document>\n");
            if line.contains(FROM_HOST) {
                material.instructions(text);
            }
        } else if line == "<quote>" {
            quote(body("\n</quote>\n"), section, group, material);
        } else if let Some((_, heading)) =
            line.split_once(' ').filter(|_| line.starts_with(['#', '-']))
        {
            group = Some(source(heading, section == FILES, material));
        }
    }
}

fn source(heading: &str, is_file: bool, material: &mut Material<'_>) -> usize {
    let (name, detail) = heading.split_once(": ").filter(|_| !is_file).unwrap_or((heading, ""));
    let known = [FAILED, RUNNING, REPEATED, CHANGED, UNSURE];
    let states = name
        .rsplit_once(" (")
        .filter(|(_, states)| known.iter().any(|state| states.contains(state)));
    let (name, states) = states.unwrap_or((name, ""));
    let group = match name {
        _ if is_file => material.file(name),
        SAID => material.group(Segment::Assistant, name),
        _ => material.group(Segment::ToolResults, name),
    };
    if !detail.is_empty() {
        material.headline(group, detail.into());
    }
    known
        .into_iter()
        .filter(|state| states.contains(state))
        .for_each(|state| material.set_state(group, state));
    group
}

fn quote<'f>(text: &'f str, section: &str, group: Option<usize>, material: &mut Material<'f>) {
    match (section, group) {
        (PLAN, _) => {
            let steps = text.lines().filter_map(|line| line.strip_prefix("- [")?.split_once("] "));
            material.steps =
                steps.map(|(state, text)| (String::new(), state.into(), text.into())).collect();
        }
        (SUMMARY, _) => {
            let group = material.group(Segment::Summary, "an earlier summary said");
            material.add(group, Kind::Said, text);
        }
        (FILES, Some(file)) => material.add(file, Kind::Shown { whole: false }, text),
        (_, Some(group)) => material.add(
            group,
            if material.groups[group].name == SAID { Kind::Said } else { Kind::Output },
            text,
        ),
        (_, None) => {}
    }
}
