//! Edits the MCP server entry in Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::settings_editor::match_line_endings;
use crate::ops::agents::FORWARDED_VARIABLES;
use crate::ops::agents::error::SettingsError;
use crate::ops::agents::mcp_server::MCP_SERVER_NAME;
use crate::ops::agents::program::PROGRAM_NAME;

const SERVERS_KEY: &str = "mcp_servers";
const APPROVAL_MODE_KEY: &str = "default_tools_approval_mode";

pub fn has_server(text: &str) -> Result<bool, SettingsError> {
    Ok(text.parse::<DocumentMut>()?.get(SERVERS_KEY).and_then(|servers| servers.get(MCP_SERVER_NAME)).is_some())
}

/// Adds or removes the server entry. An existing entry only gains missing variables, since the user may have customized
/// it.
pub fn set_server(text: &mut String, is_enabled: bool) -> Result<(), SettingsError> {
    if has_server(text)? == is_enabled {
        return if is_enabled { edit_server(text, add_missing_variables) } else { Ok(()) };
    }
    let mut document: DocumentMut = text.replace("\r\n", "\n").parse()?;
    let servers = document.entry(SERVERS_KEY).or_insert_with(|| {
        let mut servers = Table::new();
        servers.set_implicit(true);
        servers.into()
    });
    let servers =
        servers.as_table_like_mut().ok_or_else(|| SettingsError::new_unexpected_type(&[SERVERS_KEY], "a table"))?;
    if is_enabled {
        let fields = [
            ("command", value(PROGRAM_NAME)),
            ("args", value(Array::from_iter(["mcp"]))),
            ("env_vars", value(Array::from_iter(FORWARDED_VARIABLES))),
        ];
        servers.insert(MCP_SERVER_NAME, Item::Table(Table::from_iter(fields)));
    } else if let Some(Item::Table(server_table)) = servers.remove(MCP_SERVER_NAME) {
        // The parser attaches the comments above a table to that table.
        let leading_comments =
            server_table.decor().prefix().and_then(|prefix| prefix.as_str()).filter(|prefix| prefix.contains('#'));
        let trailing_text = document.trailing().as_str().unwrap_or_default();
        document.set_trailing([leading_comments.unwrap_or_default(), trailing_text].concat());
    }
    *text = match_line_endings(text, &document.to_string());
    Ok(())
}

/// Lets Codex call the server's writing tools without a prompt. `codex exec` cannot prompt, and rejects them otherwise.
pub fn approve_tools(text: &mut String) -> Result<(), SettingsError> {
    edit_server(text, |server| {
        let is_change = server.get(APPROVAL_MODE_KEY).and_then(Item::as_str) != Some("approve");
        server.insert(APPROVAL_MODE_KEY, value("approve"));
        Ok(is_change)
    })
}

/// Applies `change` to the server's table. If it returns false, `text` is left unchanged.
fn edit_server(
    text: &mut String,
    change: impl FnOnce(&mut dyn TableLike) -> Result<bool, SettingsError>,
) -> Result<(), SettingsError> {
    let mut document: DocumentMut = text.replace("\r\n", "\n").parse()?;
    let server =
        document.get_mut(SERVERS_KEY).and_then(|servers| servers.get_mut(MCP_SERVER_NAME)?.as_table_like_mut());
    if change(server.ok_or_else(|| SettingsError::new_unexpected_type(&[SERVERS_KEY, MCP_SERVER_NAME], "a table"))?)? {
        *text = match_line_endings(text, &document.to_string());
    }
    Ok(())
}

/// Adds the missing names to `env_vars`, unless the entry has a different `command`. Returns whether any was added.
fn add_missing_variables(server: &mut dyn TableLike) -> Result<bool, SettingsError> {
    if server.get("command").and_then(Item::as_str) != Some(PROGRAM_NAME) {
        return Ok(false);
    }
    let names = server.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
    let names = names
        .ok_or_else(|| SettingsError::new_unexpected_type(&[SERVERS_KEY, MCP_SERVER_NAME, "env_vars"], "an array"))?;
    let original_length = names.len();
    for name in FORWARDED_VARIABLES {
        if !names.iter().any(|existing_name| existing_name.as_str() == Some(name)) {
            names.push(name);
        }
    }
    Ok(names.len() > original_length)
}
