//! Finds the titles in a body (headings, labels and XML tags) and the content under each.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::Section::NextAction;
use super::names::{NameMatch, NameRank, TitleClassification, classify_title};

const MAX_LABEL_BYTES: usize = 100;
const MAX_PLAIN_LABEL_WORD_COUNT: usize = 6;
/// Bounds the cost of a body that consists of titles.
const MAX_BLOCK_COUNT: usize = 500;

/// A title that names a section, with its content.
pub struct SectionBlock<'a> {
    pub title: &'a str,
    pub classification: TitleClassification,
    /// None for a label or a tag.
    pub heading_level: Option<usize>,
    /// Whether the title is the first heading of the body.
    pub is_first_heading: bool,
    /// The byte range of the title and the content.
    pub span: Range<usize>,
    pub content: Range<usize>,
    /// The date or session number in the nearest heading that has one, this block's own included.
    pub log_key: Option<LogKey>,
}

impl SectionBlock<'_> {
    pub fn is_heading(&self) -> bool {
        self.heading_level.is_some()
    }
}

/// Orders the entries of a file that logs several sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogKey {
    SessionNumber(u32),
    Date(u32, u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ListMarker {
    Bullet,
    Number(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TitleStyle {
    Heading { level: usize },
    Bold,
    Plain,
    TableRow,
    XmlTag,
}

struct ParsedTitle<'a> {
    style: TitleStyle,
    text: &'a str,
    classification: TitleClassification,
    content_start: usize,
    has_inline_content: bool,
}

/// A non-blank line.
struct OutlineLine<'a> {
    span: Range<usize>,
    indent: usize,
    follows_blank_line: bool,
    is_code: bool,
    is_thematic_break: bool,
    list_marker: Option<ListMarker>,
    title: Option<ParsedTitle<'a>>,
}

impl OutlineLine<'_> {
    fn get_heading_level(&self) -> Option<usize> {
        match self.title.as_ref()?.style {
            TitleStyle::Heading { level } => Some(level),
            _ => None,
        }
    }
}

/// Returns the blocks of `body` in document order. Blocks may nest.
pub fn find_blocks(body: &str) -> Vec<SectionBlock<'_>> {
    let mut lines = parse_lines(body);
    let mut blocks = Vec::new();
    // Level, log key and obsolescence of each enclosing heading.
    let mut headings: Vec<(usize, Option<LogKey>, bool)> = Vec::new();
    for index in 0..lines.len() {
        let line = &lines[index];
        let Some(title) = &line.title else { continue };
        let level = line.get_heading_level();
        let is_first_heading = level.is_some() && headings.is_empty();
        if let Some(level) = level {
            headings.retain(|&(outer_level, ..)| outer_level < level);
            headings.push((level, parse_log_key(title.text), level > 1 && title.classification.is_obsolete));
        }
        let is_task_list = title.classification.matches.is_empty()
            && level.is_some()
            && !is_first_heading
            && has_unchecked_item(body, &lines[index + 1..]);
        if title.classification.matches.is_empty() && !is_task_list {
            continue;
        }
        let (content_end, end) = find_block_end(body, line, title, &lines[index + 1..]);
        let (span, content) = (line.span.start..end, title.content_start.min(content_end)..content_end);
        let is_bullet_item = level.is_none() && line.list_marker == Some(ListMarker::Bullet);
        let Some(title) = &mut lines[index].title else { continue };
        let mut classification = std::mem::take(&mut title.classification);
        if is_task_list {
            classification.matches.push(NameMatch { section: NextAction, rank: NameRank::LastResort });
        }
        classification.is_obsolete |= is_completed_list(&body[content.clone()]);
        // In a list, "Next:" often concerns one item only.
        for name in classification.matches.iter_mut().filter(|name| is_bullet_item && name.section == NextAction) {
            name.rank = name.rank.demote().unwrap_or(name.rank);
        }
        classification.is_obsolete |= headings.iter().any(|&(.., is_obsolete)| is_obsolete);
        let log_key = headings.iter().rev().find_map(|&(_, log_key, _)| log_key);
        blocks.push(SectionBlock {
            title: title.text,
            classification,
            heading_level: level,
            is_first_heading,
            span,
            content,
            log_key,
        });
        if blocks.len() == MAX_BLOCK_COUNT {
            break;
        }
    }
    blocks
}

