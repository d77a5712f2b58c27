import type { Candidate, ClaimOffer, Offer, RequestOffer } from "./offer.ts";
import type { Usage } from "./usage.ts";

// What lets the search for devices give up early, where trying every way would only find that none is good.

/** One request of a claim, with its alternatives. */
export interface Turn {
  readonly claim: ClaimOffer;
  readonly alternatives: readonly RequestOffer[];
}

/** At most how many of the candidates can be had together, as partitions of one device exclude each other. */
export function mostByCounters(open: readonly Candidate[], usage: Usage, totals: Offer["counters"]): number {
  const byCounter = new Map<string, { left: number; leastDraw: number; devices: number }>();
  let most = 0;
  for (const { allocated } of open) {
    // A device that is in use has drawn on its counters already.
    const draws =
      allocated.admin || usage.holders(allocated) > 0 ? [] : Object.entries(allocated.counters ?? {});
    const [name, draw] = draws.find(([, amount]) => amount > 0) ?? [];
    if (name === undefined || draw === undefined) {
      most++;
      continue;
    }
    const left = (totals?.[name] ?? Infinity) - usage.drawn(allocated, name);
    const { leastDraw = draw, devices = 0, left: other = left } = byCounter.get(name) ?? {};
    byCounter.set(name, {
      left: Math.max(left, other),
      leastDraw: Math.min(leastDraw, draw),
      devices: devices + 1,
    });
  }
  for (const { left, leastDraw, devices } of byCounter.values())
    most += Math.min(devices, Math.floor(left / leastDraw));
  return most;
}

/** The turns from which on no request depends on what those before have chosen. */
export function independentTurns(turns: readonly Turn[]): Set<number> {
  const stocks = turns.map(({ claim, alternatives }) => [
    claim,
    ...alternatives.flatMap(({ candidates }) =>
      candidates.flatMap(({ device, allocated }) => [
        device,
        allocated.class,
        ...Object.keys(device.counters ?? {}),
      ]),
    ),
  ]);
  const lastTurns = new Map<unknown, number>();
  for (const [turn, own] of stocks.entries()) for (const stock of own) lastTurns.set(stock, turn);
  const independent = new Set<number>();
  let reach = -1;
  for (const [turn, own] of stocks.entries()) {
    if (reach < turn) independent.add(turn);
    for (const stock of own) reach = Math.max(reach, lastTurns.get(stock) ?? turn);
  }
  return independent;
}
