import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { made } from "./run.fixture.ts";

const slot = (count, ...leaves) => ({ type: "slot", count, label: "task", with: leaves });
const node = (count, child, more = {}) => ({ type: "node", count, with: [child], ...more });
const cores = (count) => ({ type: "core", count });
const jobspec = (top, system = {}, count = { per_slot: 1 }) =>
  JSON.stringify({
    version: 1,
    resources: [top],
    tasks: [{ command: ["sleep", 5], slot: "task", count }],
    attributes: { system: { duration: 0, ...system }, user: { image: "lammps" } },
  });

test.each([
  ["as it is", (text) => text],
  ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
])("the example, %s", (_, save) => {
  const { job, marks, env } = made(save(readFileSync("examples/jobspec.yaml", "utf8")));
  expect([job.metadata.name, job.spec.completions, marks["berth.dev/time-limit"]]).toEqual([
    "ranks",
    2,
    "5m",
  ]);
  expect(env).toMatchObject({ FLUX_TASK_RANK: "INDEX", FLUX_JOB_SIZE: "2" });
});

test.each([
  [slot(10, cores(2)), undefined, 10, { cpu: "2" }],
  [node(2, slot(4, cores(3), { type: "gpu", count: 1 })), undefined, 8, { cpu: "3", "nvidia.com/gpu": "1" }],
  [
    node(2, slot(4, cores(3), { type: "memory", count: 2, unit: "GB" })),
    { total: 2 },
    2,
    { cpu: "12", memory: "8G" },
  ],
])("each task is a pod (%#)", (top, count, pods, requests) => {
  const result = made(jobspec(top, {}, count));
  expect([result.job.spec.completions, result.requests]).toEqual([pods, requests]);
});

test("its attributes count, and flags go before them", () => {
  const dependencies = [
    { scheme: "afternotok", value: "prep" },
    { scheme: "begin-time", value: "1800000000.0" },
  ];
  const text = jobspec(slot(1, cores(1)), {
    cwd: "/work",
    environment: { A: 1, B: "2" },
    dependencies,
    queue: "debug",
  });
  const { container, env, marks, notes } = made(text, { image: undefined, env: ["B=3"] });
  expect(container).toMatchObject({ image: "lammps", command: ["sleep", "5"], workingDir: "/work" });
  expect(env).toMatchObject({ A: "1", B: "3" });
  expect(marks).toEqual({
    "berth.dev/gang": "true",
    "berth.dev/after": "failed:prep",
    "berth.dev/not-before": "2027-01-15T08:00:00Z",
  });
  expect(notes).toEqual(["Ignored in attributes.system: queue."]);
});

test.each([
  [jobspec(node(4, slot(2, cores(1))), {}, { total: 5 }), "5 tasks in 8 slots"],
  [jobspec(node(1, slot(1, cores(1)), { exclusive: true })), "pass --cpus"],
  [jobspec(node(1000, slot(1000, cores(1)))), "over 100,000 tasks"],
  [jobspec(slot(1, { type: "gpu", count: 1 })), "no core"],
  [jobspec(slot(1, cores(1), { type: "qpu", count: 1 })), "resources.0.with.1.type"],
  [jobspec(slot(1, cores(1), { type: "memory", count: 1 })), "needs a unit"],
  [jobspec(slot(1, cores(1)), { constraints: {} }), "attributes.system.constraints: Berth chooses nodes by"],
  [jobspec(slot(1, cores(1)), { files: {} }), "pass the script itself"],
  [jobspec(slot(1, cores(1)), { duration: "1h" }), "attributes.system.duration"],
  ["apiVersion: batch/v1\nkind: Job\n", "kubectl create"],
  ["python train.py\n", "neither a script"],
  ["", "neither a script"],
  ["#\0!\0", "not UTF-8"],
  [" ".repeat(2 ** 20 + 1), "larger than 1 MiB"],
])("what cannot be honoured is refused (%#)", (text, message) => {
  expect(() => made(text)).toThrow(message);
});
