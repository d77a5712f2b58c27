import { expect, test } from "vitest";
import { useControlPlane } from "../support/control-plane.ts";
import { compareAdmission } from "./api-server/admission.ts";
import { compareEvictions } from "./api-server/evictions.ts";

// Berth foretells what the API server will do. These tests ask both about seeded cases. No controller runs.

const plane = useControlPlane({ controllers: [] });
const SCALE = Number(process.env.BERTH_API_SERVER_SCALE ?? 1);

test("Berth's reading of disruption budgets agrees with the Eviction API", async () => {
  const pods = await compareEvictions(plane().client, 40 * SCALE);
  expect(pods.filter(({ foretold, answer }) => foretold !== (answer === "evicted"))).toEqual([]);
  expect(new Set(pods.map(({ answer }) => answer))).toEqual(new Set(["evicted", 403, 429, 500]));
});

test("a shape is given what admission gives its pods, and is refused if they are", async () => {
  const pods = await compareAdmission(plane().client, 20 * SCALE);
  for (const { manifest, foretold, answer } of pods) expect(foretold, manifest).toEqual(answer);
  const refused = pods.filter(({ answer }) => answer === "refused").length;
  expect(refused / pods.length).toBeGreaterThan(0.1);
  expect(refused / pods.length).toBeLessThan(0.6);
});
