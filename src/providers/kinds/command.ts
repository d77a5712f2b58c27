import { z } from "zod";
import { Problem } from "../../http/problem.ts";
import { COMMON, DEFAULT_CHECKOUT_MS, Duration, featureList, type Kind, Name } from "../config.ts";
import { AvailabilityReply, LeaseReply, parseReply } from "../protocol.ts";
import { SharedRun } from "../shared-run.ts";
import type { Lease, Supply } from "../supply.ts";
import { runProgram } from "./program.ts";

/** EX_TEMPFAIL. Not 1, which is how any script fails by accident. */
const REFUSED = 75;
const LOGGED_STDERR = 2000;

const Argument = z.string("must be text; put it in quotes");
const Script = z.tuple([Argument.min(1)], Argument, "must be a list: the program, then its arguments");
type Script = z.infer<typeof Script>;

const Feature = z
  .strictObject({
    name: Name,
    availability: Script,
    lease: Script.optional(),
    release: Script.optional(),
    checkoutWithin: Duration.optional(),
  })
  .refine(({ lease, release }) => !lease === !release, "lease and release go together")
  .refine(({ lease, checkoutWithin }) => !(lease && checkoutWithin), "with lease, checkoutWithin has no use");

export const command: Kind = z
  .strictObject({ ...COMMON, features: featureList(Feature) })
  .transform(({ clients, timeout, features }) => ({
    clients,
    supplies: new Map(features.map((feature) => [feature.name, scripted(feature, timeout)])),
  }));

function scripted(feature: z.infer<typeof Feature>, timeoutMs: number): Supply {
  async function run(
    step: "availability" | "lease" | "release",
    script: Script,
    lease?: Lease,
  ): Promise<string> {
    const { code, stdout, stderr } = await runProgram(script, timeoutMs, {
      BERTH_FEATURE: feature.name,
      ...(lease && { BERTH_LEASE_ID: lease.id, BERTH_COUNT: `${lease.count}`, BERTH_GROUP: lease.group }),
    });
    if (code === 0) return stdout;
    if (code === REFUSED && step === "lease") throw new Problem(409, "the lease script has nothing to give");
    // What it printed may hold a secret, so that goes to the log and not to the pod's status.
    const cause = new Error(stderr.slice(-LOGGED_STDERR));
    throw new Problem(502, `the ${step} script exited with ${code}`, { cause });
  }

  async function ask<T>(
    step: "availability" | "lease",
    script: Script,
    schema: z.ZodType<T>,
    lease?: Lease,
  ): Promise<T> {
    const text = await run(step, script, lease);
    try {
      return parseReply(schema, text);
    } catch (error) {
      throw new Problem(502, `the ${step} script's output is malformed: ${(error as Error).message}`);
    }
  }

  const status = new SharedRun(() => ask("availability", feature.availability, AvailabilityReply));
  const read: Supply["read"] = async (freshness) => {
    const { value, asOf } = await status.get(freshness);
    return { ...value, asOf };
  };
  const { lease: take, release: giveBack } = feature;
  if (!take || !giveBack) return { read, showsWithinMs: feature.checkoutWithin ?? DEFAULT_CHECKOUT_MS };
  return {
    read,
    showsWithinMs: 0,
    acquire: async (lease) => (await ask("lease", take, LeaseReply, lease)).attributes,
    release: async (lease) => void (await run("release", giveBack, lease)),
  };
}
