// Small synthetic subjects and a way to read results, neither of which shares code with the product.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import * as nifti from "nifti-reader-js";

/** A NIfTI-1 file of int16 voxels, with an sform. */
export function niftiFile(shape, affine, voxels) {
  const header = Buffer.alloc(352);
  const spacing = [0, 1, 2].map((axis) => Math.hypot(...affine.map((row) => row[axis])));
  header.writeInt32LE(348, 0);
  [3, ...shape, 1, 1, 1, 1].forEach((side, at) => header.writeInt16LE(side, 40 + 2 * at));
  [4, 16].forEach((value, at) => header.writeInt16LE(value, 70 + 2 * at));
  [1, ...spacing].forEach((value, at) => header.writeFloatLE(value, 76 + 4 * at));
  header.writeFloatLE(352, 108);
  header.writeInt16LE(2, 254);
  affine.flat().forEach((value, at) => header.writeFloatLE(value, 280 + 4 * at));
  header.write("n+1", 344);
  return gzipSync(Buffer.concat([header, Buffer.from(Int16Array.from(voxels).buffer)]));
}

/** A body with two look-alike structures: label 300 on the patient's right, and label 7 on the left. */
function subject(shape, steps, origin, { size, shift }) {
  const middle = steps.map((row) => row.reduce((sum, step, axis) => sum + (step * (shape[axis] - 1)) / 2, 0));
  const [image, labels] = [[], []];
  let seed = shape[0];
  for (let at = 0; at < shape[0] * shape[1] * shape[2]; at++) {
    const index = [at % shape[0], Math.floor(at / shape[0]) % shape[1], Math.floor(at / (shape[0] * shape[1]))];
    const place = steps.map((row, world) => row.reduce((sum, step, axis) => sum + step * index[axis], -middle[world]));
    const within = (centre, radii) => Math.hypot(...place.map((x, axis) => (x - centre[axis]) / radii[axis])) < 1;
    const right = within([34 + shift, 8, shift], [20 * size, 24, 26 * size]);
    const left = within([-36, -8 + shift, 4], [17, 19 * size, 22]);
    const tissue = within([0, -32, 0], [10, 10, 999]) ? 80 : within([0, 0, 0], [72, 52, 999]) ? 300 : 20;
    seed = (seed * 48271) % 2147483647;
    image.push((right || left ? 750 : tissue) + (seed % 50));
    labels.push(right ? 300 : left ? 7 : 0);
  }
  const affine = steps.map((row, world) => [...row, origin[world]]);
  const file = (voxels) => niftiFile(shape, affine, voxels);
  return {
    image: file(image),
    labels: file(labels),
    empty: file(labels.map(() => 0)),
    file,
    values: labels,
    intensities: image,
    shape,
    affine,
  };
}

/** A subject's labels under other values. Those that `values` leaves out become background. */
export function relabelled(one, values) {
  return one.file(one.values.map((label) => values[label] ?? 0));
}

// prettier-ignore
export const EXAMPLE = subject([40, 30, 16], [[4, 0, 0], [0, 4, 0], [0, 0, 6]], [-80, -60, -40], { size: 1, shift: 0 });
// Oblique, mirrored, with its slices first and its origin elsewhere.
// prettier-ignore
export const SCAN = subject([18, 36, 46], [[0, 0.5, -3.5], [0, -3.5, -0.5], [-5.5, 0, 0]], [210, 35, -900], { size: 1.15, shift: 5 });
export const PAIR = { example: EXAMPLE.image, labels: EXAMPLE.labels, scan: SCAN.image };

/** Another patient on the example's grid. */
export function patient(number) {
  return subject(EXAMPLE.shape, [[4, 0, 0], [0, 4, 0], [0, 0, 6]], [-80, -60, -40], { size: 0.85 + (number % 7) / 20, shift: number / 10 }); // prettier-ignore
}

export const PATIENT_NAME = "Secret^Patient";

