import { DAY, HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";

// How Slurm's commands write lists of hosts, times and resources.

export const MEBIBYTE = 2 ** 20;

/** Reads `login,r[1-2]n[01-03,07]`. */
export function expandRanges(list: string): string[] {
  return (list.match(/(?:[^,[]|\[[^\]]*\])+/g) ?? []).flatMap(expandOne);
}

function expandOne(pattern: string): string[] {
  const [, before, ranges, after = ""] = /^([^[]*)\[([^\]]*)\](.*)$/.exec(pattern) ?? [];
  if (ranges === undefined) return [pattern];
  const endings = expandOne(after);
  return ranges.split(",").flatMap((range) => {
    const [first = "", last = first] = range.split("-");
    const numbers = Array.from({ length: Number(last) - Number(first) + 1 }, (_, i) => Number(first) + i);
    return numbers.flatMap((n) =>
      endings.map((end) => `${before}${`${n}`.padStart(first.length, "0")}${end}`),
    );
  });
}

/** Reads `[DAYS-][HOURS:]MINUTES:SECONDS` as milliseconds. A word, such as `UNLIMITED`, is no time. */
export function readTime(text: string): number | undefined {
  const [, days = 0, hours = 0, minutes, seconds] = /^(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)$/.exec(text) ?? [];
  if (minutes === undefined) return undefined;
  return Number(days) * DAY + Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
}

/** Reads a node's `gpu:a100:2(S:0,1),nic:1`, or a job's `gres:gpu:2`, which later versions write `gres/gpu=2`. */
export function readGpus(gres: string): { count: number; types: string[] } {
  const gpus = { count: 0, types: [] as string[] };
  for (const entry of gres.replace(/\([^)]*\)/g, "").split(",")) {
    const [name, ...rest] = entry.replace(/^gres[:/]/, "").split(/[:=]/);
    if (name !== "gpu") continue;
    gpus.count += /^\d+$/.test(rest.at(-1) ?? "") ? Number(rest.pop()) : 1;
    if (rest[0]) gpus.types.push(rest[0]);
  }
  return gpus;
}

/** Reads `cpu=4,mem=1.50G,node=1`, with the memory in bytes. */
export function readTres(tres: string): { cpus: number; memory: number } {
  const [, cpus = 0] = /(?:^|,)cpu=(\d+)/.exec(tres) ?? [];
  const [, memory = 0, unit = "M"] = /(?:^|,)mem=([\d.]+)([KMGTP])?/.exec(tres) ?? [];
  return { cpus: Number(cpus), memory: Math.ceil(Number(memory) * 1024 ** ("KMGTP".indexOf(unit) + 1)) };
}
