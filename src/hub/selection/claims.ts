import { sum } from "../../core/base/collections.ts";
import { type Amounts, classNamedBy, scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import type { DeviceClaim, DeviceRequest } from "../../core/model/devices.ts";
import { labelOf } from "../../core/model/labels.ts";
import type { RoleSpec } from "../../core/model/specs.ts";
import { amountsOf, type Report } from "./report.ts";

/** Stands for a part of a device that only its cluster can work out. It still takes a node that has the class. */
const SLIVER = 2 ** -10;

/** Each report's sets of nodes are read once, however many roles are asked about. */
const parsed = new WeakMap<object, { count: number; capacity: Amounts }[]>();

/** A role's claims as plain amounts of one cluster's classes. A report has no attributes, so selectors are left out. */
export function requestsOn({ classes, nodes = [] }: Report, { requests, claims }: RoleSpec): Amounts {
  if (!claims) return requests;
  const sets =
    parsed.get(nodes) ?? nodes.map(({ count, capacity }) => ({ count, capacity: amountsOf(capacity) }));
  parsed.set(nodes, sets);
  const optionOf = (claim: DeviceClaim, request: DeviceRequest) => {
    const resource = labelOf(classes, classNamedBy(request.class) ?? "") ?? request.class;
    const partial = claim.shared !== undefined || request.admin || request.capacity;
    const amount = (partial ? SLIVER : 1) * (request.count === "all" ? 1 : request.count);
    const pods = sum(sets, ({ count, capacity }) => count * Math.floor((capacity[resource] ?? 0) / amount));
    return { amounts: { [resource]: amount }, pods };
  };
  const chosen = claims.flatMap((claim) =>
    claim.requests.map((alternatives) => {
      const [roomiest] = alternatives.map((some) => optionOf(claim, some)).sort((a, b) => b.pods - a.pods);
      return roomiest?.amounts ?? {};
    }),
  );
  return sumAmounts([requests, ...claims.map(({ least }) => scaleAmounts(least, -1)), ...chosen]);
}
