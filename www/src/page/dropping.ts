// From what the browser hands over to a list of files.
import type { Dropped } from "../protovox";

export function picked(files: FileList | null): Dropped[] {
  return [...(files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

async function walk(entry: FileSystemEntry): Promise<Dropped[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((found, failed) => (entry as FileSystemFileEntry).file(found, failed));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const [reader, within] = [(entry as FileSystemDirectoryEntry).createReader(), [] as FileSystemEntry[]];
  // A reader gives a hundred entries at a time.
  for (let count = -1; count < within.length;) {
    count = within.length;
    within.push(...(await new Promise<FileSystemEntry[]>((found, failed) => reader.readEntries(found, failed))));
  }
  return (await Promise.all(within.filter(({ name }) => !name.startsWith(".")).map(walk))).flat();
}

/** It must be called during the event, after which the browser empties `transfer`. */
export async function dropped(transfer: DataTransfer | null): Promise<Dropped[]> {
  const each = [...(transfer?.items ?? [])].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : Promise.resolve(file ? [{ path: file.name, file }] : []);
  });
  return (await Promise.all(each)).flat();
}
