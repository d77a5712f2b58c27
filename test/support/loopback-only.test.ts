import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import "./loopback-only.js";

test("a server at any other address is not reached", async () => {
  const server = createServer((_, response) => response.end()).listen(0, "127.0.0.2");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  await expect(fetch(`http://127.0.0.2:${(server.address() as AddressInfo).port}`)).rejects.toMatchObject({
    cause: { message: "a test tried to reach 127.0.0.2" },
  });
});
