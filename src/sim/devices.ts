import { groupBy } from "../core/base/collections.ts";
import { partOf } from "../core/devices/share.ts";
import type { Amounts } from "../core/model/amounts.ts";
import { sumAmounts } from "../core/model/amounts.ts";
import type { Device, DeviceClaim, DeviceRequest, Inventory } from "../core/model/devices.ts";
import { makeRole, type NodeSpec, type Role } from "../core/model/specs.ts";

/** Some devices of one class, in a pool of that name. */
export function devicesIn(
  pool: string,
  className: string,
  count: number,
  traitsOf: (index: number) => Partial<Device> = () => ({}),
): Device[] {
  const driver = "example.com";
  return Array.from({ length: count }, (_, i) => ({
    id: `${driver}/${pool}/${className.replace(/.*\//, "")}-${i}`,
    driver,
    classes: [className],
    attributes: {},
    capacity: {},
    ...traitsOf(i),
  }));
}

export function withInventory(node: NodeSpec, inventory: Inventory): NodeSpec {
  const byClass = groupBy(
    inventory.devices.flatMap(({ classes }) => classes),
    (name) => name,
  );
  const counts = Object.fromEntries(Array.from(byClass, ([name, { length }]) => [name, length]));
  return { ...node, inventory, capacity: { ...node.capacity, ...counts } };
}

/** A claim for whole devices, with no alternatives. */
export function claimFor(
  name: string,
  requests: readonly (DeviceRequest & { count: number })[],
): DeviceClaim {
  const least = sumAmounts(
    requests.map((request) => ({ [request.class]: request.admin ? 0 : request.count })),
  );
  return { name, requests: requests.map((request) => [request]), least, most: least };
}

/** A claim for a share of one device, on nodes whose devices all have this capacity. */
export function claimForShare(
  name: string,
  className: string,
  device: Pick<Device, "capacity">,
  share: Amounts,
): DeviceClaim {
  const least = { [className]: partOf(device, share) };
  return { name, requests: [[{ name, class: className, count: 1, capacity: share }]], least, most: least };
}

export function withClaims({ key, nodeRulesKey, ...role }: Role, ...claims: DeviceClaim[]): Role {
  return makeRole({
    ...role,
    claims,
    requests: sumAmounts([role.requests, ...claims.map(({ least }) => least)]),
  });
}
