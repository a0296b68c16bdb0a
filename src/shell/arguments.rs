//! The option parser for analyzed commands. Option lists are space-separated and include the dashes: `"-m --message"`.

use super::word::{Unknown, Word, matches_glob};

/// Describes how a program parses its arguments.
#[derive(Clone, Copy)]
pub struct OptionGrammar {
    /// Options that take a value.
    pub value_flags: &'static str,
    /// Options that take no value. If not empty, every other option takes a value.
    pub switches: &'static str,
    /// Options that take a value only if it is attached, as in `-psecret`.
    pub attached_flags: &'static str,
    /// Options whose value is the first operand and that end option parsing, such as `python -m`.
    pub final_flags: &'static str,
    /// The 1-based number of the operand that ends option parsing. With 0, options may appear anywhere.
    pub stop_operand: u8,
    pub style: OptionStyle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionStyle {
    /// `-abc` is three options.
    Clustered,
    /// Like `Clustered`, and long options may be abbreviated.
    Abbreviated,
    /// Like `Clustered`, and `+x` is also an option.
    PlusPrefixed,
    /// `-abc` is one option.
    SingleDash,
}

impl OptionGrammar {
    pub const DEFAULT: Self = Self {
        value_flags: "",
        switches: "",
        attached_flags: "",
        final_flags: "",
        stop_operand: 0,
        style: OptionStyle::Clustered,
    };

    fn takes_value(&self, name: Word, is_long: bool) -> bool {
        let Some(name) = name.as_known() else { return !self.switches.is_empty() };
        let may_be_abbreviated = is_long && self.style == OptionStyle::Abbreviated;
        iter_option_names(self.value_flags)
            .chain(iter_option_names(self.final_flags))
            .any(|option| matches_option_name(option, name, may_be_abbreviated))
            || (!self.switches.is_empty() && !contains_option(self.switches, name.into()) && name != "help")
    }
}

fn iter_option_names(options: &str) -> impl Iterator<Item = &str> {
    options.split_ascii_whitespace().map(|option| option.trim_start_matches('-'))
}

fn contains_option(options: &str, name: Word) -> bool {
    iter_option_names(options).any(|option| name == option)
}

fn matches_option_name(option: &str, name: &str, may_be_abbreviated: bool) -> bool {
    option == name
        || (may_be_abbreviated && name.len() >= 3 && option.starts_with(name) && !option[name.len()..].starts_with('-'))
}

#[derive(Clone, Copy)]
pub struct ParsedFlag<'a> {
    /// The option name, without leading dashes.
    pub name: Word<'a>,
    pub value: Option<Word<'a>>,
    /// The index of the word that contains the option.
    pub word_index: usize,
    /// Whether the value is the next word.
    pub has_separate_value: bool,
    /// Whether this is a single-letter option in a word that may contain others.
    pub is_clustered: bool,
    may_be_abbreviated: bool,
}

impl<'a> ParsedFlag<'a> {
    fn with_separate_value(self, value: Option<Word<'a>>) -> Self {
        Self { value, has_separate_value: value.is_some(), ..self }
    }

    /// Returns whether the flag is one of `options`. An entry such as `--color=never` also requires that value.
    /// Otherwise, a flag given as `--name=false` does not match.
    pub fn matches_any(&self, options: &str) -> bool {
        let Some(name) = self.name.as_known() else { return false };
        iter_option_names(options).any(|option| match option.split_once('=') {
            Some((option, pattern)) => {
                option == name && self.value.is_some_and(|value| matches_glob(pattern, &value.to_ascii_lowercase()))
            }
            None => {
                matches_option_name(option, name, self.may_be_abbreviated)
                    && (self.has_separate_value || self.value != Some("false".into()))
            }
        })
    }

    /// Returns whether the flag is one of `options`, or an abbreviation of any length.
    pub fn may_match_any(&self, options: &str) -> bool {
        let Some(name) = self.name.as_known() else { return false };
        let options = options.split(' ').filter(|option| option.starts_with('-'));
        options
            .map(|option| option.trim_start_matches('-'))
            .any(|option| option == name || (self.may_be_abbreviated && !name.is_empty() && option.starts_with(name)))
    }
}

