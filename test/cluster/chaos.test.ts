import { expect, test } from "vitest";
import { runChaos } from "../../bench/chaos/run.ts";
import { CONTROL_PLANE } from "../../bench/chaos/stage.ts";
import { MINUTE } from "../../src/core/base/duration.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { usePostgres } from "../support/postgres.ts";

const postgres = usePostgres();
const plane = useControlPlane(CONTROL_PLANE);

test("a short chaos run breaks no promise", { timeout: 15 * MINUTE }, async () => {
  const servers = { plane: plane(), postgres: postgres() };
  const { violations, figures } = await runChaos(servers, { gangs: 30, strikes: 2, seed: 1 }, () => {});
  expect(violations).toEqual([]);
  for (const exercised of [
    "gangs that had a lease",
    "pods checked for the devices of a claim",
    "pods checked for the devices of a plain resource",
    "holds confirmed",
    "groups seen on the event stream",
    "node flaps",
    "drills, each with an outage of over a minute",
  ])
    expect(figures[exercised], exercised).toBeGreaterThan(0);
});
