import { ensure } from "../../base/collections.ts";
import type { Device } from "../../model/devices.ts";
import { spend, spendOnText } from "./cost.ts";
import { Quantity } from "./quantity.ts";
import { semver } from "./semver.ts";
import { type List, Mapping, type Value } from "./values.ts";

export type Described = Pick<Device, "driver" | "attributes" | "capacity" | "shareable">;

/** Stands for any version, whose text takes a second reading. */
const VERSION = Symbol("version");

export type Fact = string | number | boolean | undefined | typeof VERSION;

export interface Reading {
  readonly read: (device: Described) => Fact;
  readonly fact: Fact;
}

type Section = "attributes" | "capacity";

const FIELDS = ["allowMultipleAllocations", "attributes", "capacity", "driver"];
/** No domain or name is longer. */
const LONGEST_NAME = 253;

/** The variable `device`. It notes each fact that an expression reads, since the answer depends on nothing else. */
export class DeviceVariable extends Mapping {
  readonly readings = new Map<string, Reading>();
  readonly #device: Described;

  constructor(device: Described) {
    super();
    this.#device = device;
  }

  keys(): List {
    return FIELDS;
  }

  get(field: Value): Value | undefined {
    if (field === "driver") return this.#read(field, ({ driver }) => driver);
    if (field === "allowMultipleAllocations") return this.#read(field, ({ shareable }) => shareable ?? false);
    if (field !== "attributes" && field !== "capacity") return undefined;
    const domains = (): string[] => [...new Set(this.#names(field).map(([domain = ""]) => domain))];
    return new Lazy(domains, (domain) => this.#domain(field, domain), true);
  }

  #domain(section: Section, domain: string): Mapping {
    return new Lazy(
      () => this.#names(section).flatMap(([its, name = ""]) => (its === domain ? [name] : [])),
      (name) =>
        section === "attributes" ? this.#attribute(`${domain}/${name}`) : this.#capacity(domain, name),
    );
  }

  #attribute(name: string): Value | undefined {
    const fact = this.#read(`attribute ${name}`, ({ attributes }) => {
      const value = attributes[name];
      return typeof value === "object" ? VERSION : value;
    });
    if (fact !== VERSION) return typeof fact === "number" ? BigInt(Math.trunc(fact)) : fact;
    return semver(
      this.#read(`version ${name}`, ({ attributes }) => {
        const value = attributes[name];
        return typeof value === "object" ? value.version : "";
      }),
    );
  }

  #capacity(domain: string, name: string): Value | undefined {
    const whole = `${domain}/${name}`;
    const millis = this.#read(`capacity ${whole}`, ({ capacity, driver }) => {
      const bare = driver === domain && !name.includes("/") ? capacity[name] : undefined;
      return (bare ?? capacity[whole])?.value;
    });
    return millis === undefined ? undefined : new Quantity(BigInt(Math.round(millis)) * 1_000_000n);
  }

  /** Each as its domain and its name. */
  #names(section: Section): string[][] {
    const names = this.#read(section, (device) =>
      Object.keys(device[section])
        .map((name) => (name.includes("/") ? name : `${device.driver}/${name}`))
        .sort()
        .join(" "),
    );
    spendOnText(3 * names.length);
    return names === "" ? [] : names.split(" ").map((name) => name.split("/"));
  }

  #read<T extends Fact>(what: string, read: (device: Described) => T): T {
    spend(5);
    return ensure(this.readings, what, () => ({ read, fact: read(this.#device) })).fact as T;
  }
}

/** A map by name that reads only what it is asked for. */
class Lazy extends Mapping {
  readonly keys: () => List;
  readonly #get: (name: string) => Value | undefined;
  readonly #defaults: boolean;

  /** @param defaults it gives a value even for a name that is not `in` it, as an unknown domain is an empty map */
  constructor(keys: () => List, get: (name: string) => Value | undefined, defaults = false) {
    super();
    this.keys = keys;
    this.#get = get;
    this.#defaults = defaults;
  }

  get(key: Value): Value | undefined {
    return this.#get(typeof key === "string" && key.length <= LONGEST_NAME ? key : "");
  }

  override has(key: Value): boolean {
    return this.#defaults ? this.keys().includes(key) : super.has(key);
  }
}
