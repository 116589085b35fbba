//! The bodies that training draws from.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::body::Body;
use super::noise::Textures;
use super::synthetic::synthetic_body;
use super::{Stream, TrainingData};
use crate::random::Random;

/// Synthetic bodies in use at one time, and the steps after which the oldest is replaced.
const SYNTHETIC_BODIES: u64 = 24;
const STEPS_PER_BODY: u64 = 6;

pub struct Cohort {
    seed: u64,
    pub textures: Textures,
    unlabelled: Vec<Body>,
    outlined: Vec<Body>,
    /// By serial number, which alone decides a body, so that a resumed run meets the same ones.
    synthetic: BTreeMap<u64, Body>,
}

impl Cohort {
    pub fn new(data: &TrainingData, seed: u64) -> Self {
        let divide =
            |(number, scan)| Body::from_supervoxels(scan, &mut Stream::Supervoxels.random(seed, number as u64));
        Self {
            seed,
            textures: Textures::new(&mut Stream::Textures.random(seed, 0)),
            unlabelled: data.scans.par_iter().enumerate().map(divide).collect(),
            outlined: data.outlined.iter().map(|(scan, structures)| Body::from_outlines(scan, structures)).collect(),
            synthetic: BTreeMap::new(),
        }
    }

    pub fn advance_to(&mut self, step: u64) {
        let first = step / STEPS_PER_BODY;
        self.synthetic.retain(|&serial, _| serial >= first);
        // A short run need not wait for the full number.
        for serial in first..first + SYNTHETIC_BODIES.min(step + 1) {
            let make = || synthetic_body(&self.unlabelled, &mut Stream::Bodies.random(self.seed, serial));
            self.synthetic.entry(serial).or_insert_with(make);
        }
    }

    /// A body: unlabelled or outlined with these chances where there are any, and synthetic otherwise.
    pub fn pick(&self, unlabelled: f32, outlined: f32, random: &mut Random) -> &Body {
        let draw = random.uniform(0.0, 1.0);
        if draw < unlabelled && !self.unlabelled.is_empty() {
            random.pick(&self.unlabelled)
        } else if 1.0 - draw < outlined && !self.outlined.is_empty() {
            // The larger of two, since a thin slab has few whole structures.
            let [a, b] = [random.pick(&self.outlined), random.pick(&self.outlined)];
            if a.map.data.len() >= b.map.data.len() { a } else { b }
        } else {
            self.synthetic.values().nth(random.below(self.synthetic.len())).expect("the cohort has advanced to a step")
        }
    }
}
