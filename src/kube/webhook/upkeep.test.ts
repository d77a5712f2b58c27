import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { certificate, scratchFolder } from "../client/loopback.fixture.ts";
import { givenCertificates } from "./certificates.ts";
import { keepUp } from "./upkeep.ts";

const PATIENTLY = { timeout: 4000 };

test("a given certificate is followed through its renewal, but not while its key is still the old one", async () => {
  const [old, fresh] = [certificate("old"), certificate("fresh")];
  const { write } = scratchFolder();
  const files = {
    certFile: write("tls.crt", old.cert),
    keyFile: write("tls.key", old.key),
    caFile: write("ca.crt", old.cert),
  };
  const seen = { presented: [] as string[], registered: "", log: "" };
  const stop = new AbortController();
  const running = keepUp(
    {
      certificates: { ...givenCertificates(files), checkEveryMs: 10 },
      present: ({ cert }) => seen.presented.push(cert),
      async register(ca) {
        seen.registered = ca;
      },
      log: pino({}, { write: (line) => (seen.log += line) }),
    },
    stop.signal,
  );
  onTestFinished(() => {
    stop.abort();
    return running;
  });
  await expect.poll(() => seen.registered, PATIENTLY).toBe(old.cert);

  write("tls.crt", fresh.cert);
  await expect.poll(() => seen.log, PATIENTLY).toContain("will keep trying");
  expect(seen.presented).toEqual([old.cert]);

  write("ca.crt", fresh.cert);
  write("tls.key", fresh.key);
  await expect.poll(() => seen.registered, PATIENTLY).toBe(fresh.cert);
  expect(seen.presented.at(-1)).toBe(fresh.cert);
});
