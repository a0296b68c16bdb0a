//! Detects whether an edit was applied, at the same location, to another version of a file.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use crate::git::ByteSlice;

/// The content of a file before and after an edit.
#[derive(Clone, Copy)]
pub(super) struct ContentEdit<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// Returns whether `candidate.new` is a three-way merge of `edit.new` and `candidate.old`, with `edit.old` as the base.
///
/// Where hunks of the two sides overlap or touch, any order of the lines that keeps both sides' changes is accepted.
pub(super) fn is_same_edit(edit: ContentEdit<'_>, candidate: ContentEdit<'_>) -> bool {
    let base = split_lines(edit.old);
    let merged_lines = split_lines(candidate.new);
    let mut sides = [MergeSide::new(edit.old, edit.new), MergeSide::new(edit.old, candidate.old)];
    let mut remaining_lines = &merged_lines[..];
    let mut base_index = 0;
    while let Some(start) = sides.iter().filter_map(MergeSide::get_next_start).min() {
        let Some(suffix) = remaining_lines.strip_prefix(&base[base_index..start]) else { return false };
        let first_lines = sides.each_ref().map(|side| side.map_index(start));
        let mut end = start;
        while let Some(hunk_end) = sides.iter_mut().find_map(|side| side.take_hunk_at(end)) {
            end = end.max(hunk_end);
        }
        let [ours, theirs] = [0, 1].map(|index| &sides[index].lines[first_lines[index]..sides[index].map_index(end)]);
        let base_lines = &base[start..end];
        let line_count = (ours.len() + theirs.len()).checked_sub(base_lines.len());
        let Some((actual_lines, suffix)) = line_count.and_then(|count| suffix.split_at_checked(count)) else {
            return false;
        };
        let is_merged = if theirs == base_lines {
            actual_lines == ours
        } else if ours == base_lines {
            actual_lines == theirs
        } else {
            sort_lines([actual_lines, base_lines]) == sort_lines([ours, theirs])
        };
        if !is_merged {
            return false;
        }
        remaining_lines = suffix;
        base_index = end;
    }
    remaining_lines == &base[base_index..]
}

/// One side of a three-way merge, consumed hunk by hunk.
struct MergeSide<'a> {
    lines: Vec<&'a [u8]>,
    /// The unconsumed hunks, in reverse order.
    hunks: Vec<Hunk>,
    /// The line indices at which the last consumed hunk ends, in the base and in `lines`.
    consumed_end: (usize, usize),
}

impl<'a> MergeSide<'a> {
    fn new(base: &'a [u8], content: &'a [u8]) -> Self {
        let input = InternedInput::new(base, content);
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_lines(&input);
        let mut hunks: Vec<_> = diff.hunks().collect();
        hunks.reverse();
        Self { lines: split_lines(content), hunks, consumed_end: (0, 0) }
    }

    fn get_next_start(&self) -> Option<usize> {
        self.hunks.last().map(|hunk| hunk.before.start as usize)
    }

    /// Consumes the next hunk if it starts at or before `base_index`, and returns its end in the base.
    fn take_hunk_at(&mut self, base_index: usize) -> Option<usize> {
        let Hunk { before: Range { end: base_end, .. }, after } =
            self.hunks.pop_if(|hunk| hunk.before.start as usize <= base_index)?;
        self.consumed_end = (base_end as usize, after.end as usize);
        Some(self.consumed_end.0)
    }

    /// Maps `base_index`, which must be between the consumed hunks and the next one, to an index in `lines`.
    fn map_index(&self, base_index: usize) -> usize {
        self.consumed_end.1 + (base_index - self.consumed_end.0)
    }
}

fn split_lines(content: &[u8]) -> Vec<&[u8]> {
    content.lines_with_terminator().collect()
}

fn sort_lines<'a>(parts: [&[&'a [u8]]; 2]) -> Vec<&'a [u8]> {
    let mut lines = parts.concat();
    lines.sort_unstable();
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the source of five functions. Each `(index, statement)` adds a statement to the function with that
    /// index.
    fn format_functions(statements: &[(usize, &str)]) -> Vec<u8> {
        let mut source = String::new();
        for index in 0..5 {
            let added_statements = statements.iter().filter(|(target, _)| *target == index);
            let added_statements: String =
                added_statements.map(|(_, statement)| format!("    {statement};\n")).collect();
            source += &format!("fn f{index}() {{\n    start();\n{added_statements}}}\n\n");
        }
        source.into_bytes()
    }

    #[test]
    fn matches_edit_only_in_same_function_despite_unrelated_changes() {
        for (edited_index, applied_index, unrelated_index) in (0..125).map(|case| (case % 5, case / 5 % 5, case / 25)) {
            let [base, head, before, after] = [
                &[][..],
                &[(edited_index, "check()")],
                &[(unrelated_index, "log()")],
                &[(unrelated_index, "log()"), (applied_index, "check()")],
            ]
            .map(format_functions);
            let is_same =
                is_same_edit(ContentEdit { old: &base, new: &head }, ContentEdit { old: &before, new: &after });
            assert_eq!(
                is_same,
                edited_index == applied_index,
                "edited {edited_index}, applied {applied_index}, unrelated {unrelated_index}"
            );
        }
    }
}
