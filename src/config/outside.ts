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
  url: z
    .url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" })
    .describe("The `http://` or `https://` URL that Berth calls."),
  tokenFile: Name.optional().describe("A file with a bearer token. Berth reads it again for each call."),
  caFile: Name.optional().describe(
    "A file with the authority that signed the server's certificate, if no public one did.",
  ),
  timeout: Duration.pipe(z.number().max(HOUR, "must be at most 1h"))
    .default(10 * SECOND)
    .describe("Each call may take this long. The most is `1h`."),
});

const Pool = z
  .strictObject({
    name: Word.describe("The pool's name, which no other pool may have."),
    type: Word.describe(
      "The type that pods ask for, as the resource `berth.dev/TYPE`. Several pools may have one type.",
    ),
    attributes: z
      .record(Attribute, Value.transform(String))
      .default({})
      .describe(
        "Facts about the pool, such as a vendor or a price. A gang can require a value, and its pods are told them all.",
      ),
    headroom: Units.default(0).describe("Berth leaves this many units free for users outside the cluster."),
    capacity: Units.optional().describe(
      "This makes a fixed pool, which has this many units, all of them Berth's.",
    ),
    push: z
      .strictObject({
        ttl: Duration.describe("Berth trusts a report for this long."),
        checkoutWithin: Duration.default(2 * MINUTE).describe(
          "A job's use shows in the reports within this time of its start.",
        ),
      })
      .optional()
      .describe("This makes a pushed pool, whose figures a monitor of yours reports to the API."),
    provider: Endpoint.extend({
      attributes: z
        .array(Attribute)
        .default([])
        .describe(
          "The names of the attributes that the provider's leases have, so that pods get a variable for each.",
        ),
      pollInterval: Duration.default(10 * SECOND).describe(
        "Berth asks for the pool's figures this often. They are stale after three intervals.",
      ),
    })
      .optional()
      .describe("This makes a provider's pool, whose units Berth leases over HTTP."),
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
