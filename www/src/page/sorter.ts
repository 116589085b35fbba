// The dialog in which the user chooses among series and frames, and corrects the guess of what each file is.
import type { Choice, Item, Role } from "../protovox";
import { protovox } from "./actions";
import { find, fromTemplate } from "./dom";

const LABEL_ROLES = ["labels", "mask", "reference"];

async function showThumbnail(canvas: HTMLCanvasElement, drop: number, { item, frame }: Choice) {
  const { layers, result: ratio } = await protovox.thumbnail(drop, item, frame);
  const [width, height] = [canvas.width * Math.min(1, ratio), canvas.height / Math.max(1, ratio)];
  if (layers.greys)
    canvas
      .getContext("2d")
      ?.drawImage(layers.greys, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
  layers.greys?.close();
}

/** A row keeps `choice` up to date. */
function itemRow({ name, description, frames, onlyLabels }: Item, choice: Choice, images: Item[], redraw: () => void) {
  const row = fromTemplate("sorter-row");
  const [role, owner, frame] = [
    find(HTMLSelectElement, ".role", row),
    find(HTMLSelectElement, ".owner", row),
    find(HTMLInputElement, "input", row),
  ];
  [find(HTMLElement, "strong", row).textContent, find(HTMLElement, ".hint", row).textContent] = [name, description];
  [role.ariaLabel, owner.ariaLabel, frame.max] = [`Role of ${name}`, `Image of ${name}`, String(frames - 1)];
  find(HTMLElement, ".frame", row).hidden = frames === 1;
  for (const option of role.options) option.disabled = onlyLabels && ![...LABEL_ROLES, ""].includes(option.value);
  const follow = () => {
    owner.hidden = !LABEL_ROLES.includes(role.value);
    // Only rows of labels list the images, or a large folder would make millions of options.
    if (!owner.hidden && owner.length === 0) {
      const others = images.filter(({ guess }) => guess.item !== choice.item);
      owner.append(
        new Option("of what is open", ""),
        ...others.map((image) => new Option(`of ${image.name}`, String(image.guess.item))),
      );
      owner.value = String(choice.of ?? others[0]?.guess.item ?? "");
    }
    choice.role = (role.value || undefined) as Role | undefined;
    choice.of = owner.hidden || owner.value === "" ? undefined : Number(owner.value);
    choice.frame = Math.max(0, Math.min(frames - 1, Math.trunc(frame.valueAsNumber) || 0));
  };
  role.value = choice.role ?? "";
  follow();
  row.addEventListener("input", follow);
  frame.addEventListener("input", () => queueMicrotask(redraw));
  return row;
}

/** `undefined` if the user opens nothing. */
export function askForRoles(drop: number, items: Item[]): Promise<Choice[] | undefined> {
  const [dialog, waiting] = [find(HTMLDialogElement, "#sorter"), new Map<Element, () => void>()];
  const choices = items.map(({ guess }) => ({ ...guess }));
  const images =
    items.length <= 60
      ? items.filter(({ onlyLabels }) => !onlyLabels)
      : items.filter(({ guess }) => guess.of === undefined);
  // Thumbnails are read one at a time, and only for rows in sight.
  let turn = Promise.resolve();
  const seen = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      seen.unobserve(target);
      waiting.get(target)?.();
    }
  });
  const rows = items.map((item, number) => {
    const choice = choices[number] ?? item.guess;
    const redraw = () => {
      turn = turn
        .then(() => (dialog.open ? showThumbnail(find(HTMLCanvasElement, "canvas", row), drop, choice) : undefined))
        .catch(() => undefined);
    };
    const row = itemRow(item, choice, images, redraw);
    waiting.set(row, redraw);
    seen.observe(row);
    return row;
  });
  find(HTMLElement, "ul", dialog).replaceChildren(...rows);
  dialog.returnValue = "";
  dialog.showModal();
  const open = find(HTMLButtonElement, "#sorter-open");
  open.focus();
  const done = new AbortController();
  open.addEventListener("click", () => dialog.close("open"), done);
  find(HTMLElement, "#sorter-cancel").addEventListener("click", () => dialog.close(), done);
  return new Promise((resolve) => {
    dialog.addEventListener(
      "close",
      () => {
        done.abort();
        seen.disconnect();
        resolve(dialog.returnValue === "open" ? choices : undefined);
      },
      done,
    );
  });
}
