import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { ensure, SetMap } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import { attachedTo } from "../core/devices/attached.ts";
import type { Amounts } from "../core/model/amounts.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import type { PlannedBooking, PlannedNode } from "../engine/ports/capacity.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import { extendedNames } from "../kube/devices/classes.ts";
import { inSlices, mapInSlices } from "../runtime/time-slices.ts";
import { allows, type Permission } from "./access.ts";
import { Plan } from "./capacity-schemas.ts";
import { publicId } from "./group-lookup.ts";
import { NamespaceQuery } from "./schemas.ts";
import type { Sources } from "./sources.ts";

type OwnerKind = Plan["owners"][number][2];

const GET = {
  operationId: "getPlan",
  summary: "Lists every node and pool, with what is booked on it and until when",
  description:
    "It needs `get` on `capacity`. The plan covers the whole cluster, and `namespace` says only where the permission is looked for.",
  querystring: NamespaceQuery,
  response: { 200: Plan, ...PROBLEMS },
};

export const planRoutes: FastifyPluginAsyncZod<Sources> = async (app, { capacity, lookup, access }) => {
  app.get("/plan", { schema: GET }, async ({ headers, query }) => {
    await access.check(headers, { verb: "get", resource: "capacity", namespace: query.namespace });
    const nodes = await capacity.plan();
    const now = Date.now();
    const listable = await listableIn(nodes, query.namespace, (wanted) => allows(access, headers, wanted));
    return { ...(await presentPlan(nodes, listable, now)), classes: extendedNames(lookup()) };
  });
};

/**
 * For each kind of owner, the namespaces in which the viewer may list it.
 * @param only spares a review for each other namespace, where the viewer may not list them all
 */
async function listableIn(
  nodes: readonly PlannedNode[],
  only: string | undefined,
  may: (permission: Permission) => Promise<boolean>,
): Promise<SetMap<OwnerKind, string>> {
  const [present, listable] = [new SetMap<OwnerKind, string>(), new SetMap<OwnerKind, string>()];
  await inSlices(nodes, ({ bookings }) => {
    for (const it of bookings) present.add(ownerKind(it), it.namespace);
  });
  for (const kind of present.keys()) {
    const permission = { verb: "list", resource: `${kind}s` } as const;
    const everywhere = await may(permission);
    const reviews = Array.from(present.get(kind), async (namespace) => {
      if (
        everywhere ||
        (namespace !== "" && (only ?? namespace) === namespace && (await may({ ...permission, namespace })))
      )
        listable.add(kind, namespace);
    });
    await Promise.all(reviews);
  }
  return listable;
}

async function presentPlan(
  nodes: readonly PlannedNode[],
  listable: SetMap<OwnerKind, string>,
  now: number,
): Promise<Omit<Plan, "classes">> {
  const amounts = new Table<Plan["amounts"][number]>();
  const owners = new Table<[Plan["owners"][number], groupId?: number]>();
  // Most bookings share their role's one object, which spares working out its key.
  const seen = new Map<Amounts, number>();
  const amountsAt = (some: Amounts): number =>
    ensure(seen, some, () => amounts.indexOf(some.cpu ? { ...some, cpu: some.cpu / 1000 } : some));
  const ownerAt = (booking: PlannedBooking): number | null => {
    const { namespace, name, groupId } = booking;
    const kind = ownerKind(booking);
    if (!listable.get(kind).has(namespace)) return null;
    return owners.indexOf([[namespace, name, kind], kind === "group" ? groupId : undefined]);
  };
  const seconds = (at: number): number => Math.round((at - now) / SECOND);
  return {
    at: time(now),
    nodes: await mapInSlices(nodes, ({ spec, flavor, bookings }) => ({
      name: spec.name,
      flavor,
      state: stateOf(spec),
      capacity: amountsAt(spec.capacity),
      models: modelsOf(spec),
      bookings: bookings.map((booking) => {
        const { kind, pods, requests, start, end, assumed } = booking;
        const until = end === Infinity ? null : seconds(end);
        return [kind, ownerAt(booking), pods, amountsAt(requests), seconds(start), until, assumed];
      }),
    })),
    amounts: amounts.rows,
    owners: owners.rows.map(([owner]) => owner),
    runs: owners.rows.map(([, id]) => (id === undefined ? null : publicId(id))),
    attached: attachedTo(nodes.map(({ spec }) => spec)).map((some) => ({ ...some, nodes: [...some.nodes] })),
  };
}

function ownerKind({ kind, groupId, pods }: PlannedBooking): OwnerKind {
  if (kind === "hold" || kind === "maintenance") return kind;
  if (pods === 0) return "resourceclaim";
  return groupId === undefined ? "pod" : "group";
}

/** As in NVIDIA's `nvidia.com/gpu.product` and AMD's `amd.com/gpu.product-name`. */
function modelsOf({ capacity, labels }: NodeSpec): Record<string, string> | undefined {
  const models = Object.keys(capacity).flatMap((resource) => {
    const model = labels[`${resource}.product`] ?? labels[`${resource}.product-name`];
    return model ? [[resource, model]] : [];
  });
  return models.length > 0 ? Object.fromEntries(models) : undefined;
}

function stateOf({ down, cordoned, excluded }: NodeSpec): Plan["nodes"][number]["state"] {
  if (down) return "down";
  if (cordoned) return "cordoned";
  return excluded ? "excluded" : "ready";
}

/** Holds each distinct value once. */
class Table<T> {
  readonly rows: T[] = [];
  readonly #indexes = new Map<string, number>();

  indexOf(row: T): number {
    return ensure(this.#indexes, JSON.stringify(row), () => this.rows.push(row) - 1);
  }
}
