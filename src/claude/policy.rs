//! What the user's settings, and those of this directory's project, let our tools and hooks do.
//!
//! A project's file can cause a warning or forbid a site. No option is ever taken from it.

use std::env;
use std::path::{Path, PathBuf};

use super::{Claude, JsonFile, SERVER_NAME};
use crate::config::Config;
use crate::json::{List, lenient};

const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

lenient! {
    #[serde(rename_all = "camelCase")]
    pub struct Policy {
        pub permissions: Permissions,
        pub disable_all_hooks: bool,
        denied_mcp_servers: List<DeniedServer>,
    }

    #[serde(rename_all = "camelCase")]
    struct DeniedServer {
        server_name: String,
    }

    pub struct Permissions {
        pub allow: List<String>,
        pub deny: List<String>,
    }
}

impl Policy {
    /// A file that is missing or broken says nothing, as in Claude Code.
    fn read(path: &Path) -> Self {
        // A cloned repository could hold a link to a device that never ends.
        if !path.is_file() {
            return Self::default();
        }
        let policy = JsonFile::read(path).and_then(|file| file.parse());
        policy.unwrap_or_default()
    }

    /// Adds the project's settings to the user's.
    pub fn with_project(mut self) -> Self {
        for path in PROJECT_SETTINGS {
            let project = Self::read(Path::new(path));
            let Permissions { allow, deny } = project.permissions;
            self.permissions.allow.0.extend(allow.0);
            self.permissions.deny.0.extend(deny.0);
            self.denied_mcp_servers
                .0
                .extend(project.denied_mcp_servers.0);
            self.disable_all_hooks |= project.disable_all_hooks;
        }
        self
    }

    pub fn denies_server(&self) -> bool {
        let mut denied = self.denied_mcp_servers.iter();
        denied.any(|server| server.server_name == SERVER_NAME)
    }
}

/// The deny rules of the managed settings, the user's, and those in or above the working directory.
pub fn deny_rules(config: &Config) -> Vec<String> {
    let mut paths = vec![PathBuf::from(MANAGED_SETTINGS)];
    paths.extend(Claude::new(config).map(|claude| claude.settings_path));
    for directory in env::current_dir().unwrap_or_default().ancestors() {
        paths.extend(PROJECT_SETTINGS.map(|name| directory.join(name)));
    }
    let policies = paths.iter().map(|path| Policy::read(path));
    policies
        .flat_map(|policy| policy.permissions.deny.0)
        .collect()
}

/// A rule names a tool, a whole server, or the beginning of a name followed by `*`.
pub fn rule_covering<'a>(rules: &'a [String], tool: &str) -> Option<&'a String> {
    rules.iter().find(|rule| match rule.strip_suffix('*') {
        Some(beginning) => tool.starts_with(beginning),
        None => {
            tool == *rule
                || tool
                    .rsplit_once("__")
                    .is_some_and(|(server, _)| server == *rule)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::SEARCH_TOOL;

    #[test]
    fn rules() {
        for (rule, covers) in [
            ("mcp__agy__web_search", true),
            ("mcp__agy", true),
            ("mcp__agy__*", true),
            ("mcp__*", true),
            ("mcp__ag", false),
            ("mcp__agy__web_fetch", false),
            ("Bash(ls:*)", false),
            ("", false),
        ] {
            assert_eq!(
                rule_covering(&[rule.into()], SEARCH_TOOL).is_some(),
                covers,
                "{rule}"
            );
        }
    }
}
