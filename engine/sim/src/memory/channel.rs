//! A path that carries one line at a time. Lines queue for it.

/// Requests do not come in the order of their times, so it keeps a calendar of so many turns.
const TURNS: usize = 1 << 12;
/// The time of a turn is in such parts of a cycle.
const PARTS: u64 = 16;

pub struct Channel {
    turn_parts: u64,
    /// Each has the number of the turn that is taken there, plus one.
    calendar: Box<[u64; TURNS]>,
}

impl Channel {
    /// Nothing, for a path without a limit.
    pub fn new(line_cycles: f64) -> Option<Channel> {
        let turn_parts = (line_cycles * PARTS as f64).round() as u64;
        (turn_parts != 0).then(|| Channel { turn_parts, calendar: Box::new([0; TURNS]) })
    }

    /// Takes the first free turn, and gives its cycle.
    pub fn take_turn(&mut self, now: u64) -> u64 {
        let mut turn = now * PARTS / self.turn_parts;
        while self.calendar[turn as usize % TURNS] == turn + 1 {
            turn += 1;
        }
        self.calendar[turn as usize % TURNS] = turn + 1;
        now.max(turn * self.turn_parts / PARTS)
    }

    pub fn settle(&mut self) {
        self.calendar.fill(0);
    }
}
