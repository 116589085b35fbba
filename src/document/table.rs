//! The labels' names and colours, which all open scans share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The first are Okabe and Ito's, which colour-blind people can tell apart.
const PALETTE: [[u8; 3]; 13] = [
    [230, 159, 0],
    [86, 180, 233],
    [0, 190, 140],
    [240, 228, 66],
    [213, 94, 0],
    [60, 120, 240],
    [204, 121, 167],
    [170, 220, 120],
    [160, 130, 240],
    [140, 230, 225],
    [250, 190, 160],
    [150, 150, 60],
    [175, 120, 80],
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(target_family = "wasm", derive(tsify::Tsify))]
pub struct LabelInfo {
    pub value: u16,
    pub name: String,
    pub colour: [u8; 3],
    /// No tool changes what cannot be seen.
    pub hidden: bool,
    /// Nothing changes it, not even a run.
    pub locked: bool,
}

#[derive(Clone, Debug, Default)]
pub struct LabelTable(pub BTreeMap<u16, LabelInfo>);

impl LabelTable {
    /// The entry for a label, which gets a plain name and the least used colour if it is new.
    pub fn add(&mut self, value: u16) -> &mut LabelInfo {
        let uses = |colour: &[u8; 3]| self.0.values().filter(|label| label.colour == *colour).count();
        let colour = PALETTE.into_iter().min_by_key(uses).unwrap_or_default();
        self.0.entry(value).or_insert(LabelInfo {
            value,
            name: plain_name(value),
            colour,
            hidden: false,
            locked: false,
        })
    }

    /// Forgets the labels that are not in use and that the user has not named.
    pub fn prune(&mut self, in_use: impl Fn(u16) -> bool) {
        self.0.retain(|&value, label| in_use(value) || label.name != plain_name(value));
    }

    /// For every value, whether its label passes a test.
    pub fn lookup(&self, test: impl Fn(&LabelInfo) -> bool) -> Vec<bool> {
        let mut passes = vec![false; 1 << 16];
        self.0.values().for_each(|label| passes[usize::from(label.value)] = test(label));
        passes
    }
}

fn plain_name(value: u16) -> String {
    format!("Label {value}")
}
