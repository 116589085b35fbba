use super::Field;

/// Union-find over `0..count`.
pub struct DisjointSets {
    /// A member's parent, or a root's size negated.
    links: Vec<i32>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { links: vec![-1; count] }
    }

    #[inline]
    pub fn root(&mut self, mut member: usize) -> usize {
        while let Ok(parent) = usize::try_from(self.links[member]) {
            if self.links[parent] >= 0 {
                self.links[member] = self.links[parent];
            }
            member = parent;
        }
        member
    }

    #[inline]
    pub fn size(&self, root: usize) -> usize {
        self.links[root].unsigned_abs() as usize
    }

    #[inline]
    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            let (large, small) = if self.size(a) >= self.size(b) { (a, b) } else { (b, a) };
            self.links[large] += self.links[small];
            self.links[small] = large as i32;
        }
    }

    /// Numbers the sets of the `wanted` members from 1, in order of first member; the rest get 0.
    /// Also returns the number of sets.
    pub fn numbered(mut self, wanted: impl Fn(usize) -> bool) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (vec![0; self.links.len()], 0);
        for member in (0..numbers.len()).filter(|&member| wanted(member)) {
            let root = self.root(member);
            if numbers[root] == 0 {
                count += 1;
                numbers[root] = count;
            }
            numbers[member] = numbers[root];
        }
        (numbers, count as usize)
    }
}

/// The pieces of a mask whose voxels share faces, numbered from 1, and how many there are.
pub fn components(mask: &Field<bool>) -> (Field<u32>, usize) {
    let mut sets = DisjointSets::new(mask.data.len());
    let strides = [1, mask.shape[0], mask.shape[0] * mask.shape[1]];
    for (offset, (index, _)) in mask.entries().enumerate().filter(|(_, (_, inside))| *inside) {
        for axis in (0..3).filter(|&axis| index[axis] > 0 && mask.data[offset - strides[axis]]) {
            sets.join(offset, offset - strides[axis]);
        }
    }
    let (data, count) = sets.numbered(|offset| mask.data[offset]);
    (Field { shape: mask.shape, data }, count)
}
