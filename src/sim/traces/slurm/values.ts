import { sum } from "../../../core/base/collections.ts";
import { DAY, HOUR, LONGEST_DURATION_MS, MINUTE, SECOND } from "../../../core/base/duration.ts";
import type { Kind } from "../values.ts";

export const GPU = "nvidia.com/gpu";
export const MIB = 2 ** 20;

/** A fixed-width table ends a value that does not fit with a plus. */
export const isCut = (text: string): boolean => text.endsWith("+");

/** Slurm's suffixes are powers of 1,024, for counts too: `1.50K` nodes are 1,536. */
function scaled(text: string, bareUnit: number): number | undefined {
  const [, digits, suffix] = /^(\d{1,15}(?:\.\d+)?)([KMGTP])?$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const value = Math.round(Number(digits) * (suffix ? 1024 ** ("KMGTP".indexOf(suffix) + 1) : bareUnit));
  return Number.isSafeInteger(value) ? value : undefined;
}

export const COUNT: Kind<number> = {
  rule: "a count such as 16 or 1.50K",
  parse: (text) => (/^\d+\.\d+$/.test(text) ? undefined : scaled(text, 1)),
};

export interface Memory {
  readonly bytes: number;
  readonly per: "job" | "node" | "cpu";
}

export const MEMORY: Kind<Memory> = {
  rule: "an amount of memory such as 64G, 4000Mc or 62.50Gn",
  parse(text) {
    // Some releases print a question mark where they do not know the amount.
    const bytes = text.endsWith("?") ? 0 : scaled(text.replace(/[nc]$/, ""), MIB);
    if (bytes === undefined) return undefined;
    return { bytes, per: text.endsWith("n") ? "node" : text.endsWith("c") ? "cpu" : "job" };
  },
};

/** Totals for a whole job. */
export interface Tres {
  readonly cpus?: number;
  readonly nodes?: number;
  readonly bytes?: number;
  readonly gpus?: number;
}

export const TRES: Kind<Tres> = {
  rule: "a list such as cpu=8,gres/gpu=1,mem=64G,node=1",
  parse(text) {
    const amounts = new Map<string, number>();
    for (const entry of text.split(",").slice(0, isCut(text) ? -1 : undefined)) {
      const [name = "", value] = entry.split("=");
      if (value === undefined) return undefined;
      if (!/^(cpu|node|mem|gres\/gpu(:.+)?)$/.test(name)) continue;
      const amount = name === "mem" ? scaled(value, MIB) : COUNT.parse(value);
      if (amount === undefined) return undefined;
      amounts.set(name, amount);
    }
    // A GPU is counted under its model as well, or only there if the site tracks nothing else.
    const ofModels = sum(amounts, ([name, amount]) => (name.startsWith("gres/gpu:") ? amount : 0));
    const gpus = amounts.get("gres/gpu") ?? ofModels;
    return { cpus: amounts.get("cpu"), nodes: amounts.get("node"), bytes: amounts.get("mem"), gpus };
  },
};

const bounded = (ms: number): number | undefined => (ms <= LONGEST_DURATION_MS ? ms : undefined);

export const ELAPSED: Kind<number> = {
  rule: "a duration in the form [DD-][HH:]MM:SS",
  parse(text) {
    const parts = /^(?:(?:(\d+)-)?(\d+):)?([0-5]?\d):([0-5]\d)$/.exec(text);
    if (!parts) return undefined;
    return bounded(
      sum([DAY, HOUR, MINUTE, SECOND].entries(), ([i, unit]) => Number(parts[i + 1] ?? 0) * unit),
    );
  },
};

/** These read as 0, which to Slurm also means no limit. */
const NO_LIMIT = /^(UNLIMITED|INVALID|Partition(_Limit|\w*\+))$/i;

export const LIMIT: Kind<number> = {
  rule: `${ELAPSED.rule}, UNLIMITED or Partition_Limit`,
  // Limits are whole minutes, so one of ten days or more loses nothing when its seconds are cut off.
  parse: (text) =>
    NO_LIMIT.test(text) ? 0 : ELAPSED.parse(text.replace(/^(\d+-\d\d:\d\d):?0?\+$/, "$1:00")),
};

export const LIMIT_IN_MINUTES: Kind<number> = {
  rule: "a number of minutes, UNLIMITED or Partition_Limit",
  parse: (text) =>
    NO_LIMIT.test(text) ? 0 : /^\d+$/.test(text) ? bounded(Number(text) * MINUTE) : undefined,
};
