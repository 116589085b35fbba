// What the parts of the benchmark share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const data = (name) => join(ROOT, "target/bench", name);

/** An example, its labels and a scan of each size. */
export const INPUTS = {
  small: ["example.nii.gz", "labels.nii.gz", "scan.nii.gz"].map(data),
  tenth: ["example_tenth.nii", "labels_tenth.nii.gz", "scan_tenth.nii"].map(data),
  large: ["example_large.nii", "labels_large.nii.gz", "scan_large.nii"].map(data),
};
export const COHORT = { small: 10, large: 2 };

/** Copies of a scan that differ in their geometry by a hair, so that none is taken for another that is done. */
export function cohortOf(size) {
  mkdirSync(data(`cohort_${size}`), { recursive: true });
  return Array.from({ length: COHORT[size] }, (_, number) => {
    const path = data(`cohort_${size}/${number}.nii`);
    if (!existsSync(path)) {
      copyFileSync(size === "small" ? data("scan.nii") : INPUTS[size][2], path);
      writeSync(openSync(path, "r+"), Buffer.from(Float32Array.of(number + 0.123).buffer), 0, 4, 292);
    }
    return path;
  });
}

/** The most memory that a process has held, in MB. Only Linux tells. */
export function peakMemory(pid) {
  try {
    return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1]) * 0.001024;
  } catch {
    return undefined;
  }
}

/** Runs a program, and returns its standard output, its seconds and its peak memory. */
export async function run(program, ...words) {
  const [start, child, output] = [performance.now(), spawn(program, words, { cwd: ROOT }), { stdout: "", stderr: "" }];
  let megabytes;
  const watching = setInterval(() => (megabytes = peakMemory(child.pid) ?? megabytes), 20);
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (text) => (output[stream] += text));
  const [status] = await once(child, "close");
  clearInterval(watching);
  if (status !== 0) throw new Error(`${program} failed:\n${output.stderr}`);
  return { text: output.stdout, seconds: (performance.now() - start) / 1000, megabytes };
}
