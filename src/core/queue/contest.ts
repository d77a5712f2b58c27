import { ensure, groupBy, largest, sum } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import { type Role, withoutPodRules } from "../model/specs.ts";
import type { Node } from "../timeline/booking.ts";
import type { Room } from "../timeline/room.ts";
import type { Timeline } from "../timeline/timeline.ts";

/** What has been worked out is dropped after this many passes, so that it does not pile up as roles come and go. */
const MOST_PASSES = 256;

/** Some nodes that no blocked demand so far could use. */
export class Uncontested {
  readonly nodes: readonly Node[];
  readonly #lasting: Room;
  /** Both by the role's key. */
  readonly #room = new Map<string, number>();
  readonly #without = new Map<string, Uncontested>();
  /** By a demand's shape. */
  readonly #holds = new Map<string, boolean>();
  #set: ReadonlySet<Node> | undefined;

  constructor(nodes: readonly Node[], lasting: Room) {
    this.nodes = nodes;
    this.#lasting = lasting;
  }

  get set(): ReadonlySet<Node> {
    this.#set ??= new Set(this.nodes);
    return this.#set;
  }

  /** How many pods of the role they could hold, or those of them that share one value of a label. */
  roomFor(role: Role, within?: string): number {
    const key = (within ?? "") + withoutPodRules(role).key;
    return this.#room.get(key) ?? ensure(this.#room, key, () => this.#count(role, within));
  }

  /** Whether they could hold a demand, which `test` is asked once for its shape. */
  holds({ shape }: Demand, test: (nodes: readonly Node[]) => boolean): boolean {
    return ensure(this.#holds, shape, () => test(this.nodes));
  }

  /** Those that the role cannot use either. */
  without(role: Role): Uncontested {
    if (this.roomFor(role) === 0) return this;
    return ensure(this.#without, withoutPodRules(role).key, () => {
      const census = this.#lasting.census(role);
      const nodes = this.nodes.filter((node) => node.spec && census.on(node) === 0);
      // Many roles leave the same nodes, and what each demand has found out about those is to be kept.
      const isSame = (other: Uncontested): boolean =>
        other.nodes.length === nodes.length && other.nodes.every((node, i) => node === nodes[i]);
      return [...this.#without.values()].find(isSame) ?? new Uncontested(nodes, this.#lasting);
    });
  }

  #count(role: Role, within: string | undefined): number {
    const census = this.#lasting.census(role);
    const domains =
      within && !role.nodeRules.pool
        ? groupBy(this.nodes, (node) => node.domain(within)).values()
        : [this.nodes];
    return largest(domains, (nodes) => sum(nodes, (node) => census.on(node))) ?? 0;
  }
}

/** Which demands compete for which nodes. That changes only with the nodes and the pods that never end. */
export class Contest {
  readonly #timeline: Timeline;
  readonly #sharesNodes = new Map<string, boolean>();
  #everywhere: Uncontested | undefined;
  #version = -1;
  #passes = 0;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** All nodes, for a pass in which nobody is blocked yet. */
  begin(): Uncontested {
    const { graph, lasting } = this.#timeline;
    if (
      !this.#everywhere ||
      this.#version !== lasting.changes.version ||
      ++this.#passes % MOST_PASSES === 0
    ) {
      this.#everywhere = new Uncontested(graph.nodes, lasting);
      this.#sharesNodes.clear();
      this.#version = lasting.changes.version;
    }
    return this.#everywhere;
  }

  /** The roles whose nodes and pools a demand competes for. A launcher that fits beside its workers needs no others. */
  rolesOf({ roles }: Demand): Role[] {
    const { graph, lasting } = this.#timeline;
    if (roles.length === 1) return roles.map(({ role }) => role);
    const weightOf = ({ role, pods }: Demand["roles"][number]): number =>
      role.nodeRules.pool ? 0 : graph.share(role) * pods.length;
    const [main, ...others] = roles.toSorted((a, b) => weightOf(b) - weightOf(a)).map(({ role }) => role);
    if (!main) return [];
    const fitsBeside = (other: Role): boolean =>
      ensure(this.#sharesNodes, withoutPodRules(main).key + withoutPodRules(other).key, () => {
        const [theirs, own] = [lasting.census(main), lasting.census(other)];
        return graph.nodes.some((node) => theirs.on(node) > 0 && own.on(node) > 0);
      });
    return [main, ...others.filter((other) => !fitsBeside(other))];
  }
}
