// What writers that cannot seek back put where the size belongs.
const UNKNOWN_SIZES = [
  [0x7f00_0000, 0x8000_1000],
  [0xffff_0000, 0x1_0000_0000],
];
const LARGEST_OGG_PAGE = 65_307;
const OGG_HEADER_BYTES = 27;
const OGG_LAST_PAGE_FLAG = 4;

/**
 * Whether a WAV or Ogg file ends before it says it does. Their length is otherwise taken from what is left.
 * @param {Blob} file
 */
export async function lacksItsEnd(file) {
  const kind = await file.slice(0, 4).text();
  if (kind === "RIFF") {
    const stated = new DataView(await file.slice(4, 8).arrayBuffer()).getUint32(0, true);
    return stated > file.size && !UNKNOWN_SIZES.some(([lowest, end]) => lowest <= stated && stated < end);
  }
  if (kind !== "OggS") return false;
  const tail = new Uint8Array(await file.slice(-LARGEST_OGG_PAGE).arrayBuffer());
  const page = tail.subarray(
    Array.from(tail, (byte) => String.fromCharCode(byte))
      .join("")
      .lastIndexOf("OggS\0"),
  );
  const segments = page.subarray(OGG_HEADER_BYTES, OGG_HEADER_BYTES + page[OGG_HEADER_BYTES - 1]);
  const stated = segments.reduce((sum, size) => sum + size, OGG_HEADER_BYTES + page[OGG_HEADER_BYTES - 1]);
  return !(page[5] & OGG_LAST_PAGE_FLAG && page.length >= stated);
}