#[derive(Default)]
pub struct ParsedArguments<'a> {
    pub flags: Vec<ParsedFlag<'a>>,
    /// The operands, each with its word index.
    pub operands: Vec<(usize, Word<'a>)>,
    /// Whether unknown words may expand to additional options and operands.
    pub has_unknown_words: bool,
    /// The number of operands before `--`, or `None` if there is no `--`.
    pub operand_count_before_dashes: Option<usize>,
}

impl<'a> ParsedArguments<'a> {
    /// Parses `words[start..]` according to `grammar`.
    pub fn parse(words: &[impl Copy + Into<Word<'a>>], start: usize, grammar: &OptionGrammar) -> Self {
        let mut arguments = Self::default();
        let mut are_options_ended = false;
        let mut next_index = start;
        while let Some(&word) = words.get(next_index) {
            let index = next_index;
            let text: Word = word.into();
            next_index += 1;
            if !are_options_ended && text == "--" {
                arguments.operand_count_before_dashes = Some(arguments.operands.len());
                are_options_ended = true;
            } else if !are_options_ended && text.starts_with(Unknown::Words) {
                arguments.has_unknown_words = true;
            } else if are_options_ended
                || text.len() < 2
                || !(text.starts_with('-') || grammar.style == OptionStyle::PlusPrefixed && text.starts_with('+'))
            {
                arguments.operands.push((index, text));
                are_options_ended |= arguments.operands.len() == usize::from(grammar.stop_operand);
            } else {
                arguments.parse_option(index, text, words.get(next_index).map(|&word| word.into()), grammar);
                let Some(flag) = arguments.flags.last().filter(|flag| flag.word_index == index) else { continue };
                next_index += usize::from(flag.has_separate_value);
                if contains_option(grammar.final_flags, flag.name) {
                    arguments.operands.extend(flag.value.map(|value| (next_index - 1, value)));
                    are_options_ended = true;
                }
            }
        }
        arguments
    }

    fn parse_option(
        &mut self,
        word_index: usize,
        text: Word<'a>,
        next_word: Option<Word<'a>>,
        grammar: &OptionGrammar,
    ) {
        let is_long = text.starts_with("--");
        let body = text.slice(1 + usize::from(is_long)..text.len());
        let flag = ParsedFlag {
            name: body,
            value: None,
            word_index,
            has_separate_value: false,
            is_clustered: false,
            may_be_abbreviated: false,
        };
        if is_long || grammar.style == OptionStyle::SingleDash {
            let flag = ParsedFlag { may_be_abbreviated: grammar.style == OptionStyle::Abbreviated, ..flag };
            let flag = match body.split_once('=') {
                Some((name, value)) => ParsedFlag { name, value: Some(value), ..flag },
                None if grammar.takes_value(body, true) => flag.with_separate_value(next_word),
                None => flag,
            };
            self.has_unknown_words |= !flag.name.is_known();
            return self.flags.push(flag);
        }
        let mut remainder = body;
        while let Some((name, suffix)) = remainder.split_first_character() {
            remainder = suffix;
            let flag = ParsedFlag { name, is_clustered: true, ..flag };
            self.has_unknown_words |= !name.is_known();
            let takes_value = grammar.takes_value(name, false);
            if !suffix.is_empty()
                && (takes_value || suffix.starts_with('=') || contains_option(grammar.attached_flags, name))
            {
                return self.flags.push(ParsedFlag { value: Some(suffix.strip_prefix('=').unwrap_or(suffix)), ..flag });
            }
            self.flags.push(if takes_value { flag.with_separate_value(next_word) } else { flag });
        }
    }

    pub fn list_operands(&self) -> Vec<Word<'a>> {
        self.operands.iter().map(|&(_, operand)| operand).collect()
    }

    /// Yields the value of each flag that matches one of `options`.
    pub fn iter_flag_values(&self, options: &str) -> impl Iterator<Item = Word<'a>> {
        self.flags.iter().filter(move |flag| flag.matches_any(options)).filter_map(|flag| flag.value)
    }

    /// Returns the last flag that matches one of `options`.
    pub fn find_flag(&self, options: &str) -> Option<&ParsedFlag<'a>> {
        self.flags.iter().rfind(|flag| flag.matches_any(options))
    }

    pub fn has_flag(&self, options: &str) -> bool {
        self.find_flag(options).is_some()
    }

    pub fn get_flag_value(&self, options: &str) -> Option<Word<'a>> {
        self.find_flag(options)?.value
    }
}
