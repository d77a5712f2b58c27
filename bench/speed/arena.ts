import { spawn } from "node:child_process";
import { pino } from "pino";
import { watch } from "../../src/kube/client/watch.ts";
import { type ControlPlane, startControlPlane } from "../../src/sandbox/control-plane.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import { Berth } from "../../test/support/berth.ts";
import { sibling } from "./figures.ts";
import { withPostgres } from "./postgres.ts";

export const NODES = 1000;
export const NODE = { cpu: "64", memory: "512Gi", "nvidia.com/gpu": "8" };
export const POD = { cpu: "4", memory: "32Gi", "nvidia.com/gpu": "1" };
const SCHEDULER = "contender";
const CONFIG = { schedulerNames: [SCHEDULER] };

interface Contender {
  stop(): unknown;
  metrics?(): Promise<string>;
}

const CONTENDERS = {
  "bare binder": async ({ kubeconfig }) => {
    const child = spawn(process.execPath, [sibling("bare-binder"), kubeconfig, `${NODES}`], {
      stdio: "inherit",
    });
    return { stop: () => child.kill() };
  },
  "kube-scheduler": (plane) => plane.startKubeScheduler({ schedulerName: SCHEDULER }),
  Berth: (plane, databaseUrl) => Berth.start(plane, { config: CONFIG, databaseUrl }),
  "Berth, embedded database": (plane) => Berth.start(plane, { config: CONFIG }),
} satisfies Record<string, (plane: ControlPlane, databaseUrl: string) => Promise<Contender>>;

export type ContenderName = keyof typeof CONTENDERS;

/** A new Postgres server and a control plane with idle nodes and no controllers, on which bindings are timed from outside. */
export class Arena {
  readonly plane: ControlPlane;
  /** When each binding was seen. */
  readonly boundAt: number[] = [];
  readonly #databaseUrl: string;
  #onBound = (): void => {};

  private constructor(plane: ControlPlane, databaseUrl: string) {
    this.plane = plane;
    this.#databaseUrl = databaseUrl;
  }

  static use<T>(play: (arena: Arena) => Promise<T>): Promise<T> {
    return withPostgres(async (url) => {
      const arena = new Arena(await startControlPlane({ controllers: [] }), url);
      try {
        await inParallel(NODES, (i) => addNode(arena.plane.client, { name: `node-${i}`, allocatable: NODE }));
        await arena.#observe();
        return await play(arena);
      } finally {
        await arena.plane.stop();
      }
    });
  }

  admit(name: ContenderName): Promise<Contender> {
    return CONTENDERS[name](this.plane, this.#databaseUrl);
  }

  createPod(gang: string, size: number, index: number): Promise<unknown> {
    return this.plane.client.post("/api/v1/namespaces/default/pods", {
      metadata: {
        name: `${gang}-${index}`,
        labels: { "berth.dev/group": gang, "berth.dev/group-size": `${size}` },
      },
      spec: {
        schedulerName: SCHEDULER,
        restartPolicy: "Never",
        containers: [{ name: "main", image: "busybox", resources: { limits: POD } }],
      },
    });
  }

  /** Resolves once this many pods are bound. */
  bound(count: number): Promise<void> {
    return new Promise((resolve) => {
      this.#onBound = () => this.boundAt.length >= count && resolve();
      this.#onBound();
    });
  }

  #observe(): Promise<void> {
    const seen = new Set<string>();
    const put = ({ metadata }: { metadata: { uid: string; resourceVersion: string } }): void => {
      if (seen.size < seen.add(metadata.uid).size) this.boundAt.push(performance.now());
      this.#onBound();
    };
    const path = `/api/v1/pods?fieldSelector=${encodeURIComponent("spec.nodeName!=")}`;
    return watch(this.plane.client, path, { put, remove() {} }, { log: pino({ level: "error" }) }).ready;
  }
}

export async function inParallel(count: number, task: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: 64 }, worker));
}
