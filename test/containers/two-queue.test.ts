import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { afterAll, expect, onTestFailed, test } from "vitest";
import { Berth } from "../support/berth.ts";
import { useComponent } from "../support/component.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { exampleJobs } from "../support/examples.ts";
import { DEVICE_ARN, FakeBraket } from "../support/fake-braket.ts";
import { Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { admitting, DEFAULT_ACCOUNT, localWebhook } from "../support/webhook.ts";
import type { Image } from "./image.ts";
import { BUSYBOX, logOf, startRealNode } from "./real-node.ts";

const VENV = execFileSync("python/install", { encoding: "utf8" }).trim();
const PYTHON_HOME = execFileSync(`${VENV}/bin/python3`, ["-c", "import sys; print(sys.base_prefix)"], {
  encoding: "utf8",
}).trim();

const BERTH_IMAGE: Image = {
  name: "berth.test/berth:1",
  files: {
    [BUSYBOX]: readFileSync(BUSYBOX),
    "/bin/berth": `#!${BUSYBOX} sh\nexec ${process.execPath} ${resolve("dist/cli/main.js")} "$@"\n`,
  },
  config: { User: "65532", Env: ["PATH=/bin"] },
};

/** It has no shell and a user of its own, and sets a PYTHONPATH with a sitecustomize on it. */
const APPLICATION_IMAGE: Image = {
  name: "berth.test/braket:1",
  files: { "/opt/lab/sitecustomize.py": 'print("the lab\'s own sitecustomize")\n' },
  config: { User: "1000", Env: [`PATH=${VENV}/bin`, "PYTHONPATH=/opt/lab", "NUMBA_CACHE_DIR=/dev/shm"] },
};

const braket = await FakeBraket.start();
let berth: Berth | undefined;
const plane = useControlPlane({ controllers: ["job-controller"] });
const site = new Site(plane, () => berth!);

useComponent(async () => {
  const config = {
    webhook: { ...(await localWebhook()), image: BERTH_IMAGE.name },
    pools: [{ name: "garnet", type: "qpu", capacity: 1, attributes: { vendor: "braket", arn: DEVICE_ARN } }],
  };
  const borrowed = new Set(["/usr", dirname(process.execPath), resolve("."), PYTHON_HOME, VENV]);
  const [node] = await Promise.all([
    startRealNode(plane(), { images: [BERTH_IMAGE, APPLICATION_IMAGE], borrowed: [...borrowed] }),
    Berth.start(plane(), { config }).then((started) => (berth = started)),
  ]);
  await admitting(site);
  return node;
});

afterAll(async () => {
  await berth?.stop();
  braket.close();
});

test("examples/hybrid.yaml submits one task, and its consumers wait off the node until that is at the front", async () => {
  onTestFailed(showPods);
  const job = exampleJobs("hybrid.yaml")[0]!;
  const { spec } = job.spec!.template;
  // On the host's network, the pods find Berth and the fake on loopback.
  spec!.hostNetwork = true;
  Object.assign(spec!.containers[0]!, { image: APPLICATION_IMAGE.name });
  const credentials = { apiVersion: "v1", kind: "Secret", metadata: { name: "aws" }, stringData: braket.env };
  braket.crowd(4);
  await site.create<object>(DEFAULT_ACCOUNT, credentials, job);

  const atPosition = (position: number) =>
    waitFor(`Berth to hear of position ${position}`, () => site.berth.group("hybrid"), {
      until: ({ progress }) => progress?.position === position,
      timeoutMs: 90_000,
    });
  const expectOnlyTheProducer = async () => {
    const places = (await site.pods()).map(({ spec }) => spec!.nodeName ?? spec!.schedulingGates?.[0]?.name);
    expect(places).toEqual(["real", ...Array(3).fill("berth.dev/standby")]);
  };

  expect(await atPosition(5)).toMatchObject({ state: "standby", release: null });
  await expectOnlyTheProducer();
  const [producer] = await site.pods("hybrid-0");
  expect(braket.tasks).toMatchObject([{ tags: { "berth-pod-uid": producer!.metadata!.uid } }]);

  braket.advance(3);
  await atPosition(2);
  await expectOnlyTheProducer();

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
  const printed = await Promise.all((await site.pods()).map((pod) => logOf(pod, "main")));
  expect(printed).toEqual(
    ["producer", "consumer", "consumer", "consumer"].map(
      (role) => `the lab's own sitecustomize\n${role} {'00': 50, '11': 50}\n`,
    ),
  );
  expect(braket.tasks).toHaveLength(1);
  await site.berth.group("hybrid", { state: "finished", reason: "Succeeded" });
});

async function showPods(): Promise<void> {
  const containersOf = ({ spec }: V1Pod) => [...(spec!.initContainers ?? []), ...spec!.containers];
  for (const pod of await site.pods()) {
    for (const { name } of containersOf(pod))
      console.log(`${pod.metadata!.name} ${name}:`, await logOf(pod, name));
  }
  console.log(await site.kubectl("get", "events"), site.berth.process.output);
}
