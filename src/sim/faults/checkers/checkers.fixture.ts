import { expect } from "vitest";
import { DAY, MINUTE } from "../../../core/base/duration.ts";
import { DEFAULT_SETTINGS } from "../../../engine/ports/settings.ts";
import { nodeOf, roleOf } from "../../job.ts";
import { Random } from "../../random.ts";
import { Play } from "../play.ts";
import { randomSettings } from "../scene.ts";

const POOLS = { spot: 2 };
export const SETTINGS = { ...DEFAULT_SETTINGS, pools: randomSettings(new Random(1), POOLS, MINUTE).pools };
const CORE = roleOf({ cpu: 1000 });

export function arrival(name, pods, { at = 0, ...rest } = {}) {
  return { at, jobs: [{ name, namespace: "a", pods: Array(pods).fill(CORE), runMs: 20 * MINUTE, ...rest }] };
}

/** Plays jobs on two nodes of one core, with no faults. */
export async function play(
  arrivals,
  { settings = {}, labels = (_name) => ({}), prepare = (_play) => {}, restartsAt = [] },
) {
  const findings = {};
  const scene = {
    nodes: ["n0", "n1"].map((name) => nodeOf(name, { cpu: 1000 }, labels(name))),
    settings: { ...SETTINGS, ...settings },
    pools: POOLS,
    arrivals,
    strikes: 0,
    spells: [],
    tickMs: 1,
    sampleMs: MINUTE,
    longestStopMs: 0,
    longestMs: DAY,
  };
  const complain = (checker, complaint) => {
    findings[checker] ??= complaint;
  };
  const played = new Play(scene, {
    seed: 1,
    reliable: true,
    restartsAt,
    complain,
    count() {},
    failed: () => false,
  });
  prepare(played);
  await played.run();
  return { findings, decisions: played.users.decisions };
}

/** Changes or drops each event on its way to Berth. The checkers are watching already, and see the truth. */
export const misreport =
  (change) =>
  ({ world: { cluster } }) => {
    const watch = cluster.watch.bind(cluster);
    cluster.watch = (report, signal) =>
      watch((event) => {
        const changed = change(event);
        if (changed) report(changed);
      }, signal);
  };

/** Replaces fields of a name wherever they are in an event about a pod or a Job. */
export const rewrite = (changes, only = /./) =>
  misreport((event) => {
    if (!only.test(event.pod?.name ?? event.workload?.key ?? "")) return event;
    const visit = (value, key) => {
      if (key in changes) return changes[key](value);
      if (Array.isArray(value)) return value.map((item) => visit(item, ""));
      if (typeof value !== "object" || key === "role") return value;
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, visit(item, name)]));
    };
    return visit(event, "");
  });

/** The checker is silent on the scene as it is, and complains once Berth is sabotaged. */
export async function expectCaught({
  checker,
  arrivals,
  arrange = undefined,
  sabotage,
  complaint,
  ...scene
}) {
  expect((await play(arrivals, { ...scene, prepare: arrange })).findings).toEqual({});
  const prepare = (played) => {
    arrange?.(played);
    sabotage(played);
  };
  expect((await play(arrivals, { ...scene, prepare })).findings[checker]).toMatch(complaint);
}
