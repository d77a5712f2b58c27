import { DAY, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { NodeSpec, Role } from "../../core/model/specs.ts";
import type { Sharing } from "../../engine/ports/settings.ts";
import { nodeOf, roleOf } from "../job.ts";
import type { Job } from "../job-spec.ts";
import type { Random } from "../random.ts";
import {
  type Arrival,
  GPU,
  inTwoJobs,
  isDivisible,
  randomRetries,
  randomSettings,
  repeated,
  type Scene,
  unevenTasks,
} from "./scene.ts";

const STORM_MS = 15 * MINUTE;
const POOLS = { seat: 3, spot: 4, licence: 3 };

/** A few small nodes and gangs, with many faults in a quarter of an hour, so that everything gets in each other's way. */
export function shortScene(random: Random): Scene {
  const odds = (): number => random.pick([0, 0.02, 0.1]);
  return {
    nodes: randomNodes(random),
    settings: {
      ...randomSettings(random, POOLS, 30 * SECOND),
      assumedMs: random.pick([MINUTE, 60 * MINUTE]),
      startTimeoutMs: MINUTE,
      sharing: random.chance(0.5) ? randomSharing(random) : undefined,
    },
    pools: POOLS,
    arrivals: Array.from({ length: random.int(4, 20) }, (_, i) => randomArrivals(random, `j${i}`)).flat(),
    stormMs: STORM_MS,
    strikes: random.int(0, 25),
    spells: [
      {
        from: 0,
        until: STORM_MS + 2 * MINUTE,
        odds: {
          late: odds(),
          lost: odds(),
          stale: odds(),
          commit: odds() / 4,
          refusal: odds(),
          mishap: odds(),
        },
      },
    ],
    tickMs: 1,
    sampleMs: MINUTE,
    longestStopMs: 30 * SECOND,
    longestMs: DAY,
    job: randomJob,
    delayMs: (some) => some.int(1, MINUTE),
  };
}

/** Two namespaces make one tenant, one is a tenant of its own, and one is not listed. */
function randomSharing(random: Random): Sharing {
  const tenants = [["a", "b"], ["c"]].map((namespaces) => {
    const guaranteed = random.pick<Amounts>([{}, { [GPU]: 2 }, { [GPU]: 4 }, { cpu: 6000 }]);
    const limit = random.pick<Amounts>([{}, { [GPU]: 6 }, { cpu: 9000, "berth.dev/seat": 2 }]);
    return { name: namespaces.join(""), namespaces, weight: random.int(1, 3), guaranteed, limit };
  });
  return { tenants, fair: random.chance(0.5), halfLifeMs: 10 * MINUTE };
}

function randomNodes(random: Random): NodeSpec[] {
  return Array.from({ length: random.int(2, 5) }, (_, i) =>
    nodeOf(
      `n${i}`,
      { cpu: random.pick([4000, 8000]), [GPU]: random.pick([0, 4, 8]), pods: 6 },
      { rack: `r${i % 2}` },
    ),
  );
}

function randomArrivals(random: Random, name: string): Arrival[] {
  const [job, at] = [randomJob(random, name), random.int(0, STORM_MS)];
  if (!job.shared && random.chance(0.1))
    return repeated(random, job, at / 2, random.pick([SECOND, 20 * SECOND, 3 * MINUTE]), random.int(2, 3));
  const ttlMs = random.pick([undefined, undefined, 0, MINUTE]);
  if (!isDivisible(job) || random.chance(0.85)) return [{ at, jobs: [job], ttlMs }];
  const jobs = inTwoJobs(job, random.chance(0.5));
  // A Job that is over before the next one is made is rightly a run of its own.
  return [{ at, jobs, gapMs: Math.min(random.pick([0, 0, 3 * SECOND]), job.runMs / 4), ttlMs }];
}

function randomJob(random: Random, name: string): Job {
  const locks = [{ name: "TCP/80" }];
  const role = (): Role =>
    roleOf(
      { cpu: random.int(1, 4) * 1000, [GPU]: random.pick([0, 0, 1, 2, 4]) },
      random.chance(0.1) ? { podRules: { attract: [], repel: [], spread: [], locks } } : {},
    );
  const roles = random.chance(0.3) ? [role(), role()] : [role()];
  const pods = Array.from({ length: random.int(1, 4) }, () => random.pick(roles));
  const runMs = random.int(5, random.chance(0.2) ? 1500 : 300) * SECOND;
  const type = (): string => random.pick(Object.keys(POOLS));
  const units = (): Amounts => ({ [type()]: random.int(1, 2), [type()]: 1 });
  const elastic = roles.length === 1 && random.chance(0.15);
  const sweep = roles.length === 1 && !elastic && random.chance(0.1);
  const shared = !elastic && !sweep && pods.length > 1 && random.chance(0.15);
  return {
    name,
    namespace: random.pick(["a", "b", "c", "d"]),
    pods,
    completions: sweep ? pods.length + random.int(1, 4) : undefined,
    shared: shared ? {} : undefined,
    size: elastic ? random.int(1, pods.length) : undefined,
    runMs,
    task: sweep || random.chance(0.1) ? unevenTasks(random, runMs, 0.1) : undefined,
    limitMs: random.chance(0.7) ? Math.round(runMs * random.pick([0.5, 1, 1, 2, 5])) : undefined,
    stopMs: random.pick([0, SECOND, 30 * SECOND]),
    priority: random.pick([0, 0, 0, 1, 2]),
    pools:
      !shared && random.chance(0.4)
        ? { once: units(), each: random.chance(0.3) ? { [type()]: 1 } : {}, require: {} }
        : undefined,
    preemptible: random.chance(0.15),
    topology: random.pick([{}, {}, {}, { required: "rack" }, { preferred: "rack" }]),
    ...randomRetries(random),
  };
}
