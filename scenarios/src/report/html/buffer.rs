//! A bounded log of numbered items. Some set or clear a key; when those age out, they fold into a base state.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

pub struct EventBuffer {
    /// By key, the last item from before the story's first.
    base: BTreeMap<String, Box<RawValue>>,
    story: Track,
    /// Chatter ages out on its own, or an idle controller's would soon push the story out.
    chatter: Track,
    /// It is never 0, so asking from 0 gets everything.
    next: u64,
}

#[derive(Serialize)]
struct Track {
    /// It has all of its items from this number on.
    first: u64,
    dropped: u64,
    #[serde(skip)]
    items: VecDeque<Item>,
    #[serde(skip)]
    bytes: usize,
    #[serde(skip)]
    bytes_max: usize,
}

struct Item {
    number: u64,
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
    story: &'a Track,
    chatter: &'a Track,
    /// What to ask from next time.
    next: u64,
}

impl EventBuffer {
    /// Chatter gets a quarter as much again.
    pub fn new(bytes_max: usize) -> Self {
        Self::starting_at(1, bytes_max)
    }

    /// An empty buffer, on which no reader of this one can go on.
    pub fn successor(&self) -> Self {
        Self::starting_at(self.next + 1, self.story.bytes_max)
    }

    fn starting_at(first: u64, bytes_max: usize) -> Self {
        let track = |bytes_max| Track { first, dropped: 0, items: VecDeque::new(), bytes: 0, bytes_max };
        Self { base: BTreeMap::new(), story: track(bytes_max), chatter: track(bytes_max / 4), next: first }
    }

    /// Gives an object its `number`. One with a `key` sets that, unless its `value` is null.
    pub fn push(&mut self, mut item: Value) {
        let number = self.next;
        item["number"] = number.into();
        let Ok(json) = to_raw_value(&item) else { return };
        let effect = match item["key"].as_str() {
            None => Effect::None,
            Some(key) if item["value"].is_null() => Effect::Clears(key.into()),
            Some(key) => Effect::Sets(key.into()),
        };
        let track = if item["chatter"] == true { &mut self.chatter } else { &mut self.story };
        self.next += 1;
        track.bytes += json.get().len();
        track.items.push_back(Item { number, json, effect });
        while let Some(Item { json, effect, .. }) = track.pop_excess() {
            match effect {
                Effect::None => {}
                Effect::Sets(key) => drop(self.base.insert(key, json)),
                Effect::Clears(key) => drop(self.base.remove(&key)),
            }
        }
    }

    pub fn since(&self, number: u64) -> Excerpt<'_> {
        let can_go_on = (self.story.first..=self.next).contains(&number);
        let from = if can_go_on { number } else { 0 };
        let mut items = Vec::from_iter(self.story.since(from).chain(self.chatter.since(from)));
        items.sort_by_key(|item| item.number);
        Excerpt {
            base: (!can_go_on).then(|| self.base.values().map(Box::as_ref).collect()),
            items: items.into_iter().map(|item| &*item.json).collect(),
            story: &self.story,
            chatter: &self.chatter,
            next: self.next,
        }
    }
}

impl Track {
    fn pop_excess(&mut self) -> Option<Item> {
        let item = self.items.pop_front_if(|_| self.bytes > self.bytes_max)?;
        self.bytes -= item.json.get().len();
        self.first = item.number + 1;
        self.dropped += 1;
        Some(item)
    }

    fn since(&self, number: u64) -> impl Iterator<Item = &Item> {
        self.items.range(self.items.partition_point(|item| item.number < number)..)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(buffer: &EventBuffer, since: u64) -> Value {
        json!(buffer.since(since))
    }

    fn numbers(excerpt: &Value) -> Vec<u64> {
        excerpt["items"].as_array().unwrap().iter().map(|item| item["number"].as_u64().unwrap()).collect()
    }

    #[test]
    fn what_ages_out_leaves_its_state_and_nothing_else() {
        let mut buffer = EventBuffer::new(40);
        buffer.push(json!({ "key": "kept", "value": 1 }));
        for number in 0..10_000 {
            buffer.push(json!({ "key": format!("passing-{number}"), "value": 1 }));
            buffer.push(json!({ "key": format!("passing-{number}"), "value": null }));
        }
        (0..3).for_each(|_| buffer.push(json!({})));
        let all = read(&buffer, 0);
        assert_eq!(all["base"], json!([{ "key": "kept", "value": 1, "number": 1 }]));
        assert_eq!(numbers(&all), [20_003, 20_004]);
        assert_eq!(all["story"], json!({ "first": 20_003, "dropped": 20_002 }));
    }

    #[test]
    fn chatter_does_not_push_the_story_out() {
        let mut buffer = EventBuffer::new(160);
        buffer.push(json!({}));
        (0..1000).for_each(|_| buffer.push(json!({ "chatter": true })));
        buffer.push(json!({}));
        assert_eq!(numbers(&read(&buffer, 0)), [1, 1001, 1002]);
    }

    #[test]
    fn a_reader_goes_on_unless_it_fell_behind_or_the_reel_was_replaced() {
        let mut buffer = EventBuffer::new(40);
        (1..=5).for_each(|_| buffer.push(json!({})));
        for (since, expected) in [(3, &[3, 4, 5][..]), (5, &[5]), (6, &[])] {
            let excerpt = read(&buffer, since);
            assert_eq!((numbers(&excerpt), &excerpt["base"]), (expected.into(), &Value::Null));
        }
        for (buffer, since) in [(&buffer, 2), (&buffer, u64::MAX), (&buffer.successor(), 6)] {
            assert_eq!(read(buffer, since)["base"], json!([]), "{since}");
        }
    }
}
