// Keeps the page's own files, so that it works without a connection once it has made a mask.
import { ASSETS } from "../protovox";

/** One for each copy of the site, since several may share an origin. */
const CACHE = `protovox ${new URL(".", location.href).pathname}`;
let filled: Promise<void> | undefined;

/** Both are missing where the page is served without HTTPS. */
const possible = () => "serviceWorker" in navigator && "caches" in globalThis;

export function mountOffline() {
  if (possible()) navigator.serviceWorker.register("./service-worker.js").catch(() => undefined);
}

function neededFiles() {
  const own = [...document.querySelectorAll<HTMLScriptElement | HTMLLinkElement>("script[src], link[href]")];
  return [
    new URL(".", location.href).href,
    ...own.map((one) => ("src" in one ? one.src : one.href)),
    ...Object.values(ASSETS),
  ];
}

async function heldFiles() {
  return (await caches.has(CACHE)) ? (await (await caches.open(CACHE)).keys()).map(({ url }) => url) : [];
}

async function fill() {
  const [needed, held, cache] = [neededFiles(), await heldFiles(), await caches.open(CACHE)];
  // The page is fetched anew each time, since its name does not change with its contents.
  for (const url of needed.filter((one, number) => number === 0 || !held.includes(one))) await cache.add(url);
  await Promise.all(held.filter((url) => !needed.includes(url)).map((url) => cache.delete(url)));
  dispatchEvent(new Event("offlineready"));
}

export function keepForOffline() {
  if (possible()) filled ??= fill().catch(() => (filled = undefined));
}

/** None until all are there, or a user might disconnect too soon. */
export async function offlineFiles(): Promise<number> {
  const held = possible() ? await heldFiles().catch((): string[] => []) : [];
  return neededFiles().every((url) => held.includes(url)) ? held.length : 0;
}

export async function forgetOffline() {
  await filled;
  filled = undefined;
  if (possible()) await caches.delete(CACHE);
}
