// Each feature through the command line, and how its time grows.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { COHORT, cohortOf, data, INPUTS, ROOT, run } from "./measuring.js";

export const protovox = (...words) => run(join(ROOT, "target/release/protovox"), ...words);

function segment([example, labels, scan], out = data("out/mask.nii.gz")) {
  return protovox("segment", scan, "--example", example, labels, "-o", out, "--device", "cpu");
}

export async function commandLineFeatures(size) {
  rmSync(data("out"), { recursive: true, force: true });
  const [[example, labels, scan], mask] = [INPUTS[size], data("out/mask.nii.gz")];
  const { seconds, megabytes } = await segment(INPUTS[size]);
  const times = {
    open: (await protovox("info", example, labels, scan)).seconds,
    "segment, with opening and saving": seconds,
    "3D": (await protovox("convert", mask, "-o", data("out/mask.stl"))).seconds,
    save: (await protovox("convert", mask, "-o", data("out/mask.seg.nrrd"))).seconds,
    session: (await protovox("convert", example, labels, "-o", data("out/examples.protovox"))).seconds,
    cohort: (await segment([example, labels, dirname(cohortOf(size)[0])], data("out/cohort"))).seconds / COHORT[size],
  };
  return { times, megabytes };
}

/** How many times longer ten times as much takes. */
export async function growth() {
  rmSync(data("out"), { recursive: true, force: true });
  const seconds = async (...words) => (await segment(...words)).seconds;
  const small = await seconds(INPUTS.small);
  return {
    voxels: (await seconds(INPUTS.large)) / (await seconds(INPUTS.tenth)),
    labels: (await seconds(INPUTS.small.with(1, data("labels_tenfold.nii.gz")))) / small,
    scans: (await seconds(INPUTS.small.with(2, dirname(cohortOf("small")[0])), data("out/cohort"))) / small,
  };
}
