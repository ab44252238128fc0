//! A mutex for short, synchronous sections.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: a program is one task, so a panic ends all of its users anyway.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
