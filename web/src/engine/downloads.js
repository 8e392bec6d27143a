/** Fetch files with progress, check them against their hashes, and keep them. */

import { BundleError, DeviceError, DownloadError } from "../errors.js";

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @typedef {{url: string, sha256: string}} Wanted */

/**
 * @typedef {object} Store
 * @property {(url: string) => Promise<Response>} fetch
 * @property {(file: Wanted) => Promise<Response | undefined>} read
 * @property {(file: Wanted, bytes: Bytes) => Promise<void>} write
 */

// A manifest has no hash to go by, so its last copy is kept under this one.
const LATEST = "latest";

/**
 * The server's copy or, without a connection, the last one seen.
 * @param {Store} store
 * @param {string} url
 */
export async function downloadLatest(store, url) {
  const file = { url, sha256: LATEST };
  try {
    const bytes = await readBody(await request(store, url), url, () => {});
    await keep(store, file, bytes);
    return bytes;
  } catch (error) {
    const kept = await readKept(store, file);
    if (kept) return kept;
    throw error;
  }
}

/**
 * @param {Store} store
 * @param {Wanted[]} files
 * @param {(progress: {loaded: number, total: number}) => void} onProgress
 */
export async function download(store, files, onProgress) {
  const found = await Promise.all(
    files.map(async (file) => {
      const kept = await readKept(store, file);
      return kept && (await sha256(kept)) === file.sha256 ? kept : request(store, file.url);
    }),
  );
  const loaded = found.map(() => 0);
  const stated = found.map((each) => (each instanceof Response ? Number(each.headers.get("content-length")) : 0));
  const sum = (/** @type {number[]} */ counts) => counts.reduce((total, count) => total + count);
  return Promise.all(
    found.map(async (each, index) => {
      if (!(each instanceof Response)) return each;
      const file = files[index];
      const bytes = await readBody(each, file.url, (count) => {
        loaded[index] = count;
        // A compressed reply outgrows its stated length.
        stated[index] = Math.max(stated[index], count);
        onProgress({ loaded: sum(loaded), total: sum(stated) });
      });
      if ((await sha256(bytes)) !== file.sha256) {
        throw new BundleError(`${file.url} is corrupt, as its hash differs: copy it to the server again`);
      }
      await keep(store, file, bytes);
      return bytes;
    }),
  );
}

/**
 * How large a file says it is. Nothing is downloaded but its first bytes.
 * @param {Store} store
 * @param {Wanted} file
 */
export async function sizeOf(store, file) {
  const response = (await store.read(file).catch(() => undefined)) ?? (await request(store, file.url));
  await response.body?.cancel();
  return Number(response.headers.get("content-length") ?? Infinity);
}

/** @param {Bytes} bytes */
async function sha256(bytes) {
  if (!globalThis.crypto?.subtle) {
    throw new DeviceError("downloads cannot be checked on an insecure page: serve it over HTTPS, or from localhost");
  }
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A recording, which is neither checked nor kept.
 * @param {string} url
 */
export async function fetchBlob(url) {
  return (await request({ fetch: (place) => fetch(place) }, url)).blob();
}

/**
 * @param {Pick<Store, "fetch">} store
 * @param {string} url
 */
async function request(store, url) {
  const response = await store.fetch(url).catch(() => {
    throw new DownloadError(`${url} could not be fetched: check the connection and try again`);
  });
  if (!response.ok)
    throw new DownloadError(`${url} could not be fetched (status ${response.status}): check that it is there`);
  return response;
}

/**
 * @param {Response} response
 * @param {string} url
 * @param {(count: number) => void} onBytes
 */
async function readBody(response, url, onBytes) {
  let count = 0;
  const counter = new TransformStream({
    transform(chunk, next) {
      count += chunk.length;
      onBytes(count);
      next.enqueue(chunk);
    },
  });
  try {
    return new Uint8Array(await new Response(response.body?.pipeThrough(counter)).arrayBuffer());
  } catch {
    throw new DownloadError(`the download of ${url} broke off: check the connection and try again`);
  }
}

/**
 * @param {Store} store
 * @param {Wanted} file
 */
async function readKept(store, file) {
  const buffer = await store
    .read(file)
    .then((kept) => kept?.arrayBuffer())
    .catch(() => undefined);
  return buffer && new Uint8Array(buffer);
}

/**
 * A full disk or a private window costs a download next time, and no more.
 * @param {Store} store
 * @param {Wanted} file
 * @param {Bytes} bytes
 */
async function keep(store, file, bytes) {
  await store.write(file, bytes).catch(() => {});
}
