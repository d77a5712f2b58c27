import { expect, test } from "vitest";
import { CommandError } from "./commands.ts";
import { submissionFor, submitHeld } from "./submission.ts";

const OFFER = { partitions: ["a", "b"], gpuResource: "amd.com/gpu" };
const ROLE = { count: 4, requests: { cpu: "8", memory: "32Gi", "amd.com/gpu": "1" } };
const SIZE = ["--ntasks=4", "--cpus-per-task=8", "--mem-per-cpu=4096M", "--gpus-per-task=1"];

function optionsFor(script, ...roles) {
  const job = { payload: `#!/bin/sh\n${script}`, shape: { name: "s", roles }, timeLimit: "61s" };
  return submissionFor(job, OFFER).options;
}

test.each([
  ["has no directive", "true", ["--partition=a,b", ...SIZE]],
  ["has one that is no size", "#SBATCH -o out # not -N2", ["--partition=a,b", ...SIZE]],
  ["has one after a command", "true\n#SBATCH -N2", ["--partition=a,b", ...SIZE]],
  ["states its size and partition", "\n#SBATCH -p c --mem=1G", []],
])("a script that %s", (_, script, options) => {
  expect(optionsFor(script, ROLE)).toEqual([...options, "--time=2"]);
});

test("a selector becomes a partition and a constraint, and never Slurm's syntax", () => {
  const selecting = (...keys) => ({
    ...ROLE,
    nodeSelector: Object.fromEntries(keys.map((key) => [`slurm.berth.dev/${key}`, "true"])),
  });
  expect(optionsFor("", selecting("partition.b", "feature.ib", "feature.avx")).slice(0, 2)).toEqual([
    "--partition=b",
    "--constraint=ib&avx",
  ]);
  expect(() => optionsFor("", selecting("feature.ib|x"))).toThrow(
    expect.objectContaining({ state: "declined" }),
  );
});

test("several roles need a script that states its size", () => {
  expect(() => optionsFor("true", ROLE, ROLE)).toThrow("must state its size");
  expect(optionsFor("#SBATCH -N8", ROLE, ROLE)).toEqual(["--partition=a,b", "--time=2"]);
});

const CALL = "sbatch: error: Batch job submission failed:";

test.each([
  ['sbatch: error: Invalid numeric value "x" for --ntasks-per-socket.', "failed"],
  ["sbatch: unrecognized option '--Batch job submission failed: timed out'", "failed"],
  [
    `sbatch: error: invalid partition specified: connect\n${CALL} Invalid partition name specified`,
    "declined",
  ],
  [`${CALL} Socket timed out on send/recv operation`, "tried again"],
  ["sudo: a password is required", "tried again"],
])("after %j, a job is %s", async (stderr, fate) => {
  const commands = { run: () => Promise.reject(new CommandError("sbatch", stderr, false)) };
  const error = await submitHeld(commands, { script: "", options: [] }, "id", "mark").catch((it) => it);
  expect(error.state ?? "tried again").toBe(fate);
});
