import type { V1Job, V1Pod } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { type Job, JobRun, roleOf } from "../../src/sim/job.ts";
import { MemoryCluster } from "../../src/sim/memory-cluster.ts";
import { VirtualClock } from "../../src/sim/virtual-clock.ts";
import { LICENSED_JOB } from "../support/examples.ts";
import { job } from "../support/manifests.ts";
import { isLive, JOBS, PODS, useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// The fault trials trust the simulator's Job controller, so each script is played on it and on the real one.

const site = useLastingSite();

const STOP_MS = 3000;
const EXIT_CODES = { succeed: 0, fail: 1, requeue: 75 };

type PodAction = keyof typeof EXIT_CODES | "delete" | "evict" | "untrack";
/** An action on the Job, or on the pods of some indexes. */
type Step = readonly ["create" | "suspend" | "resume" | "end"] | readonly [PodAction, ...number[]];
type Terms = Pick<Job, "completions" | "backoffLimit" | "failurePolicy" | "suspended">;

/** How a Job of two pods at a time stands once its controller has nothing more to do. */
interface Standing {
  made: number;
  running: number[];
  succeeded: number;
  failed: number;
  outcome: string | undefined;
}

const SCRIPTS: [string, string, Terms, Step[]][] = [
  [
    "counts failed, deleted and evicted pods, and doubles its back-off",
    "counts",
    { backoffLimit: 2 },
    [
      ["fail", 0],
      ["delete", 1],
      ["evict", 0],
    ],
  ],
  [
    "backs off once for each pod of a gang that is evicted",
    "gang",
    { backoffLimit: 6 },
    [
      ["evict", 0, 1],
      ["succeed", 0, 1],
    ],
  ],
  [
    "with the documented policy, counts only the deleted pod, but backs off for all",
    "policy",
    { backoffLimit: 0, failurePolicy: true },
    [
      ["evict", 0],
      ["requeue", 1],
      ["delete", 0],
    ],
  ],
  [
    "runs waves, and forgets its back-off at a success",
    "waves",
    { backoffLimit: 6, completions: 5 },
    [
      ["succeed", 0],
      ["fail", 1],
      ["succeed", 2],
      ["fail", 3],
      ["succeed", 1, 3],
      ["succeed", 4],
    ],
  ],
  [
    "counts nothing for a suspension, and resumes with the work that is left",
    "paused",
    { backoffLimit: 0, suspended: true },
    [["resume"], ["succeed", 0], ["suspend"], ["resume"], ["succeed", 1]],
  ],
  [
    "neither counts nor waits for a pod that it does not track, and fails when it is told to",
    "spared",
    { backoffLimit: 0, failurePolicy: true },
    [["untrack", 0, 1], ["delete", 0, 1], ["end"]],
  ],
];

test.concurrent.for(SCRIPTS)("the model, like Kubernetes, %s", async ([, name, terms, steps]) => {
  await site.addNodes(1, { prefix: name });
  const [model, real] = [new ModelJob(name, terms), new RealJob(name, terms)];
  for (const step of [["create"] as const, ...steps]) {
    const { standing, delayMs } = await model.play(step);
    const playedAt = Date.now();
    await real.play(step);
    await waitFor(
      `${name} after ${step} to be ${JSON.stringify(standing)}`,
      async () => {
        expect(await real.standing()).toEqual(standing);
        return true;
      },
      { timeoutMs: 60_000, pollMs: 250 },
    );
    if (delayMs === undefined) continue;
    // The API's times are whole seconds, and the shortest back-off that could be missed is ten.
    expect(real.lastMadeAt - playedAt, `${step}`).toBeGreaterThan(delayMs - 2500);
    expect(real.lastMadeAt - playedAt, `${step}`).toBeLessThan(delayMs + 8000);
  }
});

class ModelJob {
  readonly #clock = new VirtualClock();
  readonly #cluster = new MemoryCluster(this.#clock);
  readonly #run: JobRun;
  readonly #madeAt: number[] = [];

  constructor(name: string, terms: Terms) {
    const task = () => {
      this.#madeAt.push(this.#clock.now());
      return {};
    };
    const pods = [roleOf({}), roleOf({})];
    const spec = { name, namespace: "default", pods, runMs: Infinity, stopMs: STOP_MS, backsOff: true };
    this.#run = new JobRun({ ...spec, ...terms, task }, name, this.#cluster, this.#clock);
  }

  /** `delayMs` is how long it took to make its last pod, if it made any. */
  async play([action, ...indexes]: Step): Promise<{ standing: Standing; delayMs: number | undefined }> {
    const [run, cluster] = [this.#run, this.#cluster];
    const [playedAt, madeBefore] = [this.#clock.now(), this.#madeAt.length];
    if (action === "create") run.start();
    if (action === "suspend" || action === "resume") run[action]();
    if (action === "end") run.fail();
    for (const uid of indexes.map((index) => run.pods.get(index)!)) {
      if (action === "untrack") run.spare(cluster.pods.get(uid)!.pod);
      else if (action === "delete" || action === "evict")
        cluster.stop(uid, action === "evict" ? "evicted" : "deleted");
      else if (action === "requeue") cluster.finish(uid, "failed", { kind: "requeue", cause: "exited" });
      else cluster.finish(uid, action === "succeed" ? "succeeded" : "failed");
    }
    await this.#clock.run(Infinity);
    for (const uid of run.pods.values()) cluster.update(uid, { node: "node" });
    const { succeeded, failed, outcome } = run.status;
    const running = [...run.pods.keys()].sort();
    const lastMadeAt = this.#madeAt.slice(madeBefore).at(-1);
    return {
      standing: { made: this.#madeAt.length, running, succeeded, failed, outcome },
      delayMs: lastMadeAt === undefined ? undefined : lastMadeAt - playedAt,
    };
  }
}

class RealJob {
  lastMadeAt = 0;
  readonly #name: string;
  readonly #terms: Terms;
  readonly #made = new Set<string | undefined>();

  constructor(name: string, terms: Terms) {
    this.#name = name;
    this.#terms = terms;
  }

  async play([action, ...indexes]: Step): Promise<void> {
    if (action === "create") await site.create(this.#manifest());
    else if (action === "suspend" || action === "resume")
      await site.client.patch(`${JOBS}/${this.#name}`, { spec: { suspend: action === "suspend" } });
    else if (action === "end") {
      const conditions = [{ type: "FailureTarget", status: "True", reason: "TimeLimit" }];
      await site.client.patch(`${JOBS}/${this.#name}/status`, { status: { conditions } });
    } else {
      const pods = (await site.pods(this.#name)).filter(
        (pod) => isLive(pod) && indexes.includes(indexOf(pod)),
      );
      await Promise.all(pods.map(({ metadata }) => act(action, metadata!.name!)));
    }
  }

  /** Nothing, while a pod is starting or stopping. */
  async standing(): Promise<Standing | undefined> {
    const { status = {} } = await site.client.get<V1Job>(`${JOBS}/${this.#name}`);
    const pods = await site.pods(this.#name);
    for (const { metadata } of pods) {
      this.#made.add(metadata!.uid);
      this.lastMadeAt = Math.max(this.lastMadeAt, new Date(metadata!.creationTimestamp!).getTime());
    }
    if (pods.some((pod) => pod.metadata!.deletionTimestamp || pod.status?.phase === "Pending"))
      return undefined;
    const has = (type: string) => status.conditions?.some((condition) => condition.type === type);
    return {
      made: this.#made.size,
      running: pods.filter(isLive).map(indexOf).sort(),
      succeeded: status.succeeded ?? 0,
      failed: status.failed ?? 0,
      outcome: has("Complete") ? "Succeeded" : has("Failed") ? "Failed" : undefined,
    };
  }

  /** Its pods name their node, so no scheduler is needed. */
  #manifest(): V1Job {
    const { completions = 2, backoffLimit, failurePolicy, suspended } = this.#terms;
    const podFailurePolicy = failurePolicy ? LICENSED_JOB.spec!.podFailurePolicy : undefined;
    const annotations = { "sandbox.berth.dev/stop-takes": `${STOP_MS / 1000}s` };
    const shape = { annotations, spec: { nodeName: `${this.#name}-1` } };
    return job(this.#name, 2, shape, { completions, backoffLimit, podFailurePolicy, suspend: suspended });
  }
}

function indexOf({ metadata }: V1Pod): number {
  return Number(metadata?.annotations?.["batch.kubernetes.io/job-completion-index"]);
}

function act(action: PodAction, name: string): Promise<unknown> {
  const path = `${PODS}/${name}`;
  if (action === "delete") return site.client.delete(path);
  if (action === "untrack") return site.client.patch(path, { metadata: { finalizers: null } });
  if (action === "evict")
    return site.client.post(`${path}/eviction`, {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name },
    });
  // The stand-in kubelet dates an exit from the pod's start, and the back-off runs from that date.
  return site.client.get<V1Pod>(path).then(({ status }) => {
    const ranSeconds = Math.ceil((Date.now() - new Date(status!.startTime!).getTime()) / 1000);
    const annotations = {
      "sandbox.berth.dev/run-for": `${ranSeconds - 1}s`,
      "sandbox.berth.dev/exit-code": `${EXIT_CODES[action]}`,
    };
    return site.client.patch(path, { metadata: { annotations } });
  });
}