/// Whether `lines` have an unchecked task list item before their first heading.
fn has_unchecked_item(body: &str, lines: &[OutlineLine<'_>]) -> bool {
    lines.iter().take_while(|line| line.get_heading_level().is_none()).any(|line| {
        let (list_marker, item) = strip_list_marker(body[line.span.clone()].trim());
        !line.is_code && list_marker.is_some() && item.starts_with("[ ]")
    })
}

/// Whether `line` is a list item that is checked or struck through.
fn is_completed_item(line: &str) -> bool {
    let (list_marker, item) = strip_list_marker(line.trim());
    let is_checked = item.starts_with("[x]") || item.starts_with("[X]");
    list_marker.is_some() && (is_checked || (item.starts_with("~~") && item.ends_with("~~")))
}

/// Whether `content` consists of completed list items.
fn is_completed_list(content: &str) -> bool {
    let mut lines = content.lines().filter(|line| line.contains(char::is_alphanumeric)).peekable();
    lines.peek().is_some() && lines.all(is_completed_item)
}

/// Returns the end offsets of the block's content and of the whole block.
fn find_block_end(
    body: &str,
    line: &OutlineLine<'_>,
    title: &ParsedTitle<'_>,
    following_lines: &[OutlineLine<'_>],
) -> (usize, usize) {
    let terminator = match title.style {
        TitleStyle::Heading { level } => following_lines
            .iter()
            .find(|following_line| following_line.get_heading_level().is_some_and(|next_level| next_level <= level)),
        TitleStyle::TableRow => {
            let row = body[line.span.clone()].trim_end().trim_end_matches('|');
            return (line.span.start + row.len(), line.span.end);
        }
        TitleStyle::XmlTag => {
            let closing_tag = format!("</{}>", title.text);
            let Some(length) = body[title.content_start..].find(&closing_tag) else {
                return (title.content_start, title.content_start);
            };
            return (title.content_start + length, title.content_start + length + closing_tag.len());
        }
        TitleStyle::Bold | TitleStyle::Plain => find_label_terminator(line, title, following_lines),
    };
    let end = terminator.map_or(body.len(), |following_line| following_line.span.start);
    (end, end)
}

fn find_label_terminator<'l, 'a>(
    line: &OutlineLine<'_>,
    title: &ParsedTitle<'_>,
    following_lines: &'l [OutlineLine<'a>],
) -> Option<&'l OutlineLine<'a>> {
    let is_sibling = |following_line: &OutlineLine<'_>| {
        following_line.list_marker.is_none()
            && following_line.title.as_ref().is_some_and(|other_title| match other_title.style {
                TitleStyle::Bold => true,
                TitleStyle::Plain => title.style == TitleStyle::Plain && title.has_inline_content,
                _ => false,
            })
    };
    let is_primary = |following_line: &OutlineLine<'_>| {
        following_line.title.as_ref().is_some_and(|other_title| {
            other_title.classification.matches.iter().any(|name| name.rank == NameRank::Primary)
        })
    };
    // Content that opens with a label or a heading consists of such parts, so these do not terminate it.
    let first_line =
        following_lines.first().filter(|candidate_line| !title.has_inline_content && !is_primary(candidate_line));
    let has_sublabels = first_line.is_some_and(is_sibling);
    let subheading_level = first_line.and_then(OutlineLine::get_heading_level).filter(|level| *level > 2);
    following_lines.iter().find(|following_line| {
        if let Some(level) = following_line.get_heading_level() {
            return subheading_level.is_none_or(|subheading_level| level < subheading_level);
        }
        if following_line.is_code
            || following_line.indent > line.indent
            || (subheading_level.is_some() && !following_line.is_thematic_break)
        {
            return false;
        }
        match (line.list_marker, following_line.list_marker) {
            _ if following_line.is_thematic_break || following_line.indent < line.indent => true,
            (Some(ListMarker::Bullet), Some(ListMarker::Bullet)) => true,
            (Some(ListMarker::Number(number)), Some(ListMarker::Number(next_number))) => {
                next_number == number.saturating_add(1) && (title.has_inline_content || following_line.title.is_some())
            }
            (_, Some(_)) => false,
            (_, None) => {
                let is_section_title = following_line
                    .title
                    .as_ref()
                    .is_some_and(|other_title| !other_title.classification.matches.is_empty());
                is_primary(following_line)
                    || (!has_sublabels && (is_section_title || is_sibling(following_line)))
                    || (title.has_inline_content && following_line.follows_blank_line)
            }
        }
    })
}

