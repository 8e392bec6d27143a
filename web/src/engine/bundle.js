/** Read a bundle's manifests, and say which of its files a back end needs. */

import { BundleError } from "../errors.js";
import { download, downloadLatest } from "./downloads.js";
import { MANIFEST, parseManifest, WEIGHTS } from "./manifest.js";

/** @import {Backend} from "../types.js" */
/** @import {Store, Wanted} from "./downloads.js" */
/** @import {Manifest} from "./manifest.js" */
/** @typedef {{url: string, manifest: Manifest, namer: Bundle | null}} Bundle */

/**
 * @param {Store} store
 * @param {string} url Of the folder.
 * @param {string} [sha256] Of its manifest.
 * @returns {Promise<Bundle>}
 */
export async function openBundle(store, url, sha256) {
  const at = new URL(MANIFEST, url).href;
  const [bytes] = sha256 ? await download(store, [{ url: at, sha256 }], () => {}) : [await downloadLatest(store, at)];
  const manifest = parseManifest(bytes, at);
  const rule = manifest.namer;
  const namer = rule && (await openBundle(store, new URL(`${rule.folder}/`, url).href, rule.manifest_sha256));
  return { url, manifest, namer };
}

/**
 * The bundle, then its namer.
 * @param {Bundle} bundle
 * @returns {Bundle[]}
 */
export function stages(bundle) {
  return [bundle, ...(bundle.namer ? stages(bundle.namer) : [])];
}

/**
 * The builds of the encoder that may be used, in order of preference.
 * @param {Manifest} manifest
 * @param {Backend} backend
 * @param {boolean} exact
 */
export function usableEncoders({ name, encoders }, backend, exact) {
  const device = backend === "wasm" ? "wasm" : "gpu";
  const usable = encoders.filter((encoder) => encoder.devices.includes(device) && !(exact && encoder.approximate));
  if (!usable.some((encoder) => !encoder.longest && !encoder.approximate)) {
    throw new BundleError(`${name} has no ${device} graph for every window: export it again`);
  }
  return usable;
}

/**
 * @param {Bundle} bundle
 * @param {Backend} backend
 * @param {boolean} exact
 */
export function neededFiles(bundle, backend, exact) {
  const { manifest } = bundle;
  const encoders = usableEncoders(manifest, backend, exact).map((encoder) => encoder.file);
  const names = [WEIGHTS, ...encoders, manifest.front_end_graph, manifest.side_graph, manifest.heads_graph];
  return [...new Set(names)].flatMap((name) => (name && name in manifest.files ? [fileOf(bundle, name)] : []));
}

/**
 * @param {Bundle} bundle
 * @param {string} name
 * @returns {Wanted}
 */
export function fileOf({ url, manifest }, name) {
  return { url: new URL(name, url).href, sha256: manifest.files[name] };
}
