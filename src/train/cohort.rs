//! The bodies that training draws from.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::body::{Body, Origin};
use super::noise::Textures;
use super::shapes::shaped_body;
use super::synthetic::synthetic_body;
use super::{Stream, TrainingData};
use crate::random::Random;

/// Synthetic bodies in use at one time, and the steps after which the oldest is replaced.
const SYNTHETIC_BODIES: u64 = 24;
const STEPS_PER_BODY: u64 = 16;

/// The chance of each kind of body, where there is any. The rest are synthetic.
#[derive(Clone, Copy)]
pub struct Mix {
    pub unlabelled: f32,
    pub outlined: f32,
    pub shaped: f32,
}

pub struct Cohort {
    seed: u64,
    pub textures: Textures,
    unlabelled: Vec<Body>,
    outlined: Vec<Body>,
    shaped: Vec<Body>,
    /// By serial number, which alone decides a body, so that a resumed run meets the same ones.
    synthetic: BTreeMap<u64, Body>,
}

impl Cohort {
    pub fn new(data: &TrainingData, seed: u64) -> Self {
        let divide =
            |(number, scan)| Body::from_supervoxels(scan, &mut Stream::Supervoxels.random(seed, number as u64));
        let unlabelled: Vec<Body> = data.scans.par_iter().enumerate().map(divide).collect();
        let labels = data.shapes.iter().flat_map(|(_, structures)| structures).map(|structure| structure.label);
        let labels = Vec::from_iter(BTreeSet::from_iter(labels));
        let shape = |((grid, structures), number): (&(_, Vec<_>), u64)| {
            shaped_body(grid, structures, &labels, &unlabelled, &mut Stream::Shapes.random(seed, number))
        };
        Self {
            seed,
            textures: Textures::new(&mut Stream::Textures.random(seed, 0)),
            shaped: data.shapes.iter().zip(0..).map(shape).collect(),
            unlabelled,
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

    pub fn pick(&self, mix: Mix, random: &mut Random) -> &Body {
        let mut draw = random.uniform(0.0, 1.0);
        for (bodies, chance, by_size) in [
            (&self.unlabelled, mix.unlabelled, 0.0),
            (&self.outlined, mix.outlined, 1.1),
            (&self.shaped, mix.shaped, 0.0),
        ] {
            if (0.0..chance).contains(&draw) {
                let weight =
                    |body: &Body| (body.regions.iter().filter(|one| one.is_large()).count() as f32).powf(by_size);
                if let Some(body) = random.pick_by(bodies.iter().map(|body| (body, weight(body) + 1e-3))) {
                    return body;
                }
            }
            draw -= chance;
        }
        self.synthetic.values().nth(random.below(self.synthetic.len())).expect("the cohort has advanced to a step")
    }

    /// The same structure for a number at every step, if there is any body that lasts.
    pub fn class(&self, number: usize) -> Option<(&Body, usize)> {
        let random = &mut Stream::Classes.random(self.seed, number as u64);
        let body = random.pick_by(self.shaped.iter().chain(&self.unlabelled).map(|body| (body, 1.0)))?;
        Some((body, body.pick_region(0.85, random)?))
    }

    /// Another person's body in which the same structure is about as large.
    pub fn relative(&self, body: &Body, region: usize, random: &mut Random) -> Option<&Body> {
        let alike = |other: &&Body| {
            let ratio = other.regions[region].voxels as f32 / body.regions[region].voxels as f32;
            other.map.shape != body.map.shape && (0.3..3.3).contains(&ratio)
        };
        let others = self.shaped.iter().filter(|_| body.origin == Origin::Shaped).filter(alike);
        random.pick_by(others.map(|other| (other, 1.0)))
    }
}
