import type { Protovox } from "../protovox";
import { find } from "./dom";
import { showError, state, watch } from "./store";

async function download(protovox: Protovox, what: "mask" | "uncertainty") {
  const link = document.createElement("a");
  link.download = `${state.overview?.scan?.name.replace(/\.nii(\.gz)?$/i, "")}_${what}.nii.gz`;
  link.href = URL.createObjectURL(await protovox.save(what));
  link.click();
  // A browser may ask where to save before it reads the address.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

export function mountSave(protovox: Protovox) {
  for (const what of ["mask", "uncertainty"] as const) {
    const button = find(HTMLButtonElement, `#save-${what}`);
    button.addEventListener("click", () => void download(protovox, what).catch(showError));
    watch(
      () => [state.overview, state.run, state.opening],
      () => (button.disabled = !state.overview?.result || state.run !== undefined || state.opening > 0),
    );
  }
}
