/** The caller's side of a call, with a worker that the test plays. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Connection } from "../src/connection.js";

for (const ending of ["aborted", "closed"]) {
  test(`a call that is ${ending} while its reader is busy stops the worker, and ignores late replies`, async () => {
    const [told, controller] = [[], new AbortController()];
    let reply;
    const connection = new Connection((onReply) => {
      reply = () => onReply({ id: 1, kind: "event", value: "laugh" });
      return { post: ({ verb }) => told.push(verb), terminate: () => told.push("terminate") };
    });
    const events = connection.converse("stream", null, { signal: controller.signal });
    const first = events.next();
    reply();
    assert.equal((await first).value, "laugh");
    if (ending === "aborted") controller.abort();
    else connection.close();
    reply();
    assert.deepEqual(told, ["stream", ending === "aborted" ? "cancel" : "terminate"]);
    await assert.rejects(events.next(), new RegExp(ending));
  });
}
