import { expect } from "vitest";
import { Command } from "../support/command.ts";
import { jobSet, replicatedJob } from "../support/operator-objects.ts";
import { playLogs } from "../support/stand-in-logs.ts";
import { useOperators } from "./cluster.ts";
import { runsWhole } from "./life.ts";
import { jobSetOperator } from "./operators.ts";

const scenario = useOperators([jobSetOperator]);

scenario(
  "from the terminal, a JobSet is waited for, has logs once it is over, and is cancelled",
  async (scene) => {
    const { site, namespace } = scene;
    const env = { KUBECONFIG: site.plane.kubeconfig, BERTH_SERVER: site.berth.url };
    const berth = (verb: string) => new Command([verb, `${namespace}/work`], env).exited;
    const manifest = jobSet([replicatedJob("workers", 2, 1, scene.template)]);
    await scene.addNodes(2);
    await playLogs(site);
    await scene.submit(manifest);
    await runsWhole(scene, { size: 2 });
    const waiting = berth("wait");
    await scene.exit(0);
    expect((await waiting).code).toBe(0);
    expect((await berth("logs")).output.match(/^\[(work-workers-\S+)\] hello from \1$/gm)).toHaveLength(2);

    await scene.delete();
    await scene.until("its pods to be gone", () => scene.made.every(({ gone }) => gone));
    await scene.submit(manifest);
    await scene.running(2);
    expect((await berth("cancel")).code).toBe(0);
    await scene.hasPods(0);
    await expect(scene.workload()).rejects.toMatchObject({ status: 404 });
    expect((await berth("wait")).code).toBe(4);
  },
);
