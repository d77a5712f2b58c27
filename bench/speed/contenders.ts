import { spawn } from "node:child_process";
import { pathToFileURL } from "node:url";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { Berth, type BerthOptions } from "../../test/support/berth.ts";
import { sibling } from "./figures.ts";

export const SCHEDULER = "contender";

/** The folder of another checkout that has been built, such as the last release's, to be measured in the same run. */
const BASELINE = process.env.BERTH_BASELINE;

/** Since it was last asked for. */
export interface Cost {
  readonly cpuMs: number;
  /** The longest stall of the event loop. */
  readonly stallMs: number;
}

export interface Contender {
  stop(): unknown;
  metrics?(): Promise<string>;
  cost?(): Promise<Cost>;
}

type Enter = (plane: ControlPlane, databaseUrl: string, nodes: number) => Promise<Contender>;

export const CONTENDERS = {
  "bare binder": async ({ kubeconfig }, _databaseUrl, nodes) => {
    const child = spawn(process.execPath, [sibling("bare-binder"), kubeconfig, `${nodes}`], {
      stdio: "inherit",
    });
    return { stop: () => child.kill() };
  },
  "kube-scheduler": (plane) => plane.startKubeScheduler({ schedulerName: SCHEDULER }),
  Berth: (plane, databaseUrl) => enterBerth(plane, { databaseUrl }),
  "Berth, embedded database": (plane) => enterBerth(plane),
  "baseline, embedded database": (plane) => enterBerth(plane, { build: { folder: BASELINE } }),
} satisfies Record<string, Enter>;

export type ContenderName = keyof typeof CONTENDERS;

export function withBaseline(...names: ContenderName[]): ContenderName[] {
  return BASELINE ? [...names, "baseline, embedded database"] : names;
}

/** The folders of the builds to measure, by name. */
export const BUILDS: readonly (readonly [name: string, folder: string])[] = [
  ["Berth", "."],
  ...(BASELINE ? [["baseline", BASELINE] as const] : []),
];

/** `berth serve`, with a meter in its process. */
export function launchBerth(cluster: { kubeconfig: string }, options: BerthOptions = {}): Promise<Berth> {
  const nodeFlags = [`--import=${pathToFileURL(sibling("stall-meter"))}`];
  return Berth.launch(cluster, {
    ...options,
    config: { schedulerNames: [SCHEDULER], ...options.config },
    build: { ...options.build, nodeFlags },
  });
}

export async function costOf({ process }: Berth): Promise<Cost> {
  const asked = process.output.match(/^cost \d+ /gm)?.length ?? 0;
  process.signal("SIGUSR2");
  const [, json = ""] = await process.said(new RegExp(`^cost ${asked} (.*)\\n`, "m"));
  return JSON.parse(json);
}

async function enterBerth(plane: ControlPlane, options?: BerthOptions): Promise<Contender> {
  const berth = await launchBerth(plane, options);
  await berth.ready().catch((error) => berth.stop().then(() => Promise.reject(error)));
  return {
    stop: () => berth.stop(),
    metrics: async () => (await fetch(`${berth.url}/metrics`)).text(),
    cost: () => costOf(berth),
  };
}
