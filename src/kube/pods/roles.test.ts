import { expect, test } from "vitest";
import { FRESH_ROLES, sharedRoles } from "./roles.ts";

test("a pod that differs from the one before it only in what its kubelet reports has its own requests", () => {
  const spec = { containers: [{ name: "main", resources: { requests: { cpu: "1" } } }] };
  const containerStatuses = [{ name: "main", resources: { requests: { cpu: "2" } } }];
  const infeasible = [{ type: "PodResizePending", reason: "Infeasible" }];
  const pods = [
    { spec },
    { spec, status: { phase: "Pending" } },
    { spec, status: { containerStatuses } },
    {
      spec: { containers: [{ name: "main", resources: { requests: { cpu: "3" } } }] },
      status: { containerStatuses },
    },
    {
      spec: { containers: [{ name: "main", resources: { requests: { cpu: "3" } } }] },
      status: { containerStatuses, conditions: infeasible },
    },
    { spec: { ...spec, overhead: { cpu: "3" } } },
  ];
  const shared = pods.map(sharedRoles().requestsOf);
  expect(shared).toEqual(pods.map(FRESH_ROLES.requestsOf));
  expect(shared.map(({ ofNode }) => ofNode.cpu)).toEqual([1000, 1000, 2000, 3000, 2000, 4000]);
  expect(shared[1]).toBe(shared[0]);
});
