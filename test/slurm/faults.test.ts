import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import type { Job } from "../../src/hub/schemas.ts";
import { waitFor } from "../support/wait-for.ts";
import { useJoinedSlurm } from "./joined-slurm.ts";
import { USER } from "./slurm.ts";

const site = useJoinedSlurm();
beforeEach(() => site.showLogOnFailure());

function inSlurm(job, ...states) {
  return waitFor(`Slurm to have ${states}`, () => site.slurm.jobs(job.id), {
    until: (found) => `${found.sort()}` === `${states}`,
    timeoutMs: 60_000,
  });
}

async function submitToGate() {
  let job: Job;
  const open = await site.stopAtGate("sbatch", async () => {
    job = await site.submit("true");
  });
  return { job, open };
}

async function ranOnce(job) {
  await site.hub.job(job, { state: "succeeded" });
  expect(await site.runsOf(job)).toHaveLength(1);
}

test("a job runs once though its sbatch times out and then takes effect", async () => {
  const { job, open } = await submitToGate();
  site.slurm.controller.kill("SIGSTOP");
  await open();
  await site.agent.said(/sbatch: .*timed out/);
  site.slurm.controller.kill("SIGCONT");
  await inSlurm(job, "CANCELLED", "PENDING");
  await ranOnce(job);
});

test("a job runs once though the sbatch of an agent that was killed lands after its end", async () => {
  const { job, open } = await submitToGate();
  await site.agent.kill();
  site.startAgent();
  await ranOnce(job);
  await open();
  await waitFor("the late one to be cancelled", async () =>
    (await site.slurm.jobs(job.id)).includes("CANCELLED"),
  );
  expect(await site.runsOf(job)).toHaveLength(1);
});

test("a crash of slurmctld loses neither a job that runs nor one that it had not saved", async () => {
  const { hub, slurm } = site;
  const running = await site.submit("until [ -e go ]; do sleep 0.2; done");
  await hub.job(running, { state: "running" });
  await slurm.run("scontrol", "shutdown", "slurmctld");
  await waitFor("slurmctld to save and end", () => slurm.controller.exitCode !== null);
  const putBack = await slurm.keepSavedState();
  await slurm.startController();

  const unsaved = await site.submit("true");
  const { message } = await hub.job(unsaved, { state: "queued" });
  await site.agent.kill();
  await slurm.crash();
  await putBack();
  await slurm.startController();
  // Another job gets the id that the agent has on record.
  const stranger = await asUser("sbatch", "--parsable", "--hold", "--job-name=stranger", "--wrap=true");
  expect(message).toBe(`It is Slurm job ${stranger}.`);
  site.startAgent();

  await ranOnce(unsaved);
  await slurm.run("touch", "go");
  await ranOnce(running);
  expect(await slurm.jobs("stranger", "%T %r")).toEqual(["PENDING JobHeldUser"]);
});

test("an end is told after Slurm has forgotten it: from the agent's record, else the log of completions, else as unknown", async () => {
  const { hub, slurm } = site;
  const until = (file, then) => site.submit(`until [ -e ${file} ]; do sleep 0.2; done; ${then}`);
  const [seen, logged, failed] = [
    await until("one", "true"),
    await until("two", "true"),
    await until("two", "exit 7"),
  ];
  const unlogged = await until("two", "true");
  const array = await site.submit("until [ -e two ]; do sleep 0.2; done", {}, "#SBATCH --array=1-2");
  for (const job of [seen, logged, failed, array, unlogged]) await hub.job(job, { state: "running" });

  await hub.kill();
  await slurm.run("touch", "one");
  const record = join(slurm.dir, "agent", `${seen.id}.json`);
  await waitFor("the agent to see the end", () => slurm.run("grep", "COMPLETED", record));
  await site.agent.kill();
  await slurm.run("touch", "two");
  for (const job of [seen, logged, failed, array, unlogged]) await inSlurm(job);
  await slurm.run("sed", "-i", `/${seen.id}/d; /${unlogged.id}/d`, join(slurm.dir, "completions"));
  await hub.restart();
  site.startAgent();

  await ranOnce(seen);
  await ranOnce(logged);
  expect((await hub.job(failed, { state: "failed" })).message).toMatch(/with exit code 7/);
  await hub.job(array, { state: "succeeded" });
  expect((await hub.job(unlogged, { state: "failed" })).message).toMatch(/no longer knows/);
});

test("the agent takes on a job that a site's own script submitted under the hub's id", async () => {
  await site.agent.kill();
  const job = await site.submit("true");
  const secret = await site.slurm.run("cat", join(site.slurm.dir, "secret"));
  await site.hub.must(secret, `PUT clusters/slurm/jobs/${job.id}`, { state: "accepted" });
  await asUser("sbatch", `--job-name=${job.id}`, `--wrap=echo by hand >> ${job.id}; sleep 5`);
  site.startAgent();
  await site.hub.job(job, { state: "succeeded" });
  expect(await site.runsOf(job)).toEqual(["by hand"]);
});

function asUser(...command) {
  return site.slurm.run("setpriv", `--reuid=${USER}`, "--regid=nogroup", "--clear-groups", ...command);
}
