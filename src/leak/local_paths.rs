//! Finds this machine's home directory and checkout in a text.

use std::cmp::Reverse;
use std::path::{Component, Path};

use super::report::{LeakKind, LeakMatch};

/// One textual form of this machine's home directory or checkout path.
pub struct LocalDirectory {
    path: String,
    kind: LeakKind,
    /// Whether the path also matches as the suffix of another path. For a short path such as `/app` or `/src/app`, that
    /// is a coincidence.
    is_distinctive: bool,
}

impl LocalDirectory {
    pub fn list_variants(home: Option<&Path>, checkout: Option<&Path>) -> Vec<Self> {
        let mut directories: Vec<Self> = Vec::new();
        for (root_path, kind, distinctive_depth) in [(home, LeakKind::LocalHome, 2), (checkout, LeakKind::Checkout, 3)]
        {
            let Some(root_path) = root_path else { continue };
            for path in [Some(root_path.components().collect()), root_path.canonicalize().ok()].into_iter().flatten() {
                let depth = path.components().filter(|part| matches!(part, Component::Normal(_))).count();
                if depth == 0 || !path.is_absolute() {
                    continue;
                }
                let native_path = path.to_string_lossy();
                let native_path = native_path.trim_start_matches(r"\\?\");
                let forward_slash_path = native_path.replace('\\', "/");
                let escaped_forms = [
                    native_path.replace('\\', r"\\"),
                    native_path.replace(' ', r"\ "),
                    forward_slash_path.replace(' ', "%20"),
                ];
                let drive_forms = format_drive_path(&forward_slash_path);
                let plain_forms = [native_path.to_owned(), forward_slash_path.replace('/', "%2F"), forward_slash_path];
                for path in plain_forms.into_iter().chain(escaped_forms).chain(drive_forms) {
                    if !directories.iter().any(|directory| directory.path == path && directory.kind == kind) {
                        directories.push(Self { path, kind: kind.clone(), is_distinctive: depth >= distinctive_depth });
                    }
                }
            }
        }
        directories
    }

    pub fn find_matches(&self, text: &str) -> impl Iterator<Item = LeakMatch> {
        text.match_indices(&self.path)
            .map(|(offset, path)| offset..offset + path.len())
            .filter(|span| {
                (self.is_distinctive || is_absolute_path_start(&text[..span.start]))
                    && is_component_end(&text[span.end..])
            })
            .map(|span| LeakMatch { span, kind: self.kind.clone() })
    }
}

/// Rewrites each path in the checkout as a relative path, and each other path in the home directory from `~`. A match
/// inside another path or a URL is unchanged, since rewriting it would change its meaning.
pub fn relativize_paths(directories: &[LocalDirectory], text: &str) -> String {
    let mut matches: Vec<_> = directories.iter().flat_map(|directory| directory.find_matches(text)).collect();
    matches.sort_by_key(|leak_match| {
        (leak_match.span.start, Reverse(leak_match.span.end), leak_match.kind != LeakKind::Checkout)
    });
    let mut result = String::with_capacity(text.len());
    let mut offset = 0;
    for LeakMatch { span, kind } in matches {
        let preceding_text = &text[..span.start];
        let following_text = &text[span.end..];
        let continues_name =
            following_text.starts_with(|next_char: char| next_char.is_lowercase() || next_char.is_uppercase());
        if span.start < offset || continues_name || !is_path_start_in_prose(preceding_text) {
            continue;
        }
        // The remainder of a `file://` URL would name a host.
        let prefix = &text[offset..span.start];
        result += ["file:///", "file://"].iter().find_map(|scheme| prefix.strip_suffix(scheme)).unwrap_or(prefix);
        offset = span.end;
        let mut separators =
            ["/", "%2F"].into_iter().chain(cfg!(windows).then_some([r"\\", r"\"]).into_iter().flatten());
        let relative_path = separators.find_map(|separator| following_text.strip_prefix(separator));
        match (kind, relative_path.filter(|suffix| starts_with_name(suffix))) {
            (LeakKind::Checkout, Some(suffix)) => offset = text.len() - suffix.len(),
            (LeakKind::Checkout, None) => result.push('.'),
            _ => result.push('~'),
        }
    }
    result + &text[offset..]
}

/// Like [`is_absolute_path_start`], for prose, where a path may also follow Markdown punctuation or a writing system
/// without spaces.
fn is_path_start_in_prose(preceding_text: &str) -> bool {
    is_absolute_path_start(preceding_text)
        || preceding_text.ends_with("file:///")
        || !preceding_text.trim_end_matches(['*', '_', '<', '-', '#', '@']).ends_with(is_word_character)
}

/// Returns `C:/Users/me` with a lowercase drive letter, and in the forms of Git Bash and WSL. Returns an empty list for
/// a path without a drive.
fn format_drive_path(path: &str) -> Vec<String> {
    let Some((drive, suffix)) = path.split_once(':').filter(|(drive, _)| drive.len() == 1) else { return Vec::new() };
    let drive = drive.to_ascii_lowercase();
    let native_path = format!("{drive}:{}", suffix.replace('/', r"\"));
    vec![native_path, format!("{drive}:{suffix}"), format!("/{drive}{suffix}"), format!("/mnt/{drive}{suffix}")]
}

/// Returns whether a slash after `preceding_text` starts an absolute path.
pub fn is_absolute_path_start(preceding_text: &str) -> bool {
    !preceding_text.ends_with(continues_path)
        || ["file://", r"\n", r"\t", " **"].iter().any(|start| preceding_text.ends_with(start))
        || matches!(preceding_text.as_bytes(), [.., b' ', b'-', b'A'..=b'Z' | b'a'..=b'z'])
}

fn is_component_end(following_text: &str) -> bool {
    let following_text = following_text.strip_prefix(['.', '-', '_']).unwrap_or(following_text);
    !following_text.starts_with(|character: char| character.is_ascii_alphanumeric())
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "./~)]}".contains(character)
}

fn continues_path(character: char) -> bool {
    character.is_alphanumeric() || "_-./~)]}<*#@".contains(character)
}

fn starts_with_name(suffix: &str) -> bool {
    suffix.starts_with(|next_char: char| !next_char.is_whitespace() && !"/`'\")".contains(next_char))
}
