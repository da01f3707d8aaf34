//! What the user's settings, and those of this directory's project, let our tools and hooks do.
//!
//! It is read only for warnings. No option is ever taken from a project's file.

use std::path::Path;

use super::{BUILT_IN_FETCH, FETCH_TOOL, JsonFile, SERVER_NAME};
use crate::json::{List, lenient};
use crate::text::one_line;

const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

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
    /// Adds the project's settings to the user's.
    pub fn with_project(mut self) -> Self {
        for path in PROJECT_SETTINGS {
            let project: Self = JsonFile::read(Path::new(path))
                .and_then(|file| file.parse())
                .unwrap_or_default();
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

    /// A warning for each site that is denied to the built-in WebFetch, and that `web_fetch` would
    /// read without asking.
    pub fn unbound_sites(&self) -> Vec<String> {
        let Permissions { allow, deny } = &self.permissions;
        if rule_covering(allow, FETCH_TOOL).is_none() || rule_covering(deny, FETCH_TOOL).is_some() {
            return Vec::new();
        }
        let prefix = format!("{BUILT_IN_FETCH}(domain:");
        let mut warnings = Vec::new();
        for rule in deny.iter() {
            let Some(domain) = rule.trim().strip_prefix(&prefix) else {
                continue;
            };
            let domain = domain.trim_end_matches(')').trim();
            let binding = format!("{FETCH_TOOL}(url:https://{domain}/*)");
            let warning = one_line(&format!(
                "the deny rule {rule} does not bind web_fetch, which reads that site without \
                 asking. Add the deny rule {binding} beside it."
            ));
            if !deny.contains(&binding) && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }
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
