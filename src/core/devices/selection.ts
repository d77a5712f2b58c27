import { ensure, sum } from "../base/collections.ts";
import type { Device, DeviceClaim, DeviceRequest, Inventory } from "../model/devices.ts";
import { MOST_REQUESTS } from "../model/devices.ts";
import { MOST_STEPS } from "./cel/cost.ts";
import { type Allowance, evaluateSelector } from "./selector.ts";

// The limit on one evaluation would still let a pod have thousands of selectors, or one that reads a UUID and so runs
// for every device. So its selectors have one allowance between them, which each device tops up.
const RESERVE = 10 * MOST_STEPS;
const STEPS_PER_DEVICE = 200;
const SPENT = `its pod's selectors take more than ${STEPS_PER_DEVICE} steps a device`;

/** Whether a device is among those that a request asks for, or why that has no answer. */
export type Verdict = boolean | string;

/** For the requests with selectors, by the device's position. A list ends at its first failure. */
export type Verdicts = ReadonlyMap<DeviceRequest, readonly Verdict[]>;

/** All that one role's claims read of devices' attributes. */
export class Selection {
  readonly #requests: readonly DeviceRequest[];
  /** Those that constraints compare. */
  readonly #attributes: readonly string[];
  readonly #allowance: Allowance = { steps: RESERVE };

  constructor(claims: readonly DeviceClaim[]) {
    const served = hasTooManyRequests(claims) ? [] : claims;
    const constraints = served.flatMap((claim) => claim.constraints ?? []);
    this.#requests = served.flatMap(({ requests }) => requests.flat()).filter((it) => it.selectors?.length);
    this.#attributes = [...new Set(constraints.map(({ attribute }) => attribute))];
  }

  get readsNothing(): boolean {
    return this.#requests.length === 0 && this.#attributes.length === 0;
  }

  /** The key is the same for two inventories of one make only if the role cannot tell them apart. */
  read({ devices }: Inventory): { key: string; verdicts: Verdicts } {
    const allowance = this.#allowance;
    if (allowance.steps >= 0)
      allowance.steps = Math.min(RESERVE, allowance.steps + STEPS_PER_DEVICE * devices.length);
    const verdicts = new Map(this.#requests.map((request) => [request, this.#verdictsOf(request, devices)]));
    const patterns = this.#attributes.map((attribute) => patternOf(attribute, devices));
    return { key: JSON.stringify([[...verdicts.values()], patterns]), verdicts };
  }

  #verdictsOf(request: DeviceRequest, devices: readonly Device[]): Verdict[] {
    const verdicts: Verdict[] = [];
    for (const device of devices) {
      // The class comes first, which keeps other drivers' devices from the request's selectors.
      const member = isOfClass(request, device);
      verdicts.push(member === true ? this.#satisfies(request, device) : member);
      if (typeof verdicts.at(-1) === "string") break;
    }
    return verdicts;
  }

  #satisfies({ selectors = [] }: DeviceRequest, device: Device): Verdict {
    for (const expression of selectors) {
      if (this.#allowance.steps < 0) return SPENT;
      const answer = evaluateSelector(expression, device, this.#allowance);
      if (answer !== true) return answer && `its selector fails with "${answer.error}"`;
    }
    return true;
  }
}

export function isOfClass({ class: name }: DeviceRequest, { classes, errors }: Device): Verdict {
  const error = errors?.[name];
  return error === undefined ? classes.includes(name) : `the selector of its class fails with "${error}"`;
}

export function hasTooManyRequests(claims: readonly DeviceClaim[]): boolean {
  return sum(claims, ({ requests }) => sum(requests, ({ length }) => length)) > MOST_REQUESTS;
}

/** Values of different types are never the same. */
export function attributeOf({ attributes }: Device, name: string): string {
  const value = attributes[name];
  return typeof value === "object" ? `version ${value.version}` : `${typeof value} ${value}`;
}

/** Which of the devices have the attribute, and which of those agree on it. */
function patternOf(attribute: string, devices: readonly Device[]): number[] {
  const numbers = new Map<string, number>();
  return devices.map((device) =>
    device.attributes[attribute] === undefined
      ? -1
      : ensure(numbers, attributeOf(device, attribute), () => numbers.size),
  );
}
