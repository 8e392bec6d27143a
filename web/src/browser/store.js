/** Downloads, kept in the browser's Cache Storage under their address and hash. */

/** @import {Store, Wanted} from "../engine/downloads.js" */

const CACHE = "earmark-downloads-1";

/** @param {Wanted} file */
const keyOf = ({ url, sha256 }) => new URL(`?sha256=${sha256}`, url);

/** @type {Store} */
export const store = {
  // The HTTP cache would hold a second copy, and might answer with an outdated one.
  fetch: (url) => fetch(url, { cache: "no-store" }),
  read: async (file) => (await caches.open(CACHE)).match(keyOf(file)),
  async write(file, bytes) {
    const cache = await caches.open(CACHE);
    await cache.delete(file.url, { ignoreSearch: true });
    await cache.put(keyOf(file), new Response(bytes, { headers: { "content-length": String(bytes.length) } }));
  },
};

/**
 * The files that are kept on this device.
 * @returns {Promise<{url: string, bytes: number}[]>}
 */
export async function downloads() {
  const cache = await caches.open(CACHE);
  return Promise.all(
    (await cache.keys()).map(async (key) => ({
      url: key.url.split("?")[0],
      bytes: Number((await cache.match(key))?.headers.get("content-length")),
    })),
  );
}

/** @param {string} prefix Of the addresses of the files to remove. */
export async function forget(prefix) {
  const cache = await caches.open(CACHE);
  for (const key of await cache.keys()) if (key.url.startsWith(prefix)) await cache.delete(key);
}
