import { z } from "zod";
import { ensure } from "../../core/base/collections.ts";
import { Problem } from "../../http/problem.ts";
import { COMMON, DEFAULT_CHECKOUT_MS, Duration, featureList, type Kind, Name } from "../config.ts";
import { SharedRun } from "../shared-run.ts";
import type { Supply } from "../supply.ts";
import { runProgram } from "./program.ts";

export interface Seats {
  readonly total: number;
  readonly inUse: number;
}

/** What a status command has printed. */
export interface Status {
  /** Each feature's seats, or why it has no count. */
  readonly features: ReadonlyMap<string, Seats | string>;
  /** The vendor's words for a server that is down. With redundant servers, there can be counts too. */
  readonly complaint: string | undefined;
}

interface Vendor {
  readonly program: string;
  readonly subcommand: string;
  parse(text: string): Status;
}

const SERVER_RULE = "must be PORT@HOST, or a licence file";

const Feature = z.strictObject({
  name: Name,
  server: z.string(SERVER_RULE).regex(/^[^-\0][^\0]*$/, SERVER_RULE),
  feature: z.string("must be text; put it in quotes").min(1).optional(),
  checkoutWithin: Duration.default(DEFAULT_CHECKOUT_MS),
});

/** A server that can be read but cannot reserve. Its features share one run of the status command. */
export function licenceServer(vendor: Vendor): Kind {
  const keys = {
    ...COMMON,
    program: z.string().min(1).default(vendor.program),
    features: featureList(Feature),
  };
  return z.strictObject(keys).transform(({ clients, timeout, program, features }) => {
    const ask = async (server: string): Promise<Status> => {
      // The exit codes are not documented, so the text decides.
      const { stdout, stderr } = await runProgram([program, vendor.subcommand, "-a", "-c", server], timeout);
      return vendor.parse(`${stdout}\n${stderr}`);
    };
    const runs = new Map<string, SharedRun<Status>>();
    const runFor = (server: string) => ensure(runs, server, () => new SharedRun(() => ask(server)));
    const supplies = features.map(({ name, server, feature = name, checkoutWithin }): [string, Supply] => [
      name,
      {
        showsWithinMs: checkoutWithin,
        async read(freshness) {
          const { value, asOf } = await runFor(server).get(freshness);
          return { ...seatsOf(value, feature), asOf };
        },
      },
    ]);
    return { clients, supplies: new Map(supplies) };
  });
}

/** Throws unless there is a count: unknown is never free. */
export function seatsOf({ features, complaint }: Status, feature: string): Seats {
  const seats = features.get(feature);
  if (typeof seats === "object") return seats;
  if (seats) throw new Problem(502, `the licence server has no count of ${feature}: ${seats}`);

  const alike = [...features.keys()].find((name) => name.toLowerCase() === feature.toLowerCase());
  const hint = alike ? `set "feature: ${alike}"` : complaint;
  throw new Problem(502, `the licence server does not list ${feature}${hint ? `: ${hint}` : ""}`);
}

/** Trimmed, with single spaces, and without the empty ones: indentation varies between versions. */
export function linesOf(text: string): string[] {
  return text.split(/[\r\n]+/).flatMap((line) => line.trim().replace(/\s+/g, " ") || []);
}
