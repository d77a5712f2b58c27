import { SetMap } from "../../core/base/collections.ts";

/** An object's controller, by its UID; or a workload that one of its labels names, by that one's `alias`. */
export type Parent = { readonly uid: string } | { readonly alias: string };

export interface TreeNode {
  readonly uid: string;
  /** Set if labels can name it. */
  readonly alias: string | undefined;
  readonly parent: Parent | undefined;
}

/** Which objects have made which. A child can be seen before its parent, and can outlive it. */
export class OwnerTree<N extends TreeNode> {
  readonly #nodes = new Map<string, N>();
  readonly #byAlias = new Map<string, N>();
  /** UIDs, by their parent's UID or alias. */
  readonly #children = new SetMap<string, string>();
  /** UIDs of controllers that cannot be read, so that the objects which they made stand for themselves. */
  readonly #unreadable = new Set<string>();

  get(uid: string): N | undefined {
    return this.#nodes.get(uid);
  }

  put(node: N): void {
    const { uid, alias, parent } = node;
    const before = this.#nodes.get(uid)?.parent;
    if (before && keyOf(before) !== (parent && keyOf(parent))) this.#children.delete(keyOf(before), uid);
    if (parent) this.#children.add(keyOf(parent), uid);
    if (alias) this.#byAlias.set(alias, node);
    this.#nodes.set(uid, node);
    this.#unreadable.delete(uid);
  }

  remove(uid: string): void {
    const { alias, parent } = this.#nodes.get(uid) ?? {};
    if (parent) this.#children.delete(keyOf(parent), uid);
    if (alias && this.#byAlias.get(alias)?.uid === uid) this.#byAlias.delete(alias);
    this.#nodes.delete(uid);
    this.#unreadable.delete(uid);
  }

  markUnreadable(uid: string): void {
    this.#unreadable.add(uid);
  }

  /** A controller is waited for until it proves unreadable. A workload that a label names may not exist at all. */
  isRoot({ parent }: N): boolean {
    if (!parent) return true;
    return "uid" in parent ? this.#unreadable.has(parent.uid) : !this.#byAlias.has(parent.alias);
  }

  childrenOf({ uid, alias }: { readonly uid: string; readonly alias?: string }): N[] {
    const uids = [...this.#children.get(uid), ...(alias ? this.#children.get(alias) : [])];
    return uids.flatMap((child) => this.#nodes.get(child) ?? []);
  }

  /** Its parent first. Owner references can be written in a circle. */
  ancestorsOf(node: N): N[] {
    const above = new Set<N>();
    for (let some = this.#parentOf(node); some && !above.has(some); some = this.#parentOf(some))
      above.add(some);
    return [...above];
  }

  #parentOf({ parent }: N): N | undefined {
    return parent && ("uid" in parent ? this.#nodes.get(parent.uid) : this.#byAlias.get(parent.alias));
  }
}

function keyOf(parent: Parent): string {
  return "uid" in parent ? parent.uid : parent.alias;
}
