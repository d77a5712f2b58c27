import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ADMIN } from "../hub/hub-process.ts";
import { waitFor } from "../support/wait-for.ts";
import { useJoinedSlurm } from "./joined-slurm.ts";

const GPU = "nvidia.com/gpu";
const GIB = 2 ** 30;
const site = useJoinedSlurm();

function shaped(count, requests, nodeSelector?) {
  return { shapes: [{ name: "only", roles: [{ count, requests, nodeSelector }] }] };
}

test("it reports nodes, partitions, what runs and what waits, and cancels both", async () => {
  site.showLogOnFailure();
  const { hub, slurm } = site;
  const wanted = { ...shaped(2, { cpu: "2", memory: "1Gi", [GPU]: "1" }), timeLimit: "1h" };
  const first = await site.submit("sleep 600", wanted);
  await hub.job(first, { state: "running" });
  const second = await site.submit("true", wanted);
  const { state } = await site.report(({ state }) => state.berth.waiting.length > 0);

  expect(state).toMatchObject({
    queued: 1,
    running: 1,
    partitions: { main: { state: "up", ready: 1, drained: 0, down: 1 }, gpu: { ready: 1 } },
  });
  expect(state.berth.capacity[GPU]).toEqual({ total: 2, free: 0 });
  expect(state.berth.waiting).toEqual([
    { pods: 2, requests: { cpu: 2, memory: GIB, [GPU]: 1 }, seconds: 3600 },
  ]);
  expect(state.berth.nodes).toMatchObject([
    {
      capacity: { cpu: 16, memory: 16 * GIB },
      labels: { "slurm.berth.dev/partition.main": "true", "slurm.berth.dev/feature.ib": "true" },
      bookings: [],
    },
    {
      labels: { "slurm.berth.dev/gpu-type": "a100" },
      bookings: [{ requests: { cpu: 4, memory: 2 * GIB, [GPU]: 2 }, end: expect.closeTo(3600, -3) }],
    },
  ]);

  for (const job of [second, first]) {
    await hub.must(ADMIN, `DELETE jobs/${job.id}`);
    await hub.job(job, { state: "cancelled" });
    await waitFor("Slurm to agree", async () => (await slurm.jobs(job.id))[0] === "CANCELLED");
  }
  expect(await site.runsOf(second)).toEqual([]);

  await slurm.run("scontrol", "update", "NodeName=gpu1", "State=DRAIN", "Reason=test");
  const drained = await site.report(({ state }) => state.partitions.gpu.drained === 1);
  expect(drained.capacity[GPU]).toBeUndefined();
  await slurm.run("scontrol", "update", "NodeName=gpu1", "State=RESUME");
  await site.report(({ capacity }) => capacity[GPU]);
});

