//! Names for scans, and for the files that are made from them.

use std::collections::{HashMap, HashSet};

const EXTENSIONS: [&str; 12] = [
    ".seg.nrrd",
    ".nii",
    ".hdr",
    ".img",
    ".nrrd",
    ".nhdr",
    ".mha",
    ".mhd",
    ".dcm",
    ".zip",
    ".protovox",
    ".safetensors",
];
const LONGEST: usize = 180;

/// A file's name without the extensions of its format.
pub fn stem(name: &str) -> &str {
    fn without<'a>(name: &'a str, end: &str) -> Option<&'a str> {
        let (stem, own) = name.split_at_checked(name.len().checked_sub(end.len())?)?;
        own.eq_ignore_ascii_case(end).then_some(stem)
    }
    let name = without(name, ".gz").unwrap_or(name);
    EXTENSIONS.iter().find_map(|end| without(name, end)).unwrap_or(name)
}

/// A key that sorts paths by the numbers in them, so that 2 comes before 10.
pub fn numeric_order(path: &str) -> Vec<(String, u128)> {
    let parts = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_utf8_lossy);
    parts.map(|part| part.parse().map_or_else(|_| (part.to_lowercase(), 0), |number| (String::new(), number))).collect()
}

/// For each path, a name that is safe for a file and that no other has, even where case is ignored.
/// Folders are put before a name until it differs from the rest, and a number after it if none does.
pub fn distinct_names<'a>(paths: impl Iterator<Item = &'a str>, taken: impl Iterator<Item = &'a str>) -> Vec<String> {
    let safe =
        |part: &str| stem(part).replace(|letter: char| letter.is_control() || r#"<>:"\|?*"#.contains(letter), "_");
    let parts = |path: &str| path.rsplit('/').map(safe).filter(|part| !part.trim_matches('.').is_empty()).collect();
    let parts: Vec<Vec<String>> = paths.map(parts).collect();
    let mut names: Vec<String> = parts.iter().map(|own| own.first().cloned().unwrap_or("scan".into())).collect();
    for depth in 1..parts.iter().map(Vec::len).max().unwrap_or(0) {
        let mut alike: HashMap<String, Vec<usize>> = HashMap::new();
        names.iter().enumerate().for_each(|(number, name)| alike.entry(name.to_lowercase()).or_default().push(number));
        let differ = |group: &&Vec<usize>| group.iter().any(|&one| parts[one].get(depth) != parts[group[0]].get(depth));
        for &number in alike.values().filter(differ).flatten() {
            if let Some(folder) = parts[number].get(depth) {
                names[number] = format!("{folder}_{}", names[number]);
            }
        }
    }
    let mut taken: HashSet<String> = taken.map(str::to_lowercase).collect();
    let free = |name: String| {
        let name = name.trim_start_matches('.');
        let name = &name[..name.floor_char_boundary(LONGEST)];
        let mut tries = (1..).map(|count| if count == 1 { name.into() } else { format!("{name}_{count}") });
        tries.find(|name: &String| taken.insert(name.to_lowercase())).unwrap_or_default()
    };
    names.into_iter().map(free).collect()
}
