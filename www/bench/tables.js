// The benchmark's results as tables. A value that was not measured is null.
const FEATURES = [
  "open",
  "segment",
  "segment, with opening and saving",
  "correct",
  "brush",
  "3D",
  "save",
  "session",
  "cohort",
];

/** `target` is how many times faster than the peer Protovox should be. */
function against(work, ours = null, peer = null, target = 1) {
  return { work, ours, peer, unit: "s", target, met: ours === null || peer === null ? null : peer / ours >= target };
}

function budget(work, ours, unit, target) {
  const measured = Number.isFinite(ours);
  return { work, ours: measured ? ours : null, peer: null, unit, target, met: measured ? ours <= target : null };
}

function tablesOf({ native, peers, wasm, webgpu, opening, page, memory, commandLine, growth }) {
  const ratios = [
    against(
      `Encoder on WebGPU, against onnxruntime-web: ${webgpu?.encoder.adapter}`,
      webgpu?.encoder.ours,
      webgpu?.encoder.peer,
      2,
    ),
    against(
      "Encoder without WebGPU, against onnxruntime-web, one thread each",
      wasm?.encoder.ours,
      wasm?.encoder.peer,
      1.2,
    ),
    against("A training step on the CPU, against PyTorch", native?.training, peers?.training, 1),
    against("Supervoxels natively, against scikit-image", native?.supervoxels.seconds, peers?.supervoxels, 4),
    against("Supervoxels in wasm, against scikit-image", wasm?.supervoxels, peers?.supervoxels, 2),
    against(
      "The adnet++ head with uncertainty and refinement, against PyTorch",
      native?.head.seconds,
      peers?.head.seconds,
      10,
    ),
    against(
      "A whole default run on the CPU, against ResNeXt-101 over example and scan",
      native?.run,
      peers?.resnext.seconds,
      10,
    ),
    against("Opening a .nii.gz of 512 x 512 x 300, against NiiVue", opening?.nifti.ours, opening?.nifti.peer),
    against("Opening 300 DICOM slices, against dcm2niix", opening?.dicom.ours, opening?.dicom.peer),
  ];
  const realGpu = !webgpu?.run?.adapter.includes("software");
  const budgets = [
    budget(
      `A CHAOS-sized scan on a discrete GPU, warm, natively: ${native?.gpu?.adapter ?? "no GPU"}`,
      native?.gpu?.run,
      "s",
      0.5,
    ),
    budget("A CHAOS-sized scan on a discrete GPU, warm, in the browser", realGpu && webgpu?.run?.seconds, "s", 0.5),
    budget("A CHAOS-sized scan in the page with no GPU", page?.small.times.segment, "s", 15),
    budget("Download before the first mask, compressed", page?.small.downloaded, "MB", 6),
    budget("Longest block of the page's main thread", Math.max(page?.small.block, page?.large.block), "ms", 100),
    budget("Peak memory of the page, CHAOS-sized", memory?.small, "MB", 400),
    budget("Peak memory of the page, 512 x 512 x 1,000", memory?.large, "MB", 3000),
    budget("Peak memory of the command line, CHAOS-sized", commandLine?.small.megabytes, "MB", 400),
    budget("Peak memory of the command line, 512 x 512 x 1,000", commandLine?.large.megabytes, "MB", 3000),
    ...["voxels", "labels", "scans"].map((what) => budget(`Ten times the ${what}`, growth?.[what], "times", 11)),
  ];
  return { ratios, budgets };
}

export function rowsOf(results) {
  return Object.values(tablesOf(results)).flat();
}

const short = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(value < 100 ? 2 : 3))) : "");
const verdict = ({ met }) => (met === null ? "not measured" : met ? "yes" : "**no**");

function print(head, rows) {
  console.log(`${[head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

export function printTables(results) {
  const { ratios, budgets } = tablesOf(results);
  print(
    ["Work", "Ours, s", "Peer, s", "Ratio", "Aim", "Met"],
    ratios.map((row) => [
      row.work,
      short(row.ours),
      short(row.peer),
      short(row.peer / row.ours),
      row.target,
      verdict(row),
    ]),
  );
  print(
    ["Budget", "Measured", "Aim", "Met"],
    budgets.map((row) => [row.work, `${short(row.ours)} ${row.unit}`, `${row.target} ${row.unit}`, verdict(row)]),
  );
  const ways = {
    Page: (size) => results.page?.[size].times,
    Package: (size) => results.package?.[size],
    "Command line": (size) => results.commandLine?.[size].times,
  };
  const columns = ["small", "large"].flatMap((size) =>
    Object.entries(ways).map(([way, times]) => [`${way}, ${size}`, times(size)]),
  );
  print(
    ["Seconds", ...columns.map(([title]) => title)],
    FEATURES.map((name) => [name, ...columns.map(([, times]) => short(times?.[name]))]),
  );
}
