import { setTimeout as sleep } from "node:timers/promises";
import type { V1Taint } from "@kubernetes/client-node";
import type { KubeClient } from "../../src/kube/client/client.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import type { Random } from "../../src/sim/random.ts";
import { DEVICE_API } from "../../test/support/devices.ts";
import { GPU } from "../../test/support/manifests.ts";
import { WITH_SLICE } from "./device-witness.ts";
import { sliceOf } from "./devices.ts";
import { GPUS_PER_NODE } from "./witness.ts";
import { insist, PODS } from "./workload.ts";

/** These flap like any other, but are never lost, and take only the drills' pods. So nothing excuses an eviction there. */
export const STEADY = { calm: "steady-calm", contested: `steady-contested${WITH_SLICE}` };
export const STEADY_TAINT: V1Taint = { key: "steady", effect: "NoSchedule" };

const SLICES = `${DEVICE_API}/resourceslices`;
/** Enough for the largest gang of claims. */
const FEWEST_WITH_SLICES = 4;
const FLAP_MS = 1000;
const NOT_READY = ["NoSchedule", "NoExecute"].map((effect) => ({
  key: "node.kubernetes.io/not-ready",
  effect,
}));

/** The stand-in nodes, and what befalls them. */
export class Nodes {
  readonly toll = { lost: 0, flaps: 0 };
  readonly all: readonly string[];
  readonly #ordinary: readonly string[];
  readonly #client: KubeClient;
  readonly #random: Random;
  /** Settles when the loss that is under way, or the pause in them, is over. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(client: KubeClient, count: number, random: Random) {
    const sliced = Math.max(FEWEST_WITH_SLICES, count / 2);
    this.#ordinary = Array.from({ length: count }, (_, i) => `node-${i}${i < sliced ? WITH_SLICE : ""}`);
    this.all = [...this.#ordinary, ...Object.values(STEADY)];
    this.#client = client;
    this.#random = random;
  }

  async join(name: string): Promise<void> {
    const sliced = name.endsWith(WITH_SLICE);
    const allocatable = { cpu: "64", memory: "512Gi", ...(!sliced && { [GPU]: `${GPUS_PER_NODE}` }) };
    await insist(`${name} to join`, () =>
      addNode(this.#client, { name, allocatable, taints: this.#taintsOf(name) }),
    );
    if (sliced) await insist(`${name}'s slice to be made`, () => this.#client.post(SLICES, sliceOf(name)));
  }

  /** Takes one node after another away with its slice and its pods, and brings it back under the same name. */
  async churn(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.withNoOtherLoss(() => this.#lose(this.#random.pick(this.#ordinary)));
      await sleep(this.#random.int(5000, 15_000), undefined, { signal }).catch(() => {});
    }
  }

  withNoOtherLoss(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work);
    this.#turn = done;
    return done;
  }

  async keepFlapping(signal: AbortSignal): Promise<void> {
    while (await sleep(this.#random.int(1000, 5000), true, { signal }).catch(() => false))
      await this.flap(this.#random.pick(this.all));
  }

  /** NotReady for a second, with the taints that the node controller would add. */
  async flap(name: string): Promise<void> {
    await this.#report(name, "False", NOT_READY);
    await sleep(FLAP_MS);
    await this.#report(name, "True", []);
    this.toll.flaps++;
  }

  async #lose(name: string): Promise<void> {
    const itsPods = `${PODS}?fieldSelector=spec.nodeName%3D${name}`;
    await insist(`${name} to go`, () => this.#client.delete(`/api/v1/nodes/${name}`));
    await insist(`${name}'s slice to go`, () => this.#client.delete(`${SLICES}/${name}`));
    await insist(`${name}'s pods to go`, () => this.#client.delete(itsPods, { gracePeriodSeconds: 0 }));
    await sleep(this.#random.int(1000, 5000));
    await this.join(name);
    this.toll.lost++;
  }

  #report(name: string, status: "True" | "False", taints: readonly V1Taint[]): Promise<void> {
    const path = `/api/v1/nodes/${name}`;
    const conditions = [{ type: "Ready", status, lastTransitionTime: new Date() }];
    return insist(`${name} to report Ready=${status}`, async () => {
      await this.#client.patch(`${path}/status`, { status: { conditions } });
      await this.#client.patch(path, { spec: { taints: [...this.#taintsOf(name), ...taints] } });
    });
  }

  #taintsOf(name: string): V1Taint[] {
    return this.#ordinary.includes(name) ? [] : [STEADY_TAINT];
  }
}
