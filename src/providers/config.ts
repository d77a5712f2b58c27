import { z } from "zod";
import { MINUTE, parseDuration, SECOND } from "../core/base/duration.ts";
import { describeFaults } from "../http/schema-faults.ts";
import { readYaml } from "../yaml/read.ts";
import type { Client } from "./clients.ts";
import { SETTLES_WITHIN_MS, type Supply } from "./supply.ts";

export interface ProviderConfig {
  readonly clients: readonly Client[];
  /** By the name of the feature. */
  readonly supplies: ReadonlyMap<string, Supply>;
}

/** A kind of provider is the schema that turns its config into supplies. */
export type Kind = z.ZodType<ProviderConfig>;

const DURATION_RULE = "must be a duration such as 90s, 15m or 1h30m";
export const Duration = z
  .string(DURATION_RULE)
  .transform(parseDuration)
  .pipe(z.number(DURATION_RULE).positive(DURATION_RULE));

/** A feature's name is a segment of its URL. */
export const Name = z
  .string()
  .max(63)
  .regex(/^[a-z0-9][\w.-]*$/i, "must be letters, digits and . _ -, starting with a letter or digit");

/** How long a job may take, from its grant, to check its licences out. */
export const DEFAULT_CHECKOUT_MS = 5 * MINUTE;

/** The keys that every kind has. */
export const COMMON = {
  clients: namedList(z.strictObject({ name: Name, tokenFile: z.string().min(1) })).default([]),
  timeout: Duration.pipe(z.number().max(SETTLES_WITHIN_MS, "must be at most 5m")).default(30 * SECOND),
};

export function featureList<T extends { name: string }>(feature: z.ZodType<T>) {
  return namedList(feature).min(1, "must list at least one");
}

function namedList<T extends { name: string }>(item: z.ZodType<T>) {
  return z
    .array(item, "must be a list")
    .refine((items) => new Set(items.map(({ name }) => name)).size === items.length, "names must differ");
}

export function parseProviderConfig(kind: Kind, text: string): ProviderConfig {
  const { data, error } = kind.safeParse(readYaml(text) ?? {});
  if (data) return data;
  throw new Error(describeFaults(error.issues));
}
