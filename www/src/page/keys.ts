// Keys that work anywhere in the page, and the list of them.
import { find, onClick } from "./dom";

const actions = new Map<string, () => void>();

/** For a key that no button stands for. Others are named by their button's `aria-keyshortcuts`. */
export function onKey(keys: string, action: () => void) {
  actions.set(keys, action);
}

export function mountKeys() {
  onClick("#show-keys", () => find(HTMLDialogElement, "#keys").showModal());
  for (const button of document.querySelectorAll("[data-close]"))
    button.addEventListener("click", () => button.closest("dialog")?.close());
  document.addEventListener("keydown", (event) => {
    const typing =
      event.target instanceof Element && event.target.matches("select, input[type=text], input[type=number], dialog *");
    if (typing || event.defaultPrevented) return;
    // Shift is part of a sign such as ?, so it counts only together with Control.
    const control = event.ctrlKey || event.metaKey;
    const keys = [
      control && "Control",
      control && event.shiftKey && "Shift",
      event.altKey && "Alt",
      event.key.toUpperCase(),
    ]
      .filter(Boolean)
      .join("+");
    const button = document.querySelector<HTMLElement>(`[aria-keyshortcuts~="${CSS.escape(keys)}"]`);
    const action = actions.get(keys) ?? (button?.checkVisibility() ? () => button.click() : undefined);
    if (action) event.preventDefault();
    action?.();
  });
}
