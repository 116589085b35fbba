// Opens the files that the page's address names, such as `?example=a.nii.gz&labels=b.nii.gz&scan=c.zip&lesson`.
import type { Dropped } from "../protovox";
import { change } from "./actions";
import { openFiles } from "./inputs";
import { startLesson } from "./lesson";

const ZONES = ["model", "example", "labels", "scan", "mask", "reference", "overlay"] as const;

async function fetched(address: string): Promise<Dropped> {
  const url = new URL(address, location.href);
  if (url.origin !== location.origin)
    throw new Error(`The link names ${address}, which is on another site. Only files beside the page can be opened.`);
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) throw new Error(`The link names ${address}, which cannot be fetched.`);
  return {
    path: decodeURIComponent(url.pathname.slice(url.pathname.lastIndexOf("/") + 1)),
    file: await response.blob(),
  };
}

export function mountLink() {
  const query = new URLSearchParams(location.search);
  if (query.size === 0) return;
  change(async () => {
    for (const zone of (["open", ...ZONES] as const).filter((name) => query.has(name))) {
      await openFiles(await Promise.all(query.getAll(zone).map(fetched)), zone === "open" ? undefined : zone);
    }
    if (query.has("lesson")) await startLesson();
  });
}
