//! Reads the approval rules of a configuration that has errors elsewhere.

use toml::{Table, Value};

use super::{ApprovalRule, Config, ConfigError};

/// Returns the approval rules in `text`. An error in another setting is ignored, unless it could hide a rule.
pub fn parse_approval_rules(text: &str) -> Result<Vec<ApprovalRule>, ConfigError> {
    let error = match Config::parse(text) {
        Ok(config) => return Ok(config.approvals),
        Err(error) => error,
    };
    let Some(rules) = recover_rules(text) else { return Err(error) };
    tracing::debug!("ignored a config error outside the approval rules: {error}");
    Ok(rules)
}

fn recover_rules(text: &str) -> Option<Vec<ApprovalRule>> {
    let mut table: Table = text.parse().ok().or_else(|| remove_scan_section(text)?.parse().ok())?;
    let rules = table.remove("approval").map(|rules| ("approval".to_owned(), rules));
    if table.keys().any(|key| key.to_ascii_lowercase().contains("approv")) || contains_rule(&Value::Table(table)) {
        return None;
    }
    Some(Config::parse(&Table::from_iter(rules).to_string()).ok()?.approvals)
}

/// Returns whether `value` contains what looks like a rule under a misspelled or missing header.
fn contains_rule(value: &Value) -> bool {
    match value {
        Value::Table(table) => {
            table.iter().any(|(key, value)| (is_rule_key(key) && value.is_array()) || contains_rule(value))
        }
        Value::Array(items) => items.iter().any(contains_rule),
        _ => false,
    }
}

fn is_rule_key(key: &str) -> bool {
    ["commands", "refs", "approval"].iter().any(|name| key.eq_ignore_ascii_case(name))
}

/// Returns `text` without the lines from `[scan]` to the next header. Returns `None` if one of them could
/// belong to a rule.
fn remove_scan_section(text: &str) -> Option<String> {
    let mut remaining_text = String::new();
    let mut is_in_scan = false;
    for line in text.lines() {
        let content = line.split('#').next().unwrap_or(line).trim_matches([' ', '\t', '\u{feff}']);
        if content.starts_with('[') {
            is_in_scan = content == "[scan]";
        }
        if !is_in_scan {
            remaining_text.extend([line, "\n"]);
        } else if is_rule_key(content.split('=').next().unwrap_or(content).trim_matches([' ', '\t', '"', '\'', ']'])) {
            return None;
        }
    }
    Some(remaining_text)
}
