import { describe, expect, test } from "vitest";
import { fromTemplates, request } from "../../../test/support/devices.ts";
import { GPU, job, pod } from "../../../test/support/manifests.ts";
import { templateReader } from "../admission/template.ts";
import { NOTHING_KNOWN } from "../cache/catalog.ts";
import { CLAIM_TEMPLATES } from "../devices/pod-devices.ts";
import { asOwner, translated } from "../objects.fixture.ts";
import { templateOf } from "./request-objects.ts";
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

describe("a template carries a pod's claims", () => {
  const BY_CLASS = "deviceclass.resource.kubernetes.io/gpu";
  const resources = { requests: { cpu: "1", [BY_CLASS]: "1" }, claims: [{ name: "pair" }] };
  const spec = {
    ...fromTemplates("pair"),
    schedulerName: "berth",
    containers: [{ name: "main", resources }],
  };

  test("if the pod exists", () => {
    expect(templateOf(pod("a", { spec })).spec).toMatchObject({
      ...fromTemplates("pair"),
      containers: [{ resources }],
    });
  });

  test("if it does not, and asks for their devices only once", () => {
    const get = (source) =>
      source === CLAIM_TEMPLATES ? { devices: { requests: [request({ count: 2 })] } } : undefined;
    const read = templateReader(() => true, { ...NOTHING_KNOWN, get });
    const [kind, object] = asOwner(job("a", 2));
    const set = { name: "main", template: { spec }, late: { first: 0, after: "placed" } };
    const { placeholder } = read(set, kind.keep(object), "default");
    expect(placeholder.role.requests).toMatchObject({ "gpu.deviceclass.resource.k8s.io/devices": 3 });
    const made = templateOfPlaceholder(placeholder).spec;
    expect(made.resourceClaims).toEqual(spec.resourceClaims);
    expect(made.containers[0].resources.requests).toEqual(resources.requests);
  });
});
