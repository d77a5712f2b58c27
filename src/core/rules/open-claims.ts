import { groupBy, sum } from "../base/collections.ts";
import { matchesAll } from "../model/node-terms.ts";
import type { NodeSpec, OpenClaim, Pod, Store } from "../model/specs.ts";
import type { Assignment, Node } from "../timeline/booking.ts";
import { allowIf, type Outline, type RuleMaker } from "./rule.ts";

interface Settlement {
  readonly by: Assignment;
  readonly volume: string | undefined;
}

type Draws = NonNullable<OpenClaim["draws"]>;

interface Draw {
  readonly store: string;
  readonly bytes: number;
}

interface Choice {
  readonly volumes: Assignment["volumes"];
  readonly draws: readonly Draw[];
}

/** Finds a volume for each `WaitForFirstConsumer` claim, and gives no volume or free storage to two claims. */
export const openClaims: RuleMaker = ({ pods, timeline: { neighbours } }) => {
  if (!pods.some((pod) => pod.volumes?.open.length)) return undefined;
  /** By claim: the pod that chose for it. Others that share the claim follow that choice. */
  const settled = new Map<string, Settlement>();
  const taken = new Set<string | undefined>();
  const record = (assignment: Assignment): void => {
    for (const [key, volume] of assignment.volumes ?? []) {
      if (!settled.has(key)) settled.set(key, { by: assignment, volume });
      taken.add(volume);
    }
  };
  // A volume is not given back when its pod ends, so these count whatever the view.
  for (const key of neighbours.claims.keys()) {
    for (const booking of neighbours.claims.get(key)) if (booking.cause !== "replacement") record(booking);
  }

  /** What each of the gang's placed pods takes from the stores. */
  const drawn: (readonly Draw[])[] = [];
  const used = new Map<string, number>();
  /** As in kube-scheduler, the first volume is made if the driver says that one so large can be. */
  const storeFor = ({ bytes, stores }: Draws, spec: NodeSpec, own: readonly Draw[]): Store | undefined =>
    stores.find(({ name, bytes: free, reach }) => {
      const before = (used.get(name) ?? 0) + sum(own, (draw) => (draw.store === name ? draw.bytes : 0));
      return (before === 0 || before + bytes <= free) && matchesAll(reach, spec);
    });

  const choose = (pod: Pod, node: Node): Choice | undefined => {
    const { spec } = node;
    const volumes = new Map<string, string | undefined>();
    const draws: Draw[] = [];
    for (const claim of claimsOf(pod)) {
      const first = settled.get(claim.key);
      if (!spec || (first && !reaches(claim, first, spec))) return undefined;
      const own = [...volumes.values()];
      const isFree = (name: string): boolean => !taken.has(name) && !own.includes(name);
      const volume = first
        ? first.volume
        : claim.volumes.find(({ name, reach }) => isFree(name) && matchesAll(reach, spec))?.name;
      volumes.set(claim.key, volume);
      if (first || volume) continue;
      if (!claim.provision || !matchesAll(claim.provision, spec)) return undefined;
      if (!claim.draws) continue;
      const store = storeFor(claim.draws, spec, draws);
      if (!store) return undefined;
      draws.push({ store: store.name, bytes: claim.draws.bytes });
    }
    return { volumes, draws };
  };
  const charge = (draws: readonly Draw[], sign: 1 | -1): void => {
    for (const { store, bytes } of draws) used.set(store, (used.get(store) ?? 0) + sign * bytes);
  };

  return {
    name: "no-volume",
    judge: (pod) => (node) => allowIf(choose(pod, node) !== undefined),
    count(assignment, sign) {
      if (sign > 0) {
        const { volumes, draws = [] } = choose(assignment.pod, assignment.node) ?? {};
        assignment.volumes = volumes;
        record(assignment);
        drawn.push(draws);
        charge(draws, 1);
        return;
      }
      charge(drawn.pop() ?? [], -1);
      for (const [key, volume] of assignment.volumes ?? []) {
        if (settled.get(key)?.by !== assignment) continue;
        settled.delete(key);
        taken.delete(volume);
      }
    },
    outline: () => outlineOf(pods, (claim) => settled.has(claim.key), taken),
  };
};

function claimsOf(pod: Pod): readonly OpenClaim[] {
  return pod.volumes?.open ?? [];
}

function reaches(claim: OpenClaim, { by, volume }: Settlement, node: NodeSpec): boolean {
  if (by.node.name === node.name) return true;
  const existing = claim.volumes.find(({ name }) => name === volume);
  // Where a volume that is still to be made will reach is only known, and checked, once it exists.
  const reach = existing ? existing.reach : claim.provision;
  return claim.shareable && reach !== undefined && matchesAll(reach, node);
}

function outlineOf(
  pods: readonly Pod[],
  isSettled: (claim: OpenClaim) => boolean,
  taken: ReadonlySet<string | undefined>,
): Outline {
  const users = groupBy(pods.flatMap(claimsOf), ({ key }) => key);
  const claims = Array.from(users.values(), ([claim]) => claim).filter((claim) => !isSettled(claim));
  const isShared = ({ key }: OpenClaim): boolean => users.get(key)?.length !== 1;
  const needy = new Set(claims.filter((claim) => !claim.provision && !isShared(claim)));
  const offered = [...needy].flatMap(({ volumes }) => volumes.map(({ name }) => name));
  const spare = new Set(offered.filter((name) => !taken.has(name))).size;
  return {
    trait: (pod) => claimsOf(pod).map(({ key }) => key),
    // Whoever comes first has the first pick.
    ordered: true,
    caps: [
      {
        covers: (pod) => claimsOf(pod).some((claim) => needy.has(claim)),
        domain: () => "cluster",
        most: () => spare,
      },
    ],
    bonds: claims
      .filter((claim) => !claim.shareable && isShared(claim))
      .map(({ key }) => ({
        covers: (pod) => claimsOf(pod).some((claim) => claim.key === key),
        domain: (node) => node,
      })),
  };
}
