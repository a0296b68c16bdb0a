//! Reads the text arguments of the `decision` subcommands.

use anyhow::Context;

use crate::frontend::result::Result;
use crate::record::MAX_RECORD_BYTES;
use crate::util::text::InputSource;

/// Returns `argument`, or the content of stdin if `argument` is `-`.
pub fn read_argument_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let text = InputSource::Stdin.read_text(MAX_RECORD_BYTES).context("cannot read standard input")?;
    Ok(text.trim_end().to_owned())
}
