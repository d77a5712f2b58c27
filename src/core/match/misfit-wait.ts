import { plural } from "../base/plural.ts";
import { formatAmount } from "../model/amounts.ts";
import { MORE_NODES_HELP, type Reason, type Wait } from "../model/reasons.ts";
import type { Role } from "../model/specs.ts";
import type { Refusals } from "../timeline/census.ts";
import type { Misfit } from "./misfit.ts";

/** What the gang was tried against: all that runs, only the permanent pods, or an empty cluster. */
export type Horizon = "present" | "lasting" | "empty";

/** Thousands are made each cycle and few are read, so the sentence is written on demand. */
export class MisfitWait implements Wait {
  readonly reason: Reason;
  readonly #misfit: Misfit;
  readonly #horizon: Horizon;
  readonly #grows: boolean;

  /** @param grows an autoscaler adds nodes, so the present ones never justify "never" */
  constructor(misfit: Misfit, horizon: Horizon, grows = false) {
    this.#grows = grows;
    this.#misfit = misfit;
    this.#horizon = horizon;
    this.reason = reasonOf(misfit, grows ? "present" : horizon);
  }

  get moreNodesHelp(): boolean {
    const misfit = this.#misfit;
    return MORE_NODES_HELP[this.reason] && !(misfit.kind === "rules" && misfit.refusals.has("claim-in-use"));
  }

  get message(): string {
    const pool = poolOf(this.#misfit);
    if (pool) return `Waiting for a pool: ${explainPool(this.#misfit, pool, this.#horizon)}`;
    const horizon = this.#misfit.kind === "undecided" ? "present" : this.#horizon;
    const opening = this.#grows ? "Waiting for more nodes:" : OPENINGS[horizon];
    return `${opening} ${explain(this.#misfit, WHEN[this.#horizon])}`;
  }
}

/** The type of pool that is short, if it is not nodes that are. */
function poolOf(misfit: Misfit): string | undefined {
  if (misfit.kind === "reserved") return misfit.pool;
  return misfit.kind === "room" ? misfit.role.nodeRules.pool : undefined;
}

function explainPool(misfit: Misfit, type: string, horizon: Horizon): string {
  if (misfit.kind !== "room") return `what is free of ${type} is reserved for a group ahead.`;
  const refusals = misfit.refusals();
  const [units] = Object.values(misfit.role.requests);
  const unknown = refusals.get("cordoned") ?? 0;
  const short = [...refusals].find(([cause]) => cause.startsWith("lack:"))?.[1] ?? 0;
  const causes = [
    short > 0 &&
      `${plural(short, "pool")} with too few ${horizon === "empty" ? "left by outside users" : "free"}`,
    unknown > 0 && `${plural(unknown, "pool")} with no recent figures`,
  ];
  return `needs ${units} of ${type} (${causes.filter(Boolean).join(", ")}).`;
}

function reasonOf(misfit: Misfit, horizon: Horizon): Reason {
  const { kind } = misfit;
  if (poolOf(misfit)) return "WaitingForPool";
  if (kind === "undecided") return "Resources";
  // Where only devices are in the way, it lacks room like any other.
  if (
    misfit.kind === "rules" &&
    [...misfit.refusals.keys()].some((cause) => cause !== "full" && cause in CAUSES)
  )
    return "PlacementRules";
  if (horizon !== "present") return horizon === "empty" ? "NeverFits" : "PermanentPods";
  return kind === "reserved" ? "Reserved" : "Resources";
}

const OPENINGS: Record<Horizon, string> = {
  present: "Waiting for room:",
  lasting: "Cannot fit beside the pods that never end:",
  empty: "Can never fit on the present nodes:",
};

const WHEN: Record<Horizon, string> = {
  present: "now",
  lasting: "beside them",
  empty: "with nothing running",
};

function explain(misfit: Misfit, when: string): string {
  switch (misfit.kind) {
    case "room": {
      const { needed, fits, role, refusals } = misfit;
      const wanted = `needs ${plural(needed, "pod")}${requestsOf(role)}`;
      return `${wanted}, and there is room for ${fits} ${when}${listed(refusals())}.`;
    }
    case "rules":
      return `one of its pods is refused by every node that has room${listed(misfit.refusals)}.`;
    case "topology":
      return `no one ${misfit.key} has room for the whole gang ${when}.`;
    case "slices":
      return explainSlices(misfit, when);
    case "packing":
      return `each of its ${misfit.roles} kinds of pod fits ${when}, but not all of them together.`;
    case "undecided":
      return `the search for a placement ${when} gave up, though there may be one${listed(misfit.refusals)}.`;
    case "reserved":
      return `what is free now is reserved for ${misfit.firm ? "maintenance, a hold or " : ""}a group ahead, and this one is not sure to end in time.`;
  }
}

function explainSlices({ slice, counts, within }: Extract<Misfit, { kind: "slices" }>, when: string): string {
  const { key, domain, pods, inner } = slice;
  const length = plural(pods.length, "pod");
  if (counts && domain !== undefined)
    return `the rest of its slice is on ${key}=${domain}, which has no room for ${length} more ${when}.`;
  const nested = inner[0] ? ` with every ${inner[0].pods.length} in one ${inner[0].key}` : "";
  if (counts)
    return `needs ${plural(counts.needed, "slice")} of ${length}, each in one ${key}${nested}, and there is room for ${counts.fits} ${when}.`;
  const whole = within
    ? `no one ${within} has room for the whole gang`
    : "there is no room for the whole gang";
  return `${whole} ${when}, with each of its slices in one ${key}.`;
}

function requestsOf({ requests }: Role): string {
  const shown = Object.entries(requests).filter(([name, amount]) => name !== "pods" && amount > 0);
  const amounts = shown.map(([name, amount]) => `${name}=${formatAmount(name, amount)}`);
  return amounts.length > 0 ? ` of ${amounts.join(",")}` : "";
}

const CAUSES: Readonly<Record<string, string>> = {
  outside: "outside Berth's nodeSelector",
  excluded: "left out by the prologue",
  cordoned: "cordoned",
  down: "not ready",
  banned: "found bad by its own pods",
  taint: "with a taint that is not tolerated",
  selector: "not matching the node selector or affinity",
  feature: "not declaring a feature that the pod needs",
  driver: "without a volume's CSI driver",
  volume: "out of a volume's reach",
  full: "filled by its other pods or reserved",
  lock: "with a host port or disk in use",
  "claim-in-use": "barred by a ReadWriteOncePod claim in use",
  "one-node": "away from the other pods that use a ReadWriteOnce volume",
  "attach-limit": "at the limit of attached volumes",
  "no-volume": "with no volume for a claim",
  spread: "breaking topology spread",
  affinity: "breaking pod affinity",
  "anti-affinity": "breaking pod anti-affinity",
};

function listed(refusals: Refusals): string {
  const causes = [...refusals]
    .sort(([, a], [, b]) => b - a)
    .map(
      ([cause, nodes]) => `${plural(nodes, "node")} ${CAUSES[cause] ?? cause.replace("lack:", "short of ")}`,
    );
  return causes.length > 0 ? ` (${causes.join(", ")})` : "";
}
