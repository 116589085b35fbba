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

async function fill() {
  const own = [...document.querySelectorAll<HTMLScriptElement | HTMLLinkElement>("script[src], link[href]")];
  const needed = [
    new URL(".", location.href).href,
    ...own.map((one) => ("src" in one ? one.src : one.href)),
    ...Object.values(ASSETS),
  ];
  const cache = await caches.open(CACHE);
  const held = (await cache.keys()).map(({ url }) => url);
  // The page is fetched anew each time, since its name does not change with its contents.
  for (const url of needed.filter((one, number) => number === 0 || !held.includes(one))) await cache.add(url);
  await Promise.all(held.filter((url) => !needed.includes(url)).map((url) => cache.delete(url)));
  dispatchEvent(new Event("offlineready"));
}

export function keepForOffline() {
  if (possible()) filled ??= fill().catch(() => (filled = undefined));
}

export async function offlineFiles(): Promise<number> {
  const count = async () => ((await caches.has(CACHE)) ? (await (await caches.open(CACHE)).keys()).length : 0);
  return possible() ? count().catch(() => 0) : 0;
}

export async function forgetOffline() {
  await filled;
  filled = undefined;
  if (possible()) await caches.delete(CACHE);
}
