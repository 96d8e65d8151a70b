//! How an answer came about: what ran, what won, and why the search ended.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The strategy that found the first plan; empty if there is none.
    pub winner: &'static str,
    /// Whether that plan was improved afterwards.
    pub polished: bool,
    pub stop: Stop,
    /// What the lower bound rests on.
    pub argument: Argument,
    /// In the order in which they ran.
    pub attempts: Vec<Attempt>,
    /// Plans that the simulator rejected. Any is a bug in the search, and panics a debug build.
    pub wrong_plans: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub strategy: &'static str,
    /// The instructions of its shortest plan; none if earlier plans beat all that it found.
    pub cost: Option<usize>,
    pub steps: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    Proved,
    OutOfSteps,
    #[default]
    OutOfStrategies,
}

impl Stop {
    pub fn name(self) -> &'static str {
        ["proved", "out of steps", "out of strategies"][self as usize]
    }

    pub fn describe(self) -> &'static str {
        match self {
            Stop::Proved => "the plan meets the lower bound",
            Stop::OutOfSteps => "at least one strategy used up its steps",
            Stop::OutOfStrategies => "every strategy that applies ran to its end",
        }
    }
}

/// docs/internals/shuffles.md has each in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Argument {
    #[default]
    Counting,
    ShortPrograms,
    Entropy,
    Passes,
}

impl Argument {
    pub fn name(self) -> &'static str {
        ["counting", "short programs", "entropy", "passes"][self as usize]
    }

    pub fn describe(self) -> &'static str {
        match self {
            Argument::Counting => "each result takes an instruction, which joins two registers",
            Argument::ShortPrograms => "every shorter program was ruled out",
            Argument::Entropy => "fewer instructions cannot mix the sources as much as the results",
            Argument::Passes => {
                "fewer instructions cannot carry each byte as often as it must move"
            }
        }
    }
}
