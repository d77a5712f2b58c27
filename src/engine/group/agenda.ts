import { Heap } from "../../core/base/heap.ts";
import type { Group } from "./group.ts";

/** The groups that need looking at, now or at a set time. */
export class Agenda {
  readonly #due = new Set<Group>();
  readonly #alarms = new Heap<{ at: number; group: Group }>((a, b) => a.at - b.at || a.group.id - b.group.id);
  /** Each group's earliest alarm. Looking at a group sets its later ones again. */
  readonly #next = new WeakMap<Group, number>();

  get nextAt(): number {
    return this.#alarms.peek()?.at ?? Infinity;
  }

  add(group: Group): void {
    this.#due.add(group);
  }

  /** Groups that are completed by the same batch of events must get their places in the order of those events. */
  addLast(group: Group): void {
    this.#due.delete(group);
    this.#due.add(group);
  }

  addAt(group: Group, at: number): void {
    if (at >= (this.#next.get(group) ?? Infinity)) return;
    this.#next.set(group, at);
    this.#alarms.push({ at, group });
  }

  /** For a group whose review has failed, and may have asked for another at once. */
  postpone(group: Group, until: number): void {
    this.#due.delete(group);
    this.addAt(group, until);
  }

  /** Includes groups that are added on the way. */
  *take(now: number): Generator<Group> {
    for (let alarm = this.#alarms.peek(); alarm && alarm.at <= now; alarm = this.#alarms.peek()) {
      const { at, group } = alarm;
      this.#alarms.pop();
      if (this.#next.get(group) === at) this.#next.delete(group);
      this.#due.add(group);
    }
    for (const group of this.#due) {
      this.#due.delete(group);
      yield group;
    }
  }
}
