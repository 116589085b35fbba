//! The labels' names and colours.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The first seven follow Okabe and Ito, and colour-blind people can tell them apart.
const PALETTE: [[u8; 3]; 13] = [
    [230, 159, 0],
    [86, 180, 233],
    [0, 165, 115],
    [240, 228, 66],
    [213, 94, 0],
    [40, 100, 230],
    [204, 121, 167],
    [170, 220, 120],
    [160, 130, 240],
    [140, 230, 225],
    [250, 190, 160],
    [150, 150, 60],
    [175, 120, 80],
];

/// What a file calls a label.
#[derive(Clone, Debug, PartialEq)]
pub struct Naming {
    pub name: String,
    pub colour: Option<[u8; 3]>,
}

pub type Names = BTreeMap<u16, Naming>;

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

impl LabelInfo {
    pub fn is_named(&self) -> bool {
        self.name != plain_name(self.value)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LabelTable {
    pub labels: BTreeMap<u16, LabelInfo>,
    /// A colour table, which may name many labels that never occur.
    lookup: std::sync::Arc<Names>,
    /// Labels that the user has described, which stay while they are not in use.
    described: BTreeSet<u16>,
}

impl LabelTable {
    /// The entry for a label. A new one follows the colour table, or else gets a plain name and the least used colour.
    pub fn add(&mut self, value: u16) -> &mut LabelInfo {
        let uses = |colour: &[u8; 3]| self.labels.values().filter(|label| label.colour == *colour).count();
        let (spare, known) = (PALETTE.into_iter().min_by_key(uses).unwrap_or_default(), self.lookup.get(&value));
        self.labels.entry(value).or_insert_with(|| LabelInfo {
            value,
            name: known.map_or_else(|| plain_name(value), |known| known.name.clone()),
            colour: known.and_then(|known| known.colour).unwrap_or(spare),
            hidden: false,
            locked: false,
        })
    }

    pub fn describe(&mut self, info: LabelInfo) {
        self.described.insert(info.value);
        self.labels.insert(info.value, info);
    }

    /// Takes a file's name for a label that has none yet.
    pub fn name(&mut self, value: u16, naming: Option<&Naming>) {
        let label = self.add(value);
        if let Some(Naming { name, colour }) =
            naming.filter(|naming| !label.is_named() && !naming.name.trim().is_empty())
        {
            (label.name, label.colour) = (name.clone(), colour.unwrap_or(label.colour));
        }
    }

    /// Applies a colour table to the labels there are, and to those that come later.
    pub fn follow(&mut self, names: Names) {
        for (label, Naming { name, colour }) in
            self.labels.values_mut().filter_map(|l| names.get(&l.value).map(|n| (l, n)))
        {
            (label.name, label.colour) = (name.clone(), colour.unwrap_or(label.colour));
        }
        self.lookup = names.into();
    }

    /// Values for labels that a file merely counts, so that a name has one value in all files. A new name keeps its
    /// own number unless another name has that.
    pub fn values_for(&self, names: &Names) -> BTreeMap<u16, u16> {
        let same = |a: &str, b: &str| a.trim().to_lowercase() == b.trim().to_lowercase();
        let (mut values, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for (&own, naming) in names {
            let listed = self.labels.values().map(|label| (label.value, &label.name));
            let mut known = listed.chain(self.lookup.iter().map(|(&value, known)| (value, &known.name)));
            if let Some((value, _)) = known.find(|(value, name)| same(name, &naming.name) && taken.insert(*value)) {
                values.insert(own, value);
            }
        }
        taken.extend(self.labels.values().filter(|label| label.is_named()).map(|label| label.value));
        for &own in names.keys() {
            let free = || (own..=u16::MAX).chain(1..own).find(|&value| taken.insert(value)).unwrap_or(own);
            values.entry(own).or_insert_with(free);
        }
        values
    }

    /// Forgets the labels that are not in use and that the user has not described.
    pub fn prune(&mut self, in_use: impl Fn(u16) -> bool) {
        self.labels.retain(|&value, _| in_use(value) || self.described.contains(&value));
    }

    /// For every value, whether its label passes a test.
    pub fn lookup(&self, test: impl Fn(&LabelInfo) -> bool) -> Vec<bool> {
        let mut passes = vec![false; 1 << 16];
        self.labels.values().for_each(|label| passes[usize::from(label.value)] = test(label));
        passes
    }

    /// The entries for some labels, with defaults for any that the table lacks.
    pub fn listing(&self, labels: impl Iterator<Item = u16>) -> Vec<LabelInfo> {
        let mut table = self.clone();
        labels.map(|label| table.add(label).clone()).collect()
    }
}

fn plain_name(value: u16) -> String {
    format!("Label {value}")
}
