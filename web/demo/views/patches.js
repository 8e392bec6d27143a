import { byId, fitCanvas } from "../dom.js";
import { clamp, clock, counted } from "../format.js";

/** @import {Manifest} from "../../src/engine/manifest.js" */
/** @import {Scene} from "../scene.js" */

const PATCH = 16;
const STRIDE = 10;

/**
 * Whether a model reads its spectrogram as AST does: Kaldi's bands, padded to a fixed length.
 * @param {Manifest} manifest
 */
export function readsPatches({ front_end }) {
  return front_end.mel_scale === "kaldi" && Boolean(front_end.full_frames) && typeof front_end.pad_value === "number";
}

/** One window as AST reads it: the sound, the padding, and the overlapping patches. */
export class Patches {
  #canvas = byId("patches-canvas", "canvas");
  #chosen = { column: 12, row: 3 };
  #window = 0;
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.#canvas.onpointermove = this.#canvas.onpointerdown = ({ offsetX, offsetY }) => {
      const { full_frames, bands = 0 } = this.#scene.picture?.frontEnd ?? {};
      const place = (/** @type {number} */ cell) => Math.round((cell - PATCH / 2) / STRIDE);
      const { clientWidth, clientHeight } = this.#canvas;
      this.#chosen = {
        column: place((offsetX / clientWidth) * (full_frames ?? 0)),
        row: place((1 - offsetY / clientHeight) * bands),
      };
      this.#draw();
    };
    this.#canvas.onkeydown = (press) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[press.key];
      if (!move) return;
      press.preventDefault();
      this.#chosen = { column: this.#chosen.column + move[0], row: this.#chosen.row + move[1] };
      this.#draw();
    };
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene !== this.#scene) [this.#scene, this.#window] = [scene, 0];
    byId("patches").hidden = !scene.manifest || !readsPatches(scene.manifest) || scene.live;
    this.#draw();
  }

  /** @param {number} time The window that holds it is shown. */
  follow(time) {
    const { manifest, duration } = this.#scene;
    if (!manifest) return;
    const [{ length, hop }, rate] = [manifest.windowing, manifest.front_end.sample_rate];
    const window = clamp(Math.floor((time * rate) / hop), 0, Math.ceil((duration * rate - length) / hop));
    if (window === this.#window) return;
    this.#window = window;
    this.#draw();
  }

  #draw() {
    const { picture, manifest, duration } = this.#scene;
    if (byId("patches").hidden || !picture || !manifest) return;
    const { bands, full_frames, frame_length, frame_hop, sample_rate } = manifest.front_end;
    const frames = full_frames ?? 0;
    const start = (this.#window * manifest.windowing.hop) / sample_rate;
    const samples = Math.min(Math.round((duration - start) * sample_rate), manifest.windowing.length);
    const filled = clamp(1 + Math.floor((samples - frame_length) / frame_hop), 1, frames);
    const [columns, rows] = [frames, bands].map((size) => Math.floor((size - PATCH) / STRIDE) + 1);
    const [column, row] = [clamp(this.#chosen.column, 0, columns - 1), clamp(this.#chosen.row, 0, rows - 1)];
    this.#chosen = { column, row };

    const input = new OffscreenCanvas(frames, bands);
    const inputContext = /** @type {OffscreenCanvasRenderingContext2D} */ (input.getContext("2d"));
    inputContext.fillStyle = "#34323f";
    inputContext.fillRect(0, 0, frames, bands);
    inputContext.drawImage(picture.paint(start, filled * picture.frameSeconds, filled), 0, 0, filled, bands);
    const top = bands - row * STRIDE - PATCH;
    const pair = byId("patch-canvas", "canvas").getContext("2d");
    pair?.clearRect(0, 0, PATCH + STRIDE, PATCH);
    pair?.drawImage(input, -column * STRIDE, -top);

    const { context, width, height } = fitCanvas(this.#canvas);
    context.drawImage(input, 0, 0, width, height);
    const [across, up] = [width / frames, height / bands];
    // Each strip of patches is faint, so that their overlaps show as a lattice.
    context.fillStyle = "#ffffff0b";
    for (let each = 0; each < columns; each++) context.fillRect(each * STRIDE * across, 0, PATCH * across, height);
    for (let each = 0; each < rows; each++)
      context.fillRect(0, height - (each * STRIDE + PATCH) * up, width, PATCH * up);
    Object.assign(context, {
      fillStyle: "#fff",
      strokeStyle: "#fff",
      lineWidth: 2,
      font: "600 13px Inter, sans-serif",
      textAlign: "center",
    });
    if ((frames - filled) * across > 70) context.fillText("padding", ((frames + filled) / 2) * across, height / 2);
    context.strokeRect(column * STRIDE * across, top * up, PATCH * across, PATCH * up);
    Object.assign(context, { strokeStyle: "#6ee7f9", lineWidth: 1.5 }).setLineDash([3, 2]);
    if (column + 1 < columns) context.strokeRect((column + 1) * STRIDE * across, top * up, PATCH * across, PATCH * up);

    const ariaValueText = `column ${column + 1} of ${columns}, row ${row + 1} of ${rows}`;
    Object.assign(this.#canvas, {
      ariaValueNow: row * columns + column + 1,
      ariaValueMax: rows * columns,
      ariaValueText,
    });
    byId("patches-text").textContent =
      `The window from ${clock(start)}, as ${bands} mel bands by ${counted(frames, "frame")}: ` +
      `${filled.toLocaleString("en")} of sound and ${(frames - filled).toLocaleString("en")} of padding. ` +
      `It is cut into ${rows}\u00a0×\u00a0${columns} = ${(rows * columns).toLocaleString("en")} patches of ${PATCH}\u00a0×\u00a0${PATCH}. ` +
      `Point at one to enlarge it. The dashed one starts ${STRIDE} frames later, so neighbours overlap by ${PATCH - STRIDE}.`;
  }
}
