//! Skills, commands and the plugins that bring more of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::loader::{Loader, Origin, is_markdown};
use super::{Kind, Source, markdown};
use crate::gate::resolved;

/// The most characters that describe a skill in the listing.
const LONGEST_DESCRIPTION: usize = 1536;

pub(super) struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub manifest: Value,
    /// The project, if only its settings switch the plugin on, and otherwise the user.
    pub enabled_by: Source,
}

/// The installed plugins that the settings enable. They live in the home folder.
pub(super) fn plugins(loader: &mut Loader<'_>) -> Vec<Plugin> {
    let Some(home) = loader.places.claude_dir() else { return Vec::new() };
    let list = home.join("plugins/installed_plugins.json");
    let installed = loader.configuration(&list, Source::User);
    let enabled = loader.state.settings.get("/enabledPlugins");
    let mut plugins = Vec::new();
    for (id, _) in enabled.as_object().into_iter().flatten().filter(|(_, on)| **on == true) {
        let (name, market) = id.split_once('@').unwrap_or((id, ""));
        let entries = &installed["plugins"][id];
        let entries = entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice);
        let is_here = |entry: &&Value| {
            entry["projectPath"].as_str().is_none_or(|project| loader.dir.starts_with(project))
        };
        let recorded = entries.iter().find(is_here).and_then(|entry| entry["installPath"].as_str());
        let cached = || {
            let cache = home.join("plugins/cache");
            let dir = Some(cache.join(market).join(name))
                .filter(|dir| resolved(dir).starts_with(resolved(&cache)))?;
            let versions = dir.read_dir().ok()?.flatten().map(|version| version.path());
            versions.chain([dir]).filter(|root| root.join(".claude-plugin").is_dir()).max()
        };
        match recorded.map(PathBuf::from).filter(|root| root.is_dir()).or_else(cached) {
            Some(root) => {
                let manifest = root.join(".claude-plugin/plugin.json");
                let manifest = loader.configuration(&manifest, Source::User);
                let is_users =
                    loader.state.settings.each("/enabledPlugins").any(|(source, _, on)| {
                        !matches!(source, Source::Project | Source::Local) && on[id] == true
                    });
                let enabled_by = if is_users { Source::User } else { Source::Project };
                plugins.push(Plugin { name: name.into(), root, manifest, enabled_by });
            }
            None if market == "builtin" => {}
            None => loader.report(&list, format!("plugin {id} is enabled but not installed")),
        }
    }
    plugins
}

/// The `.claude` folders that hold skills and subagents: managed, the user's, then the project's.
pub(super) fn homes(loader: &Loader<'_>) -> Vec<(Source, PathBuf)> {
    let mut homes = vec![(Source::Managed, loader.places.managed_dir().join(".claude"))];
    homes.extend(loader.places.claude_dir().map(|dir| (Source::User, dir)));
    homes.extend(loader.repository().iter().map(|dir| (Source::Project, dir.join(".claude"))));
    homes
}

/// Lists every skill, and loads the bodies of those that were invoked. Of two with one name, the
/// first found wins.
pub(super) fn load(loader: &mut Loader<'_>, plugins: &[Plugin]) {
    let homes = homes(loader);
    let mut found = Vec::new();
    for list in [skills_in, commands_in] {
        for (source, home) in &homes {
            let bound = home.parent().unwrap_or(home);
            let origin = Origin(*source, bound);
            found.extend(list(loader, home, origin).into_iter().map(|it| (it, origin, None)));
        }
    }
    for plugin in plugins {
        let origin = Origin(Source::User, &plugin.root);
        for list in [commands_in, skills_in] {
            let skills = list(loader, &plugin.root, origin).into_iter();
            found.extend(skills.map(|skill| (skill, origin, Some(plugin))));
        }
    }
    let (mut names, mut bodies) = (BTreeSet::new(), Vec::new());
    for ((name, path), origin, plugin) in found {
        let name = plugin.map_or(name.clone(), |plugin| format!("{}:{name}", plugin.name));
        if !names.insert(name.clone()) {
            continue;
        }
        let Some(mut text) = loader.read(&path, origin) else { continue };
        if let Some(plugin) = plugin {
            text = text.replace("${CLAUDE_PLUGIN_ROOT}", &plugin.root.to_string_lossy());
        }
        let (fields, body) = markdown::front_matter(&text);
        let fields = fields.map_err(|cause| loader.report(&path, cause)).unwrap_or_default();
        let hidden = &fields["disable-model-invocation"];
        if *hidden != true && *hidden != "true" {
            let line = format!("- {name}: {}", description(&fields, body));
            loader.add(Kind::SkillListing, origin.0, &path, &line, true);
        }
        let invoked = loader.in_play.contains_key(&resolved(&path))
            || loader.skills_invoked.iter().any(|it| *it == name || fields["name"] == **it);
        bodies.push((origin.0, path, body.to_owned(), invoked));
    }
    for (source, path, body, invoked) in bodies {
        loader.add(Kind::Skill, source, &path, &body, invoked);
    }
}

fn skills_in(loader: &mut Loader<'_>, home: &Path, origin: Origin<'_>) -> Vec<(String, PathBuf)> {
    let folder = home.join("skills");
    let is_skill = |path: &Path| {
        path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
            && path.parent() != Some(&folder)
    };
    let files = loader.files(&folder, origin, Some(2), is_skill).into_iter();
    files.map(|path| (name(path.parent().unwrap_or(&path), &folder), path)).collect()
}

fn commands_in(loader: &mut Loader<'_>, home: &Path, origin: Origin<'_>) -> Vec<(String, PathBuf)> {
    let folder = home.join("commands");
    let files = loader.files(&folder, origin, None, is_markdown).into_iter();
    files.map(|path| (name(&path.with_extension(""), &folder), path)).collect()
}

fn name(path: &Path, folder: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join(":")
}

fn description(fields: &Value, body: &str) -> String {
    let first_line =
        || body.lines().map(|line| line.trim_matches(['#', ' '])).find(|it| !it.is_empty());
    let parts =
        [fields["description"].as_str().or_else(first_line), fields["when_to_use"].as_str()];
    let text = parts.into_iter().flatten().map(str::trim).collect::<Vec<_>>().join(" - ");
    match text.char_indices().nth(LONGEST_DESCRIPTION) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
