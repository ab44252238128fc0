//! Plain data that every layer shares: scenarios, Kubernetes objects, paces, and the names of the checks.

/// An enum whose variants are written as fixed words.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident is $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename = $what)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $crate::model::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::model::Keyword::word(*self))
            }
        }
    };
}

pub mod assumed;
pub mod checks;
pub mod duration;
mod fault;
mod known_failure;
pub mod limits;
mod names;
pub mod objects;
mod pace;
mod scenario;
pub mod seeds;
mod step;
mod text;
mod vocabulary;

pub use checks::Violation;
pub use fault::*;
pub use known_failure::*;
pub use names::*;
pub use objects::{items, text};
pub use pace::Pace;
pub use scenario::*;
pub use step::*;
pub use text::*;
pub use vocabulary::*;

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
