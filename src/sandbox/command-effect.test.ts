import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { made, script } from "../run/run.fixture.ts";
import { effectOf } from "./command-effect.ts";

test.for([
  ["a sleep", made(["/bin/sleep", "1.5"]), 1500, 0],
  ["an array that counts from 1", made(["sleep", "5"], { array: "1-5" }), 5000, 0],
  ["a command that takes no time", made(["hostname"]), 0, 0],
  ["a shell's code", made(["sh", "-c", "sleep 2; echo done && exit 3"]), 2000, 3],
  ["a script", made(script(["-t 5 # a; b"], "sleep 1\nsrun sleep 2\nfalse"), {}, ["word"]), 3000, 1],
  ["the manual's sweep", made(readFileSync("examples/slurm/sweep.sh", "utf8")), 0, 0],
  ["another program", made(["sh", "-c", "sleep 1; python train.py"]), Infinity, 0],
  ["a pipe", made(["sh", "-c", "echo 1 | python"]), Infinity, 0],
  ["the image's own command", made([]), Infinity, 0],
])("%s", ([, { container }, runForMs, exitCode]) =>
  expect(effectOf(container)).toEqual({ runForMs, exitCode }),
);
