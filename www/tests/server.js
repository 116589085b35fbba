// A plain static server, with the site under a path. It notes every request that reaches it.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

const BASE = "/under/a/path/";
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export async function serve(folder = fileURLToPath(new URL("../dist", import.meta.url))) {
  const site = { requests: [], beside: {}, online: true };
  const server = createServer(async (request, response) => {
    if (!site.online) return request.socket.destroy();
    const { pathname } = new URL(request.url, "http://localhost");
    const path = pathname.startsWith(BASE) ? pathname.slice(BASE.length) || "index.html" : "nothing";
    const bytes = site.beside[path] ?? (await readFile(join(folder, path)).catch(() => undefined));
    site.requests.push({ method: request.method, url: request.url, headers: request.headers, bytes });
    return response
      .writeHead(bytes ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "application/octet-stream" })
      .end(bytes);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return Object.assign(site, { url: `http://127.0.0.1:${server.address().port}${BASE}`, close });
}
