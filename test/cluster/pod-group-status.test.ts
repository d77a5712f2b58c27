import { beforeAll, expect, onTestFinished, test } from "vitest";
import { install } from "../support/crd.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// The tests make what Volcano's Job controller and the Training Operator would.
const site = useSite();
const VOLCANO = "scheduling.volcano.sh/v1beta1";
const POD_GROUPS = `/apis/${VOLCANO}/namespaces/default/podgroups`;
const VOLCANO_JOB = { apiVersion: "batch.volcano.sh/v1alpha1", kind: "Job" };
const PYTORCH_JOB = { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob" };

beforeAll(() =>
  Promise.all(
    [{ apiVersion: VOLCANO, kind: "PodGroup" }, VOLCANO_JOB, PYTORCH_JOB].map(({ apiVersion, kind }) =>
      install(site, apiVersion, kind),
    ),
  ),
);

const template = (schedulerName?: string) => ({
  spec: { schedulerName, containers: [{ name: "main", image: "busybox" }] },
});
const volcanoJob = (schedulerName: string, ofTemplate?: string) => ({
  ...VOLCANO_JOB,
  spec: { schedulerName, tasks: [{ name: "worker", replicas: 2, template: template(ofTemplate) }] },
});
const pyTorchJob = (schedulerName?: string) => ({
  ...PYTORCH_JOB,
  spec: { pytorchReplicaSpecs: { Worker: { replicas: 2, template: template(schedulerName) } } },
});

async function podGroup(name: string, owner?: object, status?: object) {
  const made = owner && (await site.createForTest({ ...owner, metadata: { name } }));
  const ownerReferences = made && [
    { apiVersion: made.apiVersion, kind: made.kind, name, uid: made.metadata.uid, controller: true },
  ];
  const metadata = { name, ownerReferences };
  await site.create({ apiVersion: VOLCANO, kind: "PodGroup", metadata, spec: { minMember: 2 }, status });
  onTestFinished(() => site.client.delete(POD_GROUPS));
}

async function phases() {
  const { items } = await site.client.get(POD_GROUPS);
  return Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status?.phase]));
}

const enqueued = (name: string) =>
  waitFor(`${name} to be Inqueue`, phases, { until: (all) => all[name] === "Inqueue" });

test.for([
  ["berth", undefined],
  ["berth,volcano", "Inqueue"],
])("as %s, Berth lets the operators make the pods of its own PodGroups only", async ([names, asVolcano]) => {
  await podGroup("earlier", volcanoJob("berth"));
  await site.startBerth({ config: { schedulerNames: names.split(",") } });
  await podGroup("by-template", volcanoJob("other", "berth"), { phase: "Pending" });
  await podGroup("torch", pyTorchJob("berth"));
  await podGroup("running", volcanoJob("berth"), { phase: "Running" });
  await podGroup("foreign", volcanoJob("berth", "other"));
  await podGroup("foreign-torch", pyTorchJob("other"));
  await podGroup("volcanos", volcanoJob("volcano"));
  await podGroup("unnamed", pyTorchJob());
  await podGroup("ownerless");
  // They are taken in order, so all the others have been judged once this one is.
  await podGroup("last", volcanoJob("berth"));
  expect(await enqueued("last")).toEqual({
    ...{
      earlier: "Inqueue",
      "by-template": "Inqueue",
      torch: "Inqueue",
      last: "Inqueue",
      running: "Running",
    },
    ...{ foreign: undefined, "foreign-torch": undefined },
    ...{ volcanos: asVolcano, unnamed: asVolcano, ownerless: asVolcano },
  });

  await site.client.patch(`${POD_GROUPS}/torch`, { status: { phase: "Pending" } });
  await enqueued("torch");
  await site.client.patch(
    "/apis/kubeflow.org/v1/namespaces/default/pytorchjobs/foreign-torch",
    pyTorchJob("berth"),
  );
  await enqueued("foreign-torch");
});
