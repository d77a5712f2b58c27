import { expect, test } from "vitest";
import { DAY } from "../core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../engine/ports/settings.ts";
import { compareTwoQueuePolicies } from "./two-queue.ts";

test("standby idles far fewer nodes than no gate, starts sooner than a plain gate, and evicts only borrowers", async () => {
  const settings = { ...DEFAULT_SETTINGS, forecastDepth: 0 };
  const { ungated, gated, preempting, standby } = await compareTwoQueuePolicies(settings, 1, { spanMs: DAY });
  expect(standby.hybridJobs).toBe(ungated.hybridJobs);
  expect(standby.idleNodeHours).toBeLessThan(0.1 * ungated.idleNodeHours);
  expect(standby.meanStartLagSeconds).toBeLessThan(gated.meanStartLagSeconds);
  expect(preempting.preemptions).toBeGreaterThan(0);
  expect(standby.preemptions).toBe(0);
  expect(standby.borrowerEvictions).toBeGreaterThan(0);
}, 60_000);
