//! Edits JSON settings in place, preserving comments, order and indentation.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::hook_command::is_managed_hook_command;
use crate::ops::agents::error::SettingsError;
use crate::ops::agents::mcp_server::MCP_SERVER_NAME;

const HOOKS_KEY: &str = "hooks";
const SERVERS_KEY: &str = "mcpServers";

/// Parses the settings in `text`. Returns null for an empty file.
pub fn parse_settings(text: &str) -> Result<Value, SettingsError> {
    Ok(parse_cst(text)?.to_serde_value().unwrap_or_default())
}

/// Returns the groups under `event` that contain a managed hook.
pub fn find_managed_groups<'v>(settings: &'v Value, event: &str) -> Vec<&'v Value> {
    let groups = settings[HOOKS_KEY][event].as_array().into_iter().flatten();
    groups.filter(|group| group[HOOKS_KEY].as_array().is_some_and(|hooks| hooks.iter().any(is_managed_hook))).collect()
}

pub fn has_server(text: &str) -> Result<bool, SettingsError> {
    Ok(parse_settings(text)?[SERVERS_KEY][MCP_SERVER_NAME].is_object())
}

/// Makes `group` the only managed group for `event`. If `group` is `None`, removes the managed hooks.
pub fn set_hook(text: &mut String, event: &str, group: Option<&Value>) -> Result<(), SettingsError> {
    if find_managed_groups(&parse_settings(text)?, event) == Vec::from_iter(group) {
        return Ok(());
    }
    edit_object(text, HOOKS_KEY, |events| {
        let existing_property = find_unique_property(events, event)?;
        let groups = events
            .array_value_or_create(event)
            .ok_or_else(|| SettingsError::new_unexpected_type(&[HOOKS_KEY, event], "a list"))?;
        remove_managed_hooks(&groups);
        match group {
            Some(group) => drop(groups.append(to_cst_value(group))),
            None => remove_if_blank(existing_property, &groups.to_string()),
        }
        Ok(())
    })
}

/// Adds the server entry, or removes it if `server` is `None`. An existing entry only gains missing variables, since
/// the user may have customized it.
pub fn set_server(text: &mut String, server: Option<&Value>) -> Result<(), SettingsError> {
    if has_server(text)? == server.is_some() {
        return server.map_or(Ok(()), |server| add_missing_variables(text, server));
    }
    edit_object(text, SERVERS_KEY, |servers| {
        if let Some(property) = find_unique_property(servers, MCP_SERVER_NAME)? {
            property.remove();
        }
        if let Some(server) = server {
            servers.append(MCP_SERVER_NAME, to_cst_value(server));
        }
        Ok(())
    })
}

/// Adds the missing `env` variables of `expected` to the server entry, unless the entry has a different `command`.
fn add_missing_variables(text: &mut String, expected: &Value) -> Result<(), SettingsError> {
    let actual = &parse_settings(text)?[SERVERS_KEY][MCP_SERVER_NAME];
    let variables = expected["env"].as_object().into_iter().flatten();
    let missing_variables: Vec<_> = variables.filter(|(name, _)| actual["env"].get(name).is_none()).collect();
    if missing_variables.is_empty() || actual["command"] != expected["command"] {
        return Ok(());
    }
    edit_object(text, SERVERS_KEY, |servers| {
        let environment = servers.object_value(MCP_SERVER_NAME).and_then(|server| server.object_value_or_create("env"));
        let environment = environment
            .ok_or_else(|| SettingsError::new_unexpected_type(&[SERVERS_KEY, MCP_SERVER_NAME, "env"], "an object"))?;
        for (name, value) in missing_variables {
            environment.append(name, to_cst_value(value));
        }
        Ok(())
    })
}

/// Applies `change` to the object under the top-level `key`. Containers that become empty are removed, including the
/// root.
fn edit_object(
    text: &mut String,
    key: &str,
    change: impl FnOnce(&CstObject) -> Result<(), SettingsError>,
) -> Result<(), SettingsError> {
    let root = parse_cst(if text.trim().is_empty() { "{\n}\n" } else { text })?;
    let root_object = root.object_value_or_create().ok_or(SettingsError::RootNotObject)?;
    let existing_property = find_unique_property(&root_object, key)?;
    let object = root_object
        .object_value_or_create(key)
        .ok_or_else(|| SettingsError::new_unexpected_type(&[key], "an object"))?;
    change(&object)?;
    remove_if_blank(existing_property, &object.to_string());
    *text = root.to_string();
    if is_blank(text) {
        text.clear();
    }
    Ok(())
}

fn parse_cst(text: &str) -> Result<CstRootNode, SettingsError> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

/// Returns the property `name`. A duplicate is an error, since an agent reads the last occurrence and an edit would
/// change the first.
fn find_unique_property(object: &CstObject, name: &str) -> Result<Option<CstObjectProp>, SettingsError> {
    let matching_properties =
        object.properties().into_iter().filter(|property| property.decoded_name().as_deref() == Some(name));
    if matching_properties.count() > 1 {
        return Err(SettingsError::DuplicateKey { key: name.to_owned() });
    }
    Ok(object.get(name))
}

fn remove_managed_hooks(groups: &CstArray) {
    for group in groups.elements() {
        let hooks = group.as_object().and_then(|group| group.array_value(HOOKS_KEY)).map(|hooks| hooks.elements());
        let (managed_hooks, user_hooks): (Vec<_>, Vec<_>) =
            hooks.into_iter().flatten().partition(|hook| hook.to_serde_value().as_ref().is_some_and(is_managed_hook));
        if user_hooks.is_empty() && !managed_hooks.is_empty() {
            group.remove();
        } else {
            managed_hooks.into_iter().for_each(CstNode::remove);
        }
    }
}

fn is_managed_hook(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(is_managed_hook_command)
}

fn remove_if_blank(property: Option<CstObjectProp>, value_text: &str) {
    if let Some(property) = property
        && is_blank(value_text)
    {
        property.remove();
    }
}

/// Returns whether `container` has no elements and no comments.
fn is_blank(container: &str) -> bool {
    container.split_whitespace().map(str::len).sum::<usize>() <= 2
}

fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst_value).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), to_cst_value(value))).collect())
        }
    }
}
