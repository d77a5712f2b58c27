import { request } from "undici";
import { expect, test } from "vitest";
import { certificate, scratchFolder, serve } from "../kube/client/loopback.fixture.ts";
import { agentTrusting } from "./trust.ts";

test("only the file's authority is trusted, and a new one counts with no restart", async () => {
  const [tls, { write }] = [certificate("server"), scratchFolder()];
  const { url } = await serve({ tls, handle: ({ reply }) => reply(200) });
  const dispatcher = agentTrusting(write("ca.crt", certificate("other").cert));
  await expect(request(url, { dispatcher })).rejects.toThrow(/self-signed/);
  write("ca.crt", "");
  await expect(request(url, { dispatcher })).rejects.toThrow(/self-signed/);
  write("ca.crt", tls.cert);
  expect((await request(url, { dispatcher })).statusCode).toBe(200);
});
