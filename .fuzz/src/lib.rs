//! What the fuzz targets share.

use protovox::document::synthetic_subject;
use protovox::formats::{Catalogue, File, Format, Labels};
use protovox::volume::{LabelTable, Volume};

thread_local! {
    pub static SCAN: Volume = synthetic_subject(1, [12, 10, 6]).0;
}

/// Opens a file in every way. Any file that a header names has the same bytes.
pub fn open(bytes: &[u8]) {
    let file = |path: &str| File::from_bytes(path, bytes);
    for entry in Catalogue::new(vec![file("input")], &|path| Some(file(path))).entries {
        let _ = (entry.description(), entry.notes());
        // A large volume only makes the search slow.
        if entry.grid().is_some_and(|grid| grid.voxel_count() as u64 * entry.frames() > 300_000) {
            continue;
        }
        let _ = (entry.preview(0), entry.volume(Some(entry.frames() - 1)));
        let (Ok(labels), table) = (entry.labels(), &mut LabelTable::default()) else { continue };
        SCAN.with(|scan| {
            if let Ok(placed) = Labels::place(&[labels], scan, "scan", table) {
                Format::SlicerSegmentation.write_labels(scan, &placed.segments, table, &mut std::io::sink()).unwrap();
            }
        });
    }
}
