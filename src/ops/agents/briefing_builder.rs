//! Builds a text of bounded size. Every part gets a minimum share, and earlier parts have priority for the remainder.

use crate::util::text::escape_block;

/// The maximum size of the text. At 10,000 bytes, agents truncate a text or move it to a file.
const MAX_TEXT_BYTES: usize = 9_400;
/// The size that each part may use before any part gets more.
const MIN_PART_BYTES: usize = 600;
const TRUNCATION_MARKER: &str = "\n[cut]";
const QUOTE_PREFIX: &str = "\n> ";

#[derive(Default)]
pub struct BriefingBuilder {
    parts: Vec<BriefingPart>,
}

struct BriefingPart {
    text: String,
    /// Whether truncation removes the middle of the text instead of its end.
    keeps_end: bool,
}

impl BriefingPart {
    /// Truncates the text to `max_bytes`, plus the truncation marker.
    fn truncate_text(&mut self, max_bytes: usize) {
        let tail_bytes = if self.keeps_end { max_bytes / 2 } else { 0 };
        let head = &self.text[..self.text.floor_char_boundary(max_bytes - tail_bytes)];
        let tail = &self.text[self.text.ceil_char_boundary(self.text.len() - tail_bytes)..];
        self.text = match tail.find('\n').filter(|offset| *offset < tail.len() / 2) {
            _ if tail.is_empty() => format!("{head}{TRUNCATION_MARKER}"),
            Some(line_end) => format!("{head}{TRUNCATION_MARKER}{}", &tail[line_end..]),
            None => format!("{head}{TRUNCATION_MARKER}{QUOTE_PREFIX}{tail}"),
        };
    }
}

impl BriefingBuilder {
    /// Appends `text` without quoting it.
    pub fn push_text(&mut self, text: impl AsRef<str>) {
        self.parts.push(BriefingPart { text: escape_block(text.as_ref()).into_owned(), keeps_end: false });
    }

    /// Appends a list under `heading`, unless `items` is empty.
    pub fn push_list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        let items: String = items.into_iter().map(|item| format!("\n- {item}")).collect();
        if !items.is_empty() {
            self.push_text(format!("## {heading}{items}"));
        }
    }

    /// Appends `text` as a block quote. Every line is prefixed, so that none can be mistaken for this tool's output.
    pub fn push_quote(&mut self, heading: &str, text: Option<&str>) {
        self.push_quoted_part(heading, text.unwrap_or_default(), false);
    }

    /// Like [`Self::push_quote`], but truncation keeps both the start and the end, where conclusions usually are.
    pub fn push_quote_keeping_end(&mut self, heading: &str, text: &str) {
        self.push_quoted_part(heading, text, true);
    }

    fn push_quoted_part(&mut self, heading: &str, text: &str, keeps_end: bool) {
        let lines: String = text.trim().lines().flat_map(|line| [QUOTE_PREFIX, line]).collect();
        if !lines.is_empty() {
            self.parts
                .push(BriefingPart { text: escape_block(&format!("## {heading}{lines}")).into_owned(), keeps_end });
        }
    }

    pub fn get_part_count(&self) -> usize {
        self.parts.len()
    }

    /// Joins the parts within the size limit, and appends `truncation_notice` if any part was truncated.
    pub fn render_text(self, truncation_notice: &str) -> String {
        let mut parts = self.parts;
        let budget_bytes = MAX_TEXT_BYTES
            .saturating_sub(truncation_notice.len() + parts.len() * (TRUNCATION_MARKER.len() + QUOTE_PREFIX.len() + 2));
        let reserved_bytes = MIN_PART_BYTES.min(budget_bytes / parts.len().max(1));
        let mut spare_bytes =
            budget_bytes - parts.iter().map(|part| part.text.len().min(reserved_bytes)).sum::<usize>();
        let mut later_excess_bytes: usize =
            parts.iter().map(|part| part.text.len().saturating_sub(reserved_bytes)).sum();
        let mut is_truncated = false;
        for part in &mut parts {
            let excess_bytes = part.text.len().saturating_sub(reserved_bytes);
            later_excess_bytes -= excess_bytes;
            // A part that must be truncated anyway leaves up to a quarter of the spare bytes to later parts.
            let extra_bytes = if excess_bytes <= spare_bytes {
                excess_bytes
            } else {
                spare_bytes - later_excess_bytes.min(spare_bytes / 4)
            };
            spare_bytes -= extra_bytes;
            if extra_bytes < excess_bytes {
                part.truncate_text(reserved_bytes + extra_bytes);
                is_truncated = true;
            }
        }
        let texts = parts.into_iter().map(|part| part.text).chain(is_truncated.then(|| truncation_notice.to_owned()));
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn middle_truncation_keeps_both_ends_quoted() {
        for padding in ["é".repeat(9_000), "## Origin\n".repeat(2_000)] {
            let mut builder = BriefingBuilder::default();
            builder.push_quote_keeping_end("Part", &format!("first{padding}last"));
            let text = builder.render_text("More.");
            assert!(text.len() <= MAX_TEXT_BYTES && text.contains("> first") && text.ends_with("last\n\nMore."));
            let unquoted_lines: Vec<_> =
                text.lines().filter(|line| !line.starts_with('>') && !line.is_empty()).collect();
            assert_eq!(unquoted_lines, ["## Part", "[cut]", "More."]);
        }
    }

    #[test]
    fn random_parts_fit_limit_and_truncation_is_marked() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..200 {
            let mut builder = BriefingBuilder::default();
            let lengths: Vec<_> = (0..rng.usize(1..=20)).map(|_| 1 << rng.u32(0..14)).collect();
            for (index, &length) in lengths.iter().enumerate() {
                let text: String = (0..length).map(|_| ['é', 'x', '\u{202e}', '\n'][rng.usize(..4)]).collect();
                builder.push_quote(&format!("Part {index}"), Some(&format!("{text}end")));
            }
            let text = builder.render_text("More elsewhere.");
            assert!(text.len() < 10_000 && !text.contains('\u{202e}'));
            assert_eq!(text.matches("## Part").count(), lengths.len());
            assert_eq!(text.matches("end").count() + text.matches(TRUNCATION_MARKER).count(), lengths.len());
            assert_eq!(text.contains(TRUNCATION_MARKER), text.ends_with("More elsewhere."));
        }
    }
}
