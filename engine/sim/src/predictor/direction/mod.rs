//! Whether a branch is taken. Each other file of this folder is one predictor: it has a type `Predictor`
//! with the trait [`Direction`], and `branch.predictor` picks it by the file's name.

use crate::config;

#[derive(Clone, Copy)]
pub struct Branch {
    /// Without the low bits that are the same in every instruction.
    pub pc: u64,
    pub is_conditional: bool,
}

/// What predicts the targets of indirect branches.
#[derive(Clone, Copy)]
pub enum Targets {
    Table,
    Ittage,
}

pub trait Direction {
    /// What a branch found when it was fetched: enough to wind it back, and to learn from it.
    type Note: Copy + Default;
    const TARGETS: Targets = Targets::Ittage;

    /// At most `in_flight` branches lie between fetch and commit.
    fn new(config: &config::Branch, in_flight: usize) -> Self;

    /// At the fetch of any branch. The direction counts only for a conditional one.
    fn predict(&self, branch: Branch) -> (bool, Self::Note);

    /// Moves the history past a branch that goes to `target`, or is not taken. That may prove wrong.
    fn advance(&mut self, branch: Branch, target: Option<u64>);

    /// Puts the history back as a branch found it. The youngest is wound back first.
    fn wind_back(&mut self, branch: Branch, note: &Self::Note);

    /// At the commit of a conditional branch.
    fn learn(&mut self, branch: Branch, note: &Self::Note, taken: bool);
}

/// A predictor, and its note for each slot of the core.
pub struct Noted<D: Direction> {
    predictor: D,
    notes: Box<[D::Note]>,
}

impl<D: Direction> Noted<D> {
    fn new(config: &config::Branch, slots: usize) -> Box<Noted<D>> {
        Box::new(Noted { predictor: D::new(config, slots), notes: vec![D::Note::default(); slots].into() })
    }
}

macro_rules! choice {
    ($($module:ident $name:literal)*) => {
        $(mod $module;)*

        pub const NAMES: &[&str] = &[$($name),*];

        #[allow(non_camel_case_types)]
        pub enum Chosen {
            $($module(Box<Noted<$module::Predictor>>),)*
        }

        impl Chosen {
            pub fn new(config: &config::Branch, slots: usize) -> Chosen {
                match config.predictor.as_str() {
                    $($name => Chosen::$module(Noted::new(config, slots)),)*
                    _ => unreachable!("the machine was checked"),
                }
            }

            pub fn targets(&self) -> Targets {
                match self {
                    $(Chosen::$module(_) => <$module::Predictor as Direction>::TARGETS,)*
                }
            }

            #[inline(always)]
            pub fn predict(&mut self, slot: usize, branch: Branch) -> bool {
                let taken;
                match self {
                    $(Chosen::$module(it) => (taken, it.notes[slot]) = it.predictor.predict(branch),)*
                }
                taken
            }

            #[inline(always)]
            pub fn advance(&mut self, branch: Branch, target: Option<u64>) {
                match self {
                    $(Chosen::$module(it) => it.predictor.advance(branch, target),)*
                }
            }

            #[inline(always)]
            pub fn wind_back(&mut self, slot: usize, branch: Branch) {
                match self {
                    $(Chosen::$module(it) => it.predictor.wind_back(branch, &it.notes[slot]),)*
                }
            }

            #[inline(always)]
            pub fn learn(&mut self, slot: usize, branch: Branch, taken: bool) {
                match self {
                    $(Chosen::$module(it) => it.predictor.learn(branch, &it.notes[slot], taken),)*
                }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/with_directions.rs"));
with_directions!(choice);
