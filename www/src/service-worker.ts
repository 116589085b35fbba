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
async function asset(event: Fetching) {
  const held = await caches.match(event.request, { cacheName: CACHE, ignoreVary: true });
  const response = held ?? (await fetch(event.request));
  if (!held && response.ok && /\.(wasm|safetensors)$|\.worker-/.test(event.request.url)) {
    const copy = response.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(event.request.url, copy)));
  }
  return response;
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
  else if (url.startsWith(`${SITE.href}assets/`)) event.respondWith(asset(event));
});
