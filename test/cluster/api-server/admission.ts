import { admitShape } from "../../../src/kube/admission/admit.ts";
import type { KubeClient } from "../../../src/kube/client/client.ts";
import { gangsIn } from "../../../src/kube/manifests/manifest.ts";
import { translatePod } from "../../../src/kube/pods/pod.ts";
import { Shapes } from "../../../src/kube/shapes/schema.ts";
import { Random } from "../../../src/sim/random.ts";
import { readCluster } from "../../support/read-cluster.ts";
import { waitFor } from "../../support/wait-for.ts";

const PODS_PER_NAMESPACE = 10;
const PLAIN = { containers: [{ name: "main", image: "busybox" }] };

const PRIORITY_CLASSES = {
  urgent: { value: 1000 },
  polite: { value: 500, preemptionPolicy: "Never" },
  usual: { value: 7, globalDefault: true },
};
const RUNTIME_CLASSES = {
  bare: {},
  heavy: { overhead: { podFixed: { cpu: "250m", memory: "120Mi" } } },
  fenced: {
    scheduling: { nodeSelector: { sandbox: "yes" }, tolerations: [{ key: "sandbox", operator: "Exists" }] },
  },
};

/** Makes a namespace for each seed, most with a LimitRange. Has pods admitted there in a dry run, and as shapes. */
export async function compareAdmission(client: KubeClient, seeds: number) {
  const dryRun = (namespace: string, spec: object) =>
    client.post(`/api/v1/namespaces/${namespace}/pods?dryRun=All`, { metadata: { name: "job" }, spec });
  for (const [name, fields] of Object.entries(RUNTIME_CLASSES))
    await client.post("/apis/node.k8s.io/v1/runtimeclasses", {
      metadata: { name },
      handler: name,
      ...fields,
    });
  for (const [name, fields] of Object.entries(PRIORITY_CLASSES))
    await client.post("/apis/scheduling.k8s.io/v1/priorityclasses", { metadata: { name }, ...fields });
  const randoms = Array.from({ length: seeds }, (_, i) => new Random(i + 1));
  await Promise.all(randoms.map((random, i) => addNamespace(client, `limits-${i + 1}`, random)));
  await waitFor(
    "admission to know the last class",
    async () => (await dryRun("default", PLAIN)).spec.priority === 7,
  );

  const { lookup } = await readCluster(client);
  const results = randoms.flatMap((random, i) =>
    Array.from({ length: PODS_PER_NAMESPACE }, async () => {
      const [namespace, spec] = [random.chance(0.02) ? "missing" : `limits-${i + 1}`, randomSpec(random)];
      const manifest = JSON.stringify({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: "job", namespace },
        spec,
      });
      const [stated] = Shapes.parse(JSON.parse(JSON.stringify([gangsIn(manifest)[0].shape])));
      const { refusal, quota, roles, priority, preempts } = admitShape(stated, namespace, lookup);
      const answer = await dryRun(namespace, spec).then(
        (admitted) => {
          const { role, priority, marks } = translatePod(admitted, true, lookup);
          return summary(role, priority, marks.preempts);
        },
        (error) => ([403, 404, 422].includes(error.status) ? "refused" : Promise.reject(error)),
      );
      return {
        manifest,
        answer,
        foretold: refusal || quota?.excess ? "refused" : summary(roles[0].role, priority, preempts),
      };
    }),
  );
  return Promise.all(results);
}

/** Every pod is also let stay for a while on a node that fails, which has no bearing on where it starts. */
function summary({ requests, nodeRules: { required, tolerations = [] } }, priority, preempts) {
  const own = tolerations.filter(({ key }) => !key.startsWith("node.kubernetes.io/"));
  return { requests, required, tolerations: own, priority, preempts };
}

async function addNamespace(client: KubeClient, name: string, random: Random): Promise<void> {
  const some = (odds, quantities) => (random.chance(odds) ? quantities : undefined);
  await client.post("/api/v1/namespaces", { metadata: { name } });
  if (random.chance(0.5)) await addQuota(client, name, random);
  if (random.chance(0.15)) return;
  const container = {
    type: "Container",
    min: some(0.3, { cpu: "200m" }),
    defaultRequest: some(0.6, { cpu: "1", ...some(0.5, { memory: "1Gi" }) }),
    default: some(0.5, { cpu: "2", memory: "2Gi" }),
    max: some(0.3, { cpu: "3", "ephemeral-storage": "1Gi" }),
  };
  const limited = container.default ?? container.max;
  const limits = [
    { ...container, maxLimitRequestRatio: limited && some(0.3, { cpu: "3" }) },
    ...(container.defaultRequest ? (some(0.3, [{ type: "Pod", min: { cpu: "1" } }]) ?? []) : []),
  ];
  await client.post(`/api/v1/namespaces/${name}/limitranges`, {
    metadata: { name: "range" },
    spec: { limits },
  });
}

/** No controller runs, so the status is written here. */
async function addQuota(client: KubeClient, namespace: string, random: Random): Promise<void> {
  const [key, most, used] = random.pick([
    ["cpu", "4", "1"],
    ["requests.memory", "3Gi", "1Gi"],
    ["limits.cpu", "8", "2"],
    ["requests.nvidia.com/gpu", "2", "2"],
    ["pods", "3", "3"],
  ]);
  const byClass = (operator, values?) => ({
    scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", operator, values }] },
  });
  const scopes = [
    { scopes: ["NotBestEffort"] },
    { scopes: ["Terminating"] },
    byClass("In", ["usual"]),
    byClass("NotIn", ["urgent"]),
  ];
  const hard = { [key]: most };
  const path = `/api/v1/namespaces/${namespace}/resourcequotas`;
  await client.post(path, {
    metadata: { name: "quota" },
    spec: { hard, ...random.pick([{}, {}, ...scopes]) },
  });
  await client.patch(`${path}/quota/status`, { status: { hard, used: { [key]: used } } });
}

function randomSpec(random: Random) {
  const maybe = (odds, values) => (random.chance(odds) ? random.pick(values) : undefined);
  const containers = (prefix, least, more = () => ({})) =>
    Array.from({ length: random.int(least, 2) }, (_, i) => ({
      name: `${prefix}-${i}`,
      image: "busybox",
      resources: {
        requests: {
          cpu: maybe(0.4, ["0", "500m", "1", "1500m", "2", "2500m"]),
          memory: maybe(0.3, ["512Mi", "1Gi"]),
        },
        limits: {
          cpu: maybe(0.2, ["2500m", "3", "4"]),
          memory: maybe(0.2, ["4Gi"]),
          "nvidia.com/gpu": maybe(0.2, ["1"]),
        },
      },
      ...more(),
    }));
  return {
    containers: containers("main", 1),
    initContainers: containers("init", 0, () => ({ restartPolicy: maybe(0.5, ["Always"]) })),
    nodeSelector: maybe(0.3, [{ disk: "fast" }, { sandbox: "no" }, { sandbox: "yes" }]),
    priorityClassName: maybe(0.5, ["urgent", "polite"]) ?? maybe(0.05, ["missing"]),
    runtimeClassName: maybe(0.6, Object.keys(RUNTIME_CLASSES)) ?? maybe(0.05, ["missing"]),
  };
}
