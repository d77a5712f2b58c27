import type { V1Node, V1Pod } from "@kubernetes/client-node";

// Judges what the API server holds. It imports nothing of Berth's, so that the two cannot share a mistake.

type Amounts = Record<string, number>;

const SUFFIXES: Amounts = {
  m: 1,
  "": 1e3,
  k: 1e6,
  Ki: 1e3 * 2 ** 10,
  Mi: 1e3 * 2 ** 20,
  Gi: 1e3 * 2 ** 30,
  Ti: 1e3 * 2 ** 40,
};

export interface Audit {
  /** Nodes that hold more than they have. */
  readonly overbooked: string[];
  /** Waiting pods with no reason or no message. */
  readonly unexplained: string[];
  /** Waiting pods that could start now and leave every reservation whole. */
  readonly overlooked: string[];
}

/**
 * Berth does not publish where it has reserved room. But a reservation is for one pod here, so it lies on one node,
 * which could hold that pod if it were empty. A pod that fits on more nodes than the reservations can cover, or on one
 * that none of them can use, has been overlooked.
 *
 * @param reserved the names of the waiting pods that have a reservation
 */
export function audit(
  nodes: readonly V1Node[],
  pods: readonly V1Pod[],
  reserved: ReadonlySet<string>,
): Audit {
  const rooms = new Map(nodes.map((node) => [nameOf(node), { node, free: capacityOf(node) }]));
  for (const pod of pods) {
    const { free } = rooms.get(pod.spec!.nodeName ?? "") ?? {};
    if (free)
      for (const [name, amount] of Object.entries(requestsOf(pod))) free[name] = (free[name] ?? 0) - amount;
  }
  const waiting = pods.filter(({ spec }) => !spec!.nodeName);
  const promised = waiting.filter((pod) => reserved.has(nameOf(pod)));

  const isOverlooked = (pod: V1Pod): boolean => {
    const requests = requestsOf(pod);
    const open = [...rooms.values()].filter(({ node, free }) => fits(requests, free) && accepts(pod, node));
    const others = promised.filter((other) => other !== pod);
    const reservable = (node: V1Node) =>
      others.some((other) => fits(requestsOf(other), capacityOf(node)) && accepts(other, node));
    return open.length > others.length || open.some(({ node }) => !reservable(node));
  };
  return {
    overbooked: [...rooms]
      .filter(([, { free }]) => Object.values(free).some((left) => left < 0))
      .map(([name]) => name),
    unexplained: waiting.filter((pod) => !reasonOf(pod)).map(nameOf),
    overlooked: waiting.filter(isOverlooked).map(nameOf),
  };
}

export function reasonOf({ status }: V1Pod): string | undefined {
  const condition = status?.conditions?.find(
    ({ type, status }) => type === "PodScheduled" && status === "False",
  );
  return condition?.message ? condition.reason : undefined;
}

const nameOf = ({ metadata }: V1Node | V1Pod): string => metadata!.name!;

const capacityOf = ({ status }: V1Node): Amounts => amounts(status!.allocatable);

/** The trace's pods have one container. */
const requestsOf = ({ spec }: V1Pod): Amounts =>
  amounts({ ...spec!.containers[0]!.resources?.requests, pods: "1" });

function fits(requests: Amounts, room: Amounts): boolean {
  return Object.entries(requests).every(([name, amount]) => amount <= (room[name] ?? 0));
}

/** The trace's pods have at most one rule, which is `In`. */
function accepts({ spec }: V1Pod, { metadata }: V1Node): boolean {
  const required = spec!.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const rule = required?.nodeSelectorTerms[0]?.matchExpressions?.[0];
  return !rule || rule.values!.includes(metadata!.labels?.[rule.key] ?? "");
}

/** In thousandths. */
function amounts(list: Record<string, string> = {}): Amounts {
  const read = (text: string): number => {
    const [, digits, suffix = "?"] = /^(\d+)(\D*)$/.exec(text) ?? [];
    if (!SUFFIXES[suffix]) throw new Error(`the audit cannot read the quantity "${text}"`);
    return Number(digits) * SUFFIXES[suffix];
  };
  return Object.fromEntries(Object.entries(list).map(([name, text]) => [name, read(text)]));
}
