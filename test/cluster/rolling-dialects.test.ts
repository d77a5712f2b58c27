import { beforeAll, test } from "vitest";
import { install } from "../support/crd.ts";
import { DIALECTS } from "../support/dialects.ts";
import { job } from "../support/manifests.ts";
import { useLastingSite } from "../support/site.ts";

const site = useLastingSite({}, ["deployment-controller", "replicaset-controller"]);

beforeAll(async () => {
  const apiVersions = new Set(DIALECTS.flatMap(({ podGroup }) => podGroup?.(1).apiVersion ?? []));
  await Promise.all([...apiVersions].map((apiVersion) => install(site, apiVersion, "PodGroup")));
  await site.addNodes(2);
});

test.concurrent.for(DIALECTS)(
  "a Deployment that is a gang for $name starts whole, and is one run through a rolling update",
  async ({ name, shape, podGroup }, { expect }) => {
    const marks = shape(name, 3);
    const labels = { ...marks.labels, app: name };
    const { template } = job(name, 1, {
      ...marks,
      group: undefined,
      labels,
      spec: { restartPolicy: "Always" },
    }).spec;
    if (podGroup) await site.create({ ...podGroup(3), kind: "PodGroup", metadata: { name } });
    await site.create({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name },
      spec: { replicas: 2, selector: { matchLabels: { app: name } }, template },
    });
    await site.told(name, "WaitingForPods", /2 of 3 pods exist/);
    await site.kubectl("scale", `deployment/${name}`, "--replicas=3");
    await site.running(name, 3);

    // By default one new pod is made at a time, and no old one goes before it runs.
    await site.kubectl("rollout", "restart", `deployment/${name}`);
    await site.kubectl("rollout", "status", `deployment/${name}`, "--timeout=60s");
    await site.berth.group(name, { pods: 3 });
    const runs = (await site.berth.groups("all=true")).filter((run) => run.name.startsWith(name));
    expect(runs).toMatchObject([{ name, state: "running", size: 3, attempt: 1 }]);
  },
);
