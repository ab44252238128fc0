//! Hands out blocks of addresses, all from ranges that are reserved for documentation and benchmarks.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::ops::Range;

use ipnet::Ipv4Net;

/// Walks round its ranges, so a released block is the last to be used again.
pub struct Blocks {
    ranges: Vec<Range<u32>>,
    /// The range and the address at which the next search starts.
    next: (usize, u32),
    used: BTreeSet<u32>,
}

impl Blocks {
    fn new(ranges: &[([u8; 4], u32)]) -> Self {
        let range =
            |&(first, count): &([u8; 4], u32)| u32::from_be_bytes(first)..u32::from_be_bytes(first) + count;
        Self { ranges: ranges.iter().map(range).collect(), next: (0, 0), used: BTreeSet::new() }
    }

    pub fn within(block: Ipv4Net) -> Self {
        Self::new(&[(block.network().octets(), size(block.prefix_len()))])
    }

    pub fn allocate(&mut self, prefix: u8) -> Option<Ipv4Net> {
        let (size, (start, from)) = (size(prefix), self.next);
        let (index, first) = (0..=self.ranges.len()).find_map(|step| {
            let index = (start + step) % self.ranges.len();
            let range = &self.ranges[index];
            let from = if step == 0 { from.max(range.start) } else { range.start };
            let mut firsts = (from.next_multiple_of(size)..=range.end - size).step_by(size as usize);
            Some((index, firsts.find(|&first| self.used.range(first..first + size).next().is_none())?))
        })?;
        self.next = (index, first + size);
        self.used.extend(first..first + size);
        Ipv4Net::new(Ipv4Addr::from_bits(first), prefix).ok()
    }

    pub fn release(&mut self, block: Ipv4Net) {
        for address in block.network().to_bits()..=block.broadcast().to_bits() {
            self.used.remove(&address);
        }
    }

    pub fn in_use(&self) -> usize {
        self.used.len()
    }
}

pub fn size(prefix: u8) -> u32 {
    1 << (32 - prefix)
}

pub struct Addresses {
    pub balancers: Blocks,
    pub devices: Blocks,
    pub elastic: Blocks,
    pub private: Blocks,
}

impl Default for Addresses {
    fn default() -> Self {
        const QUARTER: u32 = 1 << 14;
        let over = |first, quarter: u8| Blocks::new(&[(first, 250), ([198, 18, quarter * 64, 0], QUARTER)]);
        Self {
            balancers: over([203, 0, 113, 2], 0),
            devices: over([192, 0, 2, 2], 1),
            elastic: over([198, 51, 100, 2], 2),
            private: Blocks::new(&[([198, 19, 0, 0], 4 * QUARTER)]),
        }
    }
}
