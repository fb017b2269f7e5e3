//! Skill, which loads one of the skills that the window lists.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Tool, arguments, schema};
use crate::workspace::{Item, Kind, State};

/// The body of each skill that the model may invoke, by name.
pub(in crate::host) type Skills = BTreeMap<String, Item>;

pub(in crate::host) fn skills(state: &State) -> Skills {
    let skill = |listing: &Item| {
        let name = listing.text.strip_prefix("- ")?.split(": ").next()?;
        let body =
            state.on_demand.iter().find(|it| it.kind == Kind::Skill && it.path == listing.path);
        Some((name.into(), body?.clone()))
    };
    state.loaded.iter().filter(|item| item.kind == Kind::SkillListing).filter_map(skill).collect()
}

pub(super) fn tool(skills: &Skills) -> Option<Tool> {
    #[derive(Deserialize)]
    struct Arguments {
        skill: String,
        args: Option<String>,
    }
    let about = "Load the instructions of a listed skill, when it suits the task.";
    let fields = [("skill", "string", "Its name"), ("args", "string", "")];
    let skills = Some(skills).filter(|skills| !skills.is_empty())?.clone();
    let tool = Tool::of_agent("Skill", about, schema(1, &fields), move |_, call| {
        let Arguments { skill, args } = arguments(call)?;
        let Some(body) = skills.get(&skill) else {
            let names: Vec<_> = skills.keys().map(String::as_str).collect();
            return Err(
                format!("There is no skill `{skill}`. There are: {}.", names.join(", ")).into()
            );
        };
        let folder = body.path.parent().unwrap_or(&body.path).display();
        let text = body.text.replace("$ARGUMENTS", args.as_deref().unwrap_or_default());
        Ok(format!("Base directory for this skill: {folder}\n\n{text}"))
    });
    Some(tool.read_only())
}
