import type { Command } from "commander";
import type { Pool } from "../../api/schemas.ts";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { formatJson, formatTable, NONE } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";

export function poolsCommand(): Command {
  return clientCommand("pools")
    .description("show each pool's figures, their age and any problem")
    .action(showPools);
}

async function showPools(options: ClientOptions): Promise<void> {
  const { getFromBerth } = await import("./api-client.ts");
  const { PoolList } = await import("../../api/schemas.ts");

  const reply = await getFromBerth(options, "v1/pools", PoolList);
  if (options.json) console.log(formatJson(reply));
  else
    console.log(reply.pools.length > 0 ? formatPools(reply.pools, Date.now()) : "No pools are configured.");
}

/** The column for queues is left out where no pool has one, as with licences. */
function formatPools(pools: readonly Pool[], now: number): string {
  const ageOf = (time: string): string => formatDuration(Math.max(0, now - Date.parse(time)), 2);
  const ifQueued = (cell: string): string[] => (pools.some(({ queue }) => queue) ? [cell] : []);
  const queueOf = ({ queue }: Pool): string =>
    queue
      ? `${formatDuration(queue.waitSeconds * SECOND, 2)} (${queue.source}, ${ageOf(queue.seenAt)} ago)`
      : NONE;
  return formatTable([
    [
      "NAME",
      "TYPE",
      "KIND",
      "TOTAL",
      "BOOKED",
      "OUTSIDE",
      "HEADROOM",
      "FREE",
      "AGE",
      ...ifQueued("QUEUE"),
      "PROBLEM",
    ],
    ...pools.map((pool) => [
      pool.name,
      pool.type,
      pool.kind,
      ...[pool.total, pool.booked, pool.outside, pool.headroom, pool.free].map((units) => `${units ?? "?"}`),
      pool.reportedAt ? ageOf(pool.reportedAt) : NONE,
      ...ifQueued(queueOf(pool)),
      pool.problem ?? NONE,
    ]),
  ]);
}
