//! Reads a justfile. The `just` crate does not export its parser.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::lines::iter_line_ranges;
use super::recipe::{FileReader, SourceFile};

const MAX_IMPORT_COUNT: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JustToken {
    Name(String),
    String(String),
    /// A command in backticks.
    Backtick(String),
    Symbol(char),
}

pub struct RecipeParameter {
    pub name: String,
    pub default: Vec<JustToken>,
    pub is_variadic: bool,
    pub is_exported: bool,
}

pub struct JustRecipe {
    pub name: String,
    pub parameters: Vec<RecipeParameter>,
    /// The name and the arguments of each dependency.
    pub dependencies: Vec<(String, Vec<Vec<JustToken>>)>,
    /// The first argument of each attribute, keyed by name.
    pub attributes: BTreeMap<String, String>,
    pub file: Rc<SourceFile>,
    /// The byte offset and the unindented text of each line.
    pub body: Vec<(usize, String)>,
}

#[derive(Default)]
pub struct Justfile {
    pub directory: PathBuf,
    pub recipes: Vec<JustRecipe>,
    pub variables: BTreeMap<String, Vec<JustToken>>,
    pub exported_names: Vec<String>,
    pub aliases: BTreeMap<String, String>,
    /// The candidate file paths of each module, keyed by name.
    pub modules: BTreeMap<String, Vec<PathBuf>>,
    /// The settings that are not `false`, each with its first string.
    pub settings: BTreeMap<String, String>,
    import_count: usize,
}

impl Justfile {
    pub fn load(file: &Rc<SourceFile>, read_files: FileReader<'_>) -> Self {
        let mut justfile =
            Self { directory: file.path.parent().unwrap_or(Path::new("/")).to_owned(), ..Self::default() };
        justfile.read_file(file, read_files);
        justfile
    }

    fn read_file(&mut self, file: &Rc<SourceFile>, read_files: FileReader<'_>) {
        let text = &file.text;
        let directory = file.path.parent().unwrap_or(Path::new("/"));
        let mut attributes = BTreeMap::new();
        let mut imports = Vec::new();
        let mut offset = 0;
        while offset < text.len() {
            let (tokens, length) = tokenize_line(&text[offset..]);
            offset += length;
            let names: Vec<_> =
                tokens.iter().map(|token| if let JustToken::Name(name) = token { name.as_str() } else { "" }).collect();
            let assignment_index =
                tokens.windows(2).position(|pair| pair == [JustToken::Symbol(':'), JustToken::Symbol('=')]);
            let has_colon = tokens.contains(&JustToken::Symbol(':'));
            match (&names[..], assignment_index) {
                _ if tokens.first() == Some(&JustToken::Symbol('[')) => {
                    for attribute in tokens.split(|token| *token == JustToken::Symbol(',')) {
                        attributes.extend(
                            find_name(attribute).map(|name| (name, find_string(attribute).unwrap_or_default())),
                        );
                    }
                    continue;
                }
                (["set", name, ..], _) if assignment_index == Some(2) || !has_colon => {
                    if names.last() != Some(&"false") {
                        self.settings.insert((*name).to_owned(), find_string(&tokens).unwrap_or_default());
                    }
                }
                (["alias", name, ..], Some(2)) => {
                    drop(self.aliases.insert((*name).to_owned(), parse_recipe_path(&tokens[4..]).0))
                }
                (_, Some(index @ 1..=2)) => {
                    if index == 2 && names[0] == "export" {
                        self.exported_names.push(names[1].to_owned());
                    }
                    self.variables.insert(names[index - 1].to_owned(), tokens[index + 2..].to_vec());
                }
                (["import", ..], _) if !has_colon => imports.extend(find_string(&tokens)),
                (["mod", ..], _) if !has_colon => {
                    let name = find_name(&tokens[1..]).unwrap_or_default();
                    let path = directory.join(find_string(&tokens).unwrap_or_else(|| name.clone()));
                    let nested_paths =
                        ["mod.just", "justfile", "Justfile", ".justfile"].map(|file_name| path.join(file_name));
                    self.modules
                        .insert(name, [path.with_extension("just"), path].into_iter().chain(nested_paths).collect());
                }
                _ if has_colon => {
                    let body = read_body(text, &mut offset);
                    self.recipes.extend(parse_recipe(&tokens, std::mem::take(&mut attributes), file, body));
                }
                _ => continue,
            }
            attributes.clear();
        }
        for path in imports {
            self.import_count += 1;
            if self.import_count <= MAX_IMPORT_COUNT {
                read_files(&directory.join(path))
                    .iter()
                    .for_each(|imported_file| self.read_file(imported_file, read_files));
            }
        }
    }
}

/// Reads the indented lines from `offset`, and advances it past them.
fn read_body(text: &str, offset: &mut usize) -> Vec<(usize, String)> {
    let start = *offset;
    let mut body = Vec::new();
    let mut indentation = None;
    for range in iter_line_ranges(&text[start..]) {
        let line = &text[start..][range.clone()];
        if !line.is_empty() && !line.starts_with([' ', '\t']) {
            break;
        }
        *offset = start + range.end + 1;
        if indentation.is_some() || !line.trim().is_empty() {
            let indentation = *indentation.get_or_insert(&line[..line.len() - line.trim_start().len()]);
            body.push((start + range.start, line.strip_prefix(indentation).unwrap_or(line).to_owned()));
        }
    }
    body
}

