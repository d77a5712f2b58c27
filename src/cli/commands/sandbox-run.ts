import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { destination, multistream, pino } from "pino";
import type { Address } from "../../config/address.ts";
import type { Config } from "../../config/config.ts";
import { canBeReread, rereading } from "../../config/rereading.ts";
import { Webhook, type WebhookConfig } from "../../config/webhook.ts";
import type { Clock } from "../../engine/ports/clock.ts";
import type { Scheduler } from "../../engine/scheduler.ts";
import { collectionOfClaims } from "../../kube/manifests/claims.ts";
import { type ControlPlane, startControlPlane } from "../../sandbox/control-plane.ts";
import { EXAMPLE_NODES, EXAMPLE_POOLS, STAND_INS, tourExamples } from "../../sandbox/examples.ts";
import { freePort } from "../../sandbox/free-port.ts";
import { narrate } from "../../sandbox/narrator.ts";
import { publishDevices } from "../../sandbox/stand-in-driver.ts";
import { playLicenceServer } from "../../sandbox/stand-in-licences.ts";
import { addNode, playKubelet } from "../../sandbox/stand-in-nodes.ts";
import { playProbes } from "../../sandbox/stand-in-vendor.ts";
import { type Service, type ServiceOptions, startService } from "../../service/service.ts";
import { systemClock } from "../../service/system-clock.ts";

/** Where `berth queue` looks unless it is told otherwise. */
const USUAL_PORT = 8080;

/** The log goes to a file, but whoever edits the config must see what came of it. */
const CONFIG_NEWS = {
  write(line: string): void {
    const { msg = "" } = JSON.parse(line) as { msg?: string };
    if (/^the (old )?config /.test(msg)) console.log(`berth: ${msg}`);
  },
};

export interface SandboxOptions {
  readonly config?: string;
  readonly listen?: Address;
}

export async function runSandbox(options: SandboxOptions, signal: AbortSignal): Promise<void> {
  const [reread, webhook] = [rereading(options.config, EXAMPLE_POOLS), await localWebhook()];
  const load = async (): Promise<Config> => {
    const file = await reread();
    return { ...file, webhook: file.webhook ?? webhook };
  };
  const settings = {
    listen: options.listen,
    config: await load(),
    reload: (await canBeReread(options.config)) ? load : undefined,
  };
  console.log("Starting etcd, kube-apiserver and the controller manager on loopback…");
  const plane = await startControlPlane();
  try {
    if (!signal.aborted) await runOn(plane, settings, signal);
  } finally {
    await plane.stop();
    console.log("\nThe sandbox is removed.");
  }
}

interface Settings {
  readonly listen: Address | undefined;
  readonly config: Config;
  readonly reload: (() => Promise<Config>) | undefined;
}

async function runOn(
  plane: ControlPlane,
  { listen, config, reload }: Settings,
  stop: AbortSignal,
): Promise<void> {
  const file = destination({ dest: join(plane.dir, "berth.log"), sync: true });
  const log = pino({}, multistream([file, CONFIG_NEWS]));
  for (const node of EXAMPLE_NODES) await addNode(plane.client, node);
  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  const database = { dataDir: join(plane.dir, "berth-data") };
  const terms = { config, kubeconfig: plane.kubeconfig, auth: "none", database, log } as const;
  const service = await (listen
    ? startService({ ...terms, listen }, signal)
    : listenSomewhere(terms, signal));
  const kubelet = playKubelet(plane.client, { log });
  if (reload) void service.config.follow(reload, signal);
  const clock = clockUntil(signal);
  const probes = playProbes(plane.client, service.scheduler, clock, log);
  try {
    const crashed = plane.crashed.then((error) => Promise.reject(error));
    await Promise.race([
      service.stopped,
      crashed,
      tour(plane, service, clock, signal).then(() => once(signal, "abort")),
    ]);
  } finally {
    ending.abort();
    kubelet.stop();
    probes.stop();
    await service.stopped;
  }
}

/** What is still to come is dropped at the end, so that no timer keeps the process alive. */
function clockUntil(signal: AbortSignal): Clock {
  const at: Clock["at"] = (time, callback) => {
    const timer = setTimeout(() => signal.aborted || callback(), time - systemClock.now()).unref();
    return () => clearTimeout(timer);
  };
  return { ...systemClock, at };
}

/** Stand-in nodes pull no image, so any name will do. */
async function localWebhook(): Promise<WebhookConfig> {
  const listen = `127.0.0.1:${await freePort()}`;
  return Webhook.parse({ listen, url: `https://${listen}`, image: "berth" });
}

function listenSomewhere(options: Omit<ServiceOptions, "listen">, signal: AbortSignal): Promise<Service> {
  const on = (port: number): Promise<Service> =>
    startService({ ...options, listen: { host: "127.0.0.1", port } }, signal);
  return on(USUAL_PORT).catch((error) => (error.code === "EADDRINUSE" ? on(0) : Promise.reject(error)));
}

async function tour(
  plane: ControlPlane,
  { scheduler, url }: Service,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  const until = async (test: (queue: Scheduler) => boolean): Promise<void> => {
    while (!signal.aborted && !test(scheduler)) await sleep(50);
  };
  const hasDevices = await publishDevices(plane.client, EXAMPLE_NODES);
  await until(({ ready }) => ready);
  if (signal.aborted) return;
  console.log(`
Berth is scheduling ${EXAMPLE_NODES.length} stand-in nodes with GPUs. Watch its plan in the dashboard:

  ${url}/

Or in another terminal:

  export KUBECONFIG=${plane.kubeconfig}${url.endsWith(`:${USUAL_PORT}`) ? "" : `\n  export BERTH_SERVER=${url}`}
  npx berth queue
  npx berth run --image busybox --time 1m --wait -- sleep 5
  ${plane.binaries.kubectl} apply -f examples/2-training.yaml

${STAND_INS}
No container runs. Commands such as sleep and echo end as they would, and any other goes on until it is stopped.
Ctrl-C removes it all. Submitting the Jobs in examples/:
`);
  narrate(scheduler, clock, console.log);
  playLicenceServer(scheduler, clock);
  if (!hasDevices)
    console.log("The example of devices is left out, since it needs Kubernetes 1.34 or later.\n");
  const examples = (await tourExamples()).filter(({ templates }) => hasDevices || templates.length === 0);
  for (const { group, jobs, templates } of examples) {
    if (signal.aborted) return;
    for (const template of templates)
      await plane.client.post(collectionOfClaims("ResourceClaimTemplate", "default"), template);
    for (const job of jobs) await plane.client.post("/apis/batch/v1/namespaces/default/jobs", job);
    // One at a time, so that they join the line in this order.
    await until((queue) => queue.groups().some(({ name, sequence }) => name === group && sequence));
  }
  await until((queue) => !queue.groups().some(({ name }) => examples.some(({ group }) => group === name)));
  if (signal.aborted) return;
  console.log(`
The examples are over, and Berth is still running. To play them again, with KUBECONFIG as above:

  for file in examples/[0-9]*.yaml; do ${plane.binaries.kubectl} apply -f $file; done
`);
}
