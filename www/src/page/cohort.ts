// Many scans: segmenting them all, and reviewing them worst first.
import type { MemberOverview, Review } from "../protovox";
import { change, edit, protovox } from "./actions";
import { counted, find, fromTemplate, onClick, replaceRows } from "./dom";
import { keepForOffline } from "./offline";
import { runOptions } from "./run";
import { chosenFormat, save } from "./save";
import { isLabelled, examples, look, state, update, watch } from "./store";

const REVIEWS: Record<Review, string> = { open: "", accepted: "accepted", toFix: "to fix" };

/** Those that failed, then by confidence, then those that have none. */
function worstFirst(): [number, MemberOverview][] {
  const rank = ({ problem, confidence }: MemberOverview) => (problem ? -1 : (confidence ?? 2));
  return [...(state.overview?.cohort.entries() ?? [])].toSorted(([, a], [, b]) => rank(a) - rank(b));
}

async function visit(number: number) {
  const { scan } = await protovox.visit(number);
  update({ shown: scan?.image.id });
  if (scan?.hasMask) look({ cursor: scan.middle });
}

async function visitWorstOpen() {
  const [next] = worstFirst().find(([, { review, hasRun, problem }]) => review === "open" && hasRun && !problem) ?? [];
  if (next !== undefined) await visit(next);
}

function memberRow([number, { name, confidence, review, edited, hasRun, open, problem }]: [number, MemberOverview]) {
  const row = fromTemplate("member-row");
  const [button, verdict] = [find(HTMLButtonElement, "button", row), find(HTMLElement, ".verdict", row)];
  const notes = problem
    ? ["failed"]
    : [REVIEWS[review], edited && "edited", confidence?.toFixed(2) ?? (hasRun ? "done" : "waiting")];
  [find(HTMLElement, ".label", row).textContent, verdict.textContent] = [name, notes.filter(Boolean).join(", ")];
  verdict.classList.toggle("doubtful", problem !== undefined || review === "toFix");
  [row.dataset["key"], button.title, button.ariaCurrent] = [String(number), problem ?? "", String(open)];
  button.addEventListener("click", () => change(() => visit(number)));
  return row;
}

function segmentAll() {
  const options = runOptions();
  change(async () => {
    const { tried, failures } = await protovox.runAll({
      ...options,
      onScan: (done, total) =>
        update({ run: { step: "starting", done: done / total, scans: `Scan ${done + 1} of ${total}` } }),
    });
    keepForOffline();
    await visitWorstOpen();
    update({ notice: `${counted(tried - failures.length, "scan")} segmented.`, error: failures.join(" ") });
  });
}

/** Giving the same verdict again takes it back. */
function judge(verdict: Review) {
  change(async () => {
    const scan = state.overview?.scan;
    const review = scan?.review === verdict ? "open" : verdict;
    await protovox.edit(scan?.image.id ?? 0, { kind: "review", review });
    if (review !== "open") await visitWorstOpen();
  });
}

export function mountCohort() {
  const [all, saveAll] = [
    onClick("#segment-all", segmentAll),
    onClick("#save-all", () => save({ kind: "cohort", format: chosenFormat() })),
  ];
  const verdicts = [
    ["accepted", onClick("#accept", () => judge("accepted"))],
    ["toFix", onClick("#to-fix", () => judge("toFix"))],
  ] as const;
  onClick("#close-cohort", () => edit({ kind: "closeCohort" }));
  watch(
    () => [state.overview],
    () => {
      const members = state.overview?.cohort ?? [];
      find(HTMLElement, "#cohort").hidden = members.length === 0;
      find(HTMLElement, "#cohort-count").textContent =
        `${members.filter(({ review }) => review === "accepted").length} of ${members.length} accepted`;
      replaceRows(find(HTMLElement, "#members"), worstFirst().map(memberRow));
      document.querySelector("#members [aria-current=true]")?.scrollIntoView({ block: "nearest" });
    },
  );
  watch(
    () => [state.overview, state.pending],
    () => {
      const { cohort = [], scan } = state.overview ?? {};
      all.disabled = state.pending > 0 || !examples().some(isLabelled);
      saveAll.disabled = state.pending > 0 || !cohort.some(({ hasRun, edited }) => hasRun || edited);
      for (const [verdict, button] of verdicts) {
        [button.disabled, button.ariaPressed] = [
          !scan?.hasMask || state.run !== undefined,
          String(scan?.review === verdict),
        ];
      }
    },
  );
}
