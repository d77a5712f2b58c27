import { expect, test } from "vitest";
import { submissionFor } from "./submission.ts";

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
