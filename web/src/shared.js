/** The public names that are the same in a browser and in Node. */

export {
  AudioError,
  BundleError,
  DeviceError,
  DownloadError,
  EarmarkError,
  FormatError,
  OptionError,
} from "./errors.js";
export { Model } from "./model.js";
export * from "./types.js";
export { toAudacity, toCsv, toJson } from "./writers.js";
