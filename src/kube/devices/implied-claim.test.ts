import { expect, test } from "vitest";
import { NOTHING_KNOWN } from "../cache/catalog.ts";
import type { KubePod } from "../objects/wire.ts";
import { type ImpliedClaim, impliedClaim } from "./implied-claim.ts";

const GPU = "example.com/gpu";
const CLASS = { name: "gpu", createdAt: "", extendedName: GPU };
const lookup = { ...NOTHING_KNOWN, get: () => CLASS as never, all: () => [CLASS as never] };

/** Containers are named for their kind: `init…`, `side…` or any other. */
test.for([
  ["containers that run side by side", { side: 1, a: 2, idle: 0, b: 1 }, { side: "0", a: "12", b: "3" }],
  ["an init container that borrows", { init: 1, a: 1, b: 1 }, { init: "0", a: "0", b: "1" }],
  ["one that leaves a sidecar's device alone", { side: 1, init: 1, a: 1 }, { side: "0", init: "1", a: "1" }],
  ["one that a later container has enough for", { init: 2, a: 1, b: 2 }, { init: "12", a: "0", b: "12" }],
  ["init containers alone", { init: 1, init2: 2, a: 0 }, { init: "01", init2: "01" }],
  ["one that needs more than the rest", { init: 3, a: 1, b: 1 }, { init: "012", a: "0", b: "1" }],
] as const)("a pod's devices are split among %s", ([, counts, wanted]) => {
  const all = Object.entries(counts).map(([name, count]) => ({
    name,
    restartPolicy: name.startsWith("side") ? "Always" : undefined,
    resources: { requests: { [GPU]: `${count}` } },
  }));
  const early = all.filter(({ name }) => /^(init|side)/.test(name));
  const pod = {
    metadata: { name: "pod" },
    spec: { initContainers: early, containers: all.slice(early.length) },
  };
  const chosen = [...new Set(Object.values(wanted).join(""))].sort().map((id) => ({
    id,
    request: GPU,
    class: GPU,
    part: 1,
  }));
  const { spec, requestMappings, devices } = impliedClaim(pod as KubePod, chosen, lookup) as ImpliedClaim;

  const idsOf = (name: string) => devices.flatMap(({ id, request }) => (request === name ? id : []));
  const seen: Record<string, string> = {};
  for (const { containerName: name, requestName } of requestMappings)
    seen[name] = (seen[name] ?? "") + idsOf(requestName).join("");
  expect(seen).toEqual(wanted);
  for (const { name, exactly } of spec.devices!.requests!) expect(idsOf(name)).toHaveLength(exactly!.count!);
});