fn parse_recipe(
    tokens: &[JustToken],
    attributes: BTreeMap<String, String>,
    file: &Rc<SourceFile>,
    body: Vec<(usize, String)>,
) -> Option<JustRecipe> {
    let tokens = tokens.strip_prefix(&[JustToken::Symbol('@')]).unwrap_or(tokens);
    let [JustToken::Name(name), remainder @ ..] = tokens else { return None };
    let mut recipe = JustRecipe {
        name: name.clone(),
        parameters: Vec::new(),
        dependencies: Vec::new(),
        attributes,
        file: file.clone(),
        body,
    };
    let mut remainder = remainder;
    let mut is_variadic = false;
    let mut is_exported = false;
    while let [token, following_tokens @ ..] = remainder {
        remainder = following_tokens;
        match token {
            JustToken::Symbol(':') => break,
            JustToken::Symbol('*' | '+') => is_variadic = true,
            JustToken::Symbol('$') => is_exported = true,
            JustToken::Symbol('=') => {
                let default;
                (default, remainder) = remainder.split_at(get_value_length(remainder));
                recipe.parameters.last_mut()?.default = default.to_vec();
            }
            JustToken::Name(name) => {
                let is_exported = std::mem::take(&mut is_exported);
                recipe.parameters.push(RecipeParameter {
                    name: name.clone(),
                    default: Vec::new(),
                    is_variadic,
                    is_exported,
                });
            }
            _ => {}
        }
    }
    while let [token, following_tokens @ ..] = remainder {
        let length = if *token == JustToken::Symbol('(') {
            get_value_length(remainder)
        } else {
            parse_recipe_path(remainder).1.max(1)
        };
        let inner_tokens = if *token == JustToken::Symbol('(') {
            &following_tokens[..length.saturating_sub(2)]
        } else {
            &remainder[..length]
        };
        let (name, name_length) = parse_recipe_path(inner_tokens);
        let mut values = &inner_tokens[name_length..];
        let mut arguments = Vec::new();
        while !values.is_empty() {
            let mut length = get_value_length(values);
            while matches!(values.get(length), Some(JustToken::Symbol('+' | '/'))) {
                length += 1 + get_value_length(&values[length + 1..]);
            }
            arguments.push(values[..length].to_vec());
            values = &values[length..];
        }
        if !name.is_empty() {
            recipe.dependencies.push((name, arguments));
        }
        remainder = &remainder[length..];
    }
    Some(recipe)
}

/// Returns the number of tokens in the first value: a string, a name, a call or a group.
pub fn get_value_length(tokens: &[JustToken]) -> usize {
    let start = usize::from(matches!(tokens, [JustToken::Name(_), JustToken::Symbol('('), ..]));
    let mut depth = 0;
    let end = tokens.iter().skip(start).position(|token| {
        depth += i32::from(matches!(token, JustToken::Symbol('(' | '{')))
            - i32::from(matches!(token, JustToken::Symbol(')' | '}')));
        depth <= 0
    });
    end.map_or(tokens.len(), |end| start + end + 1)
}

/// Returns the leading `module::recipe` path of `tokens`, and its number of tokens.
fn parse_recipe_path(tokens: &[JustToken]) -> (String, usize) {
    let Some(JustToken::Name(first_name)) = tokens.first() else { return (String::new(), 0) };
    let mut path = first_name.clone();
    let mut length = 1;
    while let [JustToken::Symbol(':'), JustToken::Symbol(':'), JustToken::Name(name), ..] = &tokens[length..] {
        path.extend(["::", name]);
        length += 3;
    }
    (path, length)
}

fn find_name(tokens: &[JustToken]) -> Option<String> {
    tokens.iter().find_map(|token| if let JustToken::Name(name) = token { Some(name.clone()) } else { None })
}

fn find_string(tokens: &[JustToken]) -> Option<String> {
    tokens.iter().find_map(|token| if let JustToken::String(text) = token { Some(text.clone()) } else { None })
}

/// Returns the tokens of the first logical line of `text`, and its length in bytes including the line terminator.
pub fn tokenize_line(text: &str) -> (Vec<JustToken>, usize) {
    let mut tokens = Vec::new();
    let mut offset = 0;
    let mut depth = 0;
    while let Some(character) = text[offset..].chars().next() {
        let remainder = &text[offset..];
        offset += match character {
            '\n' if depth <= 0 => return (tokens, offset + 1),
            '#' => remainder.find('\n').unwrap_or(remainder.len()),
            '\\' if remainder.starts_with("\\\n") => 2,
            '"' | '\'' | '`' => {
                let (value, length) = read_string(remainder);
                tokens.push(if character == '`' { JustToken::Backtick(value) } else { JustToken::String(value) });
                length
            }
            _ if character.is_ascii_alphabetic() || character == '_' => {
                let length = remainder
                    .find(|next_character: char| {
                        !next_character.is_ascii_alphanumeric() && !"-_".contains(next_character)
                    })
                    .unwrap_or(remainder.len());
                tokens.push(JustToken::Name(remainder[..length].to_owned()));
                length
            }
            _ => {
                depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
                if !character.is_whitespace() {
                    tokens.push(JustToken::Symbol(character));
                }
                character.len_utf8()
            }
        };
    }
    (tokens, offset)
}

/// Returns the value of the single or triple quoted string that `text` starts with, and its length in bytes.
fn read_string(text: &str) -> (String, usize) {
    let triple = text[..1].repeat(3);
    let delimiter = if text.starts_with(&triple) { &triple } else { &text[..1] };
    let mut value = String::new();
    let mut characters = text.char_indices().skip(delimiter.len());
    while let Some((offset, character)) = characters.next() {
        if text[offset..].starts_with(delimiter) {
            return (value, offset + delimiter.len());
        }
        match character {
            '\\' if delimiter.starts_with('"') => value.extend(
                characters.next().map(|(_, next_character)| if next_character == 'n' { '\n' } else { next_character }),
            ),
            _ => value.push(character),
        }
    }
    (value, text.len())
}
