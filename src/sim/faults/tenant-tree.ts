import { DAY, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { selectorFor } from "../../core/model/labels.ts";
import type { TenantSpec } from "../../engine/ports/settings.ts";
import type { Job } from "../job.ts";
import type { Random } from "../random.ts";
import { FLAVOR } from "./checkers/amounts.ts";
import { noticeTerms } from "./notice.ts";
import type { Arrival, Scene } from "./scene.ts";
import { GPU } from "./scene.ts";

/** The same scene, on nodes of two flavors, shared by a tree of tenants with budgets, and with spares and victims that take notice. */
export function withTenantTree(scene: Scene, random: Random): Scene {
  const flavors = random.chance(0.75) ? ["x", "y"] : [];
  const nodes = scene.nodes.map((node) => {
    const flavor = random.pick([...flavors, ...flavors, undefined]);
    return flavor ? { ...node, labels: { ...node.labels, [FLAVOR]: flavor } } : node;
  });
  const stopMs = random.pick([30 * SECOND, 90 * SECOND]);
  const vary = (job: Job, own: Random): Job =>
    withSpares(own.chance(0.3) ? { ...job, ...noticeTerms(job, stopMs, own) } : job, own);
  const arrivals = scene.arrivals.map((arrival): Arrival => {
    const [job, ...others] = arrival.jobs;
    return others.length > 0 ? arrival : { ...arrival, jobs: [vary(job, random)] };
  });
  const settings = {
    ...scene.settings,
    layout: {
      ...scene.settings.layout,
      flavors: flavors.map((name) => ({ name, selector: selectorFor({ [FLAVOR]: name }) })),
    },
    victims: random.pick(["none", "own", "own", "own", "own"] as const),
    longestNoticeMs: random.pick([10 * SECOND, 10 * MINUTE]),
    sharing: { tenants: randomTree(random, flavors), fair: random.chance(0.5), halfLifeMs: 10 * MINUTE },
  };
  return {
    ...scene,
    nodes,
    arrivals,
    settings,
    // Budgets renew in the middle of it.
    startAt: DAY - Math.round(scene.stormMs / 2),
    longestStopMs: Math.max(scene.longestStopMs, stopMs),
    job: (own, name) => vary(scene.job(own, name), own),
  };
}

/** Two tenants have a parent, which may have a namespace of its own, or a parent that it shares with a third. */
function randomTree(random: Random, flavors: readonly string[]): TenantSpec[] {
  const gpus = (amount: number): Amounts => ({
    [random.pick([GPU, ...flavors.map((name) => `${GPU}@${name}`)])]: amount,
  });
  const tenant = (name: string, namespaces: string[], parent?: string): TenantSpec => ({
    name,
    namespaces,
    parent,
    weight: random.int(1, 3),
    guaranteed: random.pick([{}, {}, gpus(2), gpus(4), { cpu: 6000 }]),
    limit: random.pick([{}, {}, gpus(4), gpus(8), { cpu: 12_000, "berth.dev/seat": 2 }]),
    budget: random.chance(0.2)
      ? { per: "day", hours: random.pick([gpus(0.5), gpus(2), { cpu: 2000 }]) }
      : undefined,
    minRunTimeMs: random.pick([undefined, undefined, 30 * SECOND, 3 * MINUTE]),
  });
  const children = [tenant("ab", ["a", "b"], "lab"), tenant("c", ["c"], "lab")];
  if (random.chance(0.6)) return [tenant("lab", random.pick([[], [], ["d"]])), ...children];
  return [tenant("org", []), tenant("lab", [], "org"), tenant("d", ["d"], "org"), ...children];
}

/** Only where the checkers can tell what a spare is like, and where it may be. */
function withSpares(job: Job, random: Random): Job {
  const { pods, shared, completions, slices } = job;
  const plain = new Set(pods).size === 1 && !shared && !completions && !slices;
  return plain && random.chance(0.3) ? { ...job, spares: random.pick([1, 1, 2]) } : job;
}
