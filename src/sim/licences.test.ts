import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../engine/ports/settings.ts";
import { compareLicencePolicies } from "./licences.ts";

test("knowing the licence server's figures spares failed starts and idle nodes", {
  timeout: 60_000,
}, async () => {
  const { ignoring, fixed, pushed, provider } = await compareLicencePolicies(
    { ...DEFAULT_SETTINGS, forecastDepth: 0 },
    1,
  );
  expect(new Set([ignoring, fixed, pushed, provider].map(({ licensedJobs }) => licensedJobs)).size).toBe(1);
  for (const informed of [pushed, provider]) {
    expect(informed.failedStarts).toBeLessThan(ignoring.failedStarts);
    expect(informed.idleNodeHours).toBeLessThan(ignoring.idleNodeHours / 20);
  }
});
