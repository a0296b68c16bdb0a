//! Typed indexes, which keep a record's index from being used in another table.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bytemuck::{Pod, Zeroable};

pub(super) trait TypedIndex: Copy {
    fn from_usize(index: usize) -> Self;

    fn to_usize(self) -> usize;

    /// Returns the indexes of a table with `length` items, in ascending order.
    fn iter_below(length: usize) -> impl DoubleEndedIterator<Item = Self> {
        (0..length).map(Self::from_usize)
    }
}

macro_rules! define_index {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub(super) struct $name(u32);

        impl TypedIndex for $name {
            fn from_usize(index: usize) -> Self {
                Self(u32::try_from(index).expect("a table has fewer than 2^32 items"))
            }

            fn to_usize(self) -> usize {
                self.0 as usize
            }
        }
    };
}

define_index! {
    /// The index of an admitted record. A parent's index is lower than its child's.
    RecordIndex
}

define_index! {
    /// The index of a refused commit or ref. A parent's index is lower than its child's.
    RefusalIndex
}

define_index! {
    /// The index of a distinct pair of key and role.
    SignerIndex
}

define_index! {
    /// The index of a distinct payload summary.
    SummaryIndex
}

/// A vector that accepts only indexes of type `I`.
#[derive(Clone)]
pub(super) struct IndexVec<I, T> {
    items: Vec<T>,
    index_type: PhantomData<I>,
}

impl<I: TypedIndex, T> IndexVec<I, T> {
    pub fn from_repeated(item: T, length: usize) -> Self
    where
        T: Clone,
    {
        Self { items: vec![item; length], index_type: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn as_slice(&self) -> &[T] {
        &self.items
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.items.iter_mut()
    }

    pub fn iter_enumerated(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.items.iter().enumerate().map(|(index, item)| (I::from_usize(index), item))
    }

    /// Appends `item` and returns its index.
    pub fn push(&mut self, item: T) -> I {
        self.items.push(item);
        I::from_usize(self.items.len() - 1)
    }
}

impl<I, T> Default for IndexVec<I, T> {
    fn default() -> Self {
        Self { items: Vec::new(), index_type: PhantomData }
    }
}

impl<I, T> FromIterator<T> for IndexVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Self { items: Vec::from_iter(items), index_type: PhantomData }
    }
}

impl<I: TypedIndex, T> Index<I> for IndexVec<I, T> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        &self.items[index.to_usize()]
    }
}

impl<I: TypedIndex, T> IndexMut<I> for IndexVec<I, T> {
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.items[index.to_usize()]
    }
}
