import { expect, test } from "vitest";
import { memoryApi } from "../../test/support/memory-api.ts";
import { accessThrough } from "./access.ts";

/** As a Role in `vision` would: it may extend any group and cancel one, and it names the queue in vain. */
const access = accessThrough({
  identify: async () => ({ username: "alice" }),
  authorize: async (_, { verb, resource, namespace, name }) =>
    namespace === "vision" &&
    (resource === "queue" || verb === "extend" || (verb === "cancel" && name === "train")),
});

test.each([
  ["groups?namespace=vision", ["extend"]],
  ["groups?namespace=vision&name=train", ["extend", "cancel"]],
  ["groups?namespace=nlp&name=train", []],
  ["groups", []],
  ["queue?namespace=vision", []],
])("%s allows %j", async (path, verbs) => {
  const { app } = memoryApi(access);
  const reply = await app.inject({ url: `/v1/permissions/${path}`, headers: { authorization: "Bearer a" } });
  expect(reply.json()).toEqual({ verbs });
});
