import { z } from "zod";
import type { Labels } from "../../core/model/labels.ts";
import { Problem } from "../../http/problem.ts";
import { COMMON, featureList, type Kind, Name } from "../config.ts";
import { SharedRun } from "../shared-run.ts";
import { type Freshness, type Lease, type Reading, SETTLES_WITHIN_MS, type Supply } from "../supply.ts";
import { Ec2 } from "./ec2.ts";

const FEATURE_TAG = "berth.dev/feature";
const LEASE_TAG = "berth.dev/lease";
const ATTRIBUTE = "instance-ids";

/** EC2 promises all or nothing only up to this size. */
const LARGEST_FLEET = 1000;

const NO_CAPACITY = new Set([
  "InsufficientInstanceCapacity",
  "InsufficientFreeAddressesInSubnet",
  "MaxFleetCountExceeded",
  "MaxSpotInstanceCountExceeded",
  "SpotMaxPriceTooLow",
  "UnfulfillableCapacity",
  "Unsupported",
  "VcpuLimitExceeded",
]);

const WORKING = new Set(["pending", "running"]);
const GONE = new Set(["shutting-down", "terminated"]);

const Feature = z.strictObject({
  name: Name,
  launchTemplate: z.string().min(1),
  instanceTypes: z.array(z.string().min(1)).default([]),
  subnets: z.array(z.string().min(1)).default([]),
  limit: z.int32().min(0),
});

export const ec2Spot: Kind = z
  .strictObject({ ...COMMON, features: featureList(Feature) })
  .transform(({ clients, timeout, features }) => {
    const ec2 = new Ec2(timeout);
    return { clients, supplies: new Map(features.map((it) => [it.name, new SpotFleets(ec2, it)])) };
  });

type Feature = z.infer<typeof Feature>;

/** A lease is one instant fleet. Its instances are found by their tags, so no reply has to arrive. */
class SpotFleets implements Supply {
  readonly showsWithinMs = 0;
  readonly #ec2: Ec2;
  readonly #feature: Feature;
  readonly #states: SharedRun<ReadonlyMap<string, string>>;

  constructor(ec2: Ec2, feature: Feature) {
    this.#ec2 = ec2;
    this.#feature = feature;
    this.#states = new SharedRun(() => ec2.states({ [FEATURE_TAG]: feature.name }));
  }

  /** EC2 does not say what it has left. So the total is the site's own limit, and nobody else draws on it. */
  async read(freshness: Freshness, held: readonly Lease[]): Promise<Reading> {
    const { value: states, asOf } = await this.#states.get(freshness);
    const isLost = ({ attributes, since }: Lease): boolean =>
      attributes[ATTRIBUTE]!.split(",").some((id) => {
        const state = states.get(id);
        // A new instance can be missing from the list for a while.
        return state ? !WORKING.has(state) : since + SETTLES_WITHIN_MS <= asOf;
      });
    return { total: this.#feature.limit, inUse: 0, lost: held.filter(isLost).map(({ id }) => id), asOf };
  }

  async acquire(lease: Lease): Promise<Labels> {
    if (lease.count > LARGEST_FLEET) throw new Problem(409, `a fleet has at most ${LARGEST_FLEET} instances`);
    const earlier = await this.#instancesOf(lease);
    const { ids, errors } =
      earlier.length === lease.count
        ? { ids: earlier, errors: [] }
        : await this.#ec2.launch(this.#feature, lease.count, this.#tagsOf(lease));
    if (ids.length === lease.count) return { [ATTRIBUTE]: ids.toSorted().join(",") };

    // By id, since their tags may not show yet. Should this fail, the release finds them.
    await this.#ec2.terminate(ids);
    const status = errors.length === 0 || errors.some((code) => NO_CAPACITY.has(code)) ? 409 : 502;
    const why = errors.length > 0 ? ` (${errors.join(", ")})` : "";
    throw new Problem(status, `EC2 launched ${ids.length} of ${lease.count} instances${why}`);
  }

  release({ id }: Lease): Promise<void> {
    return this.releaseUnknown(id);
  }

  async releaseUnknown(id: string): Promise<void> {
    await this.#ec2.terminate(await this.#instancesOf({ id }));
  }

  async #instancesOf(lease: Pick<Lease, "id">): Promise<string[]> {
    const states = await this.#ec2.states(this.#tagsOf(lease));
    return [...states].flatMap(([id, state]) => (GONE.has(state) ? [] : id));
  }

  #tagsOf({ id }: Pick<Lease, "id">): Labels {
    return { [FEATURE_TAG]: this.#feature.name, [LEASE_TAG]: id };
  }
}
