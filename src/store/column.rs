//! A vector that is deserialized from the cache in a single read, with no per-item work.

use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};

use borsh::{BorshDeserialize, BorshSerialize};
use bytemuck::Pod;

/// Extra capacity for items appended after the cache is loaded. It avoids a reallocation, and untouched memory costs
/// nothing.
const SPARE_CAPACITY_BYTES: usize = 16 << 10;

pub(super) struct Column<T>(Vec<T>);

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Column<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Column<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T: Pod> BorshSerialize for Column<T> {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        u32::try_from(self.len()).map_err(io::Error::other)?.serialize(writer)?;
        writer.write_all(bytemuck::cast_slice(self))
    }
}

impl<T: Pod> BorshDeserialize for Column<T> {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let length = u32::deserialize_reader(reader)? as usize;
        let capacity = length.saturating_add(SPARE_CAPACITY_BYTES / size_of::<T>());
        // A corrupt `length` only allocates memory that is never touched.
        let mut items = bytemuck::try_zeroed_vec(capacity).map_err(|()| ErrorKind::OutOfMemory)?;
        items.truncate(length);
        reader.read_exact(bytemuck::cast_slice_mut(&mut items))?;
        Ok(Self(items))
    }
}
