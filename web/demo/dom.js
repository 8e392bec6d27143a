/** Elements are only ever given text, never markup. */

/**
 * @template {keyof HTMLElementTagNameMap} [Tag="div"]
 * @param {string} id
 * @param {Tag} [_tag] Tells the type checker what it is.
 */
export function byId(id, _tag) {
  return /** @type {HTMLElementTagNameMap[Tag]} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & {css?: Record<string, string | number>}} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, { css = {}, ...properties }, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(css)) element.style.setProperty(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {HTMLElement} button
 * @param {string} icon
 */
export function setIcon(button, icon) {
  button.querySelector("use")?.setAttribute("href", `#i-${icon}`);
}

/**
 * Sizes a canvas to its place on the screen, and returns a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function fitCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

/**
 * Makes a group one stop for the tab key, with the arrow keys moving between its buttons.
 * @param {HTMLElement} group
 */
export function arrowKeysMoveIn(group) {
  group.addEventListener("keydown", (press) => {
    const buttons = [...group.querySelectorAll("button")];
    const at = buttons.indexOf(/** @type {HTMLButtonElement} */ (press.target));
    const moves = {
      ArrowLeft: at - 1,
      ArrowUp: at - 1,
      ArrowRight: at + 1,
      ArrowDown: at + 1,
      Home: 0,
      End: buttons.length - 1,
    };
    const next = buttons[moves[/** @type {keyof typeof moves} */ (press.key)]];
    if (!next) return;
    press.preventDefault();
    next.focus();
  });
  group.addEventListener("focusin", ({ target }) => {
    for (const button of group.querySelectorAll("button")) button.tabIndex = button === target ? 0 : -1;
  });
}

/**
 * Replaces what such a group holds. The focus stays on the button with the same `value`.
 * @param {HTMLElement} group
 * @param {Node[]} children
 */
export function refill(group, children) {
  const focused = /** @type {HTMLButtonElement | null} */ (group.querySelector("button:focus"));
  group.replaceChildren(...children);
  const buttons = [...group.querySelectorAll("button")];
  const stop = buttons.find((button) => button.value === focused?.value) ?? buttons[0];
  for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
  if (focused) stop?.focus({ preventScroll: true });
}
