import { readFile, writeFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import type { V1ClusterRole, V1Pod, V1PolicyRule } from "@kubernetes/client-node";
import { pino } from "pino";
import { test } from "vitest";
import { parse, stringify } from "yaml";
import { watch } from "../../src/kube/client/watch.ts";
import { type ControlPlane, startControlPlane } from "../../src/sandbox/control-plane.ts";
import { playKubelet } from "../../src/sandbox/stand-in-nodes.ts";
import { RBAC } from "../support/accounts.ts";
import { Berth } from "../support/berth.ts";
import { useComponent } from "../support/component.ts";
import { deploy, RESTRICTED_NAMESPACE } from "../support/helm.ts";
import { Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { fileOf } from "./modules.ts";
import { type Operator, startOperator, TRAINING_SECRET } from "./operators.ts";
import { Restarts } from "./restarts.ts";
import { Scene, type SeenPod, URGENT } from "./scene.ts";

const CONTROLLERS = ["job-controller", "garbage-collector-controller", "statefulset-controller"];

interface Options {
  /** Runs kube-scheduler too. */
  readonly defaultScheduler?: boolean;
  /** Takes rules out of the chart's role. */
  withhold?(rule: V1PolicyRule): boolean | undefined;
}

export type Scenario = (title: string, play: (scene: Scene) => Promise<void>) => void;

/**
 * Runs a control plane, these operators and a Berth with the chart's rights for one file. Returns the way to declare
 * its scenarios, which all run at once.
 */
export function useOperators(operators: readonly Operator[], options: Options = {}): Scenario {
  const cluster = useComponent(() => start(operators, options));
  const restarts = new Restarts(() => cluster().site.berth);
  let declared = 0;
  return (title, play) => {
    const namespace = `scene-${++declared}`;
    test.concurrent(title, () =>
      restarts.during(async () => {
        const scene = new Scene(namespace, cluster().site, cluster().pods, restarts);
        await scene.site.client.post("/api/v1/namespaces", { metadata: { name: namespace } });
        await play(scene).catch(async (error) => {
          error.message += `\n${await scene.report()}`;
          throw error;
        });
      }),
    );
  };
}

async function start(operators: readonly Operator[], { defaultScheduler, withhold }: Options) {
  if (Object.keys(networkInterfaces()).join() !== "lo")
    throw new Error(
      "Some operators listen on every interface. Run these tests with `npm run test:operators`.",
    );
  const plane = await startControlPlane({ controllers: CONTROLLERS });
  const site = new Site(
    () => plane,
    () => berth,
  );
  const modules = operators.flatMap(({ module, needs = [] }) => [module, ...needs]);
  const crds = new Set(modules.flatMap((module) => module.crds.map((crd) => fileOf(module, crd))));
  await site.kubectl("create", ...[...crds].map((file) => `--filename=${file}`));
  // This fails outright for a CRD that has no status yet.
  await waitFor("the CRDs", () => site.kubectl("wait", "--for=condition=Established", "crds", "--all"));
  await site.create({
    apiVersion: "scheduling.k8s.io/v1",
    kind: "PriorityClass",
    metadata: { name: URGENT },
    value: 100,
  });
  await plane.client.post("/api/v1/namespaces/default/secrets", TRAINING_SECRET);
  const kubeconfig = await chartsAccount(plane, withhold);

  const log = pino({ level: "silent" });
  playKubelet(plane.client, { log });
  const pods = new Map<string, SeenPod>();
  const put = (pod: V1Pod) => void pods.set(pod.metadata!.uid!, pod);
  const remove = (uid: string) => void pods.set(uid, { ...pods.get(uid), gone: true });
  await watch(plane.client, "/api/v1/pods", { put, remove }, { log }).ready;

  const running = await Promise.all(operators.map((operator) => startOperator(plane, operator)));
  if (defaultScheduler) await plane.startKubeScheduler();
  const berth = await Berth.start({ kubeconfig });
  return {
    site,
    pods,
    crashed: Promise.race([plane, ...running].map(({ crashed }) => crashed)),
    async stop() {
      for (const part of [berth, ...running, plane]) await part.stop();
    },
  };
}

/** Installs the chart, whose pods never run, and returns a kubeconfig for its scheduler's service account. */
async function chartsAccount(plane: ControlPlane, withhold: Options["withhold"]): Promise<string> {
  const { client, dir } = plane;
  await client.post("/api/v1/namespaces", RESTRICTED_NAMESPACE);
  await deploy(plane, { webhook: { enabled: false } });
  if (withhold) {
    const { rules = [] } = await client.get<V1ClusterRole>(`${RBAC}/clusterroles/berth`);
    await client.patch(`${RBAC}/clusterroles/berth`, { rules: rules.filter((rule) => !withhold(rule)) });
  }
  const { status } = await client.post("/api/v1/namespaces/berth/serviceaccounts/berth/token", { spec: {} });
  const config = parse(await readFile(plane.kubeconfig, "utf8"));
  config.users[0].user = { token: status.token };
  const file = join(dir, "berth.kubeconfig");
  await writeFile(file, stringify(config));
  return file;
}
