//! Time is a parameter: nothing below `background` reads a clock.

/// Unix time, or a duration, in milliseconds.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;

/// Times from outside are clamped to this distance from 1970, so that sums cannot overflow.
pub const FAR: Millis = 1 << 53;

/// As seconds this is the year 5138 and as milliseconds 1973, so anything later has the wrong unit.
pub const LAST_PLAUSIBLE_SECOND: i64 = 100_000_000_000;

/// The whole second that `time` falls in.
pub fn seconds(time: Millis) -> i64 {
    time.div_euclid(SECOND)
}

pub fn round_up_to_second(time: Millis) -> Millis {
    seconds(time + SECOND - 1) * SECOND
}
