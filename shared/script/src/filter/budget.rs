//! The memory of the filter that this thread is running. The sizes are about what the values take.

use std::cell::Cell;

use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString};
use cel::common::value::Val;

pub const LIMIT: usize = 128 << 20;
/// A value, with the pointer to it.
pub const VALUE: usize = 48;
/// A map's room for one key.
pub const ENTRY: usize = 96;

thread_local! {
    static USED: Cell<usize> = const { Cell::new(0) };
}

pub fn reset() {
    USED.set(0);
}

/// Takes `bytes`, and says whether there were that many.
pub fn take(bytes: usize) -> bool {
    USED.set(USED.get().saturating_add(bytes));
    !is_spent()
}

pub fn is_spent() -> bool {
    USED.get() > LIMIT
}

pub fn size_of(value: &dyn Val) -> usize {
    let text = || value.downcast_ref::<CelString>().map(|text| text.len());
    let bytes = || value.downcast_ref::<CelBytes>().map(|bytes| bytes.len());
    let list = || value.downcast_ref::<CelList>().map(|list| list.iter().map(|it| size_of(&**it)).sum());
    let map = || {
        value
            .downcast_ref::<CelMap>()
            .map(|map| map.iter().map(|(key, it)| ENTRY + size_of(key.inner()) + size_of(&**it)).sum())
    };
    let optional = || value.downcast_ref::<CelOptional>()?.inner().map(size_of);
    VALUE + text().or_else(bytes).or_else(list).or_else(map).or_else(optional).unwrap_or(0)
}