fn parse_lines(body: &str) -> Vec<OutlineLine<'_>> {
    let mut code_spans = find_code_spans(body).into_iter().peekable();
    let mut lines = Vec::new();
    let (mut offset, mut follows_blank_line) = (0, true);
    let mut source_lines = body.split_inclusive('\n').peekable();
    while let Some(source_line) = source_lines.next() {
        let start = offset;
        offset += source_line.len();
        let text = source_line.trim_start_matches(['\u{feff}', '>', ' ', '\t']);
        if text.trim().is_empty() {
            follows_blank_line = true;
            continue;
        }
        let text_start = offset - text.len();
        while code_spans.next_if(|span| span.end <= text_start).is_some() {}
        let is_code = code_spans.peek().is_some_and(|span| span.start <= text_start);
        let (list_marker, item_text) = strip_list_marker(text);
        let next_line = source_lines.peek().map_or("", |next_line| next_line.trim());
        let is_thematic_break = consists_of(text.trim(), "-*_=", 3) || text.starts_with("</");

        let mut title = if is_code || is_thematic_break {
            None
        } else {
            parse_atx_heading(item_text, offset)
                .or_else(|| parse_xml_tag(text, offset))
                .or_else(|| parse_table_row(text, offset, next_line))
                .or_else(|| {
                    parse_label(item_text, offset, follows_blank_line && list_marker != Some(ListMarker::Bullet))
                })
        };
        let is_setext_heading = !is_code
            && !is_thematic_break
            && consists_of(next_line, "=-", 2)
            && list_marker != Some(ListMarker::Bullet)
            && (follows_blank_line
                || lines.last().is_some_and(|last_line: &OutlineLine<'_>| last_line.is_thematic_break))
            && title.as_ref().is_none_or(|title| {
                matches!(title.style, TitleStyle::Bold | TitleStyle::Plain) && !title.has_inline_content
            });
        if is_setext_heading {
            offset += source_lines.next().map_or(0, str::len);
            title = Some(create_heading(if next_line.starts_with('=') { 1 } else { 2 }, text, offset));
        }
        let indent = source_line.len() - source_line.trim_start().len();
        let span = start..offset;
        lines.push(OutlineLine { span, indent, follows_blank_line, is_code, is_thematic_break, list_marker, title });
        follows_blank_line = is_setext_heading || lines.last().and_then(OutlineLine::get_heading_level).is_some();
    }
    lines
}

/// Returns the spans of code blocks and HTML comments. A code block that wraps the whole body is a pasted handover, and
/// is excluded.
fn find_code_spans(body: &str) -> Vec<Range<usize>> {
    if !["```", "~~~", "    ", "\t", "<!--"].iter().any(|opener| body.contains(opener)) {
        return Vec::new();
    }
    let is_code = |(event, span): &(Event<'_>, Range<usize>)| match event {
        Event::Start(Tag::CodeBlock(_)) => body[span.clone()].trim() != body.trim(),
        Event::Start(Tag::HtmlBlock) => body[span.clone()].trim_start().starts_with("<!--"),
        _ => false,
    };
    Parser::new(body).into_offset_iter().filter(is_code).map(|(_, span)| span).collect()
}

/// Returns whether `text` is one of `characters`, repeated at least `min_count` times.
fn consists_of(text: &str, characters: &str, min_count: usize) -> bool {
    text.len() >= min_count && characters.chars().any(|character| text.trim_matches(character).is_empty())
}

fn strip_list_marker(text: &str) -> (Option<ListMarker>, &str) {
    let after_digits = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let (marker, remainder) = match text[..text.len() - after_digits.len()].parse() {
        Ok(number) => (ListMarker::Number(number), after_digits.strip_prefix(['.', ')'])),
        Err(_) => (ListMarker::Bullet, text.strip_prefix(['-', '*', '+', '•'])),
    };
    remainder
        .filter(|remainder| remainder.starts_with([' ', '\t']))
        .map_or((None, text), |remainder| (Some(marker), remainder.trim_start()))
}

fn create_heading(level: usize, text: &str, content_start: usize) -> ParsedTitle<'_> {
    let (style, text) = (TitleStyle::Heading { level }, text.trim().trim_end_matches('#').trim_end());
    ParsedTitle { style, text, classification: classify_title(text), content_start, has_inline_content: false }
}

// In the parsers below, `text` is a suffix of a line, and `line_end` is the offset of its end in the body.

fn parse_atx_heading(text: &str, line_end: usize) -> Option<ParsedTitle<'_>> {
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    // `#12` is an issue number, while `##Title` is a heading that lacks its space.
    let is_heading = (1..=6).contains(&level) && (level > 1 || title.starts_with(char::is_whitespace));
    is_heading.then(|| create_heading(level, title, line_end))
}

/// Parses a tag such as `<next_steps>`, which some agents use in compaction summaries.
fn parse_xml_tag(text: &str, line_end: usize) -> Option<ParsedTitle<'_>> {
    let (name, remainder) = text.strip_prefix('<')?.split_once('>')?;
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    // `<summary>` wraps a whole compaction summary, or belongs to `<details>`.
    (is_name && name != "summary").then(|| create_label(TitleStyle::XmlTag, name, remainder, line_end))
}

/// Parses a row such as `| Next step | Rebase |`, unless it is the header row.
fn parse_table_row<'a>(text: &'a str, line_end: usize, next_line: &str) -> Option<ParsedTitle<'a>> {
    let (name, remainder) = text.strip_prefix('|')?.split_once('|')?;
    let is_pair = remainder.matches('|').count() == 1 && !next_line.contains("--");
    is_pair.then(|| create_label(TitleStyle::TableRow, name, remainder, line_end))
}

