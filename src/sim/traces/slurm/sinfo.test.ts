import { expect, test } from "vitest";
import { readSinfo } from "./sinfo.ts";

const SINFO = [
  "NODELIST CPUS MEMORY GRES",
  "c1 128 1024 (null)",
  "c1 128 1024 (null)",
  "g1 32 2048 gpu:a100:4(S:0,2),gpu:t4:1,gpumem:no_consume:40G,shard:8",
];

test.each([
  ["spaces", SINFO],
  ["bars", SINFO.map((line) => line.replaceAll(" ", "|"))],
  [
    "padding, under a date",
    ["Mon Mar 02 09:00:00 2026", ...SINFO.map((line) => `${line.replaceAll(" ", "   ")} `)],
  ],
])("with %s, each node is read once, with its GPUs of every model", (_, lines) => {
  expect(readSinfo(lines)?.map(({ name, capacity }) => [name, capacity])).toEqual([
    ["c1", { cpu: 128_000, memory: 2 ** 30, pods: 128 }],
    ["g1", { cpu: 32_000, memory: 2 ** 31, "nvidia.com/gpu": 5, pods: 110 }],
  ]);
});

test("a table of Berth's own is not taken for one", () => {
  expect(readSinfo(["name\tcpu\tNODELIST", "a\t1\ta"])).toBeUndefined();
});

test.each([
  [["PARTITION AVAIL TIMELIMIT NODES STATE NODELIST"], "there is no column CPUS. Run: sinfo -a -N"],
  [["NODELIST CPUS", "c[1-4] 32+"], "must be one node's name, as from: sinfo -a -N"],
  [["NODELIST CPUS GRES", "g1 32 gpu:a10"], 'line 2: GRES is "gpu:a10"'],
])("other output is refused (%#)", (lines, message) => {
  expect(() => readSinfo(lines)).toThrow(message);
});
