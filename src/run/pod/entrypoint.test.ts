import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ID, made, script, startPod } from "../run.fixture.ts";
import { literal } from "./literal.ts";

const printed = async (job, index) => (await startPod(job, index).ended).stdout;
const AWKWARD = "$(SLURM_NNODES) $$ $$(HOME) $$$ $é `id` \\n %s \" '\nEND";

/** It prints once it is ready, and on the signal saves its work and exits with 75. */
const saver = (signal) =>
  `'${process.execPath}' -e 'process.on("SIG${signal}", () => setTimeout(() => { console.log("saved"); process.exit(75) }, 50)); setInterval(() => {}, 1000); console.log("ready")'`;

test("a command's words and variables arrive as they were typed", async () => {
  const job = made(["sh", "-c", 'printf %s "$0$A"', AWKWARD], { env: [`A=${AWKWARD}`] });
  expect(await printed(job)).toBe(AWKWARD + AWKWARD);
  expect(literal("$é $HOME")).toBe("$$é $HOME");
});

test.each([
  ["0,6,16-32:4", [0, 6, 16, 20, 24, 28, 32]],
  ["9,1-3,2", [1, 2, 3, 9]],
  ["0-2", [0, 1, 2]],
  ["010", [10]],
])("the tasks of --array %s know their indexes", async (array, indexes) => {
  const job = made(["printenv", "SLURM_ARRAY_TASK_ID"], { array });
  expect(job.job.spec.completions).toBe(indexes.length);
  expect(await Promise.all(indexes.map(async (_, i) => Number(await printed(job, i))))).toEqual(indexes);
});

test("a script for another interpreter is run by that", async () => {
  const text = script(["-J x"], "", "#!/usr/bin/env cat");
  expect(await printed(made(text))).toBe(text);
});

test.each([
  ["-N2", "", "libmpi.so.40", false],
  ["-N2", "", "libmpich.so.12", false],
  ["-N2", "", "libmpi_cray.so.12", false],
  ["-N2", "", "libmpir.so.23", true],
  ["-N2", "--mpi=none", "libmpi.so.40", true],
  ["-N2", "--mpi none", "libmpi.so.40", true],
  ["-N1", "", "libmpi.so.40", true],
])("with %s, srun %s runs a program that is linked with %s: %s", async (nodes, option, library, runs) => {
  const image = await mkdtemp(join(tmpdir(), "berth-image-"));
  onTestFinished(() => rm(image, { recursive: true }));
  const install = (name, code) => writeFile(join(image, name), `#!/bin/sh\n${code}\n`, { mode: 0o755 });
  await install("solver", "echo ran");
  await install("ldd", `[ -f "$1" ] && printf '\\t%s => /lib/%s (0x00007f00)\\n' ${library} ${library}`);

  const body = `export PATH=${image}:$PATH\nsrun ${option} solver`;
  expect(await startPod(made(script([nodes], body))).ended).toMatchObject(
    runs
      ? { code: 0, stdout: "ran\n" }
      : { code: 1, stdout: "", stderr: expect.stringContaining("solver is linked with MPI") },
  );
});

test("SIGINT reaches a bash script", async () => {
  const text = script(["--signal=B:INT"], "trap 'exit 9' INT; echo ready; while :; do sleep 0.05; done");
  expect((await startPod(made(text)).notify()).code).toBe(9);
});

describe.each(["#!/bin/sh", "#!/usr/bin/env bash", "#!/bin/bash -l"])("%s", (shebang) => {
  const job = (directives, body, args) => made(script(directives, body, shebang), { name: "j" }, args);

  test("the script's text and arguments stay text, and its exit code comes back", async () => {
    const body = `cat "$0"; printf %s "$1"; exit 7\n${AWKWARD}`;
    expect(await startPod(job([], body, [AWKWARD])).ended).toMatchObject({
      code: 7,
      stdout: script([], body, shebang) + AWKWARD,
    });
  });

  test("each pod knows its hosts and its rank, and srun runs its task", async () => {
    const body = `module load cuda
      export HEAD=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
      srun -l -c 1 --cpu-bind none -n$SLURM_NNODES --export=ALL sh -c 'echo $HEAD $SLURM_NODELIST $SLURMD_NODENAME $SLURM_PROCID/$SLURM_NTASKS'`;
    expect(await startPod(job(["-N3"], body), 2).ended).toMatchObject({
      code: 0,
      stdout: "j-0.j j-0.j,j-1.j,j-2.j j-2.j 2/3\n",
      stderr: expect.stringContaining("module load cuda: skipped"),
    });
  });

  test("srun fails if it turns out to need a launcher", async () => {
    expect(await startPod(job([], "n=4; srun -n $n echo ran")).ended).toMatchObject({ code: 1, stdout: "" });
  });

  test("a task has its index, and a job id of its own", async () => {
    const body = "echo $SLURM_ARRAY_TASK_ID $SLURM_ARRAY_JOB_ID $SLURM_JOB_ID $SLURM_PROCID";
    expect(await printed(job(["-a 10-30:10"], body), 1)).toBe(`20 ${ID} ${ID + 1} 0\n`);
  });

  test.each([
    [[], `${saver("TERM")}\necho next`, 75, "ready\nsaved\n"],
    [["--signal=USR2@60"], `srun ${saver("USR2")}\necho next`, 75, "ready\nsaved\n"],
    [[], `${saver("TERM")} &\nwait`, 143, "ready\nsaved\n"],
    [[], `${saver("TERM").replace("75", "0")}\necho next`, 143, "ready\nsaved\n"],
    [
      ["--signal=B:USR1@60"],
      `trap 'echo trapped; exit 75' USR1\n${saver("USR1")} &\nwait`,
      75,
      "ready\ntrapped\n",
    ],
  ])("the notice reaches those whom it is for (%#)", async (directives, body, code, stdout) => {
    expect(await startPod(job(directives, body)).notify()).toMatchObject({ code, stdout });
  });
});
