/** The base of every error that earmark throws on purpose. Each message is one line that a user can act on. */
export class EarmarkError extends Error {
  name = "EarmarkError";
}

/** A recording or an array cannot be used as sound. */
export class AudioError extends EarmarkError {
  name = "AudioError";
}

/** A file is of no format that can be decoded here. */
export class FormatError extends AudioError {
  name = "FormatError";
}

/** A bundle is corrupt, or of a format that this release does not know. */
export class BundleError extends EarmarkError {
  name = "BundleError";
}

/** A file could not be fetched. */
export class DownloadError extends EarmarkError {
  name = "DownloadError";
}

/** The back end that was asked for cannot run the model, or the microphone cannot be opened. */
export class DeviceError extends EarmarkError {
  name = "DeviceError";
}

/** An argument does not fit the model. */
export class OptionError extends EarmarkError {
  name = "OptionError";
}

/** @param {unknown} thrown */
export function messageOf(thrown) {
  return (thrown instanceof Error ? thrown.message : String(thrown)).split("\n")[0];
}

/**
 * An error loses its class on its way out of a worker.
 * @param {{name: string, message: string}} sent
 */
export function reviveError({ name, message }) {
  const kinds = [AudioError, FormatError, BundleError, DownloadError, DeviceError, OptionError];
  return kinds.map((Kind) => new Kind(message)).find((error) => error.name === name) ?? new EarmarkError(message);
}
