import { Heap } from "../../core/base/heap.ts";
import type { Group } from "./group.ts";

/** The groups that need looking at, now or at a set time. */
export class Agenda {
  readonly #due = new Set<Group>();
  /** They name their groups by id, since one can be weeks off and must not keep a group that has ended in memory. */
  readonly #alarms = new Heap<{ at: number; id: number }>((a, b) => a.at - b.at || a.id - b.id);
  /** Each group's earliest alarm. Looking at a group sets its later ones again. */
  readonly #next = new WeakMap<Group, number>();
  readonly #find: (id: number) => Group | undefined;

  constructor(find: (id: number) => Group | undefined) {
    this.#find = find;
  }

  get nextAt(): number {
    for (let alarm = this.#alarms.peek(); alarm && !this.#find(alarm.id); alarm = this.#alarms.peek())
      this.#alarms.pop();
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
    this.#alarms.push({ at, id: group.id });
  }

  /** For a group whose review has failed, and may have asked for another at once. */
  postpone(group: Group, until: number): void {
    this.#due.delete(group);
    this.addAt(group, until);
  }

  /** Includes groups that are added on the way. */
  *take(now: number): Generator<Group> {
    for (let alarm = this.#alarms.peek(); alarm && alarm.at <= now; alarm = this.#alarms.peek()) {
      const group = this.#find(alarm.id);
      this.#alarms.pop();
      if (group && this.#next.get(group) === alarm.at) this.#next.delete(group);
      if (group) this.#due.add(group);
    }
    for (const group of this.#due) {
      this.#due.delete(group);
      yield group;
    }
  }
}
