//! Parses ref updates in the hook input formats of githooks(5).

use std::io::Read;

use crate::git::{ByteSlice, HashKind, ObjectId};
use crate::ops::gate::{GateError, GateHook, PushedRefUpdate};
use crate::util::text::read_limited;

/// The maximum size of the hook's input, enough for about 300,000 refs.
const MAX_HOOK_INPUT_BYTES: usize = 64 << 20;

pub fn read_ref_updates(
    input: impl Read,
    hook: &GateHook,
    hash_kind: HashKind,
) -> Result<Vec<PushedRefUpdate>, GateError> {
    let input = read_limited(input, MAX_HOOK_INPUT_BYTES).map_err(GateError::ReadHookInput)?;
    let lines = input.lines().zip(1..).filter(|(line, _)| !line.is_empty());
    lines
        .map(|(line, line_number)| {
            parse_ref_update(line, hook, hash_kind).ok_or(GateError::InvalidHookInput { line_number })
        })
        .collect()
}

fn parse_ref_update(line: &[u8], hook: &GateHook, hash_kind: HashKind) -> Option<PushedRefUpdate> {
    // Split from the right: a pre-push line starts with the user's source expression, which may contain spaces.
    let [old, new, name] = match (hook, &line.rsplitn_str(4, " ").collect::<Vec<_>>()[..]) {
        (GateHook::PrePush { .. }, &[old, name, new, _]) | (GateHook::PreReceive, &[name, new, old]) => {
            [old, new, name]
        }
        _ => return None,
    };
    let old = parse_object_id(old, hash_kind)?;
    let new = parse_object_id(new, hash_kind)?;
    Some(PushedRefUpdate {
        name: name.into(),
        alias: None,
        old: (!old.is_null()).then_some(old),
        new: (!new.is_null()).then_some(new),
    })
}

fn parse_object_id(hex: &[u8], hash_kind: HashKind) -> Option<ObjectId> {
    ObjectId::from_hex(hex).ok().filter(|id| id.kind() == hash_kind)
}
