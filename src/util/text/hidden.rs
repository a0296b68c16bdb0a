//! Finds the characters that must be escaped before text is displayed.

/// The subdivision flags that Unicode recommends. Any other sequence of tag characters is invisible ASCII.
const SUBDIVISION_FLAGS: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Returns whether `character` is a control, bidi or invisible character. Ignores context, unlike [`find_hidden`].
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        // Unicode's default-ignorable code points and line separators, except the two selectors that emoji need.
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// Returns the byte offset and value of each character of `text` that must be escaped, including newlines and tabs.
///
/// A joiner, selector or tag is exempt where it is part of an emoji or of a script's orthography.
pub fn find_hidden(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.char_indices().filter(|&(offset, character)| is_hidden(character) && !is_orthographic(text, offset, character))
}

fn is_orthographic(text: &str, offset: usize, character: char) -> bool {
    let prefix = &text[..offset];
    let previous_character = prefix.chars().next_back();
    let next_character = text[offset + character.len_utf8()..].chars().next();
    match character {
        '\u{200d}' if next_character.is_some_and(is_pictograph) && ends_with_pictograph(prefix) => true,
        // One neighbour suffices: Persian attaches suffixes to Latin words, and Malayalam ends words with a joiner.
        '\u{200c}' | '\u{200d}' => {
            previous_character.is_some_and(uses_joiners) || next_character.is_some_and(uses_joiners)
        }
        '\u{200b}' => {
            previous_character.is_some_and(uses_zero_width_space) && next_character.is_some_and(uses_zero_width_space)
        }
        '\u{180b}'..='\u{180f}' => matches!(previous_character, Some('\u{1820}'..='\u{18aa}')),
        '\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e011f}' => previous_character.is_some_and(has_glyph_variants),
        '\u{e0061}'..='\u{e007f}' => is_in_subdivision_flag(text, offset),
        _ => false,
    }
}

fn ends_with_pictograph(text: &str) -> bool {
    text.strip_suffix('\u{fe0f}').unwrap_or(text).ends_with(is_pictograph)
}

/// Returns whether `character` is in a block that contains elements of emoji ZWJ sequences, including skin tone
/// modifiers.
fn is_pictograph(character: char) -> bool {
    matches!(character, '\u{2190}'..='\u{21ff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}')
}

/// Returns whether `character` is in Hebrew, a cursive script (Arabic, Syriac, N'Ko, Mongolian, Adlam) or a Brahmic
/// script.
fn uses_joiners(character: char) -> bool {
    !is_hidden(character)
        && matches!(character,
            '\u{590}'..='\u{109f}' | '\u{1700}'..='\u{1cff}' | '\u{a800}'..='\u{aaff}' | '\u{abc0}'..='\u{abff}'
            | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{11000}'..='\u{11fff}' | '\u{1e900}'..='\u{1e95f}')
}

/// Returns whether `character` is in Thai, Lao, Myanmar or Khmer, which mark word boundaries with U+200B.
fn uses_zero_width_space(character: char) -> bool {
    !is_hidden(character)
        && matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

/// Returns whether `character` is a Myanmar letter or a CJK ideograph.
fn has_glyph_variants(character: char) -> bool {
    matches!(character, '\u{1000}'..='\u{109f}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3347f}')
}

fn is_in_subdivision_flag(text: &str, offset: usize) -> bool {
    let mut start_offsets = text[..offset].char_indices().rev().take(6).map(|(start, _)| start);
    start_offsets.any(|start| SUBDIVISION_FLAGS.iter().any(|flag| text[start..].starts_with(flag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDINARY_TEXTS: [&str; 14] = [
        "👩\u{200d}👩\u{200d}👧\u{200d}👦",
        "🧑🏽\u{200d}💻",
        "🏳\u{fe0f}\u{200d}⚧\u{fe0f}",
        "🙂\u{200d}↔\u{fe0f} 🐈\u{200d}⬛",
        "1\u{fe0f}\u{20e3} 🇨🇿",
        SUBDIVISION_FLAGS[1],
        "می\u{200c}خواهم",
        "commit\u{200c}ها",
        "क्\u{200d}ष क्\u{200c}ष",
        "അവന്\u{200d}",
        "ශ්\u{200d}රී",
        "ខ្ញុំ\u{200b}ទៅ",
        "葛\u{e0100}城",
        "ᠭᠠᠵᠠᠷ\u{180e}ᠠ",
    ];

    #[test]
    fn emoji_and_scripts_have_no_hidden_characters() {
        for text in ORDINARY_TEXTS {
            assert_eq!(find_hidden(text).next(), None, "{text}");
        }
    }

    #[test]
    fn invisible_characters_outside_their_context_are_hidden() {
        for (text, expected_count) in [
            ("ma\u{200d}in ma\u{200c}in ma\u{200b}in", 3),
            ("🙂\u{200d}x \u{200d}🙂 🙂\u{200d}\u{200d}🙂", 4),
            ("ب\u{200c}\u{200d}\u{200c}\u{200d}ب", 2),
            ("\u{1f3f4}\u{e0072}\u{e006d}\u{e007f}", 3),
            (&format!("{}\u{e0061}", SUBDIVISION_FLAGS[0]), 1),
            ("a\u{e0100} 葛\u{e0100}\u{e0101}", 2),
        ] {
            assert_eq!(find_hidden(text).count(), expected_count, "{text:?}");
        }
    }

    #[test]
    fn control_and_bidi_characters_are_hidden_in_every_context() {
        let controls = ['\x1b', '\r', '\u{9b}', '\u{61c}', '\u{200f}', '\u{202d}', '\u{202e}', '\u{2066}', '\u{2028}'];
        for text in ORDINARY_TEXTS {
            for ((offset, _), control) in text.char_indices().flat_map(|entry| controls.map(|control| (entry, control)))
            {
                let mut modified_text = text.to_owned();
                modified_text.insert(offset, control);
                assert!(
                    find_hidden(&modified_text).any(|hidden_character| hidden_character == (offset, control)),
                    "{modified_text:?}"
                );
            }
        }
    }
}
