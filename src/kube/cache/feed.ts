import type { Watcher } from "../client/watch.ts";
import type { Metadata } from "../objects/wire.ts";
import type { Catalog, Lookup, Reader } from "./catalog.ts";
import { isSame } from "./same.ts";

export interface Translator<Raw, Value> {
  /** Nothing for an object that is of no interest. */
  trim(object: Raw): Raw | undefined;
  translate(object: Raw, lookup: Lookup): Value;
  /** @param changed false if only the object's version has */
  put(value: Value, version: string, changed: boolean): void;
  remove(last: Value): void;
  /** It cannot wait for its owner to be fetched. */
  urgent?(value: Value): boolean;
}

interface Item<Raw, Value> extends Reader {
  /** Kept only while a change to some other object could change its value. */
  object: Raw | undefined;
  value: Value | undefined;
}

/** Turns one collection's objects into the engine's terms, and again whenever something that they refer to changes. */
export class Feed<Raw extends { metadata: Metadata }, Value extends object> implements Watcher<Raw> {
  readonly #items = new Map<string, Item<Raw, Value>>();
  readonly #catalog: Catalog;
  readonly #translator: Translator<Raw, Value>;

  constructor(catalog: Catalog, translator: Translator<Raw, Value>) {
    this.#catalog = catalog;
    this.#translator = translator;
  }

  put(whole: Raw): void {
    const object = this.#translator.trim(whole);
    if (!object) return;
    const item: Item<Raw, Value> = this.#items.get(object.metadata.uid) ?? {
      object,
      value: undefined,
      reread: () => item.object && this.#read(item, item.object),
    };
    this.#items.set(object.metadata.uid, item);
    this.#read(item, object);
  }

  remove(uid: string): void {
    const item = this.#items.get(uid);
    if (!item) return;
    this.#items.delete(uid);
    this.#catalog.forget(item);
    if (item.value) this.#translator.remove(item.value);
  }

  #read(item: Item<Raw, Value>, object: Raw): void {
    const translator = this.#translator;
    const { value, complete, dependent } = this.#catalog.read(item, (lookup) =>
      translator.translate(object, lookup),
    );
    item.object = dependent ? object : undefined;
    if (!complete && !translator.urgent?.(value)) return;
    const last = item.value;
    item.value = last ? reuse(last, value) : value;
    translator.put(item.value, object.metadata.resourceVersion, item.value !== last);
  }
}

/** The new value, made of the old one's parts wherever they are equal, so that the engine can compare by identity. */
function reuse<T extends object>(old: T, fresh: T): T {
  let same = Object.keys(old).length === Object.keys(fresh).length;
  for (const key in fresh) {
    if (isSame(old[key], fresh[key])) fresh[key] = old[key];
    else same = false;
  }
  return same ? old : fresh;
}
