import { expect, test } from "vitest";
import { runChaos } from "../../bench/chaos/run.ts";
import { CONTROLLERS } from "../../bench/chaos/stage.ts";
import { MINUTE } from "../../src/core/base/duration.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { usePostgres } from "../support/postgres.ts";

const postgres = usePostgres();
const plane = useControlPlane({ controllers: CONTROLLERS });

test("a short chaos run breaks no promise", { timeout: 15 * MINUTE }, async () => {
  const servers = { plane: plane(), postgres: postgres() };
  const { violations, figures } = await runChaos(servers, { gangs: 30, strikes: 2, seed: 1 }, () => {});
  expect(violations).toEqual([]);
  for (const exercised of [
    "gangs that had a lease",
    "holds confirmed",
    "groups seen on the event stream",
    "node flaps",
    "drills, each with an outage of over a minute",
  ])
    expect(figures[exercised], exercised).toBeGreaterThan(0);
});
