import { fastify } from "fastify";
import { expect, test } from "vitest";
import { useCommonHandlers } from "./conventions.ts";

test.for([0, 100, 101, 200, 1234])(
  "a reply with lists of %i is the JSON that it would be in one go",
  async (length) => {
    const list = Array.from({ length }, (_, i) => ({ i, name: `é"${i}`, none: undefined }));
    const body = { missing: undefined, at: "now", list, again: list, nothing: null };
    const app = fastify();
    useCommonHandlers(app);
    app.get("/", async () => body);
    const reply = await app.inject("/");
    expect(reply.body).toBe(JSON.stringify(body));
    expect(reply.headers["content-type"]).toBe("application/json; charset=utf-8");
  },
);
