//! Formats counts and sizes.

/// Formats `count` with `noun`, pluralized: `1 record`, `2 records`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats `byte_count` in MiB or KiB if it is an exact multiple, and otherwise in bytes.
pub fn format_byte_size(byte_count: usize) -> String {
    match byte_count {
        0x10_0000.. if byte_count.is_multiple_of(1 << 20) => format!("{} MiB", byte_count >> 20),
        0x400.. if byte_count.is_multiple_of(1 << 10) => format!("{} KiB", byte_count >> 10),
        _ => format_count(byte_count, "byte"),
    }
}