describe.concurrent("a job", () => {
  test.each([
    ["that exits with 0", "", "true", "succeeded", /^It was Slurm job \d+/, 1],
    ["that exits with 3", "", "exit 3", "failed", /ended as FAILED, with exit code 3/, 1],
    ["that is cancelled in Slurm", "", "scancel $SLURM_JOB_ID; sleep 60", "cancelled", /was cancelled/, 1],
    ["that is an array", "#SBATCH --array=1-3", "true", "succeeded", /./, 3],
    [
      "with one task that fails",
      "#SBATCH -a 1-3",
      "[ $SLURM_ARRAY_TASK_ID != 2 ]",
      "failed",
      /job \d+_2 /,
      3,
    ],
    ["that is heterogeneous", "#SBATCH -n1\n#SBATCH hetjob\n#SBATCH -n1 -p gpu", "true", "succeeded", /./, 1],
    ["that names itself", "#SBATCH -J mine --comment=mine", "true", "succeeded", /./, 1],
    [
      "that renames itself",
      "",
      'scontrol update job=$SLURM_JOB_ID name="a|\nb"; sleep 2',
      "succeeded",
      /./,
      1,
    ],
    ["with an unknown directive", "#SBATCH --bogus", "true", "failed", /unrecognized option '--bogus'/, 0],
    ["whose fault reads like a network's", "#SBATCH --ntasks-per-socket=x", "true", "failed", /socket/, 0],
    ["that would keep sbatch waiting", "#SBATCH -vW", "true", "failed", /cannot follow .* -vW/, 0],
    ["that sbatch only tries out", "#SBATCH --test-only", "true", "failed", /no job id/, 0],
  ])("%s", async (_, directives, script, state, message, runs) => {
    const job = await site.submit(script, {}, directives);
    expect((await site.hub.job(job, { state })).message).toMatch(message);
    expect(await site.runsOf(job)).toHaveLength(runs);
  });

  test("that this Slurm refuses is declined, and one that is no script fails", async () => {
    const job = await site.submit("true", {}, "#SBATCH --partition=elsewhere");
    const { decisions } = await site.hub.job(job, { state: "waiting" });
    expect(decisions.at(-1).verdicts[0].message).toMatch(/declined.*Invalid partition/);
    await site.hub.must(ADMIN, `DELETE jobs/${job.id}`);
    const other = await site.hub.job(await site.hub.submit({ payload: { run: "true" } }), {
      state: "failed",
    });
    expect(other.message).toMatch(/must be the text of a batch script/);
  });

  test("gets its shape, on the nodes that it selects", async () => {
    const show =
      'echo "$SLURM_JOB_NODELIST $SLURM_NTASKS $SLURM_CPUS_PER_TASK $CUDA_VISIBLE_DEVICES" >> $SLURM_JOB_NAME';
    const jobs = [
      await site.submit(show, shaped(3, { cpu: "1500m" }, { "slurm.berth.dev/feature.ib": "true" })),
      await site.submit(show, shaped(1, { [GPU]: "2" }, { "slurm.berth.dev/gpu-type": "a100" })),
    ];
    for (const job of jobs) await site.hub.job(job, { state: "succeeded" });
    const shown = await Promise.all(jobs.map(async (job) => (await site.runsOf(job))[1]));
    expect(shown).toEqual(["cpu1 3 2 ", "gpu1 1 1 0,1"]);
  });

  test("runs as the jobs' user, with nothing of the agent's", async () => {
    const secret = join(site.slurm.dir, "secret");
    const job = await site.submit(`{ id -un; cat ${secret}; env; } >> $SLURM_JOB_NAME 2>&1`, {
      name: "$(touch x); --uid=0",
    });
    await site.hub.job(job, { state: "succeeded" });
    const [, user, read, ...environment] = await site.runsOf(job);
    expect([user, read]).toEqual(["nobody", `cat: ${secret}: Permission denied`]);
    expect(environment).toContain("USER=nobody");
    expect(environment.join()).not.toContain("not-for-jobs");

    const sly = await site.submit("true", {}, `#SBATCH --export-file=${secret}`);
    expect((await site.hub.job(sly, { state: "failed" })).message).toMatch(/sbatch: .*secret/);
  });
});

test("the agent refuses to start where jobs would not be safe, or could not run", async () => {
  const open = join(site.slurm.dir, "open-secret");
  await writeFile(open, "secret", { mode: 0o644 });
  const faults = [
    [["--user=root"], "may not run as root"],
    [[`--secret-file=${open}`], `nobody can read ${open}`],
    [["--work-dir=/usr"], "nobody cannot write jobs' output in /usr"],
    [[`--data-dir=${site.slurm.work}/agent`], `nobody can write in ${site.slurm.work}`],
    [[], "another Berth is using it"],
    [
      [`--data-dir=${site.slurm.dir}/other`, "--partitions=big"],
      "Slurm has no partition big, only main, gpu",
    ],
  ];
  for (const [flags, message] of faults)
    expect(await site.command(...flags).exited).toEqual({
      code: 1,
      output: expect.stringContaining(message),
    });
});
