pub mod clues;
pub mod formulas;
