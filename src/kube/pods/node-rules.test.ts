import { describe, expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { ResourceGraph } from "../../core/timeline/graph.ts";
import { NodeFilter, VERDICTS } from "../../core/timeline/node-filter.ts";
import { NOTHING_KNOWN } from "../cache/catalog.ts";
import { translateNode, trimNode } from "../nodes/node.ts";
import { type Known, stored, translated } from "../objects.fixture.ts";
import { Tolerations } from "../shapes/rule-schemas.ts";
import { CLAIMS } from "../volumes/claim.ts";
import { CSI_NODES } from "../volumes/node-storage.ts";
import { CLASSES, DRIVERS } from "../volumes/provisioning.ts";
import { VOLUMES } from "../volumes/volume.ts";

// The rules that are newer than the kube-scheduler of test/cluster/differential.test.ts.

const named = (name: string, object: object) => stored({ metadata: { name }, ...object });

function verdict(spec: object, { csiNode, ...node }: { csiNode?: object }, ...others: Known[]) {
  const lookup = { ...NOTHING_KNOWN, get: () => csiNode && CSI_NODES.keep(csiNode) };
  const graph = new ResourceGraph({ levels: [], scope: [] });
  graph.describe(graph.node("n0"), translateNode(trimNode(named("n0", node)), lookup));
  const { nodeRules } = translated(pod("a", { spec }), ...others).role;
  return VERDICTS[new NodeFilter(graph, nodeRules).refresh().verdicts[0]];
}

describe("tolerations that compare", () => {
  const tainted = (value: string) => ({ spec: { taints: [{ key: "sla", value, effect: "NoSchedule" }] } });

  test.for([
    ["950", "Gt", "900", "open"],
    ["1000", "Gt", "900", "open"],
    ["900", "Gt", "900", "taint"],
    ["850", "Gt", "900", "taint"],
    ["850", "Lt", "900", "open"],
    ["900", "Lt", "900", "taint"],
    ["0", "Gt", "-1", "open"],
    ["9223372036854775807", "Gt", "9223372036854775806", "open"],
    ["9223372036854775808", "Gt", "0", "taint"],
    ["0950", "Gt", "900", "taint"],
    ["9.5", "Gt", "1", "taint"],
    ["", "Lt", "1", "taint"],
    ["1", "Gt", undefined, "taint"],
    ["1", "Ge", "1", "taint"],
  ])("a taint of '%s', with %s %s: %s", ([taint, operator, value, expected]) => {
    expect(verdict({ tolerations: [{ key: "sla", operator, value }] }, tainted(taint))).toBe(expected);
  });

  test.for([{ key: "other" }, { effect: "NoExecute" }])("the key and effect must match too: %j", (other) => {
    const tolerations = [{ key: "sla", operator: "Gt", value: "1", ...other }];
    expect(verdict({ tolerations }, tainted("2"))).toBe("taint");
  });

  test("a shape's must have a whole number", () => {
    const faults = (value: string) =>
      Tolerations.safeParse([{ key: "sla", operator: "Lt", value }]).error?.issues;
    expect(faults("-5")).toBeUndefined();
    expect(faults("05")).toMatchObject([
      { path: [0, "value"], message: expect.stringContaining("whole number") },
    ]);
  });
});

describe("declared features", () => {
  const [RESTARTS, USERS] = ["RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport"];
  const withRule = (action: string) => [{ name: "c", restartPolicyRules: [{ action }] }];
  const ownUsers = { hostNetwork: true, hostUsers: false };

  test.for<[object, string[] | undefined, string]>([
    [{ containers: withRule("RestartAllContainers") }, undefined, "feature"],
    [{ containers: withRule("RestartAllContainers") }, [RESTARTS], "open"],
    [{ initContainers: withRule("RestartAllContainers") }, [USERS], "feature"],
    [{ containers: withRule("Restart") }, undefined, "open"],
    [ownUsers, [RESTARTS], "feature"],
    [ownUsers, [RESTARTS, USERS], "open"],
    [{ ...ownUsers, containers: withRule("RestartAllContainers") }, [USERS], "feature"],
    [{ hostNetwork: true }, undefined, "open"],
    [{ hostUsers: false }, undefined, "open"],
  ])("%j on a node with %j: %s", ([spec, declaredFeatures, expected]) => {
    expect(verdict(spec, { status: { declaredFeatures } })).toBe(expected);
  });
});

describe("a CSI driver that must be on the node", () => {
  const EBS = "ebs.csi.aws.com";
  const claimed = { persistentVolumeClaim: { claimName: "data" } };
  const metadata = { name: "data", annotations: { "pv.kubernetes.io/bind-completed": "yes" } };
  const having = (name: string) => ({ csiNode: { spec: { drivers: [{ name }] } } });

  test.for<[string, object, Known[]]>([
    [
      "a bound claim",
      claimed,
      [
        [CLAIMS, stored({ metadata, spec: { volumeName: "disk" } })],
        [VOLUMES, named("disk", { spec: { csi: { driver: EBS, volumeHandle: "1" } } })],
      ],
    ],
    [
      "an unbound claim",
      claimed,
      [
        [CLAIMS, named("data", { spec: { storageClassName: "late" } })],
        [CLASSES, named("late", { provisioner: EBS, volumeBindingMode: "WaitForFirstConsumer" })],
      ],
    ],
    ["an in-tree disk", { awsElasticBlockStore: { volumeID: "vol-1" } }, []],
  ])("%s", ([, volume, others]) => {
    const on = (node: object, preventPodSchedulingIfMissing?: boolean) =>
      verdict({ volumes: [{ name: "v", ...volume }] }, node, ...others, [
        DRIVERS,
        named(EBS, { spec: { preventPodSchedulingIfMissing } }),
      ]);
    expect(on(having(EBS), true)).toBe("open");
    expect(on(having("other"), true)).toBe("driver");
    expect(on({}, true)).toBe("driver");
    expect(on({})).toBe("open");
  });
});
