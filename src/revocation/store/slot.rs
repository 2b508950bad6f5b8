//! Redis Cluster: all of a subject's keys live in the subject's slot.

use crate::revocation::Error;

const SLOTS: usize = 16_384;

/// Beyond this, an error offers a number in place of the tag.
const MAX_QUOTED_TAG: usize = 200;

/// Where a subject's keys live.
#[derive(Debug)]
pub struct Slot {
    pub tag: String,
    /// The smallest decimal number that hashes to the slot.
    pub numeric_tag: u32,
    pub number: u16,
}

pub(super) struct Slots {
    numbers: Vec<u32>,
}

impl Slots {
    pub fn new() -> Self {
        let (mut numbers, mut missing) = (vec![None; SLOTS], SLOTS);
        for number in 0u32.. {
            let known = &mut numbers[slot(number.to_string().as_bytes())];
            if known.is_none() {
                (*known, missing) = (Some(number), missing - 1);
            }
            if missing == 0 {
                break;
            }
        }
        Self { numbers: numbers.into_iter().flatten().collect() }
    }

    pub fn numbered(&self, number: u16) -> Slot {
        let numeric_tag = self.numbers[usize::from(number)];
        Slot { tag: numeric_tag.to_string(), numeric_tag, number }
    }

    pub fn of(&self, subject: &str) -> Slot {
        let braced = subject.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        let hashed =
            braced.map(|(inner, _)| inner).filter(|inner| !inner.is_empty()).unwrap_or(subject);
        let number = slot(hashed.as_bytes());
        if hashed.contains('}') {
            return self.numbered(number as u16);
        }
        Slot { tag: hashed.into(), numeric_tag: self.numbers[number], number: number as u16 }
    }
}

impl Slot {
    pub const COUNT: u16 = SLOTS as u16;

    /// A read outside the command's own slot misses silently, so the route must be right.
    pub fn check_route(&self, presented: Option<&[u8]>) -> Result<(), Error> {
        // Redis does not take `{}` for a tag, and ends one at its first brace.
        let is_right =
            |tag: &[u8]| tag == self.tag.as_bytes() || slot(tag) == usize::from(self.number);
        if presented.is_some_and(|tag| !tag.is_empty() && is_right(tag) && !tag.contains(&b'}')) {
            return Ok(());
        }
        let fits_a_line = self.tag.len() <= MAX_QUOTED_TAG && !self.tag.contains(char::is_control);
        let tag = if fits_a_line { self.tag.clone() } else { self.numeric_tag.to_string() };
        Err(Error::WrongSlot { tag })
    }
}

fn slot(hashed: &[u8]) -> usize {
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % SLOTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_the_hashed_part_or_a_number_of_the_same_slot() {
        let slots = Slots::new();
        assert_eq!(slots.of("foo").number, 12182);
        for (subject, tag) in
            [("alice", "alice"), ("a{b}c{d}", "b"), ("a{b", "a{b"), ("{{x}}", "{x")]
        {
            assert_eq!(slots.of(subject).tag, tag);
        }
        for subject in ["a}b", "{}", "{}{a}"] {
            let number: u32 = slots.of(subject).tag.parse().unwrap();
            let first =
                (0u32..).find(|n| slot(n.to_string().as_bytes()) == slot(subject.as_bytes()));
            assert_eq!(Some(number), first);
        }
    }

    #[test]
    fn empty_braces_route_nowhere() {
        let slots = Slots::new();
        let empty = slots.of(&slots.numbers[slot(b"")].to_string());
        assert!(empty.check_route(Some(b"")).is_err());
        assert!(empty.check_route(Some(empty.tag.as_bytes())).is_ok());
    }
}
