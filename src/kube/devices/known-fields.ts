// A newer Kubernetes may give a field a meaning that Berth would break by ignoring it, such as a device that uses up
// its node's memory. So whatever has a field that is not listed here is not allocated.

/** An object's fields, or those of each item of a list. `*` stands for any key, and `true` for any content. */
interface Fields {
  readonly [name: string]: Fields | true;
}

function plain(...names: string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, true]));
}

const SELECTORS: Fields = { cel: plain("expression") };
const OPAQUE: Fields = { opaque: plain("driver", "parameters") };
const COUNTERS: Fields = { "*": plain("value") };

export const SLICE_FIELDS: Fields = {
  ...plain("driver", "nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection", "devices"),
  pool: plain("name", "generation", "resourceSliceCount"),
  sharedCounters: { name: true, counters: COUNTERS },
};

export const DEVICE_FIELDS: Fields = {
  ...plain("name", "nodeName", "nodeSelector", "allNodes", "allowMultipleAllocations"),
  ...plain("bindsToNode", "bindingConditions", "bindingFailureConditions"),
  attributes: { "*": plain("int", "bool", "string", "version") },
  capacity: {
    "*": {
      value: true,
      requestPolicy: { default: true, validValues: true, validRange: plain("min", "max", "step") },
    },
  },
  consumesCounters: { counterSet: true, counters: COUNTERS },
  taints: plain("key", "value", "effect", "timeAdded"),
};

export const CLASS_FIELDS: Fields = { extendedResourceName: true, selectors: SELECTORS, config: OPAQUE };

const REQUEST: Fields = {
  ...plain("deviceClassName", "allocationMode", "count"),
  selectors: SELECTORS,
  tolerations: plain("key", "operator", "value", "effect", "tolerationSeconds"),
  capacity: plain("requests"),
};

export const CLAIM_FIELDS: Fields = {
  devices: {
    requests: {
      name: true,
      exactly: { ...REQUEST, adminAccess: true },
      firstAvailable: { ...REQUEST, name: true },
    },
    constraints: plain("requests", "matchAttribute", "distinctAttribute"),
    config: { ...OPAQUE, requests: true },
  },
};

/** The path of the first field that is not among the known ones. */
export function unknownField(value: unknown, known: Fields | true): string | undefined {
  if (known === true || typeof value !== "object" || value === null) return undefined;
  for (const item of Array.isArray(value) ? value : [value]) {
    for (const name in item) {
      if (item[name] === undefined) continue;
      const inner = Object.hasOwn(known, name) ? known[name] : known["*"];
      if (!inner) return name;
      const deeper = unknownField(item[name], inner);
      if (deeper) return `${name}.${deeper}`;
    }
  }
  return undefined;
}
