//! Matches a table of regular expressions against a text, compiling only those whose keywords occur in it.

use std::ops::Range;
use std::sync::OnceLock;
use std::{iter, mem};

use regex::bytes::{Regex, RegexBuilder};

use super::report::{LeakKind, LeakMatch};

/// The maximum number of rules in a table, since a rule mask is a `u64` with one bit per rule.
const MAX_RULE_COUNT: usize = u64::BITS as usize;
/// The number of leading keyword bytes that the prefilter compares. No keyword is shorter.
const PREFILTER_BYTES: usize = 3;

pub struct LeakRule {
    pub kind: LeakKind,
    /// The regular expression. A match is a leak only if its single capture group participates; alternatives without
    /// the group skip harmless text.
    pub expression: &'static str,
    /// Every leak contains one of these keywords. They are case-sensitive unless `expression` begins with `(?i)`.
    pub keywords: &'static [&'static str],
    /// The minimum number of non-whitespace bytes from the start of the keyword.
    pub min_run_bytes: usize,
}

impl LeakRule {
    const fn is_case_insensitive(&self) -> bool {
        matches!(self.expression.as_bytes(), [b'(', b'?', b'i', b')', ..])
    }

    fn has_keyword_at_start(&self, haystack: &[u8]) -> bool {
        let is_equal = if self.is_case_insensitive() { <[u8]>::eq_ignore_ascii_case } else { <[u8]>::eq };
        self.keywords
            .iter()
            .any(|keyword| haystack.get(..keyword.len()).is_some_and(|start| is_equal(start, keyword.as_bytes())))
            && haystack.get(..self.min_run_bytes).is_some_and(|word| !word.iter().any(u8::is_ascii_whitespace))
    }
}

pub struct LeakRuleSet {
    pub table: &'static [LeakRule],
    /// Named fragments that are substituted into expressions. A fragment may use the names after it.
    pub fragments: &'static [(&'static str, &'static str)],
    /// For each offset and byte value, the mask of the rules with a keyword that has that byte at that offset. It is
    /// built at compile time.
    prefilter: [[u64; 256]; PREFILTER_BYTES],
    compiled_regexes: [OnceLock<Regex>; MAX_RULE_COUNT],
}

impl LeakRuleSet {
    pub const fn new(table: &'static [LeakRule], fragments: &'static [(&'static str, &'static str)]) -> Self {
        assert!(table.len() <= MAX_RULE_COUNT);
        let mut prefilter = [[0; 256]; PREFILTER_BYTES];
        let mut index = 0;
        while index < table.len() {
            let rule = &table[index];
            let mut step = 0;
            while step < rule.keywords.len() * PREFILTER_BYTES {
                let offset = step % PREFILTER_BYTES;
                let byte = rule.keywords[step / PREFILTER_BYTES].as_bytes()[offset];
                prefilter[offset][byte as usize] |= 1 << index;
                if rule.is_case_insensitive() {
                    prefilter[offset][byte.to_ascii_uppercase() as usize] |= 1 << index;
                    prefilter[offset][byte.to_ascii_lowercase() as usize] |= 1 << index;
                }
                step += 1;
            }
            index += 1;
        }
        Self { table, fragments, prefilter, compiled_regexes: [const { OnceLock::new() }; MAX_RULE_COUNT] }
    }

    pub fn find_matches(&self, text: &str) -> Vec<LeakMatch> {
        self.find_matches_with_mask(self.find_candidate_rules(text.as_bytes()), text)
    }

    pub fn find_matches_with_mask(&self, rule_mask: u64, text: &str) -> Vec<LeakMatch> {
        iter_set_bits(rule_mask)
            .flat_map(|index| {
                self.find_spans(index, text).map(move |span| LeakMatch { span, kind: self.table[index].kind.clone() })
            })
            .collect()
    }

    /// Returns the mask of the rules that have a keyword in `text`.
    pub fn find_candidate_rules(&self, text: &[u8]) -> u64 {
        let mut candidate_mask = 0;
        let [first_table, second_table, third_table] = &self.prefilter;
        for (offset, window) in text.windows(PREFILTER_BYTES).enumerate() {
            let prefilter_mask =
                first_table[window[0] as usize] & second_table[window[1] as usize] & third_table[window[2] as usize];
            if prefilter_mask != 0 {
                for index in iter_set_bits(prefilter_mask & !candidate_mask) {
                    candidate_mask |= u64::from(self.table[index].has_keyword_at_start(&text[offset..])) << index;
                }
            }
        }
        candidate_mask
    }

    fn find_spans(&self, index: usize, text: &str) -> impl Iterator<Item = Range<usize>> {
        let regex = self.compiled_regexes[index].get_or_init(|| {
            let expression = self.table[index].expression.to_owned();
            let pattern =
                self.fragments.iter().fold(expression, |pattern, (name, fragment)| pattern.replace(name, fragment));
            RegexBuilder::new(&pattern).unicode(false).build().expect("the tests compile every expression")
        });
        let mut groups = regex.capture_locations();
        let mut offset = 0;
        iter::from_fn(move || {
            loop {
                // The byte that ends one match may begin the next.
                offset = regex.captures_read_at(&mut groups, text.as_bytes(), offset)?.end() - 1;
                if let Some((start, end)) = groups.get(1) {
                    offset = end;
                    return Some(text.floor_char_boundary(start)..text.ceil_char_boundary(end));
                }
            }
        })
    }
}

fn iter_set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let remaining_bits = bits & bits.checked_sub(1)?;
        Some(mem::replace(&mut bits, remaining_bits).trailing_zeros() as usize)
    })
}
