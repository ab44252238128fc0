//! How many requests one server is sent at once, and whose turn is next.
//!
//! No provider publishes a limit, so it is found as TCP finds one: it doubles in each round of replies until the
//! server is first overloaded, halves once for each round that is, and grows by one in each other round.
//!
//! Requests wait in lanes, such as one for each namespace. The lane with the fewest in flight goes first, and a
//! request that has stalled counts only against its own lane, so a lane that hangs holds up no other.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::lock::Lock;

const LOWEST: usize = 2;
const INITIAL: usize = 32;
/// Stalled requests included, at most this many times the highest limit are in flight.
const STALLED_FACTOR: usize = 4;

pub struct Limit(Lock<State>);

struct State {
    limit: usize,
    highest: usize,
    /// Good replies since the limit last changed.
    successes: usize,
    /// How often the limit has been halved.
    epoch: u64,
    in_flight: Count,
    lanes: BTreeMap<Arc<str>, Lane>,
    tickets: u64,
}

#[derive(Default)]
struct Count {
    all: usize,
    stalled: usize,
}

#[derive(Default)]
struct Lane {
    in_flight: Count,
    waiting: BTreeMap<u64, oneshot::Sender<()>>,
}

/// The right to send one request. Dropping it lets the next go.
pub struct Permit<'a> {
    limit: &'a Limit,
    lane: Arc<str>,
    ticket: u64,
    epoch: u64,
    stalled: bool,
}

impl Limit {
    /// `highest` bounds the sockets and buffers that one server costs.
    pub fn new(highest: usize) -> Self {
        Self(Lock::new(State {
            limit: INITIAL.min(highest),
            highest,
            successes: 0,
            epoch: 0,
            in_flight: Count::default(),
            lanes: BTreeMap::new(),
            tickets: 0,
        }))
    }

    pub async fn acquire(&self, lane: &str) -> Permit<'_> {
        let (admit, admitted) = oneshot::channel();
        let mut permit = {
            let mut state = self.0.lock();
            state.tickets += 1;
            let (lane, ticket) = (Arc::<str>::from(lane), state.tickets);
            state.lanes.entry(lane.clone()).or_default().waiting.insert(ticket, admit);
            state.admit();
            Permit { limit: self, lane, ticket, epoch: 0, stalled: false }
        };
        // The sender is dropped unused only with the permit.
        let _ = admitted.await;
        permit.epoch = self.0.lock().epoch;
        permit
    }
}

impl Permit<'_> {
    /// From now on the request counts only against its own lane.
    pub fn stall(&mut self) {
        let state = &mut *self.limit.0.lock();
        if let Some(lane) = state.lanes.get_mut(&self.lane).filter(|_| !self.stalled) {
            self.stalled = true;
            lane.in_flight.stalled += 1;
            state.in_flight.stalled += 1;
            state.admit();
        }
    }

    pub fn answered(self) {
        let mut state = self.limit.0.lock();
        state.successes += 1;
        if state.epoch == 0 || state.successes >= state.limit {
            (state.limit, state.successes) = (state.highest.min(state.limit + 1), 0);
        }
    }

    /// Requests that were in flight together tell of one overload.
    pub fn overloaded(self) {
        let mut state = self.limit.0.lock();
        if self.epoch == state.epoch {
            (state.limit, state.successes, state.epoch) = (LOWEST.max(state.limit / 2), 0, state.epoch + 1);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let state = &mut *self.limit.0.lock();
        let Some(lane) = state.lanes.get_mut(&self.lane) else { return };
        if lane.waiting.remove(&self.ticket).is_none() {
            for count in [&mut lane.in_flight, &mut state.in_flight] {
                count.all -= 1;
                count.stalled -= usize::from(self.stalled);
            }
        }
        if lane.waiting.is_empty() && lane.in_flight.all == 0 {
            state.lanes.remove(&self.lane);
        }
        state.admit();
    }
}

impl State {
    fn admit(&mut self) {
        while self.in_flight.all < self.highest * STALLED_FACTOR {
            let room = self.limit.saturating_sub(self.in_flight.all - self.in_flight.stalled);
            if room == 0 {
                return;
            }
            let open = self.lanes.values_mut().filter(|lane| lane.in_flight.stalled < room);
            let turns =
                open.filter_map(|lane| Some(((lane.in_flight.all, *lane.waiting.keys().next()?), lane)));
            let Some(((_, ticket), lane)) = turns.min_by_key(|(turn, _)| *turn) else { return };
            lane.in_flight.all += 1;
            self.in_flight.all += 1;
            if let Some(admit) = lane.waiting.remove(&ticket) {
                let _ = admit.send(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Every permit that `lane` can have now.
    fn drain<'a>(limit: &'a Limit, lane: &str) -> Vec<Permit<'a>> {
        std::iter::from_fn(|| limit.acquire(lane).now_or_never()).collect()
    }

    #[test]
    fn it_doubles_until_an_overload_then_halves_once_a_round_and_grows_by_one() {
        let limit = Limit::new(128);
        let rounds = [true, true, true, false, false, true, true, false].map(|is_answered| {
            let permits = drain(&limit, "a");
            let count = permits.len();
            permits.into_iter().for_each(if is_answered { Permit::answered } else { Permit::overloaded });
            count
        });
        assert_eq!(rounds, [32, 64, 128, 128, 64, 32, 33, 34]);
        (0..9).for_each(|_| drain(&limit, "a").into_iter().for_each(Permit::overloaded));
        assert_eq!(drain(&limit, "a").len(), LOWEST);
        assert!(limit.0.lock().lanes.is_empty());
    }

    #[test]
    fn stalled_requests_hold_up_only_their_own_lane_within_a_bound() {
        let limit = Limit::new(4);
        let stalled = ["a", "a", "b", "c", "d", "e"].map(|lane| {
            let mut permits = drain(&limit, lane);
            permits.iter_mut().for_each(Permit::stall);
            permits
        });
        assert_eq!(stalled.each_ref().map(Vec::len), [4, 0, 4, 4, 4, 0]);
    }

    #[test]
    fn the_lane_with_the_fewest_in_flight_goes_first() {
        let limit = Limit::new(4);
        let mut busy = drain(&limit, "busy");
        let [mut earlier, mut later] = ["busy", "idle"].map(|lane| limit.acquire(lane).boxed());
        assert!((&mut earlier).now_or_never().is_none() && (&mut later).now_or_never().is_none());
        busy.pop();
        assert!((&mut earlier).now_or_never().is_none() && later.now_or_never().is_some());
    }
}
