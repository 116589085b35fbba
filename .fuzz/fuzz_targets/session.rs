#![no_main]

use protovox::document::{Document, Output};
use protovox::formats::{File, Format, Planes};

// A list of contents, a zero, and the work on each scan. A zip's checksums would stop nearly every input.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut parts, mut scan, mut document) = (bytes.splitn(2, |&byte| byte == 0), Vec::new(), Document::default());
    protovox_fuzz::SCAN.with(|own| Format::Nifti.write_values(&Planes::of(own), &mut scan)).unwrap();
    let mut files = vec![File::from_bytes("s/scans/0.nii", scan)];
    files.extend(["s/protovox.json", "s/work/0"].map(|path| File::from_bytes(path, parts.next().unwrap_or_default())));
    if document.add_drop(0, files).and_then(|()| document.open(0, &[])).is_ok() {
        let _ = (document.parcels(), document.examples(), document.job());
        (0..document.overview().cohort.len()).for_each(|member| document.visit(member));
        for output in [Output::Session, Output::Cohort { format: Format::SlicerSegmentation }] {
            let _ = document.save(output, &mut std::io::sink(), &|_| ());
        }
    }
});
