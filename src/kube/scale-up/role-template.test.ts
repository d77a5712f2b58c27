import { expect, test } from "vitest";
import { GPU, pod } from "../../../test/support/manifests.ts";
import { translated } from "../objects.fixture.ts";
import { templateOfPlaceholder } from "./role-template.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const among = (key: string, ...values: string[]) => ({ key, operator: "In", values });
const templateFor = (spec: object) => templateOfPlaceholder(translated(pod("a", { spec })));

test("a placeholder's template has the same role again", () => {
  const requests = { cpu: "1500m", memory: "3Gi", [GPU]: "2", "hugepages-2Mi": "4Mi" };
  const term = { topologyKey: "rack", labelSelector: { matchLabels: { app: "a" } } };
  const original = translated(
    pod("a", {
      spec: {
        containers: [
          { name: "main", resources: { requests }, ports: [{ containerPort: 80, hostPort: 8080 }] },
        ],
        nodeSelector: { pool: "gpu" },
        tolerations: [
          { key: "gpu", operator: "Exists" },
          { key: "sla", operator: "Gt", value: "900" },
          { key: "team", value: "a", effect: "NoSchedule" },
        ],
        affinity: {
          podAffinity: { [REQUIRED]: [{ ...term, namespaceSelector: {} }] },
          podAntiAffinity: { [REQUIRED]: [term, { topologyKey: "zone" }] },
        },
        topologySpreadConstraints: [{ ...term, maxSkew: 2, whenUnsatisfiable: "DoNotSchedule" }],
      },
    }),
  );
  const { spec } = templateOfPlaceholder(original);
  expect(translated(pod("b", { spec })).role.key).toBe(original.role.key);
  expect(spec.containers[0].resources.limits).toEqual({ [GPU]: "2", "hugepages-2Mi": "4Mi" });
});

test.for([
  [
    [{ matchExpressions: [among("zone", "a")] }, {}, { matchFields: [among("metadata.name", "n")] }],
    [
      { matchExpressions: [among("pool", "gpu"), among("zone", "a")], matchFields: [] },
      { matchExpressions: [among("pool", "gpu")], matchFields: [among("metadata.name", "n")] },
    ],
  ],
  [[{}], [{}]],
])("a node selector is joined with each of the terms %j", ([nodeSelectorTerms, joined]) => {
  const affinity = { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } };
  const { spec } = templateFor({ nodeSelector: { pool: "gpu" }, affinity });
  expect(spec.affinity.nodeAffinity[REQUIRED].nodeSelectorTerms).toEqual(joined);
});
