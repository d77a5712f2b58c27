import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { NodeSpec, Role } from "../../core/model/specs.ts";
import { STRATEGIES } from "../../core/queue/strategy.ts";
import type { TenantSpec } from "../../engine/ports/settings.ts";
import { DEFAULT_SETTINGS, type Settings, type Sharing } from "../../engine/ports/settings.ts";
import { type Job, nodeOf, roleOf } from "../job.ts";
import type { Random } from "../random.ts";

// Small clusters and small gangs, so that the checkers can try every placement, and jobs get in each other's way.

const GPU = "nvidia.com/gpu";

/** Units in each pool. `seat` is fixed; the others have a provider. */
export const POOLS = { seat: 3, spot: 4, licence: 3 };

export function randomSettings(random: Random): Settings {
  return {
    ...DEFAULT_SETTINGS,
    policy: {
      strategy: random.pick(Object.values(STRATEGIES))(random.int(2, 4)),
      nodePolicy: random.pick(Object.values(NODE_POLICIES)),
      shortestFirst: random.chance(0.25),
    },
    layout: { levels: random.pick([[], ["rack"]]), scope: [] },
    assumedMs: random.pick([MINUTE, 60 * MINUTE]),
    victims: random.pick(["none", "own", "own"]),
    pools: Object.entries(POOLS).map(([name, capacity]) => ({
      name,
      type: name,
      attributes: {},
      rank: 0,
      headroom: 0,
      source: name === "seat" ? { kind: "fixed", capacity } : { kind: "provider", pollMs: 30 * SECOND },
    })),
    startTimeoutMs: MINUTE,
    prologue: random.chance(0.3),
    sharing: random.chance(0.5) ? randomSharing(random) : undefined,
  };
}

/** Two namespaces make one tenant, one is a tenant of its own, and one is not listed. */
function randomSharing(random: Random): Sharing {
  const tenants = [["a", "b"], ["c"]].map((namespaces): TenantSpec => {
    const guaranteed = random.pick<Amounts>([{}, { [GPU]: 2 }, { [GPU]: 4 }, { cpu: 6000 }]);
    const limit = random.pick<Amounts>([{}, { [GPU]: 6 }, { cpu: 9000, "berth.dev/seat": 2 }]);
    return { name: namespaces.join(""), namespaces, weight: random.int(1, 3), guaranteed, limit };
  });
  return { tenants, fair: random.chance(0.5), halfLifeMs: 10 * MINUTE };
}

export function randomNodes(random: Random): NodeSpec[] {
  return Array.from({ length: random.int(2, 5) }, (_, i) =>
    nodeOf(
      `n${i}`,
      { cpu: random.pick([4000, 8000]), [GPU]: random.pick([0, 4, 8]), pods: 6 },
      { rack: `r${i % 2}` },
    ),
  );
}

export function randomJob(random: Random, name: string): Job {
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
  const shared = !elastic && pods.length > 1 && random.chance(0.15);
  return {
    name,
    namespace: random.pick(["a", "b", "c", "d"]),
    pods,
    shared: shared ? {} : undefined,
    size: elastic ? random.int(1, pods.length) : undefined,
    runMs,
    limitMs: random.chance(0.7) ? Math.round(runMs * random.pick([0.5, 1, 1, 2, 5])) : undefined,
    stopMs: random.pick([0, SECOND, 30 * SECOND]),
    priority: random.pick([0, 0, 0, 1, 2]),
    pools:
      !shared && random.chance(0.4)
        ? { once: units(), each: random.chance(0.3) ? { [type()]: 1 } : {}, require: {} }
        : undefined,
    preemptible: random.chance(0.15),
    topology: random.pick([{}, {}, {}, { required: "rack" }, { preferred: "rack" }]),
  };
}
