//! One open scan, with its mask and what the user has said about it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use glam::Vec3A;

use super::ImageOverview;
use crate::annotation::{Annotation, Coverage, LabelBox, Prompt, Sparse, Stroke, read_sparse};
use crate::edit::{Mask, Origin};
use crate::segment::Appraisal;
use crate::volume::{Canonical, Image, Volume, point};

/// What never changes about a scan.
pub struct Scan {
    pub volume: Volume,
    pub image: Image,
    pub overview: ImageOverview,
}

/// Cheap to clone, which is how the history remembers it. Changes to the mask are remembered apart.
#[derive(Clone)]
pub struct Sheet {
    pub scan: Rc<Scan>,
    pub mask: Rc<RefCell<Mask>>,
    /// The file that the mask came from.
    pub mask_name: Option<String>,
    pub boxes: Vec<LabelBox>,
    /// The corrections so far, which later ones keep to.
    pub strokes: Vec<Rc<Stroke>>,
    /// Labels whose mask stands as it is. The drawn voxels of any other may be slices or strokes.
    pub settled: BTreeSet<u16>,
    /// Labels that a run has drawn.
    pub computed: BTreeSet<u16>,
    pub sparse: Sparse,
    pub coverage: Vec<Coverage>,
    pub appraisal: Appraisal,
    pub has_run: bool,
    /// Whether it holds work that exists nowhere else.
    pub edited: bool,
}

impl Sheet {
    pub fn new(scan: Scan) -> Self {
        Self::with_mask(Mask::empty(scan.volume.grid), Rc::new(scan), None)
    }

    pub fn with_mask(mask: Mask, scan: Rc<Scan>, mask_name: Option<String>) -> Self {
        Self {
            scan,
            mask: Rc::new(RefCell::new(mask)),
            mask_name,
            boxes: Vec::new(),
            strokes: Vec::new(),
            settled: BTreeSet::new(),
            computed: BTreeSet::new(),
            sparse: Sparse::Auto,
            coverage: Vec::new(),
            appraisal: Appraisal::default(),
            has_run: false,
            edited: false,
        }
    }

    pub fn id(&self) -> u32 {
        self.scan.overview.id
    }

    /// The labels that have a voxel or a box.
    pub fn labels(&self) -> BTreeSet<u16> {
        self.mask.borrow().profiles().map(|(label, _)| label).chain(self.boxes.iter().map(|one| one.label)).collect()
    }

    pub fn is_boxed(&self, label: u16) -> bool {
        self.boxes.iter().any(|one| one.label == label)
    }

    /// The slices and strokes among the labels that are neither settled nor boxed.
    pub fn sparse_prompts(&self) -> Vec<Prompt> {
        let (mask, open) = (
            self.mask.borrow(),
            self.labels().into_iter().filter(|label| !self.settled.contains(label) && !self.is_boxed(*label)),
        );
        let drawn = open.filter_map(|label| Some((label, mask.region(label, Origin::Drawn, Vec3A::ZERO)?)));
        let drawn = drawn.filter(|(_, region)| region.mask.data.contains(&true));
        read_sparse(&self.scan.volume, drawn.map(|(label, region)| (label, region.start, region.mask)), self.sparse)
    }

    /// What the sheet says of each label. One that a run drew from nothing on this sheet is left out unless it is settled.
    pub fn annotation(&self) -> Annotation {
        let (grid, mask) = (self.scan.volume.grid, self.mask.borrow());
        let mut annotation = Annotation { structures: Vec::new(), prompts: self.sparse_prompts() };
        for drawn in self.boxes.iter().filter(|drawn| !self.settled.contains(&drawn.label)) {
            let prompt = annotation.prompt(drawn.label);
            if let Some(region) =
                mask.region(drawn.label, Origin::Drawn, Vec3A::ZERO).filter(|_| prompt.boxes.is_empty())
            {
                prompt.inside.extend(region.voxels().map(|at| grid.world(point(at))));
            }
            prompt.boxes.extend(drawn.on(&grid));
        }
        let prompted: BTreeSet<u16> = annotation.labels().collect();
        let whole = |label: u16| {
            !prompted.contains(&label) && (self.settled.contains(&label) || !self.computed.contains(&label))
        };
        if let Some(labels) = mask.written_labels().filter(|_| self.labels().into_iter().any(whole)) {
            annotation.structures = Canonical::new(&grid).structures(labels, whole);
        }
        annotation
    }
}
