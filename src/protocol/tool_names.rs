//! Claude Code's names for our tools, so that rules, hooks and subagents copied from it work.

/// Claude Code has one tool for subagents, so what guards `task` must guard this one too.
pub const BACKGROUND_TASK: &str = "sessions_spawn";

const NAMES: [(&str, &str); 14] = [
    ("Bash", "bash"),
    ("Read", "read_file"),
    ("Edit", "edit_file"),
    ("MultiEdit", "edit_file"),
    ("Write", "write_file"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("LS", "list_files"),
    ("Task", "task"),
    ("Agent", "task"),
    ("Skill", "skill_tool"),
    ("AskUserQuestion", "ask_user"),
    ("WebFetch", "fetch_webpage"),
    ("WebSearch", "free_search"),
];

/// Our name for a tool that is named in either way.
pub fn our_tool_name(name: &str) -> String {
    match NAMES.iter().find(|(theirs, _)| *theirs == name) {
        Some((_, ours)) => (*ours).into(),
        None if name.starts_with("mcp__") => name.replacen("__", "_", 2),
        None => name.into(),
    }
}

pub fn claude_tool_name(ours: &str) -> Option<&'static str> {
    NAMES.iter().find(|(_, name)| *name == ours).map(|(theirs, _)| *theirs)
}

/// Our name for a type of subagent that is built into Claude Code.
pub fn our_role_name(name: &str) -> &str {
    match name {
        "general-purpose" => "code_agent",
        "Explore" | "Plan" => "research_agent",
        name => name,
    }
}
