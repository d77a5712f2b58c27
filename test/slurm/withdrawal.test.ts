import { beforeAll, beforeEach, expect, test } from "vitest";
import { waitFor } from "../support/wait-for.ts";
import { useJoinedSlurm } from "./joined-slurm.ts";

const WHOLE_NODE = {
  shapes: [{ name: "whole", roles: [{ count: 1, requests: { cpu: "16" } }] }],
  selection: { algorithm: "earliest" },
};
const ASKED = "Its cluster has been asked to give it up, since other could start it now.";

const site = useJoinedSlurm("--move-after=1s");
let secret: string;
beforeAll(async () => {
  secret = await site.hub.addCluster("other");
});
beforeEach(() => site.showLogOnFailure());

/** The other cluster is the test itself, with one node that is free or never will be. */
function reportOther(free: boolean) {
  const bookings = free ? [] : [{ requests: { cpu: 16 } }];
  const berth = { nodes: [{ capacity: { cpu: 16 }, bookings }] };
  return site.hub.must(secret, "PUT clusters/other/state", { berth });
}

/** Has a job wait in Slurm's line, behind one of the site's own. */
async function queueBehindAnother(script: string) {
  const { slurm, hub } = site;
  await reportOther(false);
  await slurm.run("sbatch", "-J", "local", "-p", "main", "-c16", "-t60", "--wrap=sleep 600");
  await slurm.run("sbatch", "-J", "local", "-p", "gpu", "-c16", "-t60", "--wrap=sleep 600");
  await site.report(({ capacity }) => capacity.cpu.free === 0);
  const job = await site.submit(script, WHOLE_NODE);
  await hub.job(job, { state: "queued", cluster: "slurm" });
  await waitFor("it to be in line", async () =>
    /Resources|Priority/.test(`${await slurm.jobs(job.id, "%r")}`),
  );
  return job;
}

test("a job that waits is given up unrun, though room comes and the agent is killed meanwhile", async () => {
  const { slurm, hub } = site;
  const job = await queueBehindAnother("true");
  await reportOther(true);
  await waitFor("it to be held", async () => `${await slurm.jobs(job.id, "%r")}` === "JobHeldUser");
  await site.agent.kill();
  await slurm.run("scancel", "--name=local");
  site.startAgent();

  const { decisions } = await hub.job(job, { state: "assigned", cluster: "other" });
  expect(decisions.at(-1).cause).toMatch(/withdrawn from slurm/);
  expect(await slurm.jobs(job.id)).toEqual(["CANCELLED"]);
  expect(await site.runsOf(job)).toEqual([]);
  for (const state of ["accepted", "succeeded"])
    await hub.must(secret, `PUT clusters/other/jobs/${job.id}`, { state });
});

test("a job that starts between the agent's look and its hold stays, and runs to its end", async () => {
  const { slurm, hub } = site;
  const job = await queueBehindAnother("until [ -e go ]; do sleep 0.2; done");
  const open = await site.stopAtGate("scontrol", () => reportOther(true));
  await hub.job(job, { message: ASKED });
  await slurm.run("scancel", "--name=local");
  await waitFor("it to start", async () => (await site.runsOf(job)).length);
  await open();

  await hub.job(job, { state: "running", cluster: "slurm" });
  await waitFor("the hold to be lifted", async () => `${await slurm.jobs(job.id, "%Q")}` !== "0");
  await slurm.run("touch", "go");
  await hub.job(job, { state: "succeeded", cluster: "slurm" });
  expect(await site.runsOf(job)).toHaveLength(1);
});
