import { DAY, HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";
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
  type Spell,
  unevenTasks,
} from "./scene.ts";

const POOLS = { seat: 8, spot: 12, licence: 6 };
const NODE = { cpu: 64_000, [GPU]: 8 };
const RACK_NODES = 16;
const WIDEST_GANG = 320;
/** Jobs are added until they have this many pods, which is what a trial's cost goes by. */
const PODS = 1000;
const MOST_RUNS = 160;

/** How one cluster's users behave. A fault that needs many jobs of one kind would hide in an even mix. */
interface Habits {
  readonly limitOdds: number;
  readonly priorityOdds: number;
  /** How much run times differ: the sigma of their logarithm. */
  readonly spread: number;
  readonly medianMs: number;
}

/** Weeks on a busy cluster of tens to hundreds of nodes, with the kinds of job that real users bring. */
export function longScene(random: Random): Scene {
  const count = Math.round(20 * 12 ** random.next());
  const stormMs = random.int(14, 28) * DAY;
  const habits = {
    limitOdds: random.pick([0, 0.55, 0.55, 1]),
    priorityOdds: random.pick([0, 0.2]),
    spread: random.pick([0.3, 1]),
    medianMs: HOUR,
  };
  return {
    nodes: randomNodes(count),
    settings: {
      ...randomSettings(random, POOLS, 30 * MINUTE),
      forecastDepth: random.pick([0, 0, 2]),
      sharing: random.chance(0.5) ? randomSharing(random, count * NODE[GPU]) : undefined,
    },
    pools: POOLS,
    arrivals: randomArrivals(random, count, stormMs, habits),
    stormMs,
    strikes: random.int(10, 80),
    spells: randomSpells(random, stormMs),
    tickMs: 100,
    sampleMs: 2 * HOUR,
    longestStopMs: 2 * MINUTE,
    longestMs: 1000 * DAY,
    job: (some, name) => randomJob(some, name, count / 8, habits),
    delayMs: (some) => Math.ceil(Math.min(some.logNormal(20 * MINUTE, 3), 3 * DAY)),
  };
}

/** One node in eight has no GPUs. */
function randomNodes(count: number): NodeSpec[] {
  return Array.from({ length: count }, (_, i) =>
    nodeOf(`n${i}`, i % 8 === 7 ? { cpu: NODE.cpu } : NODE, { rack: `r${Math.floor(i / RACK_NODES)}` }),
  );
}

function randomSharing(random: Random, gpus: number): Sharing {
  const part = (share: number): Amounts => ({ [GPU]: Math.round(gpus * share) });
  const tenants = [["a", "b"], ["c"]].map((namespaces) => {
    const guaranteed = random.pick([{}, {}, part(0.1), part(0.3)]);
    const limit = random.pick([{}, part(0.5), { ...part(0.7), "berth.dev/seat": 4 }]);
    return { name: namespaces.join(""), namespaces, weight: random.int(1, 3), guaranteed, limit };
  });
  return { tenants, fair: random.chance(0.5), halfLifeMs: DAY };
}

/** Bad hours, about a fifth of the time. The odds for each pod are low, or no wide gang could start in them. */
function randomSpells(random: Random, stormMs: number): Spell[] {
  const spells: Spell[] = [];
  const odds = (): number => random.pick([0, 0.002, 0.02]);
  for (let from = random.int(0, DAY); from < stormMs; from += random.int(13 * HOUR, 2 * DAY)) {
    const [late, lost, stale, commit, refusal, mishap] = [odds(), odds(), odds(), odds(), odds(), odds()];
    const until = from + random.int(MINUTE, 12 * HOUR);
    spells.push({ from, until, odds: { late, lost, stale, commit, refusal, mishap: mishap / 2 } });
  }
  return spells;
}

/** The same jobs are drawn twice: once to weigh them, and again with run times that make the load 60% to 110%. */
function randomArrivals(random: Random, nodes: number, stormMs: number, habits: Habits): Arrival[] {
  const load = 0.6 + random.next() / 2;
  const weighed = drawArrivals(random.copy(), nodes, stormMs, habits).flatMap(({ jobs }) => jobs);
  const gpuMs = weighed.reduce((sum, job) => sum + tasksOf(job) * gpusOf(job) * job.runMs, 0);
  const gpus = nodes * NODE[GPU] * (7 / 8);
  const medianMs = (habits.medianMs * load * gpus * stormMs) / gpuMs;
  return drawArrivals(random, nodes, stormMs, { ...habits, medianMs });
}

