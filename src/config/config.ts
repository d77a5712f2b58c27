import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { DAY, HOUR } from "../core/base/duration.ts";
import { NODE_POLICIES } from "../core/match/node-policy.ts";
import { selectorFor } from "../core/model/labels.ts";
import { BACKFILL_ORDERS, MOST_RESERVATIONS, STRATEGIES, type StrategyName } from "../core/queue/strategy.ts";
import { DEFAULT_SETTINGS, type Settings } from "../engine/ports/settings.ts";
import { describeFaults } from "../http/schema-faults.ts";
import { readYaml } from "../yaml/read.ts";
import { Autoscaling, Holds } from "./capacity.ts";
import { checkFlavors, Flavors, flavorsFrom } from "./flavors.ts";
import { fluencePools } from "./fluence.ts";
import { boundsIn } from "./limits.ts";
import { checkPools, Endpoint, Pools, poolSpecs } from "./outside.ts";
import { checkTenants, sharingFrom, Tenant } from "./tenants.ts";
import { Duration, Name, NodeSelector } from "./values.ts";
import { Webhook } from "./webhook.ts";
import { WorkloadKinds } from "./workload-kinds.ts";

const STRATEGY_NAMES = Object.keys(STRATEGIES) as StrategyName[];

const STANDBY = DEFAULT_SETTINGS.standby;

const Standby = z.strictObject({
  lookAhead: Duration.default(STANDBY.lookAheadMs).describe(
    "Berth books room only for a release that it expects within this time.",
  ),
  longestBooking: Duration.default(STANDBY.longestBookingMs).describe(
    "One gang's room can be booked for this long in all.",
  ),
  share: z
    .number()
    .min(0)
    .max(1)
    .default(STANDBY.share)
    .describe("One namespace can have this part of any of the cluster's resources booked."),
  longestWait: Duration.default(STANDBY.longestWaitMs).describe(
    "A gang that is not released within this time is ended.",
  ),
});

const Fluence = z.strictObject({
  resources: Name.optional().describe(
    "The path to Fluence's `resources.yaml`, relative to this file. Berth adds a pool for each resource in it.",
  ),
  producer: Name.default("scout").describe(
    "The value of `FLUENCE_COORDINATION_ROLE` in a producer. A change takes a restart.",
  ),
  consumer: Name.default("worker").describe(
    "The value of `FLUENCE_COORDINATION_ROLE` in a consumer. A change takes a restart.",
  ),
});

