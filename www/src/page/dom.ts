/** The element that `index.html` is known to have. */
export function find<Kind extends Element>(
  kind: new () => Kind,
  selector: string,
  within: ParentNode = document,
): Kind {
  const element = within.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`The page has no ${selector}`);
  return element;
}

export function fromTemplate(id: string): HTMLElement {
  const copy = document.importNode(find(HTMLTemplateElement, `#${id}`).content, true);
  return find(HTMLElement, "*", copy);
}

/** Runs `task` for the latest request only, and never twice at once. */
export function latestOnly(task: () => Promise<void>, onError: (error: unknown) => void): () => void {
  let [busy, again] = [false, false];
  const request = () => {
    again = busy;
    if (busy) return;
    busy = true;
    void task()
      .catch(onError)
      .finally(() => {
        busy = false;
        if (again) request();
      });
  };
  return request;
}

/** Four significant digits, without an exponent. */
export function brief(value: number): string {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Three significant digits. */
export function rough(value: number): string {
  return brief(Number(value.toPrecision(3)));
}

export function onClick(selector: string, listener: () => void): HTMLButtonElement {
  const button = find(HTMLButtonElement, selector);
  button.addEventListener("click", listener);
  return button;
}

export function download(file: File) {
  const link = document.createElement("a");
  [link.download, link.href] = [file.name, URL.createObjectURL(file)];
  link.click();
  // A browser may ask where to save before it reads the address.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

/** Gives a canvas a pixel for each of the screen's, and clears it. */
export function cleared(canvas: HTMLCanvasElement): CanvasRenderingContext2D | null {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  return canvas.width * canvas.height > 0 ? canvas.getContext("2d") : null;
}

/** Replaces a list's rows, and leaves the focus on the row with the same `data-key`. */
export function replaceRows(list: Element, rows: HTMLElement[]) {
  const key = list.querySelector<HTMLElement>(":scope > :focus-within")?.dataset["key"];
  list.replaceChildren(...rows);
  if (key !== undefined)
    rows
      .find((row) => row.dataset["key"] === key)
      ?.querySelector("button")
      ?.focus();
}
