import type { Amounts } from "./amounts.ts";
import type { NodeChoice } from "./node-terms.ts";
import type { Taint, Toleration } from "./taints.ts";

// Dynamic resource allocation. A class is named as the resource that its devices count as. An attribute's name has
// its domain, and capacities and counters are in thousandths.

/** The devices that a node can use. */
export interface Inventory {
  readonly devices: readonly Device[];
  /** What there is of each counter, which the partitions of one device draw on together. */
  readonly counters?: Amounts;
  /** The classes whose plain resource a device plugin provides here, so that asking for it takes no claim. */
  readonly plugged?: readonly string[];
}

export const NO_DEVICES: Inventory = { devices: [] };

export interface Device {
  /** `driver/pool/name` */
  readonly id: string;
  readonly driver: string;
  readonly classes: readonly string[];
  /** By class: why its selector has no answer for this device. */
  readonly errors?: Readonly<Record<string, string>>;
  readonly attributes: Readonly<Record<string, Attribute>>;
  /** By name, with its domain unless that is the driver's. */
  readonly capacity: Readonly<Record<string, Capacity>>;
  /** Only those that keep requests off. */
  readonly taints?: readonly Taint[];
  /** Several claims can each have a share of its capacity. */
  readonly shareable?: boolean;
  /** What it takes of the inventory's counters while it is allocated. */
  readonly counters?: Amounts;
  /** The nodes from which it can be used once it is allocated. Missing if that is only the one that it is allocated for. */
  readonly reach?: readonly NodeChoice[];
  /** Other nodes compete for it, or for its counters. */
  readonly pooled?: boolean;
  /** It has to be made ready before a pod can be bound. */
  readonly slow?: boolean;
  /** Why it cannot be allocated, if it cannot. It completes "finds too few devices, as …". */
  readonly unusable?: string;
}

export type Attribute = string | number | boolean | { readonly version: string };

export interface Capacity {
  readonly value: number;
  /** The share of a request that names none. If missing, it is the whole value. */
  readonly default?: number;
  /** A share is rounded up to one of these, which rise, or else into the range. */
  readonly values?: readonly number[];
  readonly range?: { readonly min: number; readonly max?: number; readonly step?: number };
}

/** What one of a pod's ResourceClaims asks for. */
export interface DeviceClaim {
  /** As the pod names it. */
  readonly name: string;
  /** `namespace/name` of a claim that is not the pod's alone. All pods that name it get the same devices. */
  readonly shared?: string;
  /** Each is a list of alternatives, best first. */
  readonly requests: readonly (readonly DeviceRequest[])[];
  readonly constraints?: readonly Constraint[];
  /** By class: what it takes whichever devices it gets, and what it may take. A shared claim's least is nothing. */
  readonly least: Amounts;
  readonly most: Amounts;
}

/** Kubernetes' limits on a claim's devices, and on the pods that it is reserved for. */
export const MOST_PER_CLAIM = 32;
export const MOST_USERS = 256;
/** Of a pod, alternatives included. One claim can have as many, and Kubernetes does not limit a pod's claims. */
export const MOST_REQUESTS = 256;

/** The claim that stands for a pod's plain resources on a node where classes back them. Its requests are named after those. */
export const IMPLIED_CLAIM = "";

export interface DeviceRequest {
  /** `request`, or `request/alternative`. */
  readonly name: string;
  readonly class: string;
  readonly count: number | "all";
  /** CEL expressions, which a device must all satisfy. */
  readonly selectors?: readonly string[];
  readonly tolerations?: readonly Toleration[];
  /** What each device must have, and what is taken of one that is shareable. */
  readonly capacity?: Amounts;
  /** It may have devices that are in use, and leaves them free for others. */
  readonly admin?: boolean;
}

/** The devices of some requests must have the same value of an attribute, or all have different ones. */
export interface Constraint {
  readonly attribute: string;
  readonly distinct?: boolean;
  /** All of the claim's, if empty. */
  readonly requests: readonly string[];
}

/** The devices that one claim has, or is to have. */
export interface ClaimAllocation {
  /** As the pod names it. */
  readonly claim: string;
  readonly shared?: string;
  /** Another pod that shares the claim is charged for it. */
  readonly follows?: boolean;
  readonly devices: readonly AllocatedDevice[];
  /** Where they can be used. Missing if that is only the node that they were allocated for. */
  readonly reach?: readonly NodeChoice[];
}

export const NO_CLAIMS: readonly ClaimAllocation[] = [];

export interface AllocatedDevice extends Pick<Device, "id" | "counters" | "pooled"> {
  readonly request: string;
  readonly class: string;
  /** How much of a device it counts as. */
  readonly part: number;
  /** What it takes of each capacity, if it is not the whole device. */
  readonly share?: Amounts;
  readonly admin?: boolean;
}
