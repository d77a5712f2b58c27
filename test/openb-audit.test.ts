import type { V1Pod } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { type Audit, audit } from "../bench/openb/audit.ts";
import { GPU, pod } from "./support/manifests.ts";

const node = (name: string, gpus: number) => ({
  metadata: { name },
  status: { allocatable: { pods: "110", [GPU]: `${gpus}` } },
});
const bound = (gpus: number, nodeName: string) => pod("bound", { gpus, spec: { nodeName } });
const waiting = (name: string, gpus: number): V1Pod => ({
  ...pod(name, { gpus }),
  status: {
    conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "No room." }],
  },
});

describe("on nodes of 8, 8 and 2 GPUs, with room reserved for `wide`, the benchmark's audit", () => {
  const NODES = [node("a", 8), node("b", 8), node("small", 2)];
  const [WIDE, NARROW] = [waiting("wide", 8), waiting("narrow", 1)];

  test.for<[string, V1Pod[], Partial<Audit>]>([
    ["finds an overbooked node", [bound(5, "a"), bound(4, "a"), bound(8, "b")], { overbooked: ["a"] }],
    ["finds a pod with no reason", [pod("silent", { gpus: 9 })], { unexplained: ["silent"] }],
    [
      "excuses a pod that fits only where the reservation may be",
      [bound(7, "a"), bound(8, "b"), bound(2, "small"), WIDE, NARROW],
      {},
    ],
    [
      "finds one that fits on two such nodes",
      [bound(7, "a"), bound(7, "b"), bound(2, "small"), WIDE, NARROW],
      { overlooked: ["narrow"] },
    ],
    [
      "finds one that fits where the reservation cannot be",
      [bound(8, "a"), bound(8, "b"), WIDE, NARROW],
      { overlooked: ["narrow"] },
    ],
    ["finds the reserved pod itself, if it fits", [bound(8, "a"), WIDE], { overlooked: ["wide"] }],
  ])("%s", ([, pods, found]) => {
    expect(audit(NODES, pods, new Set(["wide"]))).toEqual({
      overbooked: [],
      unexplained: [],
      overlooked: [],
      ...found,
    });
  });
});
