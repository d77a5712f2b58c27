import { readFile } from "node:fs/promises";
import { parse } from "yaml";
import { z } from "zod";
import { DAY, parseDuration } from "../core/duration.ts";
import { selectorFor } from "../core/labels.ts";
import { NODE_POLICIES } from "../core/node-policy.ts";
import { MOST_RESERVATIONS, STRATEGIES, type StrategyName } from "../core/strategy.ts";
import { DEFAULT_SETTINGS, type Settings } from "../engine/settings.ts";

const STRATEGY_NAMES = Object.keys(STRATEGIES) as StrategyName[];

const DURATION_RULE = "must be a duration such as 90s, 15m or 1h30m";
const Duration = z
  .string(DURATION_RULE)
  .transform(parseDuration)
  .pipe(z.number(DURATION_RULE).positive(DURATION_RULE));
const Name = z.string().min(1);

const Config = z.strictObject({
  schedulerNames: z.array(Name).min(1).default(["berth"]),
  strategy: z.enum(STRATEGY_NAMES).default("easy"),
  reservationDepth: z.int().min(1).max(MOST_RESERVATIONS).default(8),
  backfillOrder: z.enum(["line", "shortest"]).default("line"),
  predictRunTimes: z.boolean().default(false),
  forecastDepth: z.int().min(0).max(MOST_RESERVATIONS).default(DEFAULT_SETTINGS.forecastDepth),
  nodeSelector: z.record(Name, z.string("must be text; put it in quotes")).default({}),
  nodePolicy: z.enum(Object.keys(NODE_POLICIES) as (keyof typeof NODE_POLICIES)[]).default("pack"),
  topologyLevels: z.array(Name).max(8).default([]),
  preemption: z.enum(["none", "own", "all"]).default(DEFAULT_SETTINGS.victims),
  assumedDuration: Duration.default(DEFAULT_SETTINGS.assumedMs),
  keepFinished: Duration.default(7 * DAY),
});

export type Config = z.infer<typeof Config>;

/** With no path, the defaults. */
export async function loadConfig(path: string | undefined): Promise<Config> {
  try {
    return parseConfig(path === undefined ? "" : new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    throw new Error(`config ${path}: ${(error as Error).message}`);
  }
}

export function parseConfig(text: string): Config {
  // A key with nothing after it, as when its entries are commented out, is a key left out.
  const document = parse(text.replace(/\r\n?/g, "\n"), (_key, value) => value ?? undefined) ?? {};
  const { data, error } = Config.safeParse(document);
  if (data) return data;
  throw new Error(
    error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": ")).join("; "),
  );
}

export function settingsFrom(config: Config): Settings {
  return {
    ...DEFAULT_SETTINGS,
    policy: {
      strategy: STRATEGIES[config.strategy](config.reservationDepth),
      nodePolicy: NODE_POLICIES[config.nodePolicy],
      shortestFirst: config.backfillOrder === "shortest",
    },
    layout: { levels: config.topologyLevels, scope: selectorFor(config.nodeSelector) },
    assumedMs: config.assumedDuration,
    predicts: config.predictRunTimes,
    victims: config.preemption,
    forecastDepth: config.forecastDepth,
  };
}
