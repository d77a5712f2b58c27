import type { Pod } from "../model/specs.ts";
import type { Rule } from "../rules/rule.ts";
import type { Assignment, Node, Placement } from "../timeline/booking.ts";
import type { Census } from "../timeline/census.ts";
import { podsIn, type View } from "../timeline/view.ts";
import { type NodePolicy, POLICY_RANGE } from "./node-policy.ts";
import type { Waste } from "./waste.ts";

/** A gang's pods of one role, and the nodes that might take them. */
export interface Part {
  readonly pods: readonly Pod[];
  /** Of the present room. */
  readonly census: Census;
  /** All pass the role's node rules. */
  readonly nodes: readonly Node[];
}

export interface Preferences {
  readonly policy: NodePolicy;
  readonly avoid: ReadonlySet<string> | undefined;
  readonly waste?: Waste;
  /** The names of all nodes that could be taken, best first. It stands in for the role's own preferences. */
  readonly order?: readonly string[];
}

const AVOIDED_COST = 1e12;
const DEVICE_WEIGHT = 8;

/** A placement in the making. It books nothing, and can be taken back step by step. */
export class Draft {
  readonly rules: readonly Rule[];
  /** No rule looks further than a pod's own node. */
  readonly local: boolean;
  /** Nodes by the rule that refused them, for the last pod that found none. */
  refusals: ReadonlyMap<string, number> | undefined;
  readonly #view: View;
  readonly #preferences: Preferences;
  readonly #steps: { assignment: Assignment; part: Part }[] = [];
  /** By node, then resource. */
  readonly #taken = new Map<Node, number[]>();

  constructor(view: View, rules: readonly Rule[], preferences: Preferences) {
    this.#view = view;
    this.rules = rules;
    this.local = rules.every(({ local }) => local);
    this.#preferences = preferences;
  }

  get placement(): Placement {
    return this.#steps.map((step) => step.assignment);
  }

  /** Every pod that was placed on trust has the company that it needs. */
  get sound(): boolean {
    return !this.rules.some((rule) => rule.unmet?.());
  }

  free(node: Node, resource: number): number {
    const taken = this.#steps.length > 0 ? (this.#taken.get(node)?.[resource] ?? 0) : 0;
    return this.#view.free(node, resource) - taken;
  }

  /** How many more of the part's pods the node has room for. */
  room({ census }: Part, node: Node): number {
    return podsIn(this, node, census.needs);
  }

  /** The cost of one more of the part's pods on the node, pod rules aside. Infinite if there is no room. */
  cost({ census, pods }: Part, node: Node): number {
    let count = Infinity;
    let fullness = 0;
    let weights = 0;
    let idleDevices = node.devices;
    for (const { name, resource, amount, device } of census.needs) {
      const free = this.free(node, resource);
      if (free < amount) return Infinity;
      count = Math.min(count, Math.floor(free / amount));
      const weight = device ? DEVICE_WEIGHT : name === "pods" ? 0.01 : 1;
      fullness += weight * (1 - (free - amount) / node.capacity[resource]!);
      weights += weight;
      if (device) idleDevices--;
    }
    // A start fills the gaps in front of reservations; a reservation that is sure leaves alone what is free now.
    const { immediate, guessed = false } = this.#view;
    const awkward = immediate ? node.reservations === 0 : count <= census.on(node) !== guessed;
    const { policy, avoid, waste, order } = this.#preferences;
    const { costs } = census.filter;
    const soft = order ? order.indexOf(node.name) : node.slot < costs.length ? costs[node.slot]! : 0;
    const avoided = avoid?.has(node.name) ? AVOIDED_COST : 0;
    const wasted = waste && policy.frugal && pods[0] ? waste.onNode(pods[0].role, node) : undefined;
    return avoided + soft * POLICY_RANGE + policy.cost(fullness / weights, idleDevices, awkward, wasted);
  }

  /** @param devices those that the pod had, and would rather keep */
  place(part: Part, pod: Pod, node: Node, devices?: Assignment["devices"]): Assignment {
    const assignment: Assignment = { pod, node, volumes: undefined, devices };
    this.#take(part, node, 1);
    this.#steps.push({ assignment, part });
    for (const rule of this.rules) rule.count(assignment, 1);
    this.#preferences.waste?.count(assignment, 1);
    return assignment;
  }

  undo(): void {
    const { assignment, part } = this.#steps.pop()!;
    this.#take(part, assignment.node, -1);
    for (const rule of this.rules) rule.count(assignment, -1);
    this.#preferences.waste?.count(assignment, -1);
  }

  clear(): void {
    while (this.#steps.length > 0) this.undo();
  }

  /** Takes back whatever a failed attempt has placed, and leaves what was there before it. */
  allOrNothing(attempt: () => boolean): boolean {
    const before = this.#steps.length;
    if (attempt()) return true;
    while (this.#steps.length > before) this.undo();
    return false;
  }

  #take({ census }: Part, node: Node, sign: 1 | -1): void {
    const taken = this.#taken.get(node) ?? [];
    for (const { resource, amount } of census.needs) taken[resource] = (taken[resource] ?? 0) + sign * amount;
    this.#taken.set(node, taken);
  }
}
