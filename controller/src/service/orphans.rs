//! What Services leave behind. It goes at once only if the controller saw the Service being deleted: a Service that
//! is merely missing may have been lost to a restore, and its address cannot be had back.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Goal, Services};
use crate::runtime::object::Uid;

/// The tag that holds an [`OrphanMark`].
pub const ORPHAN_TAG: &str = "lbsim-orphaned";
/// This many orphans that appear together are held.
const BRAKE: usize = 3;
/// How long an owner is remembered after the last sign of it. A create can land long after its Service has gone.
const MEMORY: Duration = Duration::from_secs(3600);

pub struct Orphan {
    pub owner: Uid,
    /// Such as "load balancer 4f2a... (192.0.2.1)".
    pub what: String,
    /// How to adopt it, and how to release it.
    pub remedy: String,
    /// What is stored on it.
    pub mark: Option<OrphanMark>,
}

/// Stored on an orphan, so that a restart neither prolongs its grace nor lifts the brake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OrphanMark {
    /// An operator has let it go.
    Release,
    /// First seen then.
    Since(Timestamp),
    /// First seen then, and together with others.
    Held(Timestamp),
}

impl fmt::Display for OrphanMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release => f.write_str("release"),
            Self::Since(time) => write!(f, "{time}"),
            Self::Held(time) => write!(f, "held-{time}"),
        }
    }
}

impl FromStr for OrphanMark {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix("held-") {
            Some(time) => time.parse().map(Self::Held),
            None if text == "release" => Ok(Self::Release),
            None => text.parse().map(Self::Since),
        }
    }
}

pub(super) struct Orphans {
    grace: Duration,
    /// Orphans that are first seen this close to each other have appeared together. It spans two scans, as one list
    /// may lack some.
    together: Duration,
    /// When each deletion was seen.
    witnessed: BTreeMap<Uid, Instant>,
    /// The mark that each owner should have, and when it was last listed.
    marks: BTreeMap<Uid, (OrphanMark, Instant)>,
}

impl Orphans {
    pub fn new(grace: Duration, resync_period: Duration) -> Self {
        Self { grace, together: resync_period * 3 / 2, witnessed: BTreeMap::new(), marks: BTreeMap::new() }
    }

    pub fn witness(&mut self, owner: Uid, now: Instant) {
        self.marks.remove(&owner);
        self.witnessed.insert(owner, now);
    }

    /// The owner is in use again.
    pub fn forget(&mut self, owner: &str) {
        self.marks.remove(owner);
        self.witnessed.remove(owner);
    }

    pub fn knows(&self, owner: &str) -> bool {
        self.marks.contains_key(owner) || self.witnessed.contains_key(owner)
    }

    /// Takes in the result of a scan. A Service that still exists shows by itself that it has no more use for us.
    pub fn review_with(&mut self, services: &Services, found: &[Orphan], date: Timestamp) {
        let now = Instant::now();
        let lapsed = found.iter().filter(|orphan| services.cache.get(&orphan.owner).is_some());
        lapsed.for_each(|orphan| self.witness(orphan.owner.clone(), now));
        self.review(found, now, date);
    }

    fn review(&mut self, found: &[Orphan], now: Instant, date: Timestamp) {
        let mut stored = BTreeMap::new();
        for orphan in found {
            match self.witnessed.get_mut(&orphan.owner) {
                Some(seen) => *seen = now,
                // Of several marks, the most cautious counts.
                None => {
                    let mark: &mut Option<_> = stored.entry(&orphan.owner).or_default();
                    *mark = orphan.mark.max(*mark);
                }
            }
        }
        let first_seen = OrphanMark::Since(Timestamp::from_second(date.as_second()).unwrap_or(date));
        for (owner, stored) in stored {
            let mark = match (stored, self.marks.get(owner)) {
                (Some(OrphanMark::Release), _) => OrphanMark::Release,
                (_, Some((known, _))) if *known != OrphanMark::Release => {
                    stored.unwrap_or(*known).max(*known)
                }
                _ => stored.unwrap_or(first_seen),
            };
            self.marks.insert(owner.clone(), (mark, now));
        }
        let memory = MEMORY.max(self.together * 2);
        self.witnessed.retain(|_, seen| now.duration_since(*seen) < memory);
        self.marks.retain(|_, (_, seen)| now.duration_since(*seen) < memory);
        self.apply_brake();
    }

