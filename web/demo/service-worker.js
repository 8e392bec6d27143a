/** Keeps the page's own files for use offline, and adds the headers that WASM threads need. Models are kept apart. */

const worker = /** @type {any} */ (globalThis);
// earmark_web/site.py sets this in a line above.
const /** @type {{version: string, files: string[]}} */ { version, files } = worker.SHELL;
const { scope } = worker.registration;
// One origin may hold several copies of the site.
const PREFIX = `earmark-page ${scope} `;
const CACHE = PREFIX + version;
const URLS = new Set(files.map((file) => new URL(file, scope).href));

worker.oninstall = (/** @type {any} */ event) => {
  const requests = [...URLS].map((url) => new Request(url, { cache: "no-cache" }));
  event.waitUntil(
    caches
      .open(CACHE)
      .then((cache) => cache.addAll(requests))
      .then(() => worker.skipWaiting()),
  );
};

worker.onactivate = (/** @type {any} */ event) => {
  const outdated = (/** @type {string} */ name) => name.startsWith(PREFIX) && name !== CACHE;
  const tidied = caches.keys().then((names) => Promise.all(names.filter(outdated).map((name) => caches.delete(name))));
  event.waitUntil(tidied.then(() => worker.clients.claim()));
};

worker.onfetch = (/** @type {any} */ event) => {
  const url = event.request.url.split(/[?#]/)[0].replace(/\/index\.html$/, "/");
  if (URLS.has(url)) event.respondWith(answer(url));
};

/**
 * The server's copy comes first, so that a new release is never mixed with an old one.
 * @param {string} url
 */
async function answer(url) {
  const fresh = await fetch(url, { cache: "no-cache" }).catch(() => undefined);
  const response = fresh?.ok ? fresh : ((await caches.match(url, { cacheName: CACHE, ignoreVary: true })) ?? fresh);
  if (!response) return Response.error();
  const headers = new Headers(response.headers);
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  return new Response(response.body, { status: response.status, headers });
}
