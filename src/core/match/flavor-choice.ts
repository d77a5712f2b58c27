import { groupBy } from "../base/collections.ts";
import { mostAmountsOf } from "../devices/amounts.ts";
import type { Amounts } from "../model/amounts.ts";
import { isDevice, sumAmounts } from "../model/amounts.ts";
import { NO_FLAVOR, withFlavor } from "../model/flavors.ts";
import type { Pod, Role } from "../model/specs.ts";
import type { QuotaRequest } from "../quota/charge.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import type { Demand, DemandSpec } from "./demand.ts";
import type { Verdict } from "./verdict.ts";

/** Roles whose selectors keep them apart can be combined in many ways, of which only so many are tried. */
const MOST_CHOICES = 64;

/** One way to give a demand's roles their flavors, and what it would then take of its tenant's quota. */
export interface Choice extends QuotaRequest {
  /** Set if all of its roles are on this one. */
  readonly flavor?: string;
  accepts(role: Role, node: Node): boolean;
}

/** By flavor: how many pods of a role its nodes could hold with nothing running. */
export type RoomByFlavor = (role: Role) => ReadonlyMap<string, number>;

function hasDevice(amounts: Amounts): boolean {
  return Object.entries(amounts).some(([name, amount]) => amount > 0 && isDevice(name));
}

/** A launcher needs none of its workers' devices, so it may also be on a node that has no flavor. */
export function isFollower({ requests }: Role, { whole }: Demand): boolean {
  return (
    !hasDevice(requests) && whole.roles.some(({ role }) => !role.nodeRules.pool && hasDevice(role.requests))
  );
}

/**
 * The flavor of each role of a gang's running pods. A follower settles nothing by being on a node with no flavor.
 * @param others its other pods, if they are all known
 */
export function settledBy(
  running: readonly Assignment[],
  others?: readonly Pod[],
): Map<string, string> | undefined {
  const pods = [...running.map(({ pod }) => pod), ...(others ?? [])].filter(
    ({ role }) => !role.nodeRules.pool,
  );
  const led = !others || pods.some(({ role }) => hasDevice(role.requests));
  const telling = running.filter(
    ({ pod: { role }, node }) =>
      !role.nodeRules.pool && (node.flavor !== NO_FLAVOR || !led || hasDevice(role.requests)),
  );
  return telling.length > 0
    ? new Map(telling.map(({ pod, node }) => [pod.role.key, node.flavor]))
    : undefined;
}

/**
 * The whole gang is on one flavor, unless its roles' own rules leave them none in common. Then each role is on one.
 * There is no choice to make for a gang that has a role with no node at all.
 */
export function choicesOf(demand: Demand, roomOf: RoomByFlavor): Choice[] {
  const { settled } = demand.spec;
  const roles = demand.whole.roles
    .filter(({ role }) => !role.nodeRules.pool)
    .map(({ role, pods }) => {
      const room = roomOf(role);
      const had = settled?.get(role.key) ?? [...(settled?.values() ?? [])].find((flavor) => room.has(flavor));
      // A role stays where it runs, even while all nodes of that flavor are out of service.
      const open = had === undefined ? [...room.keys()] : [had];
      const roomy = open.filter((flavor) => (room.get(flavor) ?? 0) >= pods.length);
      const rejoins = had !== undefined && !hasDevice(role.requests);
      return { role, open, roomy, free: room.has(NO_FLAVOR) && (rejoins || isFollower(role, demand)) };
    });
  if (roles.length === 0 || roles.some(({ open }) => open.length === 0)) return [];
  const bound = roles.every(({ free }) => free) ? roles : roles.filter(({ free }) => !free);
  const free = new Set(roles.flatMap(({ role, free }) => (free ? role.key : [])));
  const shared = (kind: "roomy" | "open"): string[] =>
    (bound[0]?.[kind] ?? []).filter((flavor) => bound.every((other) => other[kind].includes(flavor)));
  // A flavor that is too small is no choice while another is large enough.
  const common = shared("roomy").length > 0 ? shared("roomy") : shared("open");
  if (common.length > 0) return common.map((flavor) => new FlavorChoice(demand, () => flavor, free, flavor));
  let picks = [new Map<string, string>()];
  for (const alike of groupBy(roles, ({ open }) => open.join("/")).values()) {
    const pick = (before: Map<string, string>, flavor: string) =>
      new Map([...before, ...alike.map(({ role }) => [role.key, flavor] as const)]);
    picks = picks
      .flatMap((before) => alike[0].open.map((flavor) => pick(before, flavor)))
      .slice(0, MOST_CHOICES);
  }
  return picks.map((pick) => new FlavorChoice(demand, ({ key }) => pick.get(key) ?? NO_FLAVOR, new Set()));
}

class FlavorChoice implements Choice {
  readonly flavor: string | undefined;
  readonly #demand: Demand;
  readonly #flavorOf: (role: Role) => string;
  /** The keys of the roles that may also have nodes with no flavor. */
  readonly #free: ReadonlySet<string>;
  #amounts: Amounts | undefined;

  constructor(demand: Demand, flavorOf: (role: Role) => string, free: ReadonlySet<string>, flavor?: string) {
    this.flavor = flavor;
    this.#demand = demand;
    this.#flavorOf = flavorOf;
    this.#free = free;
  }

  get spec(): DemandSpec {
    return this.#demand.spec;
  }

  get graceMs(): number {
    return this.#demand.graceMs;
  }

  get entitled(): boolean {
    return this.#demand.entitled;
  }

  get verdict(): Verdict | undefined {
    return this.#demand.verdict;
  }

  get amounts(): Amounts {
    const { amounts, whole } = this.#demand;
    this.#amounts ??=
      this.flavor === undefined
        ? {
            ...sumAmounts(
              whole.roles.map(({ role, pods }) => withFlavor(mostAmountsOf(pods), this.#flavorOf(role))),
            ),
            ...amounts,
          }
        : withFlavor(amounts, this.flavor);
    return this.#amounts;
  }

  clearUntil(start: number): number {
    return this.#demand.clearUntil(start);
  }

  accepts(role: Role, { flavor }: Node): boolean {
    return (
      role.nodeRules.pool !== undefined ||
      flavor === this.#flavorOf(role) ||
      (flavor === NO_FLAVOR && this.#free.has(role.key))
    );
  }
}