/// Parses `**Name:** text`, `**Name**`, `Name: text`, or a name alone at the start of a paragraph.
fn parse_label(text: &str, line_end: usize, starts_paragraph: bool) -> Option<ParsedTitle<'_>> {
    let text = text.trim_start_matches(|character: char| {
        character == ' ' || (!character.is_ascii() && !character.is_alphanumeric() && character != '【')
    });
    for delimiter in ["**", "__"] {
        let Some((name, remainder)) =
            text.strip_prefix(delimiter).and_then(|remainder| remainder.split_once(delimiter))
        else {
            continue;
        };
        let remainder = remainder.trim_start_matches(' ');
        let remainder = remainder
            .strip_prefix('(')
            .and_then(|remainder| remainder.split_once(')'))
            .map_or(remainder, |(_, remainder)| remainder);
        let content = remainder.trim_start_matches(' ').strip_prefix([':', '：', '—', '–', '-', '→']);
        return match name.split_once([':', '：']) {
            // `**Next: rebase**` has its content inside the emphasis.
            Some((name, inner_text)) if !inner_text.trim().is_empty() => {
                let content = &text[delimiter.len() + name.len()..];
                Some(create_label(TitleStyle::Bold, name, content.trim_start_matches([':', '：']), line_end))
            }
            _ if content.is_some()
                || remainder.trim().is_empty()
                || name.trim_end().ends_with([':', '：', '.', '?']) =>
            {
                Some(create_label(TitleStyle::Bold, name, content.unwrap_or(remainder), line_end))
            }
            _ => None,
        };
    }
    let is_short =
        |name: &str| !name.contains('|') && name.split_whitespace().nth(MAX_PLAIN_LABEL_WORD_COUNT).is_none();
    match text.split_once([':', '：']) {
        Some((name, remainder)) if is_short(name) && !remainder.starts_with(['/', ':', '\\']) => {
            Some(create_label(TitleStyle::Plain, name, remainder, line_end))
        }
        None if starts_paragraph && is_short(text) && !text.trim_end().ends_with(['.', '。']) => {
            Some(create_label(TitleStyle::Plain, text, "", line_end)).filter(|title| title.classification.is_exact)
        }
        _ => None,
    }
}

fn create_label<'a>(style: TitleStyle, name: &'a str, content: &str, line_end: usize) -> ParsedTitle<'a> {
    let has_inline_content = !content.trim().is_empty();
    let mut classification =
        if name.len() <= MAX_LABEL_BYTES { classify_title(name) } else { TitleClassification::default() };
    // Labels also occur in running text, so they need a closer match than headings.
    let is_standalone = !has_inline_content || style == TitleStyle::XmlTag;
    let is_accepted = match style {
        _ if classification.has_split_name && !is_standalone => false,
        TitleStyle::Bold => is_standalone || classification.starts_with_name,
        TitleStyle::Plain => classification.starts_with_name,
        _ => classification.is_exact,
    };
    let allows_fallback = is_standalone && classification.starts_with_name;
    classification.matches.retain(|name| is_accepted && (allows_fallback || name.rank < NameRank::Fallback));
    ParsedTitle {
        style,
        text: name.trim(),
        classification,
        content_start: line_end - content.len(),
        has_inline_content,
    }
}

/// Parses a date or session number: `2027-01-08`, `2027/1/8`, `08.01.2027`, `January 8, 2027`, `8 Jan 2027` or `Session
/// 12`.
fn parse_log_key(title: &str) -> Option<LogKey> {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let title = title.to_ascii_lowercase();
    let words: Vec<_> =
        title.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let parse_number = |word: &str| word.trim_end_matches(char::is_alphabetic).parse::<u32>().ok();
    let parse_month = |word: &str| (1..).zip(MONTHS).find(|(_, name)| word.starts_with(name)).map(|(month, _)| month);
    let parse_date = |[year, month, day]: [&str; 3]| {
        let (year, month) = (parse_number(year)?, parse_month(month).or_else(|| parse_number(month))?);
        let day = parse_number(day)?;
        ((1970..3000).contains(&year) && month <= 12 && day <= 31).then_some(LogKey::Date(year, month, day))
    };
    let date = words.array_windows().find_map(|&[first_word, second_word, third_word]| {
        [
            [first_word, second_word, third_word],
            [third_word, second_word, first_word],
            [third_word, first_word, second_word],
        ]
        .into_iter()
        .find_map(parse_date)
    });
    date.or_else(|| {
        let [_, number] = words.array_windows().find(|[word, _]| *word == "session")?;
        parse_number(number).map(LogKey::SessionNumber)
    })
}
