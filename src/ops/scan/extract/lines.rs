//! Splits text into physical and logical lines.

use std::ops::Range;

/// Returns the byte range of each line, excluding the line terminator.
pub fn iter_line_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end + 1;
        Some(range)
    })
}

/// Returns the byte range of each logical line. A line that ends in an unescaped backslash continues on the next.
pub fn iter_logical_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut lines = iter_line_ranges(text);

    std::iter::from_fn(move || {
        let mut logical_line = lines.next()?;
        while has_continuation(&text[logical_line.clone()])
            && let Some(next_line) = lines.next()
        {
            logical_line.end = next_line.end;
        }
        Some(logical_line)
    })
}

fn has_continuation(line: &str) -> bool {
    line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}
