//! A scenario as plain data.

/// An enum whose variants are written as fixed words.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $crate::format::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::format::Keyword::word(*self))
            }
        }
    };
}

mod fault;
mod known_failure;
mod names;
mod scenario;
mod step;

pub use fault::*;
pub use known_failure::*;
pub use names::*;
pub use scenario::*;
pub use step::*;

pub trait Keyword: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|keyword| keyword.word()).collect()
    }

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|keyword| keyword.word() == word)
    }
}
