import { expect, test } from "vitest";
import { expandRanges, readGpus, readTime, readTres } from "./notation.ts";
import { conditionOf } from "./state.ts";

test.each([
  ["", []],
  ["a,b[08-10,3]", ["a", "b08", "b09", "b10", "b3"]],
  ["r[1-2]n[1-2]-ib", ["r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"]],
])("the hosts %j", (list, hosts) => expect(expandRanges(list)).toEqual(hosts));

test.each([
  ["9:55", 595_000],
  ["1:40:00", 6_000_000],
  ["2-00:00:01", 172_801_000],
  ["UNLIMITED", undefined],
])("the time %s", (text, ms) => expect(readTime(text)).toBe(ms));

test.each([
  ["(null)", 0, []],
  ["gpu:a100:2(IDX:0,3),gpu:1g.5gb:4(S:0-1),mps:200", 6, ["a100", "1g.5gb"]],
  ["gres:gpu", 1, []],
  ["gres:gpu:a100", 1, ["a100"]],
  ["gres/gpu:a100=3", 3, ["a100"]],
])("the GRES %s", (gres, count, types) => expect(readGpus(gres)).toEqual({ count, types }));

test("trackable resources", () => {
  expect(readTres("cpu=4,mem=1.50G,node=1,gres/gpumem=8G")).toEqual({ cpus: 4, memory: 1.5 * 2 ** 30 });
});

test.each([
  ["idle+cloud+powered_down", "ready"],
  ["idle+power_down", "ready"],
  ["mixed+drain", "drained"],
  ["down+powered_down", "down"],
  ["idle+not_responding", "down"],
])("a node that is %s is %s", (state, condition) => expect(conditionOf(state)).toBe(condition));
