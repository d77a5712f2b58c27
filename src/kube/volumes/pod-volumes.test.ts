import { expect, it } from "vitest";
import type { AnySource, Lookup } from "../cache/catalog.ts";
import type { KubePod } from "../objects/wire.ts";
import { CLAIMS } from "./claim.ts";
import { volumeRules } from "./pod-volumes.ts";
import { CLASSES, DRIVERS } from "./provisioning.ts";
import { VOLUMES } from "./volume.ts";

// Which nodes the rules allow is checked against kube-scheduler, in test/cluster/differential.test.ts.

type Stock = [source: AnySource, name: string, object: object];

function rulesFor(spec: object, ...stock: Stock[]) {
  const asked: AnySource[] = [];
  const lookup = {
    get(source: AnySource, _namespace: string, name: string) {
      asked.push(source);
      const found = stock.find((item) => item[0] === source && item[1] === name);
      return found && source.keep(found[2] as never);
    },
    all(source: AnySource) {
      asked.push(source);
      return [];
    },
  } as unknown as Lookup;
  const pod = { metadata: { namespace: "lab", name: "job", uid: "job" }, spec } as KubePod;
  return { ...volumeRules(pod, lookup), asked };
}

const mount = (name: string) => ({ name, persistentVolumeClaim: { claimName: "data" } });
const volumes = [mount("first")];

function claim(spec: object, metadata?: object, status?: object): Stock {
  return [CLAIMS, "data", { metadata: { namespace: "lab", name: "data", ...metadata }, spec, status }];
}

const BOUND = { annotations: { "pv.kubernetes.io/bind-completed": "yes" } };
const LATE: Stock = [CLASSES, "late", { provisioner: "disks", volumeBindingMode: "WaitForFirstConsumer" }];

it.each([[undefined], [[{ name: "scratch", emptyDir: {} }]]])(
  "looks nothing up without a claim: %j",
  (volumes) => {
    expect(rulesFor({ volumes })).toEqual({ reach: [], disks: [], asked: [] });
  },
);

it("gives a bound pod only its attachments and exclusive claims", () => {
  const stock = [claim({ storageClassName: "late", accessModes: ["ReadWriteOncePod"] }), LATE];
  const rules = rulesFor({ volumes, nodeName: "node" }, ...stock);
  expect(rules.volumes).toEqual({
    attachments: [{ driver: "disks", id: "claim lab/data" }],
    exclusive: ["lab/data"],
    oneNode: [],
    open: [],
  });
  expect(rules.asked).not.toContain(VOLUMES);
});

it.each([
  [{ accessModes: ["ReadWriteOnce"] }, [{ key: "lab/data", attached: false }]],
  [{ accessModes: ["ReadWriteOnce"], csi: { driver: "disks" } }, [{ key: "lab/data", attached: true }]],
  [{ accessModes: ["ReadWriteOnce"], csi: { driver: "files" } }, [{ key: "lab/data", attached: false }]],
  [{ accessModes: ["ReadWriteOnce", "ReadWriteMany"], csi: { driver: "disks" } }, []],
])("knows whether a ReadWriteOnce claim serves one node, by its volume %j", (spec, oneNode) => {
  const rules = rulesFor(
    { volumes },
    claim({ volumeName: "disk", accessModes: ["ReadWriteOnce"] }, BOUND),
    [VOLUMES, "disk", { metadata: { name: "disk" }, spec }],
    [DRIVERS, "files", { spec: { attachRequired: false } }],
  );
  expect(rules.volumes?.oneNode).toEqual(oneNode);
});

it("knows that an inline disk serves one node unless it is only read", () => {
  const disk = (pdName: string, readOnly: boolean) => ({
    name: pdName,
    gcePersistentDisk: { pdName, readOnly },
  });
  const rules = rulesFor({ volumes: [disk("written", false), disk("read", true)] });
  expect(rules.volumes?.oneNode).toEqual([{ key: "disk gce/written", attached: false }]);
});

it("wants one volume for a claim that is mounted twice", () => {
  const rules = rulesFor({ volumes: [mount("a"), mount("b")] }, claim({ storageClassName: "late" }), LATE);
  expect(rules.volumes?.open).toHaveLength(1);
});

it("keeps a bound claim open until its volume is seen", () => {
  const rules = rulesFor({ volumes }, claim({ volumeName: "new" }, BOUND));
  expect(rules.volumes?.open).toMatchObject([{ key: "lab/data", volumes: [], provision: undefined }]);
});

it.each<[string, Stock[]]>([
  ["does not exist", []],
  ["is being deleted", [claim({}, { deletionTimestamp: "2030-01-01T00:00:00Z" })]],
  ["has lost its volume old", [claim({ volumeName: "old" }, BOUND, { phase: "Lost" })]],
  ["is bound to volume old, which does not exist", [claim({ volumeName: "old" }, BOUND)]],
  ["is not yet bound to its volume new", [claim({ volumeName: "new", storageClassName: "late" }), LATE]],
  ["is not bound, and there is no StorageClass late", [claim({ storageClassName: "late" })]],
  ["is not bound yet", [claim({})]],
])("says that the claim %s", (fault, stock) => {
  expect(rulesFor({ volumes }, ...stock).gate).toMatchObject({
    reason: "VolumeNotReady",
    message: `PersistentVolumeClaim data ${fault}.`,
  });
});