const tasksOf = ({ completions, pods }: Job): number => completions ?? pods.length;
const gpusOf = ({ pods }: Job): number => pods.at(-1)?.requests[GPU] ?? 0;

function drawArrivals(random: Random, nodes: number, stormMs: number, habits: Habits): Arrival[] {
  const arrivals: Arrival[] = [];
  for (let pods = 0; pods < PODS && arrivals.length < MOST_RUNS; ) {
    const name = `j${arrivals.length}`;
    const [at, repeats] = [random.int(0, stormMs), random.chance(0.06)];
    const job = randomJob(random, name, repeats ? nodes / 8 : nodes, habits);
    const everyMs = Math.min(random.pick([MINUTE, 6 * HOUR, DAY]), Math.floor((stormMs - at) / 8));
    const ttlMs = random.pick([undefined, 0, HOUR, DAY]);
    const divided = isDivisible(job) && job.pods[0] !== job.pods[1];
    const jobs: Arrival["jobs"] = divided ? inTwoJobs(job, random.chance(0.5)) : [job];
    const runs =
      repeats && !job.shared
        ? repeated(random, job, at, everyMs, random.int(3, 8))
        : [{ at, jobs, ttlMs, gapMs: random.pick([0, 0, 3 * SECOND]) }];
    arrivals.push(...runs);
    pods += runs.length * tasksOf(job);
  }
  return arrivals;
}

function randomJob(random: Random, name: string, nodes: number, habits: Habits): Job {
  const { limitOdds, priorityOdds, spread, medianMs } = habits;
  const kind = random.pick(["gang", "gang", "gang", "gang", "gang", "launcher", "elastic", "sweep"]);
  const wide = random.chance(0.05);
  const gpus = random.pick(wide ? [8, 8, 4] : [8, 8, 8, 4, 2, 1, 0]);
  const worker = roleOf({ cpu: Math.max(gpus, 1) * random.pick([4000, 7000]), [GPU]: gpus });
  const widest = Math.min(WIDEST_GANG, (nodes * 0.8 * NODE[GPU]) / Math.max(gpus, 4));
  const count = Math.ceil(
    wide ? widest * (0.4 + 0.6 * random.next()) : (widest / 3) ** (random.next() ** 1.5),
  );
  const pods: Role[] = Array(count).fill(worker);
  if (kind === "launcher") pods.unshift(roleOf({ cpu: 2000 }));

  const sweep = kind === "sweep" && !wide;
  const runMs =
    Math.ceil(Math.min(random.logNormal(sweep ? medianMs / 4 : medianMs, spread), 10 * DAY)) + MINUTE;
  const shared = kind === "gang" && !wide && count > 1 && random.chance(0.03);
  const type = random.pick(Object.keys(POOLS));
  return {
    name,
    namespace: random.pick(["a", "b", "c", "d"]),
    pods,
    completions: sweep ? count * random.int(2, 4) + random.int(0, count) : undefined,
    size: kind === "elastic" ? random.int(1, count) : undefined,
    shared: shared ? {} : undefined,
    runMs,
    task: sweep ? unevenTasks(random, runMs, 0.02) : undefined,
    limitMs: random.chance(limitOdds)
      ? Math.round(runMs * random.pick([0.8, 1.1, 1.2, 1.5, 1.5, 2, 2, 3]))
      : undefined,
    stopMs: random.pick([SECOND, 30 * SECOND, 30 * SECOND, 2 * MINUTE]),
    priority: random.chance(priorityOdds) ? random.int(1, 2) : 0,
    pools:
      !shared && random.chance(0.1)
        ? { once: { [type]: random.int(1, 4) }, each: {}, require: {} }
        : undefined,
    preemptible: random.chance(0.05),
    topology: random.pick([{}, {}, {}, count <= 8 ? { required: "rack" } : {}, { preferred: "rack" }]),
    ...randomRetries(random),
  };
}
