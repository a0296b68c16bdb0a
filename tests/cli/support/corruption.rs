//! Simulates file corruption from a crash or a disk failure.

use std::fs;
use std::path::Path;

/// Flips bits in a random file of `directory`, or truncates it. Half of the offsets are near the start, where length
/// fields are stored.
pub fn corrupt_random_file(directory: &Path, rng: &mut fastrand::Rng) {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let path = rng.choice(paths).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    let max_offset = if rng.bool() { bytes.len().min(52) } else { bytes.len() };
    match rng.usize(..max_offset.max(1)) {
        offset if rng.bool() && offset < bytes.len() => bytes[offset] ^= rng.u8(1..),
        offset => bytes.truncate(offset),
    }
    fs::write(path, bytes).unwrap();
}
