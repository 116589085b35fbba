// The service worker. No content security policy binds it, so it only ever repeats a request for one of the site's own files.
interface Extendable extends Event {
  waitUntil(work: Promise<unknown>): void;
}

interface Fetching extends Extendable {
  request: Request;
  respondWith(response: Promise<Response>): void;
}

const scope = globalThis as unknown as { skipWaiting(): Promise<void>; clients: { claim(): Promise<void> } };
const SITE = new URL(".", location.href);
/** The page's name for the cache. Firefox allows a service worker no imports. */
const CACHE = `protovox ${SITE.pathname}`;

/** An asset's name changes with its contents, so a copy is always good. The method's own are kept as they pass. */
async function asset(request: Request) {
  const held = () => caches.match(request, { cacheName: CACHE, ignoreVary: true });
  const keep = async () => {
    if (!/\.(wasm|safetensors)$|\.worker-/.test(request.url)) return undefined;
    // Stored first and read back, since a response that is cloned would pass through the page's memory.
    await (await caches.open(CACHE)).add(request.url);
    return held();
  };
  return (await held()) ?? (await keep().catch(() => undefined)) ?? fetch(request);
}

async function page(request: Request) {
  return fetch(request).catch(
    async () => (await caches.match(SITE, { cacheName: CACHE, ignoreVary: true })) ?? Response.error(),
  );
}

addEventListener("install", () => void scope.skipWaiting());
addEventListener("activate", (event) => (event as Extendable).waitUntil(scope.clients.claim()));
addEventListener("fetch", (plain) => {
  const event = plain as Fetching;
  const { method, mode, url } = event.request;
  if (method !== "GET" || !url.startsWith(SITE.href)) return;
  if (mode === "navigate") event.respondWith(page(event.request));
  else if (url.startsWith(`${SITE.href}assets/`)) event.respondWith(asset(event.request));
});
