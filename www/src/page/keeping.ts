// All that the page keeps in the browser: work always, and scans if the user asks.
import { clear, createStore, delMany, entries, setMany } from "idb-keyval";
import type { Contents, Dropped, Work } from "../protovox";
import { change, onWork, protovox } from "./actions";
import { counted, find, fromTemplate, onClick, rough } from "./dom";
import { forgetOffline, offlineFiles } from "./offline";
import { sheetsOf, showError, state } from "./store";

/** The version of these records. */
const store = createStore("protovox 1", "kept");
/** Each visit has records of its own, so that neither a second tab nor an older session can overwrite work. */
const VISIT = Date.now();

type Kept =
  | ({ kind: "work"; time: number } & Work)
  | { kind: "drop"; drop: number; files: Dropped[] }
  | { kind: "open"; snapshot: Contents["snapshot"]; works: Work[] };

const kept = new Map<string, Kept>();
/** Writes that are under way or have failed. */
let unsafe = 0;

function recordsOf<Kind extends Kept["kind"]>(kind: Kind) {
  return [...kept.values()].filter((record): record is Extract<Kept, { kind: Kind }> => record.kind === kind);
}

const worksByAge = () => recordsOf("work").toSorted((a, b) => a.time - b.time);
const keepScans = () => find(HTMLInputElement, "#keep-scans");

async function write(works: Work[]) {
  const contents = keepScans().checked ? protovox.contents() : undefined;
  const records = works
    .filter(({ lasting }) => lasting)
    .map((work): [string, Kept] => [`work ${work.key} ${VISIT}`, { kind: "work", time: Date.now(), ...work }]);
  if (contents)
    records.push([
      "open",
      { kind: "open", snapshot: contents.snapshot, works: contents.works.filter(({ lasting }) => !lasting) },
    ]);
  contents?.drops.forEach(
    (files, drop) => kept.has(`drop ${drop}`) || records.push([`drop ${drop}`, { kind: "drop", drop, files }]),
  );
  const isStale = (record: Kept) =>
    record.kind === "drop" ? !contents?.drops.has(record.drop) : record.kind === "open" && !keepScans().checked;
  const stale = [...kept].filter(([, record]) => isStale(record)).map(([key]) => key);
  if (records.length + stale.length === 0) return;
  records.forEach(([key, record]) => kept.set(key, record));
  stale.forEach((key) => kept.delete(key));
  unsafe += 1;
  await Promise.all([setMany(records, store), delMany(stale, store)]).catch((cause: unknown) => {
    throw new Error("This browser has no room to keep your work. Save your masks or the session.", { cause });
  });
  unsafe -= 1;
  await show();
}

async function load() {
  for (const [key, record] of await entries<string, Kept>(store).catch(() => [])) kept.set(key, record);
  await protovox.stock(worksByAge());
  const [open] = recordsOf("open");
  keepScans().checked = open !== undefined;
  if (open)
    await protovox.reset({ ...open, drops: new Map(recordsOf("drop").map(({ drop, files }) => [drop, files])) });
  await show();
}

async function deleteAll() {
  kept.clear();
  keepScans().checked = false;
  await Promise.all([clear(store), forgetOffline(), protovox.forgetClosedWork()]);
  await show();
}

const megabytes = (bytes: number) => `${rough(Math.max(0.01, bytes / 1e6))} MB`;

function keptRow(text: string, work?: Work) {
  const row = fromTemplate("kept-row");
  const [restore, sheet] = [
    find(HTMLButtonElement, "button", row),
    sheetsOf(state.overview).findLast(({ image }) => work?.key.startsWith(image.fingerprint)),
  ];
  [find(HTMLElement, "span", row).textContent, restore.hidden] = [text, !sheet];
  restore.addEventListener("click", () => {
    restore.closest("dialog")?.close();
    if (sheet && work) change(() => protovox.restore(sheet.image.id, work));
  });
  return row;
}

async function show() {
  const [works, files, page] = [
    worksByAge().toReversed(),
    recordsOf("drop").flatMap((drop) => drop.files),
    await offlineFiles(),
  ];
  const names = [...new Set(works.map(({ name }) => name))];
  const parts = [
    names.length > 0 && `work on ${counted(names.length, "scan")}`,
    files.length > 0 && counted(files.length, "file"),
    page > 0 && "the page itself",
  ].filter(Boolean);
  find(HTMLElement, "#kept-summary").textContent = `Kept in this browser: ${parts.join(", ") || "nothing"}.`;
  find(HTMLElement, "#delete-kept").hidden = parts.length === 0;
  const some = names.length > 3 ? counted(names.length, "scan") : names.join(", ");
  find(HTMLElement, "#resume").textContent = some && `Your work on ${some} is kept. Open the same files to go on.`;
  if (!find(HTMLDialogElement, "#kept").open) return;
  find(HTMLElement, "#kept ul").replaceChildren(
    ...works.map((work) =>
      keptRow(`Work on ${work.name}, ${new Date(work.time).toLocaleString()}, ${megabytes(work.data.size)}`, work),
    ),
    ...recordsOf("drop").map((drop) =>
      keptRow(
        `${counted(drop.files.length, "file")} from ${drop.files[0]?.path}, ${megabytes(drop.files.reduce((sum, { file }) => sum + file.size, 0))}`,
      ),
    ),
    ...(page > 0 ? [keptRow(`The page itself, in ${counted(page, "file")}, for use offline`)] : []),
  );
}

export function mountKeeping() {
  change(load);
  onWork((works) => void write(works).catch(showError));
  keepScans().addEventListener("change", () => void write([]).catch(showError));
  onClick("#delete-kept", () => void deleteAll().catch(showError));
  onClick("#show-kept", () => {
    find(HTMLDialogElement, "#kept").showModal();
    void show();
  });
  addEventListener("offlineready", () => void show());
  addEventListener("beforeunload", (event) => unsafe > 0 && event.preventDefault());
}
