// The whole job in one call.
import type { Format, Overview, Role } from "../../pkg/document/protovox";
import type { Dropped } from "./document.worker";
import { Protovox, type RunOptions } from "./protovox";

const TYPES = {
  Uint8Array: "uint8",
  Int8Array: "int8",
  Uint16Array: "uint16",
  Int16Array: "int16",
  Uint32Array: "uint32",
  Int32Array: "int32",
  Float32Array: "float",
  Float64Array: "double",
};
/** The length of a NIfTI header as Protovox writes it. */
const HEADER = 352;

/** Voxels with the first axis fastest, and the rows of the matrix that takes a voxel to RAS millimetres. */
export interface Voxels {
  data: Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | Float32Array | Float64Array;
  shape: readonly number[];
  affine: readonly (readonly number[])[];
}

/** A file in any format that Protovox reads, the files of one volume, or voxels. */
export type Input = Blob | readonly File[] | Voxels;

export interface SegmentOptions extends RunOptions {
  scan: Input;
  examples: readonly { image: Input; labels: Input }[];
  /** Of `file`; by default `nii.gz`. */
  format?: Format;
  /** Whether the result is to have `uncertainty`, which takes four bytes a voxel. */
  uncertainty?: boolean;
  /** Places labels that are on another grid than their image by their world coordinates. */
  resampleLabels?: boolean;
  /** One that is kept between calls keeps its device ready. What it has open is closed. */
  protovox?: Protovox;
}

export interface Segmentation extends Voxels {
  /** The labels, on the scan's own grid. */
  data: Uint8Array | Uint16Array;
  file: File;
  /** From 0, certain, to 1, a toss-up. */
  uncertainty: Float32Array | undefined;
  structures: { label: number; name: string; millilitres: number; confidence: number | undefined }[];
  /** Whether the scan seems to be of another kind than every example, so that the mask is probably wrong. */
  unlikeExamples: boolean;
}

function filesOf(input: Input, name: string): Dropped[] {
  if (input instanceof Blob) return [{ path: input instanceof File ? input.name : name, file: input }];
  if (!("data" in input)) return input.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  const { data, shape, affine } = input;
  if (shape.length !== 3 || data.length !== shape.reduce((count, side) => count * side)) {
    throw new Error(`The ${name} has ${data.length} voxels, which is not ${shape.join(" x ")} in three dimensions.`);
  }
  if (affine.length < 3 || affine.some((row) => row.length !== 4))
    throw new Error(`The ${name}'s affine needs rows of four numbers.`);
  const [x, y, z, origin] = [0, 1, 2, 3].map(
    (column) =>
      `(${affine
        .slice(0, 3)
        .map((row) => row[column])
        .join()})`,
  );
  const header = `NRRD0004\ntype: ${TYPES[data[Symbol.toStringTag]]}\ndimension: 3\nsizes: ${shape.join(" ")}\nspace: RAS\nspace directions: ${x} ${y} ${z}\nspace origin: ${origin}\nendian: little\nencoding: raw\n\n`;
  return [{ path: name, file: new Blob([header, data as Uint8Array<ArrayBuffer>]) }];
}

/** Finds the structures of some labelled examples in a scan. */
export async function segment(options: SegmentOptions): Promise<Segmentation> {
  const protovox = options.protovox ?? new Protovox();
  const abort = () => protovox.close();
  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", abort);
  try {
    await protovox.reset();
    return await segmentWith(protovox, options);
  } catch (error) {
    throw options.signal?.aborted ? options.signal.reason : error;
  } finally {
    options.signal?.removeEventListener("abort", abort);
    if (!options.protovox) protovox.close();
  }
}

async function segmentWith(protovox: Protovox, options: SegmentOptions): Promise<Segmentation> {
  const open = async (role: Role, input: Input): Promise<Overview> => {
    options.signal?.throwIfAborted();
    const { drop, items, certain } = await protovox.survey(filesOf(input, role), role);
    const [guesses, list] = [
      items.map(({ guess }) => guess),
      items.map(({ name, description }) => `${name} (${description})`),
    ];
    if (!certain || guesses.filter((guess) => guess.role === "scan").length > 1)
      throw new Error(`The ${role} is several volumes: ${list.join("; ")}. Give one.`);
    return protovox.open(drop, guesses);
  };
  for (const { image, labels } of options.examples) {
    await open("example", image);
    const { example } = await open("labels", labels);
    if (example?.question && !options.resampleLabels)
      throw new Error(`${example.question} If they do, set resampleLabels.`);
    await protovox.edit(example?.image.id ?? 0, { kind: "answer", belong: true });
    await protovox.edit(example?.image.id ?? 0, { kind: "keep" });
  }
  const sheet = (await open("scan", options.scan)).scan?.image.id ?? 0;
  const { scan, labels } = await protovox.run(sheet, options);
  const { shape = [], affine = [] } = scan?.image ?? {};
  const voxels = async (kind: "mask" | "uncertainty") =>
    (await protovox.save({ kind, sheet, format: "nii" })).slice(HEADER).arrayBuffer();
  const mask = await voxels("mask");
  return {
    data: scan?.structures.some(({ label }) => label > 255) ? new Uint16Array(mask) : new Uint8Array(mask),
    shape,
    affine,
    file: await protovox.save({ kind: "mask", sheet, format: options.format ?? "nii.gz" }),
    uncertainty: options.uncertainty ? new Float32Array(await voxels("uncertainty")) : undefined,
    structures: labels.map(({ value, name }) => ({
      label: value,
      name,
      millilitres: scan?.structures.find(({ label }) => label === value)?.millilitres ?? 0,
      confidence: scan?.appraisal.confidences.find(({ label }) => label === value)?.value,
    })),
    unlikeExamples: scan?.appraisal.unlikeExamples ?? false,
  };
}
