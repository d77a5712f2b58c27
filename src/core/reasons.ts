import { formatAmount } from "./amounts.ts";
import type { Refusals } from "./census.ts";
import type { Misfit } from "./match/misfit.ts";
import type { Role } from "./model.ts";

/** Each reason for which a group waits, and whether more nodes would help. */
const MORE_NODES_HELP = {
  WaitingForPods: false,
  InvalidGroup: false,
  SchedulingGated: false,
  Unsupported: false,
  VolumeNotReady: false,
  BackingOff: false,
  InLine: false,
  Preempting: false,
  Resources: true,
  Reserved: true,
  PlacementRules: true,
  PermanentPods: true,
  NeverFits: true,
} as const;

export type Reason = keyof typeof MORE_NODES_HELP;

export interface Wait {
  readonly reason: Reason;
  readonly message: string;
  readonly moreNodesHelp: boolean;
}

export function waitFor(reason: Reason, message: string): Wait {
  return { reason, message, moreNodesHelp: MORE_NODES_HELP[reason] };
}

/** What the gang was tried against: all that runs, only the permanent pods, or an empty cluster. */
export type Horizon = "present" | "lasting" | "empty";

/** Thousands are made each cycle and few are read, so the sentence is written on demand. */
export class MisfitWait implements Wait {
  readonly reason: Reason;
  readonly #misfit: Misfit;
  readonly #horizon: Horizon;

  constructor(misfit: Misfit, horizon: Horizon) {
    this.#misfit = misfit;
    this.#horizon = horizon;
    this.reason = reasonOf(misfit, horizon);
  }

  get moreNodesHelp(): boolean {
    const misfit = this.#misfit;
    return MORE_NODES_HELP[this.reason] && !(misfit.kind === "rules" && misfit.refusals.has("claim-in-use"));
  }

  get message(): string {
    return `${OPENINGS[this.#horizon]} ${explain(this.#misfit, WHEN[this.#horizon])}`;
  }
}

function reasonOf({ kind }: Misfit, horizon: Horizon): Reason {
  if (kind === "rules") return "PlacementRules";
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
    case "packing":
      return `each of its ${misfit.roles} kinds of pod fits ${when}, but no way was found to fit them all.`;
    case "reserved":
      return "what is free now is reserved for a group ahead, and this one is not sure to end in time.";
  }
}

function requestsOf({ requests }: Role): string {
  const shown = Object.entries(requests).filter(([name, amount]) => name !== "pods" && amount > 0);
  const amounts = shown.map(([name, amount]) => `${name}=${formatAmount(name, amount)}`);
  return amounts.length > 0 ? ` of ${amounts.join(",")}` : "";
}

const CAUSES: Readonly<Record<string, string>> = {
  outside: "outside Berth's nodeSelector",
  cordoned: "cordoned",
  taint: "with a taint that is not tolerated",
  selector: "not matching the node selector or affinity",
  volume: "out of a volume's reach",
  full: "filled by its other pods or reserved",
  lock: "with a host port or disk in use",
  "claim-in-use": "barred by a ReadWriteOncePod claim in use",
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

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
