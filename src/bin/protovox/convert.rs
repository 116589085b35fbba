use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use protovox::document::{Document, Output, measurements};
use protovox::edit::{Mask, Origin};
use protovox::formats::{Entry, Format, Kind, Labels, Placed, Planes, Row, stem, write_report};
use protovox::segment::Appraisal;
use protovox::volume::{LabelTable, Volume};

use crate::files;
use crate::inputs::{self, Pick};

#[derive(clap::Args)]
pub struct Arguments {
    /// A scan, its labels and a colour table, as files, folders or zips
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write, whose extension picks the format. It gets the labels if that holds nothing else.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Where to write the labels, placed on the scan's grid by their world coordinates
    #[arg(long, value_name = "OUT")]
    labels_out: Option<PathBuf>,
    /// The labels to keep, such as 1,2,6 [default: all]
    #[arg(long, value_delimiter = ',')]
    labels: Vec<u16>,
    #[command(flatten)]
    pick: Pick,
}

/// `None` stands for a table of measurements.
fn format_of(path: &Path) -> Result<Option<Format>> {
    (!files::has_extension(path, "csv")).then(|| files::required_format(path)).transpose()
}

pub fn run(Arguments { inputs, output, labels_out, labels: wanted, mut pick }: Arguments) -> Result<()> {
    let entries = inputs::entries(&inputs)?;
    files::check_outputs([&output].into_iter().chain(&labels_out), inputs::paths(&entries).chain(inputs.clone()))?;
    if files::has_extension(&output, "protovox") {
        return write_examples(&inputs, &output);
    }
    let scan_format = format_of(&output)?.filter(|format| !format.holds_only_labels());
    labels_out.iter().try_for_each(|path| format_of(path).map(drop))?;
    let needs_labels = labels_out.is_some() || scan_format.is_none();
    let (images, labels) = sort(entries, needs_labels);
    ensure!(
        !needs_labels || labels.iter().any(|entry| entry.kind() != Kind::ColourTable),
        "there are no labels among the inputs."
    );

    let mut table = LabelTable::default();
    if images.is_empty() && !labels.is_empty() {
        ensure!(labels_out.is_none(), "there is no scan among the inputs. Give the labels' own file to -o.");
        let (files, first) =
            (inputs::read_labels(&labels, &mut table)?, labels.iter().find(|entry| entry.kind() != Kind::ColourTable));
        let Some((first, own)) = first.zip(files.first()) else { bail!("there is no scan among the inputs.") };
        let scan = first.blank_scan(own)?;
        let placed = Labels::place(&files, &scan, &first.path, &mut table)?;
        return write_labels(&output, (&scan, first), placed, &wanted, &table);
    }

    let entry = inputs::choose(images, &labels, pick.series.as_deref())?;
    if entry.frames() > 1 && pick.frame.is_none() {
        eprintln!(
            "warning: {} has {} frames, and the first is taken. --frame N takes another.",
            entry.path,
            entry.frames()
        );
    }
    pick.frame.get_or_insert(0);
    let scan = inputs::read(&entry, &pick)?;
    if !needs_labels {
        let named =
            labels.iter().find(|own| own.kind() != Kind::ColourTable && inputs.iter().any(|path| *path == *own.path));
        ensure!(named.is_none(), "give either one volume, or a scan and its labels together with --labels-out.");
    }
    let label_files = if needs_labels { inputs::read_labels(&labels, &mut table)? } else { Vec::new() };
    for path in labels_out.iter().chain(scan_format.is_none().then_some(&output)) {
        let mut table = table.clone();
        let placed = Labels::place(&label_files, &scan, &entry.path, &mut table)?;
        placed.doubt.iter().for_each(|doubt| eprintln!("warning: {doubt}"));
        write_labels(path, (&scan, &entry), placed, &wanted, &table)?;
    }
    scan_format.map_or(Ok(()), |format| files::write(&output, |file| format.write_values(&Planes::of(&scan), file)))
}

/// The images, and the labels with any colour table.
fn sort(entries: Vec<Entry>, needs_labels: bool) -> (Vec<Entry>, Vec<Entry>) {
    let (mut images, mut labels): (Vec<_>, Vec<_>) = entries.into_iter().partition(inputs::is_image);
    let has_labels = labels.iter().any(|entry| entry.kind() == Kind::Labels);
    let mut are_labels = match &images[..] {
        [only] => vec![needs_labels && !has_labels && only.kind() == Kind::Volume],
        _ => Entry::tell_labels(&Vec::from_iter(&images)),
    };
    // Of two that look alike, the labels are the one that reads as fewer of them.
    if let (&[a, b], [first, second]) = (&are_labels[..], &images[..])
        && a == b
        && needs_labels
        && !has_labels
    {
        let count = |entry: &Entry| {
            entry
                .volume(None)
                .ok()
                .and_then(|own| protovox::volume::Segments::from_volume(&own).ok())
                .map_or(usize::MAX, |own| own.runs.len())
        };
        let (first, second) = (count(first), count(second));
        are_labels = if (first, second) == (1, 1) { vec![true; 2] } else { vec![first < second, first >= second] };
    }
    let mut are_labels = are_labels.into_iter();
    labels.extend(images.extract_if(.., |_| are_labels.next().unwrap_or(false)));
    (images, labels)
}

fn write_labels(
    path: &Path,
    (scan, entry): (&Volume, &Entry),
    mut placed: Placed,
    wanted: &[u16],
    table: &LabelTable,
) -> Result<()> {
    placed.segments.runs.retain(|label, _| wanted.is_empty() || wanted.contains(label));
    ensure!(!placed.segments.runs.is_empty(), "none of the labels asked for occurs.");
    let format = format_of(path)?;
    if !format.is_some_and(Format::holds_only_labels) {
        placed
            .overlap_note()
            .iter()
            .for_each(|note| eprintln!("warning: {note} A .seg.nrrd or .dcm file keeps them all."));
    }
    let Some(format) = format else {
        ensure!(!scan.voxels.is_empty(), "measurements need the scan as well as its labels.");
        let (mask, shared) =
            (Mask::new(placed.segments, Origin::Drawn), Row { scan: stem(entry.name()).into(), ..Row::default() });
        return files::write(path, |file| {
            write_report(&measurements(scan, &mask, &Appraisal::default(), table, &shared), file)
        });
    };
    files::write(path, |file| format.write_labels(scan, &placed.segments, table, file))
}

/// Pairs scans with their labels as the page does, and saves them as one set of examples.
fn write_examples(inputs: &[PathBuf], output: &Path) -> Result<()> {
    let mut document = Document::default();
    document.add_drop(0, inputs.iter().map(|path| inputs::files_in(path)).collect::<Result<Vec<_>>>()?.concat())?;
    let items = document.survey(0, None)?.items;
    for (labels, image) in items
        .iter()
        .filter_map(|item| Some((item, items.iter().find(|image| Some(image.guess.item) == item.guess.of)?)))
    {
        eprintln!("{} labels {}", labels.name, image.name);
    }
    document.open(0, &Vec::from_iter(items.iter().map(|item| item.guess)))?;
    let overview = document.overview();
    if let Some(question) = overview.kept.iter().chain(&overview.example).find_map(|sheet| sheet.question.as_ref()) {
        bail!("{question}");
    }
    files::write(output, |file| document.save(Output::Examples, file, &|_| ()).map(drop).map_err(std::io::Error::other))
}