    fn apply_brake(&mut self) {
        let mut dated: Vec<_> = (self.marks.values_mut())
            .filter_map(|(mark, _)| match *mark {
                OrphanMark::Since(time) | OrphanMark::Held(time) => Some((time, mark)),
                OrphanMark::Release => None,
            })
            .collect();
        dated.sort();
        for end in BRAKE..=dated.len() {
            let group = &mut dated[end - BRAKE..end];
            if group[BRAKE - 1].0.duration_since(group[0].0).unsigned_abs() <= self.together {
                group.iter_mut().for_each(|(time, mark)| **mark = OrphanMark::Held(*time));
            }
        }
    }

    pub fn goal(&self, owner: &str, date: Timestamp) -> Goal {
        match self.marks.get(owner).map(|(mark, _)| *mark) {
            _ if self.witnessed.contains_key(owner) => Goal::Collect,
            Some(OrphanMark::Release) => Goal::Collect,
            Some(OrphanMark::Since(time)) if date >= self.end_of_grace(time) => Goal::Collect,
            mark => Goal::Keep(mark),
        }
    }

    /// What to tell the operator about an orphan that is kept with this mark.
    pub fn describe(&self, orphan: &Orphan, mark: OrphanMark) -> String {
        let fate = match mark {
            OrphanMark::Since(time) => {
                format!("It is kept until {} (--orphan-grace)", self.end_of_grace(time))
            }
            _ => format!("It is held until you act, as {BRAKE} or more Services vanished together"),
        };
        format!("{} is an orphan: its Service is gone. {fate}. {}", orphan.what, orphan.remedy)
    }

    fn end_of_grace(&self, since: Timestamp) -> Timestamp {
        since.checked_add(self.grace).unwrap_or(Timestamp::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// A controller with a grace of ten minutes, that scans each minute.
    struct Scans(Orphans, Instant);

    impl Scans {
        fn new() -> Self {
            Self(Orphans::new(10 * MINUTE, MINUTE), Instant::now())
        }

        /// The fate of each owner, given with its stored mark.
        fn at(&mut self, minute: u32, found: &[(&str, &str)]) -> Vec<&'static str> {
            let orphan = |(owner, mark): &(&str, &str)| Orphan {
                owner: (*owner).into(),
                what: String::new(),
                remedy: String::new(),
                mark: mark.parse().ok(),
            };
            let date = Timestamp::UNIX_EPOCH + minute * MINUTE;
            self.0.review(&found.iter().map(orphan).collect::<Vec<_>>(), self.1 + minute * MINUTE, date);
            let fate = |(owner, _): &(&str, &str)| match self.0.goal(owner, date) {
                Goal::Collect => "goes",
                Goal::Keep(Some(OrphanMark::Held(_))) => "held",
                _ => "kept",
            };
            found.iter().map(fate).collect()
        }
    }

    #[test]
    fn one_or_two_go_after_the_grace_which_a_restart_does_not_prolong() {
        let mut scans = Scans::new();
        assert_eq!(scans.at(0, &[("a", ""), ("b", "junk")]), ["kept", "kept"]);
        assert_eq!(scans.at(9, &[("a", ""), ("b", ""), ("c", "")]), ["kept", "kept", "kept"]);
        assert_eq!(scans.at(10, &[("a", ""), ("b", ""), ("c", "")]), ["goes", "goes", "kept"]);
        assert_eq!(Scans::new().at(10, &[("a", "1970-01-01T00:00:00Z")]), ["goes"]);
    }

    #[test]
    fn three_are_held_even_if_a_list_lacks_one_and_until_each_is_let_go() {
        let mut scans = Scans::new();
        scans.at(0, &[("a", ""), ("b", "")]);
        assert_eq!(scans.at(1, &[("b", ""), ("c", "")]), ["held", "held"]);
        assert_eq!(scans.at(30, &[("a", ""), ("b", "release")]), ["held", "goes"]);
        assert_eq!(Scans::new().at(999, &[("a", "held-1970-01-01T00:00:00Z")]), ["held"]);
    }

    #[test]
    fn witnessed_deletions_are_prompt_and_count_toward_no_brake() {
        let mut scans = Scans::new();
        ["a", "b", "c"].into_iter().for_each(|owner| scans.0.witness(owner.into(), scans.1));
        let found = [("a", ""), ("b", ""), ("c", ""), ("d", "")];
        assert_eq!(scans.at(0, &found), ["goes", "goes", "goes", "kept"]);
    }
}
