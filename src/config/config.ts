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
  lookAhead: Duration.default(STANDBY.lookAheadMs),
  longestBooking: Duration.default(STANDBY.longestBookingMs),
  share: z.number().min(0).max(1).default(STANDBY.share),
  longestWait: Duration.default(STANDBY.longestWaitMs),
});

const Fluence = z.strictObject({
  resources: Name.optional(),
  producer: Name.default("scout"),
  consumer: Name.default("worker"),
});

const Keys = z.strictObject({
  schedulerNames: z
    .array(Name)
    .min(1)
    .pipe(z.tuple([Name], Name))
    .default(["berth"]),
  strategy: z.enum(STRATEGY_NAMES).default("predictive"),
  reservationDepth: z.int().min(1).max(MOST_RESERVATIONS).default(8),
  backfillOrder: z.enum(BACKFILL_ORDERS).optional(),
  predictRunTimes: z.literal([true, false, "unlimited"]).optional(),
  longestOvertaking: Duration.default(12 * HOUR),
  forecastDepth: z.int().min(0).max(MOST_RESERVATIONS).default(DEFAULT_SETTINGS.forecastDepth),
  nodeSelector: NodeSelector.default({}),
  flavors: Flavors.default([]),
  nodePolicy: z.enum(Object.keys(NODE_POLICIES) as (keyof typeof NODE_POLICIES)[]).default("pack"),
  topologyLevels: z
    .array(Name)
    .max(8)
    .refine((levels) => new Set(levels).size === levels.length, "names a label twice")
    .default([]),
  preemption: z.enum(["none", "own", "all"]).default(DEFAULT_SETTINGS.victims),
  longestNotice: Duration.default(DEFAULT_SETTINGS.longestNoticeMs),
  assumedDuration: Duration.default(DEFAULT_SETTINGS.assumedMs),
  // All of last month is there until this one ends.
  keepFinished: Duration.default(62 * DAY),
  tenants: z.array(Tenant).default([]),
  order: z.enum(["arrival", "fairshare"]).default("arrival"),
  usageHalfLife: Duration.default(DAY),
  pools: Pools.default([]),
  rankPoolsBy: z.record(Name, Name).default({}),
  startTimeout: Duration.default(DEFAULT_SETTINGS.startTimeoutMs),
  prologue: Endpoint.optional(),
  standby: Standby.prefault({}),
  holds: Holds.prefault({}),
  autoscaling: Autoscaling.optional(),
  webhook: Webhook.optional(),
  fluence: Fluence.prefault({}),
  workloadKinds: WorkloadKinds.default([]),
});
const Config = Keys.superRefine(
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
    const { fluence, pools } = checked(() => Keys.parse(documentIn(text)));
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
