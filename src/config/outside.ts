import { z } from "zod";
import { HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import { labelOf } from "../core/model/labels.ts";
import { BACKEND } from "../engine/pools/pool.ts";
import type { PoolSpec } from "../engine/ports/settings.ts";
import { ATTRIBUTE_NAME, MOST_UNITS, POOL_NAME } from "../kube/marks/pool-names.ts";
import { Duration, Name } from "./values.ts";

const wordRule = (most: number): string =>
  `must be up to ${most} letters, digits, dots, dashes and underscores, with a letter or digit at each end`;

export const Word = z.string().regex(POOL_NAME, wordRule(63));
export const Attribute = z
  .string()
  .regex(ATTRIBUTE_NAME, wordRule(55))
  .refine((name) => name !== BACKEND, "is reserved for the pool's name");
const Value = z.union([z.string(), z.number(), z.boolean()], "must be text, a number or a boolean");
const Units = z.int().min(0).max(MOST_UNITS);

export const Endpoint = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" }),
  tokenFile: Name.optional(),
  caFile: Name.optional(),
  timeout: Duration.pipe(z.number().max(HOUR, "must be at most 1h")).default(10 * SECOND),
});

const Pool = z
  .strictObject({
    name: Word,
    type: Word,
    attributes: z.record(Attribute, Value.transform(String)).default({}),
    headroom: Units.default(0),
    capacity: Units.optional(),
    push: z.strictObject({ ttl: Duration, checkoutWithin: Duration.default(2 * MINUTE) }).optional(),
    provider: Endpoint.extend({
      attributes: z.array(Attribute).default([]),
      pollInterval: Duration.default(10 * SECOND),
    }).optional(),
  })
  .refine(
    ({ capacity, push, provider }) =>
      [capacity, push, provider].filter((it) => it !== undefined).length === 1,
    "must have exactly one of capacity, push and provider",
  );
type Pool = z.infer<typeof Pool>;

export const Pools = z.array(Pool);

interface PoolConfig {
  readonly pools: readonly Pool[];
  /** By type: the attribute that ranks its pools. */
  readonly rankPoolsBy: Readonly<Record<string, string>>;
}

/** The rules that no pool can break alone. */
export function checkPools({ pools, rankPoolsBy }: PoolConfig, context: z.RefinementCtx): void {
  const refuse = (message: string, ...path: (string | number)[]): void =>
    context.addIssue({ code: "custom", message, path });
  for (const type of Object.keys(rankPoolsBy)) {
    if (!pools.some((pool) => pool.type === type)) refuse("no pool has this type", "rankPoolsBy", type);
  }
  for (const [i, pool] of pools.entries()) {
    if (pools.findIndex(({ name }) => name === pool.name) < i)
      refuse(`another pool is called ${pool.name}`, "pools", i, "name");
    const ranking = labelOf(rankPoolsBy, pool.type);
    if (ranking !== undefined && !Number.isFinite(numberIn(pool, ranking)))
      refuse(`must be a number, since rankPoolsBy.${pool.type} names it`, "pools", i, "attributes", ranking);
  }
}

export function poolSpecs({ pools, rankPoolsBy }: PoolConfig): PoolSpec[] {
  const score = (pool: Pool): number => {
    const ranking = labelOf(rankPoolsBy, pool.type);
    return ranking === undefined ? 0 : numberIn(pool, ranking);
  };
  // The sort is stable, so ties keep the order of the file.
  const ranked = pools.toSorted((a, b) => score(a) - score(b));
  return pools.map((pool) => {
    const { name, type, attributes, headroom } = pool;
    return { name, type, attributes, headroom, rank: ranked.indexOf(pool), source: sourceOf(pool) };
  });
}

function numberIn({ attributes }: Pool, attribute: string): number {
  return Number(labelOf(attributes, attribute)?.trim() || Number.NaN);
}

function sourceOf({ capacity, push, provider }: Pool): PoolSpec["source"] {
  if (push) return { kind: "pushed", ttlMs: push.ttl, checkoutMs: push.checkoutWithin };
  if (provider) return { kind: "provider", pollMs: provider.pollInterval };
  return { kind: "fixed", capacity: capacity! };
}
