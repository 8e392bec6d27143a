/** Local bundles are read in place. Downloads are kept in a folder, under a digest of their address and hash. */

import { createHash } from "node:crypto";
import { openAsBlob } from "node:fs";
import { mkdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** @import {Store, Wanted} from "../engine/downloads.js" */

/** @param {Wanted} file */
function pathOf({ url, sha256 }) {
  const folder = process.env.EARMARK_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "earmark");
  return join(folder, "downloads", createHash("sha256").update(`${sha256} ${url}`).digest("hex"));
}

/**
 * Undefined unless a file is there.
 * @param {string} url
 */
export async function openLocal(url) {
  const found = await stat(new URL(url)).catch(() => null);
  return found?.isFile() ? openAsBlob(new URL(url)) : undefined;
}

/** @type {Store} */
export const store = {
  async fetch(url) {
    if (!url.startsWith("file:")) return fetch(url);
    const file = await openLocal(url);
    if (!file) return new Response(null, { status: 404 });
    return new Response(await readFile(new URL(url)), { headers: { "content-length": String(file.size) } });
  },
  read: async (file) => new Response(await readFile(pathOf(file))),
  async write(file, bytes) {
    if (file.url.startsWith("file:")) return;
    const path = pathOf(file);
    const partial = `${path}.${crypto.randomUUID()}`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(partial, bytes);
    await rename(partial, path);
  },
};
