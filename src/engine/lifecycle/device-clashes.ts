import { Usage } from "../../core/devices/usage.ts";
import type { ClaimAllocation, Inventory } from "../../core/model/devices.ts";
import type { Group } from "../group/group.ts";
import { hasPlacement, isBound, isPlaced, type PlacedMember } from "../group/member.ts";
import type { ResourceClaim } from "../ports/cluster.ts";
import type { State } from "../state/state.ts";
import { contain } from "./faults.ts";
import { repair } from "./repair.ts";

// The API server lets anybody allocate a device twice. Berth yields: before binding if it can, and otherwise by moving.

/** Some allocated claims, and what they take between them. Thousands can share one device, so that is added up once. */
export class Rivals {
  readonly #claims: ReadonlySet<ResourceClaim>;
  readonly #usage = new Usage();

  constructor(claims: readonly ResourceClaim[]) {
    this.#claims = new Set(claims);
    for (const claim of claims) this.#count(claim, 1);
  }

  /** Names a device of the allocation that all but its own claim leave too little of, if there is one. */
  clashWith(
    { devices }: Pick<ClaimAllocation, "devices">,
    own: ResourceClaim | undefined,
    inventory: Inventory | undefined,
  ): string | undefined {
    this.#count(own, -1);
    const refused = this.#usage.firstRefused(devices, inventory);
    this.#count(own, 1);
    // Devices that would not fit by themselves have shrunk, which is no rival's doing.
    const clashes = refused && !new Usage().firstRefused(devices, inventory);
    return clashes ? `another claim has device ${refused.id}` : undefined;
  }

  #count(claim: ResourceClaim | undefined, sign: 1 | -1): void {
    if (!claim || !this.#claims.has(claim)) return;
    for (const device of claim.allocation?.devices ?? []) this.#usage.add(device, sign);
  }
}

/** Looks to the members whose devices some changed claims may have taken. */
export function settleClashes(state: State, changed: readonly ResourceClaim[]): void {
  const { resourceClaims, groups, timeline, agenda } = state;
  const devices = changed.flatMap((claim) =>
    claim.allocation && resourceClaims.isContested(claim.allocation, claim) ? claim.allocation.devices : [],
  );
  const contested = resourceClaims.competingFor(devices);
  const rivals = new Rivals(contested);
  for (const claim of contested) {
    for (const { group, member } of claim.users.flatMap((uid) => groups.find(uid) ?? [])) {
      if (!hasPlacement(member)) continue;
      const inventory = timeline.graph.find(member.placement.node)?.inventory;
      if (!rivals.clashWith(claim.allocation, claim, inventory)) continue;
      agenda.add(group);
      if (isPlaced(member) && isBound(member))
        contain(state, group, () => yieldToRival(state, group, member));
    }
  }
}

/** A claim whose pods are all on their way out, or have yet to be bound, is no reason to stop one that runs. */
function yieldToRival(state: State, group: Group, member: PlacedMember): void {
  const { resourceClaims, allocations, groups, timeline } = state;
  const { pod, placement } = member;
  const uses = (uid: string): boolean =>
    allocations.get(uid)?.leaving === false &&
    (groups.find(uid)?.member.placement?.step ?? "bound") === "bound";
  const inventory = timeline.graph.find(placement.node)?.inventory;
  for (const own of resourceClaims.reservedFor(pod.uid)) {
    const inUse = resourceClaims
      .competingFor(own.allocation.devices)
      .filter(({ users }) => users.length === 0 || users.some(uses));
    const clash = new Rivals(inUse).clashWith(own.allocation, own, inventory);
    if (!clash) continue;
    const message = `Pod ${pod.name} on ${placement.node} must move, as ${clash}.`;
    repair(state, group, [member], { reason: "DeviceClash", message });
    return;
  }
}
