import { fetchBlob } from "../engine/downloads.js";
import { serve } from "../engine/serve.js";
import { importRuntime } from "./runtime.js";
import { store } from "./store.js";

const handle = serve(
  {
    store,
    importRuntime,
    cores: crossOriginIsolated ? navigator.hardwareConcurrency : 1,
    openFile: async (place) => (typeof place === "string" ? fetchBlob(place) : place),
    async findGpu() {
      const adapter = await navigator.gpu?.requestAdapter().catch(() => null);
      if (!adapter) return null;
      return adapter.info?.isFallbackAdapter ? "software" : "hardware";
    },
    // Timers are slowed down in a hidden tab; messages are not.
    nextTask: () =>
      new Promise((resolve) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(port1.close());
        port2.postMessage(null);
      }),
  },
  (reply) => postMessage(reply),
);
addEventListener("message", ({ data }) => handle(data));
