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
