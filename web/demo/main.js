import { App } from "./app.js";
import { complain } from "./views/notices.js";
import { setUpTheme } from "./views/theme.js";

/** @import {Site} from "./site.js" */

setUpTheme();
try {
  /** @type {Site} */
  const site = await (await fetch("site.json")).json();
  const wanted = new URLSearchParams(location.search).get("model");
  const started = new App(site).useModel(site.models.find(({ name }) => name === wanted) ?? site.models[0]);
  // Without a service worker the page still works; it only needs a connection.
  navigator.serviceWorker?.register("service-worker.js").catch(() => {});
  await started;
} catch (error) {
  complain("The page could not start.", error, () => location.reload());
}
