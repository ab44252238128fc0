//! A bounded log of items. Some set or clear a key; when those age out, they fold into a base state.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

pub struct Reel {
    bytes_max: usize,
    bytes: usize,
    /// By key, the last item from before `items`.
    base: BTreeMap<String, Box<RawValue>>,
    /// The number of the first of `items`. It is never 0, so asking from 0 gets everything.
    first: u64,
    dropped: u64,
    items: VecDeque<Item>,
}

struct Item {
    json: Box<RawValue>,
    effect: Effect,
}

enum Effect {
    None,
    Sets(String),
    Clears(String),
}

#[derive(Serialize)]
pub struct Excerpt<'a> {
    /// Only for a reader that has to start over.
    base: Option<Vec<&'a RawValue>>,
    items: Vec<&'a RawValue>,
    first: u64,
    /// What to ask from next time.
    next: u64,
    dropped: u64,
}

impl Reel {
    pub fn new(bytes_max: usize) -> Self {
        Self { bytes_max, bytes: 0, base: BTreeMap::new(), first: 1, dropped: 0, items: VecDeque::new() }
    }

    /// An empty reel, on which no reader of this one can go on.
    pub fn successor(&self) -> Self {
        Self { first: self.next() + 1, ..Self::new(self.bytes_max) }
    }

    /// An item with a `key` sets it, unless its `value` is null.
    pub fn push(&mut self, item: &Value) {
        let Ok(json) = to_raw_value(item) else { return };
        let effect = match item["key"].as_str() {
            None => Effect::None,
            Some(key) if item["value"].is_null() => Effect::Clears(key.into()),
            Some(key) => Effect::Sets(key.into()),
        };
        self.bytes += json.get().len();
        self.items.push_back(Item { json, effect });
        while self.bytes > self.bytes_max
            && let Some(Item { json, effect }) = self.items.pop_front()
        {
            self.bytes -= json.get().len();
            self.first += 1;
            self.dropped += 1;
            match effect {
                Effect::None => {}
                Effect::Sets(key) => drop(self.base.insert(key, json)),
                Effect::Clears(key) => drop(self.base.remove(&key)),
            }
        }
    }

    pub fn since(&self, number: u64) -> Excerpt<'_> {
        let (first, next) = (self.first, self.next());
        let known = (first..=next).contains(&number).then(|| (number - first) as usize);
        Excerpt {
            base: known.is_none().then(|| self.base.values().map(Box::as_ref).collect()),
            items: self.items.range(known.unwrap_or(0)..).map(|item| &*item.json).collect(),
            first,
            next,
            dropped: self.dropped,
        }
    }

    fn next(&self) -> u64 {
        self.first + self.items.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(reel: &Reel, since: u64) -> Value {
        json!(reel.since(since))
    }

    #[test]
    fn what_ages_out_leaves_its_state_and_nothing_else() {
        let mut reel = Reel::new(200);
        reel.push(&json!({ "key": "kept", "value": 1 }));
        for number in 0..10_000 {
            reel.push(&json!({ "key": format!("passing-{number}"), "value": 1 }));
            reel.push(&json!({ "key": format!("passing-{number}"), "value": null }));
        }
        (0..20).for_each(|_| reel.push(&json!({ "text": "a row" })));
        let all = read(&reel, 0);
        assert_eq!(all["base"], json!([{ "key": "kept", "value": 1 }]));
        assert_eq!(all["items"].as_array().unwrap().len(), 12);
        assert_eq!(all["dropped"], 20_009);
    }

    #[test]
    fn a_reader_goes_on_unless_it_fell_behind_or_the_reel_was_replaced() {
        let mut reel = Reel::new(3);
        (1..=5).for_each(|number| reel.push(&json!(number)));
        assert_eq!(
            read(&reel, 5),
            json!({ "base": null, "items": [5], "first": 3, "next": 6, "dropped": 2 })
        );
        assert_eq!(read(&reel, 6)["items"], json!([]));
        for (reel, since) in [(&reel, 2), (&reel, u64::MAX), (&reel.successor(), 6)] {
            assert_eq!(read(reel, since)["base"], json!([]), "{since}");
        }
    }
}
