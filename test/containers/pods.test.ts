import { dirname } from "node:path";
import type { V1Job, V1Pod } from "@kubernetes/client-node";
import { afterAll, beforeEach, expect, onTestFailed, test } from "vitest";
import { Berth } from "../support/berth.ts";
import { useComponent } from "../support/component.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { exampleJobs } from "../support/examples.ts";
import { DEVICE_ARN, FakeBraket } from "../support/fake-braket.ts";
import { job } from "../support/manifests.ts";
import { findPython } from "../support/python.ts";
import { Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { admitting, DEFAULT_ACCOUNT, localWebhook } from "../support/webhook.ts";
import { BERTH_IMAGE } from "./berth-image.ts";
import { GPU_IMAGE, testDevices } from "./devices.ts";
import type { Image } from "./image.ts";
import { logOf, startRealNode } from "./real-node.ts";

const PYTHON_HOME = dirname(dirname(await findPython()));

/** It has no shell and a user of its own, and sets a PYTHONPATH with a sitecustomize on it. */
const APPLICATION_IMAGE: Image = {
  name: "berth.test/braket:1",
  files: { "/opt/lab/sitecustomize.py": 'print("the lab\'s own sitecustomize")\n' },
  config: {
    User: "1000",
    Env: [`PATH=${PYTHON_HOME}/bin`, "PYTHONPATH=/opt/lab", "NUMBA_CACHE_DIR=/dev/shm"],
  },
};

/** Its `aws` knows only `s3 cp URI -`, and has that Python's boto3 do that. */
const AWS_CLI_IMAGE: Image = {
  name: "berth.test/aws-cli:1",
  files: {
    "/bin/aws": `#!${PYTHON_HOME}/bin/python3
import sys, boto3
bucket, key = sys.argv[3].removeprefix("s3://").split("/", 1)
print(boto3.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read().decode())
`,
  },
  config: { Env: ["PATH=/bin"] },
};

const GATED = Array(3).fill("berth.dev/standby");

const braket = await FakeBraket.start();
let berth: Berth | undefined;
const plane = useControlPlane({
  controllers: ["job-controller", "garbage-collector-controller", "resourceclaim-controller"],
  allDeviceFeatures: true,
});
const site = new Site(plane, () => berth!);

useComponent(async () => {
  const config = {
    webhook: { ...(await localWebhook()), image: BERTH_IMAGE.name },
    pools: [{ name: "garnet", type: "qpu", capacity: 1, attributes: { vendor: "braket", arn: DEVICE_ARN } }],
  };
  const borrowed = new Set(["/usr", dirname(process.execPath), PYTHON_HOME]);
  const [node] = await Promise.all([
    startRealNode(plane(), {
      images: [BERTH_IMAGE, APPLICATION_IMAGE, AWS_CLI_IMAGE, GPU_IMAGE],
      devices: true,
      borrowed: [...borrowed],
    }),
    Berth.start(plane(), { config }).then((started) => (berth = started)),
  ]);
  const credentials = { apiVersion: "v1", kind: "Secret", metadata: { name: "aws" }, stringData: braket.env };
  await site.create<object>(DEFAULT_ACCOUNT, credentials);
  await admitting(site);
  return node;
});

afterAll(async () => {
  await berth?.stop();
  braket.close();
});

beforeEach(() => onTestFailed(showPods));

/** On the host's network, the pods find Berth and the fake on loopback. */
function onThisNode(job: V1Job, image: Image): V1Job {
  const { spec } = job.spec!.template;
  spec!.hostNetwork = true;
  spec!.containers[0]!.image = image.name;
  return job;
}

function heardAt(position: number, group: string) {
  return waitFor(`Berth to hear of position ${position}`, () => site.berth.group(group), {
    until: ({ progress }) => progress?.position === position,
    timeoutMs: 90_000,
  });
}

/** Each pod's node, or else its gate. */
async function placesOf(job: string): Promise<(string | undefined)[]> {
  return (await site.pods(job)).map(({ spec }) => spec!.nodeName ?? spec!.schedulingGates?.[0]?.name);
}

async function printedBy(job: string): Promise<string[]> {
  return Promise.all((await site.pods(job)).map((pod) => logOf(pod, "main")));
}

test("examples/hybrid.yaml submits one task, and its consumers wait off the node until that is at the front", async () => {
  braket.crowd(4);
  await site.create(onThisNode(exampleJobs("hybrid.yaml")[0]!, APPLICATION_IMAGE));

  expect(await heardAt(5, "hybrid")).toMatchObject({ state: "standby", release: null });
  expect(await placesOf("hybrid")).toEqual(["real", ...GATED]);
  const [producer] = await site.pods("hybrid-0");
  expect(braket.tasks).toMatchObject([{ tags: { "berth-pod-uid": producer!.metadata!.uid } }]);

  braket.advance(3);
  await heardAt(2, "hybrid");
  expect(await placesOf("hybrid")).toEqual(["real", ...GATED]);

  braket.advance();
  await site.running("hybrid", 4, 60_000);
  const { quantumTaskArn, outputS3Bucket, outputS3Directory, status } = braket.tasks[0]!;
  expect(status).toBe("QUEUED");
  expect((await site.berth.group("hybrid", { state: "running" })).release).toMatchObject({
    taskId: quantumTaskArn,
    resultUri: `s3://${outputS3Bucket}/${outputS3Directory}/results.json`,
  });

  braket.advance(2);
  await site.job("hybrid", "Complete", 90_000);
  expect(await printedBy("hybrid")).toEqual(
    ["producer", "consumer", "consumer", "consumer"].map(
      (role) => `the lab's own sitecustomize\n${role} {'00': 50, '11': 50}\n`,
    ),
  );
  expect(braket.tasks).toHaveLength(1);
  await site.berth.group("hybrid", { state: "finished", reason: "Succeeded" });
});

test("examples/hybrid-roles.yaml: the probe outlives its script and a restart of Berth, and the consumers fetch the result", async () => {
  const [sample, analyse] = exampleJobs("hybrid-roles.yaml");
  const earlier = braket.tasks.length;
  braket.crowd(1);
  await site.create(onThisNode(sample!, APPLICATION_IMAGE), onThisNode(analyse!, AWS_CLI_IMAGE));

  await heardAt(2, "sampling");
  await waitFor("the script to exit", () => site.pods("sample"), {
    until: ([pod]) => pod!.status!.containerStatuses!.find(({ name }) => name === "main")!.state!.terminated,
  });
  await site.berth.restart();
  braket.advance();
  await heardAt(1, "sampling");
  expect(await placesOf("analyse")).toEqual(GATED);

  braket.advance(2);
  await Promise.all(["sample", "analyse"].map((job) => site.job(job, "Complete", 90_000)));
  expect((await printedBy("analyse")).map((result) => JSON.parse(result).measurements.length)).toEqual([
    100, 100, 100,
  ]);
  expect(braket.tasks).toHaveLength(earlier + 1);
});

test("a preempted producer comes back to its task, which its probe cancels when the gang is cancelled", async () => {
  const hybrid = onThisNode(exampleJobs("hybrid.yaml")[0]!, APPLICATION_IMAGE);
  hybrid.metadata!.name = hybrid.spec!.template.metadata!.labels!["berth.dev/group"] = "twice";
  // As process 1, Python ignores SIGTERM.
  hybrid.spec!.template.spec!.terminationGracePeriodSeconds = 10;
  const urgency = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", value: 1000 };
  const earlier = braket.tasks.length;
  braket.crowd(6);
  await site.create<object>({ ...urgency, metadata: { name: "urgent" } }, hybrid);
  await heardAt(7, "twice");

  const main = {
    name: "main",
    command: ["python3", "-c", ""],
    resources: { limits: { "berth.dev/qpu": "1" } },
  };
  const urgent = job("urgent", 1, { spec: { priorityClassName: "urgent", containers: [main] } });
  await site.create(onThisNode(urgent, APPLICATION_IMAGE));
  await site.job("urgent", "Complete", 90_000);
  const { progress } = await waitFor("the next producer's task", () => site.berth.group("twice"), {
    until: ({ attempt, progress }) => attempt === 2 && progress?.position,
    timeoutMs: 90_000,
  });
  expect(braket.tasks.slice(earlier)).toMatchObject([{ status: "QUEUED" }]);
  expect(progress!.position).toBe(7);

  await site.berth.ask("cancel", "twice");
  await waitFor("its pods to go", () => site.pods("twice"), {
    until: (pods) => pods.length === 0,
    timeoutMs: 90_000,
  });
  expect(braket.tasks.slice(earlier)).toMatchObject([{ status: "CANCELLED" }]);
  const reasons = (await site.events("twice")).map(({ reason }) => reason);
  expect(reasons.filter((reason) => reason!.startsWith("Tasks"))).toEqual(["TasksCancelled"]);
});

testDevices(site);

async function showPods(): Promise<void> {
  const containersOf = ({ spec }: V1Pod) => [...(spec!.initContainers ?? []), ...spec!.containers];
  for (const pod of await site.pods()) {
    for (const { name } of containersOf(pod))
      console.log(`${pod.metadata!.name} ${name}:`, await logOf(pod, name));
  }
  console.log(await site.kubectl("get", "events"), site.berth.process.output);
}