export const ConfigKeys = z.strictObject({
  schedulerNames: z
    .array(Name)
    .min(1)
    .pipe(z.tuple([Name], Name))
    .default(["berth"])
    .describe("Berth schedules the pods whose `schedulerName` is one of these. A change takes a restart."),
  strategy: z
    .enum(STRATEGY_NAMES)
    .default("predictive")
    .describe(
      "The strategy decides which waiting groups get a reservation, and which groups may start ahead of them.",
    ),
  reservationDepth: z
    .int()
    .min(1)
    .max(MOST_RESERVATIONS)
    .default(8)
    .describe("Under the strategy `hybrid`, this many waiting groups get a reservation."),
  backfillOrder: z
    .enum(BACKFILL_ORDERS)
    .optional()
    .describe(
      "Backfill tries groups in the order of the line, by the shortest planned run time, or by the shortest predicted one. The default is `predicted` under `predictive` and `express`, unless `order` is `fairshare`. Otherwise it is `line`.",
    ),
  predictRunTimes: z
    .literal([true, false, "unlimited"])
    .optional()
    .describe(
      "With `unlimited`, Berth plans a group that has no time limit by its predicted run time. With `true` it plans every group so, and a reserved start can then be delayed. The default is `unlimited` under `predictive` and `express`, and otherwise `false`.",
    ),
  longestOvertaking: Duration.default(12 * HOUR).describe(
    "Under the strategy `express`, short groups may overtake a group for this long after it first got a reservation.",
  ),
  forecastDepth: z
    .int()
    .min(0)
    .max(MOST_RESERVATIONS)
    .default(DEFAULT_SETTINGS.forecastDepth)
    .describe("This many groups behind the reservations get an estimated start."),
  nodeSelector: NodeSelector.default({}).describe("Berth uses only the nodes that have these labels."),
  flavors: Flavors.default([]).describe(
    "A flavor is a kind of node, such as those with one model of GPU. Limits, guarantees and budgets can name one.",
  ),
  nodePolicy: z
    .enum(Object.keys(NODE_POLICIES) as (keyof typeof NODE_POLICIES)[])
    .default("pack")
    .describe(
      "`pack` takes the fullest node that fits, and keeps pods off nodes whose GPUs they do not use. `spread` takes the emptiest. A pod's own preferences outweigh both.",
    ),
  topologyLevels: z
    .array(Name)
    .max(8)
    .refine((levels) => new Set(levels).size === levels.length, "names a label twice")
    .default([])
    .describe(
      "These node labels nest, with the widest first, such as a zone and then a rack. There may be eight.",
    ),
  preemption: z
    .enum(["none", "own", "all"])
    .default(DEFAULT_SETTINGS.victims)
    .describe(
      "Berth may evict nobody (`none`), only its own groups (`own`), or other schedulers' pods too (`all`).",
    ),
  longestNotice: Duration.default(DEFAULT_SETTINGS.longestNoticeMs).describe(
    "A group that is preempted gets at most this much notice, whatever it asks for.",
  ),
  assumedDuration: Duration.default(DEFAULT_SETTINGS.assumedMs).describe(
    "Berth plans for a pod to run this long if it has neither a time limit nor a prediction.",
  ),
  // All of last month is there until this one ends.
  keepFinished: Duration.default(62 * DAY).describe(
    "Groups that are over stay in the history for this long.",
  ),
  tenants: z
    .array(Tenant)
    .default([])
    .describe("A tenant is a set of namespaces that share limits, guarantees and a budget."),
  order: z
    .enum(["arrival", "fairshare"])
    .default("arrival")
    .describe(
      "Within one priority, the line goes by arrival, or by the tenants' recent use against their weights.",
    ),
  usageHalfLife: Duration.default(DAY).describe(
    "Under `order: fairshare`, past use counts half as much after this time.",
  ),
  pools: Pools.default([]).describe(
    "A pool has units of something outside the cluster, such as licences. Each has exactly one of `capacity`, `push` and `provider`.",
  ),
  rankPoolsBy: z
    .record(Name, Name)
    .default({})
    .describe(
      "For a type of pool, Berth takes the pool with the lowest value of this attribute first, as in `{qpu: price}`. Otherwise it takes them in the order of the file.",
    ),
  startTimeout: Duration.default(DEFAULT_SETTINGS.startTimeoutMs).describe(
    "A bound pod has this long to start, and a pod that is due has this long to be made. A pod that is pulling its image has 16 times as long.",
  ),
  prologue: Endpoint.optional().describe(
    "The prologue is an HTTP service of yours that checks each placement before any pod is bound. There is none by default.",
  ),
  standby: Standby.prefault({}).describe(
    "These keys limit the room that Berth books for a gang while its task waits in a vendor's queue.",
  ),
  holds: Holds.prefault({}).describe("These keys limit the holds that a namespace can take."),
  autoscaling: Autoscaling.optional().describe(
    "Set this, if only to `{}`, when an autoscaler adds nodes. A gang that is larger than the cluster then waits for them.",
  ),
  webhook: Webhook.optional().describe(
    "Shared gangs and `autostartNamespaces` need the admission webhook. It is off unless this key is set, as the chart does. A change takes a restart.",
  ),
  fluence: Fluence.prefault({}).describe("These keys are for manifests that were written for Fluence."),
  workloadKinds: WorkloadKinds.default([]).describe(
    "These are the site's own kinds of workload. A path is field names joined by dots, such as `spec.workers.template`. A change takes a restart.",
  ),
});
const Config = ConfigKeys.superRefine(
  (config, context) => {
    checkPools(config, context);
    checkFlavors(config.flavors, boundsIn(config), context);
    checkTenants(config, context);
  },
  { when: ({ issues }) => issues.length === 0 },
);

