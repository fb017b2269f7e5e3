//! The paths that decide what runs later, which no allow rule opens for writing.

use std::path::{Path, PathBuf};

use super::{Places, resolved};

const NAMES: &str = "\
    .git .gitconfig .gitmodules .husky .pre-commit-config.yaml lefthook.yml lefthook.yaml \
    .lefthook.yml .lefthook.yaml .claude .claude.json .mcp.json .codex .vscode .idea \
    .devcontainer .devcontainer.json .bashrc .bash_profile .bash_login .bash_logout .bash_aliases \
    .zshrc .zshenv .zprofile .zlogin .zlogout .profile .envrc .ssh .ripgreprc .cargo .npmrc .yarn \
    .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc \
    .bazelversion .bazeliskrc .mvn gradle-wrapper.properties maven-wrapper.properties \
    pyrightconfig.json";

/// Whether `path` is protected by its name or a folder's, in any letter case.
pub(super) fn has_protected_name(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    names.iter().enumerate().any(|(at, name)| match (&**name, names.get(at + 1).map(|it| &**it)) {
        (".claude", Some("worktrees")) => false,
        (".config", Some("git")) => true,
        _ => NAMES.split(' ').any(|known| known == name),
    })
}

/// Where the settings of `places` really are, since links can take them out from under their names.
pub(super) fn settings_paths(places: &Places) -> Vec<PathBuf> {
    let own = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".git"];
    let user = places.clone().with_user().claude_dir();
    let user = user.iter().flat_map(|dir| [dir.join("settings.json"), dir.join("ctxfold")]);
    let paths = own.iter().map(|name| places.dir.join(name)).chain(user);
    let paths = paths.chain(places.settings_file.clone()).chain([places.managed_dir()]);
    paths.map(|path| resolved(&path)).collect()
}
