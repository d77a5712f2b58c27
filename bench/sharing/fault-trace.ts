import { readFile } from "node:fs/promises";
import { z } from "zod";
import { groupBy } from "../../src/core/base/collections.ts";
import { DAY } from "../../src/core/base/duration.ts";
import { Random } from "../../src/sim/random.ts";
import { traceFile } from "../speed/figures.ts";

// The node faults of stepfun-ai/InfiniteHBD-Trace (InfiniteHBD, SIGCOMM 2025).

/** The trace is of so many servers, and names only those that failed. */
export const NODES = 400;

const Events = z.array(
  z.object({ node_id: z.string(), event_time: z.number(), event_type: z.enum(["fault_start", "fault_end"]) }),
);

export interface Fault {
  /** Its number, from 0. */
  readonly node: number;
  readonly start: number;
  end: number;
}

/**
 * The servers are numbered in a random order. Faults of one server that overlap are one fault.
 * @param shortestMs a fault lasts at least this long
 */
export async function readFaults(shortestMs: number): Promise<Fault[]> {
  const events = Events.parse(JSON.parse(await readFile(traceFile("infinitehbd/fault_trace.json"), "utf8")));
  const random = new Random(1);
  const numbers = Array.from({ length: NODES }, (_, node) => node);
  return [...groupBy(events, ({ node_id }) => node_id).values()].flatMap((own) => {
    const [node = 0] = numbers.splice(random.int(0, numbers.length - 1), 1);
    const faults: Fault[] = [];
    let open = 0;
    for (const { event_time, event_type } of own) {
      const at = Math.round(event_time * DAY);
      const last = faults.at(-1);
      if (last && (open > 0 || at <= last.end)) last.end = Math.max(last.end, at);
      else faults.push({ node, start: at, end: at + shortestMs });
      open += event_type === "fault_start" ? 1 : -1;
    }
    return faults;
  });
}