export type Config = z.infer<typeof Config>;

type PoolName = { readonly name: string; readonly type: string };

/**
 * With no path, the defaults.
 * @param spare pools to add, unless the file has one of the same name or type
 * @param onRead is shown each file that the config is made of
 */
export async function loadConfig(
  path: string | undefined,
  spare: readonly PoolName[] = [],
  onRead?: (path: string, text: string) => void,
): Promise<Config> {
  async function readAs<T>(what: string, file: string, read: (text: string) => T | Promise<T>): Promise<T> {
    try {
      const text = new TextDecoder().decode(await readFile(file));
      onRead?.(file, text);
      return await read(text);
    } catch (error) {
      throw new Error(`${what} ${file}: ${(error as Error).message}`);
    }
  }

  if (path === undefined) return parseConfig("", spare);
  return readAs("config", path, async (text) => {
    const { fluence, pools } = checked(() => ConfigKeys.parse(documentIn(text)));
    const file = fluence.resources === undefined ? undefined : resolve(dirname(path), fluence.resources);
    const more = file ? await readAs("fluence.resources", file, (it) => checked(() => fluencePools(it))) : [];
    const missing = ({ name, type }: PoolName): boolean =>
      ![...pools, ...more].some((own) => own.type === type || own.name === name);
    return parseConfig(text, [...more, ...spare.filter(missing)]);
  });
}

/** @param morePools follow the file's own, and are checked as they are */
export function parseConfig(text: string, morePools: readonly object[] = []): Config {
  const document = documentIn(text);
  const all =
    morePools.length > 0 ? { ...document, pools: [...(document.pools ?? []), ...morePools] } : document;
  return checked(() => Config.parse(all));
}

function documentIn(text: string): { pools?: unknown[] } {
  return readYaml(text) ?? {};
}

function checked<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof z.ZodError ? new Error(describeFaults(error.issues)) : error;
  }
}

export function settingsFrom(config: Config): Settings {
  const learns = config.strategy === "predictive" || config.strategy === "express";
  // Under fair share the tenants' turns decide who backfills, or short jobs would buy a tenant more than its share.
  const {
    backfillOrder = learns && config.order !== "fairshare" ? "predicted" : "line",
    predictRunTimes = learns && "unlimited",
  } = config;
  return {
    policy: {
      strategy: STRATEGIES[config.strategy](config.reservationDepth),
      nodePolicy: NODE_POLICIES[config.nodePolicy],
      shortestFirst: backfillOrder !== "line",
    },
    layout: {
      levels: config.topologyLevels,
      scope: selectorFor(config.nodeSelector),
      flavors: flavorsFrom(config.flavors),
    },
    assumedMs: config.assumedDuration,
    predicts: predictRunTimes,
    ordersByPrediction: backfillOrder === "predicted",
    longestOvertakingMs: config.strategy === "express" ? config.longestOvertaking : undefined,
    victims: config.preemption,
    longestNoticeMs: config.longestNotice,
    forecastDepth: config.forecastDepth,
    pools: poolSpecs(config),
    startTimeoutMs: config.startTimeout,
    prologue: config.prologue !== undefined,
    standby: {
      lookAheadMs: config.standby.lookAhead,
      longestBookingMs: config.standby.longestBooking,
      share: config.standby.share,
      longestWaitMs: config.standby.longestWait,
    },
    holds: config.holds,
    autoscaling: config.autoscaling && {
      provisioningMs: config.autoscaling.provisioningTime,
      wholeGangs: config.autoscaling.provisioningRequests !== undefined,
    },
    sharing: sharingFrom(config),
  };
}
