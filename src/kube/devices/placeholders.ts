import { ensure } from "../../core/base/collections.ts";
import type { AnySource, Catalog, Lookup, OwnerWatcher, Reader } from "../cache/catalog.ts";
import type { Metadata } from "../objects/wire.ts";
import { RESOURCE_CLAIMS } from "./claim-feed.ts";
import { CLASS_MODELS, MOST_ON_A_NODE } from "./class-summary.ts";
import { DEVICE_CLASSES } from "./classes.ts";
import { CLAIM_TEMPLATES } from "./pod-devices.ts";

const FOLLOWED = new Set<AnySource>([
  CLAIM_TEMPLATES,
  RESOURCE_CLAIMS,
  DEVICE_CLASSES,
  CLASS_MODELS,
  MOST_ON_A_NODE,
]);

/**
 * Has a workload read again when what its placeholders' claims were read from changes. A claim template often comes
 * after the workload that names it, and room that was kept without it would have no devices.
 */
export class ClaimFollower implements OwnerWatcher {
  /** For reading templates. */
  readonly lookup: Lookup = {
    get: (source, namespace, name) => this.#lookupFor(source).get(source, namespace, name),
    all: (source, shelf) => this.#lookupFor(source).all(source, shelf),
    owner: (namespace, reference) => this.#catalog.glance.owner(namespace, reference),
  };
  readonly #workloads: OwnerWatcher;
  readonly #catalog: Catalog;
  /** By UID. Only workloads whose placeholders have claims are kept. */
  readonly #readers = new Map<string, Reader>();
  #noting: Lookup | undefined;

  constructor(workloads: OwnerWatcher, catalog: Catalog) {
    this.#workloads = workloads;
    this.#catalog = catalog;
  }

  put(kind: string, object: { metadata: Metadata }): void {
    const { uid } = object.metadata;
    const reread = (): void => this.put(kind, object);
    const reader = ensure(this.#readers, uid, () => ({ reread }));
    reader.reread = reread;
    try {
      const { dependent } = this.#catalog.read(reader, (lookup) => {
        this.#noting = lookup;
        this.#workloads.put(kind, object);
      });
      if (!dependent) this.#readers.delete(uid);
    } finally {
      this.#noting = undefined;
    }
  }

  remove(uid: string): void {
    const reader = this.#readers.get(uid);
    this.#readers.delete(uid);
    if (reader) this.#catalog.forget(reader);
    this.#workloads.remove(uid);
  }

  unreadable(uid: string): void {
    this.#workloads.unreadable(uid);
  }

  #lookupFor(source: AnySource): Lookup {
    return (FOLLOWED.has(source) && this.#noting) || this.#catalog.glance;
  }
}
