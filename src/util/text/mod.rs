//! Text utilities: decoding input, formatting values, and escaping output for terminals.

mod duration;
mod escape;
mod format;
mod hidden;
mod input;

pub use duration::{format_duration, parse_duration};
pub use escape::{escape_block, escape_json, escape_line, quote_shell_word};
pub use format::{format_byte_size, format_count};
pub use hidden::{find_hidden, is_hidden};
pub use input::{InputSource, TextError, decode_text, read_limited};
