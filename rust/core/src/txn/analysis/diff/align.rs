//! Pairs the steps of two streams in linear time. A poor pairing makes a longer report, but never
//! a wrong verdict: paired steps are compared in full, and the others are differences.

/// Steps that may be skipped to find agreement again, and steps that must then agree.
const WINDOW: usize = 48;
const RUN: usize = 4;

/// Hashes of what a step acts on, and of all of it.
#[derive(Clone, Copy)]
pub struct Print {
    pub target: u64,
    pub whole: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Both,
    Left,
    Right,
}

pub fn align(a: &[Print], b: &[Print]) -> Vec<Move> {
    if a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.target == b.target) {
        return vec![Move::Both; a.len()];
    }
    let head = a.iter().zip(b).take_while(same).count();
    let (a, b) = (&a[head..], &b[head..]);
    let tail = a.iter().rev().zip(b.iter().rev()).take_while(same).count();
    let (mut a, mut b) = (&a[..a.len() - tail], &b[..b.len() - tail]);
    let mut moves = vec![Move::Both; head];
    while !(a.is_empty() && b.is_empty()) {
        let (i, j) = match a.first().zip(b.first()) {
            Some(pair) if same(&pair) => {
                moves.push(Move::Both);
                (a, b) = (&a[1..], &b[1..]);
                continue;
            }
            Some(_) => next_agreement(a, b).unwrap_or_else(|| {
                let half = |steps: &[Print]| steps.len().min(WINDOW / 2);
                (half(a), half(b))
            }),
            None => (a.len(), b.len()),
        };
        pair_by_target(&a[..i], &b[..j], &mut moves);
        (a, b) = (&a[i..], &b[j..]);
    }
    moves.extend(std::iter::repeat_n(Move::Both, tail));
    moves
}

fn same((a, b): &(&Print, &Print)) -> bool {
    a.whole == b.whole
}

/// The fewest steps to skip on each side so that a run agrees, or both end.
fn next_agreement(a: &[Print], b: &[Print]) -> Option<(usize, usize)> {
    let mut skips = (1..=WINDOW).flat_map(|sum| (0..=sum).map(move |i| (i, sum - i)));
    skips.find(|&(i, j)| {
        a.get(i..).zip(b.get(j..)).is_some_and(|(a, b)| {
            a.len().min(RUN) == b.len().min(RUN)
                && a.iter().zip(b).take(RUN).all(|pair| same(&pair))
        })
    })
}

/// Pairs as many steps as possible with one on the same target, and equal ones for choice. The
/// runs are within the window, or one is empty.
fn pair_by_target(a: &[Print], b: &[Print], moves: &mut Vec<Move>) {
    // The best score and first move for `a[i..]` and `b[j..]`.
    let width = b.len() + 1;
    let mut best = vec![(0, Move::Both); (a.len() + 1) * width];
    for i in (0..=a.len()).rev() {
        for j in (0..=b.len()).rev() {
            let score = |i: usize, j: usize| best[i * width + j].0;
            let pair = a.get(i).zip(b.get(j)).filter(|(a, b)| a.target == b.target);
            let choices = [
                (j < b.len()).then(|| (score(i, j + 1), Move::Right)),
                (i < a.len()).then(|| (score(i + 1, j), Move::Left)),
                pair.map(|pair| (score(i + 1, j + 1) + 2 + u32::from(same(&pair)), Move::Both)),
            ];
            if let Some(choice) = choices.into_iter().flatten().max_by_key(|choice| choice.0) {
                best[i * width + j] = choice;
            }
        }
    }
    let (mut i, mut j) = (0, 0);
    while (i, j) != (a.len(), b.len()) {
        let next = best[i * width + j].1;
        i += usize::from(next != Move::Right);
        j += usize::from(next != Move::Left);
        moves.push(next);
    }
}
