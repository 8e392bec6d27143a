/** The theme follows the system's until the button is pressed. */

import { byId } from "../dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const { dataset } = document.documentElement;
const isDark = () => (dataset.theme ? dataset.theme === "dark" : system.matches);
const showTheme = () => byId("theme").setAttribute("aria-pressed", String(isDark()));

export function setUpTheme() {
  system.onchange = showTheme;
  byId("theme").onclick = () => {
    dataset.theme = isDark() ? "light" : "dark";
    showTheme();
    remember((storage) => storage.setItem("earmark-theme", dataset.theme ?? ""));
  };
  remember((storage) => Object.assign(dataset, { theme: storage.getItem("earmark-theme") ?? "" }));
  showTheme();
}

/** @param {(storage: Storage) => void} use */
function remember(use) {
  try {
    use(localStorage);
  } catch {
    // Where storage is blocked, the choice lasts for this visit.
  }
}
