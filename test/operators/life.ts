import type { KubernetesObject, V1PodTemplateSpec } from "@kubernetes/client-node";
import { expect } from "vitest";
import type { Scenario } from "./cluster.ts";
import type { Scene } from "./scene.ts";

/** One way of writing a workload. */
export interface Subject {
  readonly title: string;
  /** How many pods it runs at once. */
  readonly size: number;
  /** How many it makes before any is ready, if the rest wait for that. */
  readonly first?: number;
  manifest(pod: V1PodTemplateSpec, suspend?: true): KubernetesObject;
  /** Has its work end, and waits for its operator's verdict. A service has none. */
  conclude?(scene: Scene, outcome: "Succeeded" | "Failed"): Promise<unknown>;
  /** By default, a node for each pod. */
  addNodes?(scene: Scene): Promise<void>;
}

/** What every kind must get through. Each scenario has a restart of Berth in it. */
const LIFE = {
  "starts only when all of it fits, and ends well": async (scene, subject) => {
    const { size, conclude } = subject;
    const leave = await scene.occupy("blocker");
    await scene.submit(subject.manifest(scene.template));
    await scene.until("its first pod", () => scene.made[0]);
    await scene.group({ state: "queued", reason: "Resources", size });
    await scene.restart();
    await scene.group({ state: "queued", reason: "Resources", size });
    expect(scene.everBound).toEqual([]);

    await leave();
    await runsWhole(scene, subject);
    await (conclude ? conclude(scene, "Succeeded") : scene.delete());
    await scene.group({ reason: conclude ? "Succeeded" : "Deleted", attempt: 1 });
    expect(scene.everBound).toHaveLength(size);
    expect(await scene.runs()).toHaveLength(1);
  },

  "keeps the room of its later pods": async (scene, subject) => {
    await scene.setStarts("stalls");
    await scene.submit(subject.manifest(scene.template));
    await scene.until("its first pods to be bound", () => scene.everBound.length === subject.first);
    await scene.rival("latecomer");
    await scene.group({ state: "queued", reason: "Resources" }, "latecomer");
    await scene.restart();
    await scene.group({ state: "queued", reason: "Resources" }, "latecomer");
    expect(scene.made).toHaveLength(subject.first!);

    await scene.setStarts("runs");
    expect(await runsWhole(scene, subject)).toMatchObject({ attempt: 1 });
    await scene.group({ state: "queued" }, "latecomer");
  },

  "runs again after a preemption": async (scene, subject) => {
    const { size, conclude } = subject;
    const { id } = await start(scene, subject);
    const leave = await scene.preempt();
    await scene.running(0);
    await scene.restart();
    await scene.group({ id, state: "queued", reason: "Resources", attempt: 2, size });
    expect(scene.everBound).toHaveLength(size);

    await leave();
    expect(await runsWhole(scene, subject)).toMatchObject({ id, attempt: 2 });
    await scene.restart(() => (conclude ? conclude(scene, "Succeeded") : scene.delete()));
    await scene.group({ id, reason: conclude ? "Succeeded" : "Deleted", attempt: 2 });
    expect(scene.everBound).toHaveLength(2 * size);
  },

  "is ended once at its time limit": async (scene, subject) => {
    await scene.submit(subject.manifest(scene.template), { "berth.dev/time-limit": "30s" });
    await runsWhole(scene, subject);
    await scene.restart();
    await scene.group({ state: "finished", reason: "TimeLimit" });
    await scene.event("TimeLimit");
    await scene.hasPods(0);
    await scene.restart();
    await scene.occupy("next", subject.size);
    expect(scene.live).toEqual([]);
    expect(scene.everBound).toHaveLength(subject.size);
    expect(await scene.runs()).toMatchObject([{ reason: "TimeLimit", attempt: 1 }]);
  },

  "is recorded as failed, and gives up its room": async (scene, subject) => {
    await start(scene, subject);
    await scene.restart();
    await subject.conclude!(scene, "Failed");
    await scene.group({ reason: "Failed" });
    await scene.occupy("next", subject.size);
    await scene.group({ state: "finished", reason: "Failed" });
    expect(await scene.runs()).toHaveLength(1);
  },

  "is recorded as deleted, though Berth was down": async (scene, subject) => {
    await start(scene, subject);
    await scene.restart(() => scene.delete());
    await scene.group({ state: "cancelled", reason: "Deleted" });
    await scene.occupy("next", subject.size);
    expect(await scene.runs()).toHaveLength(1);
  },

  "leaves the line when it is deleted after a preemption": async (scene, subject) => {
    await start(scene, subject);
    await scene.restart();
    await scene.preempt();
    await scene.group({ state: "queued", attempt: 2 });
    await scene.delete();
    await scene.group({ state: "cancelled", reason: "Deleted" });
    expect(await scene.runs()).toHaveLength(1);
  },

  "waits without pods under autostart, also after a preemption": async (scene, subject) => {
    const { size } = subject;
    const unblock = await scene.occupy("blocker", 1, { limit: "1h" });
    await scene.submit(subject.manifest(scene.template, true), { "berth.dev/autostart": "true" });
    const { id, requests } = await scene.group({ state: "queued", reason: "Resources", size });
    await scene.until("an estimate", async () => (await scene.group()).estimatedStart);
    await scene.restart();
    expect(scene.made).toEqual([]);

    await unblock();
    // The real pods ask for what their templates were taken to.
    expect((await runsWhole(scene, subject)).requests).toEqual(requests);
    const leave = await scene.preempt();
    await scene.hasPods(0);
    await scene.restart();
    await scene.group({ state: "queued", reason: "Resources", attempt: 2, pods: 0 });
    expect(scene.made).toHaveLength(size);

    await leave();
    expect(await runsWhole(scene, subject)).toMatchObject({ id, attempt: 2 });
  },
} satisfies Record<string, (scene: Scene, subject: Subject) => Promise<void>>;

type Part = keyof typeof LIFE;

export const AUTOSTART: Part = "waits without pods under autostart, also after a preemption";

/** Takes the subject through all of its life that applies to it, or through these parts. */
export function live(scenario: Scenario, subject: Subject, parts?: readonly Part[]): void {
  const applies = (part: Part) =>
    (part !== "keeps the room of its later pods" || subject.first) &&
    (part !== "is recorded as failed, and gives up its room" || subject.conclude);
  for (const part of parts ?? (Object.keys(LIFE) as Part[]).filter(applies))
    scenario(`${subject.title} ${part}`, async (scene) => {
      await (subject.addNodes ? subject.addNodes(scene) : scene.addNodes(subject.size));
      await LIFE[part](scene, subject);
    });
}

/** The least that is asked of a second way of writing a kind. */
export const BRIEFLY: readonly Part[] = [
  "starts only when all of it fits, and ends well",
  "runs again after a preemption",
  "is ended once at its time limit",
];

async function start(scene: Scene, subject: Subject) {
  await scene.submit(subject.manifest(scene.template));
  return runsWhole(scene, subject);
}

export async function runsWhole(scene: Scene, { size }: Pick<Subject, "size">) {
  await scene.running(size);
  return scene.group({ state: "running", pods: size });
}

/** For a kind that states its verdict in a condition. */
export function reaches(scene: Scene, type: string): Promise<unknown> {
  return scene.until(`the condition ${type}`, async () =>
    (await scene.workload()).status.conditions.some((some) => some.type === type && some.status === "True"),
  );
}