/** A subject's slices as DICOM files, by name, in implicit little-endian. */
export function dicomSeries({ intensities, shape: [nx, ny, nz], affine }, number, folder = "") {
  const element = ([tag, value]) => {
    const bytes =
      typeof value === "string" ? Buffer.from(value.length % 2 ? `${value} ` : value) : Buffer.from(value.buffer);
    return Buffer.concat([
      Buffer.from(Uint16Array.of(tag >>> 16, tag & 0xffff).buffer),
      Buffer.from(Uint32Array.of(bytes.length).buffer),
      bytes,
    ]);
  };
  const column = (axis) => affine.map((row, world) => (world < 2 ? -row[axis] : row[axis]));
  const [lengths, text] = [
    [0, 1].map((axis) => Math.hypot(...column(axis))),
    (numbers) => numbers.map((one) => one.toFixed(6)).join("\\"),
  ];
  const slice = (z) => [
    [0x00080016, "1.2.840.10008.5.1.4.1.1.4"],
    [0x00080018, `1.${number}.${z}`],
    [0x00080060, "MR"],
    [0x0008103e, `<i>series ${number}`],
    [0x00100010, PATIENT_NAME],
    [0x0020000e, `1.${number}`],
    [0x00200011, String(number)],
    [0x00200032, text(column(3).map((start, world) => start + z * column(2)[world]))],
    [0x00200037, text([0, 1].flatMap((axis) => column(axis).map((step) => step / lengths[axis])))],
    [0x00280010, Uint16Array.of(ny)],
    [0x00280011, Uint16Array.of(nx)],
    [0x00280030, text(lengths.toReversed())],
    [0x00280100, Uint16Array.of(16)],
    [0x00280103, Uint16Array.of(1)],
    [0x7fe00010, Int16Array.from(intensities.slice(z * nx * ny, (z + 1) * nx * ny))],
  ];
  return Object.fromEntries(
    Array.from({ length: nz }, (_, z) => [`${folder}IM${number}-${nz - z}`, Buffer.concat(slice(z).map(element))]),
  );
}

const ARRAYS = {
  2: Uint8Array,
  4: Int16Array,
  8: Int32Array,
  128: Uint8Array,
  16: Float32Array,
  64: Float64Array,
  512: Uint16Array,
};

export function readNifti(bytes) {
  const stored = new Uint8Array(bytes).buffer;
  const data = nifti.isCompressed(stored) ? nifti.decompress(stored) : stored;
  const header = nifti.readHeader(data);
  return { header, voxels: new ARRAYS[header.datatypeCode](nifti.readImage(header, data)) };
}

function geometry({ dims, pixDims, affine, qform_code, sform_code }) {
  return { shape: dims.slice(0, 4), spacing: pixDims.slice(1, 4), affine, qform_code, sform_code };
}

export function assertSameGeometry(file, scan) {
  assert.deepEqual(geometry(readNifti(file).header), geometry(readNifti(scan).header));
}

/** The Dice of each label of `truth`, in percent. */
export function diceByLabel(mask, truth) {
  const [found, expected] = [mask, truth].map((file) => readNifti(file).voxels);
  return [...new Set(expected)].filter(Boolean).map((label) => {
    const shared = expected.filter((value, at) => value === label && found[at] === label).length;
    const [own, other] = [found, expected].map((voxels) => voxels.filter((value) => value === label).length);
    return (200 * shared) / (own + other);
  });
}

/** The mean RAS position of a label's voxels. */
export function centreOf(file, label) {
  const { header, voxels } = readNifti(file);
  const [[, nx, ny], offsets] = [header.dims, [...voxels.keys()].filter((at) => voxels[at] === label)];
  const mean = (place) => offsets.reduce((sum, at) => sum + place(at), 0) / offsets.length;
  const index = [
    mean((at) => at % nx),
    mean((at) => Math.floor(at / nx) % ny),
    mean((at) => Math.floor(at / nx / ny)),
    1,
  ];
  return header.affine.slice(0, 3).map((row) => row.reduce((sum, step, axis) => sum + step * index[axis], 0));
}

export function assertDice(mask, truth, least) {
  const dice = diceByLabel(mask, truth);
  assert.ok(dice.length > 0 && Math.min(...dice) >= least, `Dice ${dice.join(", ")} is under ${least}`);
}
