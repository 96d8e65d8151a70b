//! What the array's design adds to the findings of the stream alone, and takes from them.

use super::finding::{Finding, Findings, Severity};
use super::rules::Rule;
use crate::txn::Stream;
use crate::txn::analysis::design::{Cause, Outcome, Problem, Setting, Trouble};
use crate::txn::analysis::replay::{Observer, replay};

/// Replays the stream for `linter`, and on its designs if it has any.
pub(super) fn replay_on(
    stream: &Stream,
    setting: &Setting,
    linter: &mut impl Observer,
) -> Option<Outcome> {
    if !setting.is_empty() && stream.delivered().is_none() {
        return Some(setting.check_beside(stream, linter));
    }
    replay(stream, linter);
    (!setting.is_empty()).then(|| setting.check(stream))
}

pub(super) fn with_design(
    mut found: Vec<Finding>,
    stream: &Stream,
    outcome: Option<Outcome>,
) -> Vec<Finding> {
    let Some(outcome) = outcome else { return found };
    found.retain_mut(|finding| {
        if matches!(finding.rule, Rule::SyncWithoutToken { .. }) {
            finding.ops.retain(|op| outcome.served.binary_search(op).is_err());
            let Some(&op) = finding.ops.first() else { return false };
            finding.op = op;
            finding.offset = stream.ops().nth(op as usize).map_or(0, |at| at.offset);
        }
        true
    });

    let (mut added, mut ops) = (Findings::new(stream.device()), stream.ops().peekable());
    for problem in &outcome.problems {
        let rule = rule(problem);
        let is_here = |each: &Finding| each.ops.binary_search(&problem.op).is_ok();
        if found.iter().any(|each| repeats(rule, each.rule) && is_here(each)) {
            continue;
        }
        while ops.next_if(|at| at.index < problem.op).is_some() {}
        added.add(problem.op, ops.peek().map_or(0, |at| at.offset), rule);
    }
    found.append(&mut added.sorted());
    found.sort_by_key(|finding| (finding.severity, finding.op));
    found
}

/// Whether a finding on the design says no more than one of the stream's own at the same op.
fn repeats(on_design: Rule, own: Rule) -> bool {
    matches!(
        (on_design, own),
        (Rule::UnwrittenBd { .. }, Rule::InvalidBd { .. } | Rule::BdOutOfReach { .. })
            | (
                Rule::EndlessWait { lack: Cause::Ring(_), .. },
                Rule::WaitOnRing { certain: true, .. }
            )
    )
}

fn rule(&Problem { trouble, presumed, .. }: &Problem) -> Rule {
    let grade = |fatal: bool| Grade { fatal, presumed };
    match trouble {
        Trouble::OutsidePartition { col, columns } => Rule::OutsidePartition { col, columns },
        Trouble::Task { channel, cause, fatal } => match cause {
            Cause::Unrouted(..) => {
                Rule::UnroutedChannel { channel, lack: cause, grade: grade(fatal) }
            }
            Cause::NotStarted(_) => Rule::IdleFarEnd { channel, lack: cause, grade: grade(fatal) },
            _ => Rule::UnwrittenBd { channel, lack: cause, grade: grade(fatal) },
        },
        Trouble::Wait { on, cause } => Rule::EndlessWait { on, lack: cause, grade: grade(true) },
        Trouble::Leftover { channel, cause: lack @ Cause::PartialBd { .. } } => {
            Rule::PartialBuffer { channel, lack, grade: grade(false) }
        }
        Trouble::Leftover { channel, cause } => {
            Rule::StuckTransfer { channel, lack: cause, grade: grade(false) }
        }
        Trouble::Path { channel, cause: lack @ (Cause::NotStarted(_) | Cause::Late(..)) } => {
            Rule::IdleChannel { channel, lack, grade: grade(false) }
        }
        Trouble::Path { channel, cause } => {
            Rule::BrokenPath { channel, lack: cause, grade: grade(false) }
        }
        Trouble::Token { channel, cause } => {
            Rule::UnroutedToken { channel, lack: cause, grade: grade(false) }
        }
    }
}

/// How sure a finding about the design is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Grade {
    /// Whether it keeps the stream from working, whatever the cores do.
    pub fatal: bool,
    /// Whether it rests on a state of the array that is presumed.
    pub presumed: bool,
}

impl Grade {
    pub(super) fn severity(self) -> Severity {
        if self.fatal && !self.presumed { Severity::Error } else { Severity::Warning }
    }
}

/// Ends a message.
impl std::fmt::Display for Grade {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.presumed {
            ", unless a PDI or an earlier run provides for it"
        } else {
            ""
        })
    }
}
