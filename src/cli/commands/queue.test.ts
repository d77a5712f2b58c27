import { Command } from "commander";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { finished, NOON } from "../../../test/store/records.ts";
import { engineApi, gpuNode } from "../../../test/support/engine-api.ts";
import { berth } from "../../../test/support/in-process.ts";
import { GPU } from "../../../test/support/manifests.ts";
import { memoryApi, view } from "../../../test/support/memory-api.ts";
import { HOUR } from "../../core/base/duration.ts";
import { scratchFolder } from "../../kube/client/loopback.fixture.ts";
import { formatQueue } from "../format/queue-text.ts";
import { jobCommands } from "./client-commands.ts";
import { complete } from "./completion.ts";
import { jobsCommand } from "./jobs.ts";
import { submitCommand } from "./submit.ts";

// The first command loads the client.
vi.setConfig({ testTimeout: 60_000 });

beforeEach(() => {
  vi.stubEnv("KUBECONFIG", `${scratchFolder().path}/none`);
});
afterEach(() => vi.unstubAllEnvs());

const tasks = { total: 200, succeeded: 64, failed: 0 };
const wait = (reason: string) => ({
  reason,
  message: "It needs 8 GPUs, and none of the 12 nodes has as many free.",
});

async function serve() {
  const api = memoryApi();
  vi.stubEnv("BERTH_SERVER", await api.listen());
  api.queue.line = [
    view(1, {
      ...{
        name: "sweep",
        state: "running",
        startedAt: NOON,
        size: 1,
        pods: 40,
        placed: 32,
        submitter: "ada",
      },
      workloads: { "Job/sweep": { uid: "s", independent: true, tasks } },
      nodes: ["n1", "n2"],
      tenant: "lab",
    }),
    view(2, { wait: wait("NeverFits"), submitter: "bob", workloads: { "Job/big": { uid: "b", tasks } } }),
    view(3, { wait: wait("Resources"), namespace: "nlp", after: [{ name: "prep", on: "ok", met: true }] }),
  ];
  api.archive.groups = [finished(4, NOON)];
  return api;
}

test("an array is one row, and is in line while some of its pods wait", async () => {
  const { queue } = await serve();
  expect(await berth("queue")).toMatch(
    /\n1 +vision +sweep .* 64 done, 32 running, 104 waiting\n2 +vision +train-2 /,
  );
  queue.line[0] = { ...queue.line[0], pods: 32 };
  expect(await berth("queue")).toMatch(/\n- +vision +sweep .*\n1 +vision +train-2 /);
});

test("the table fits any terminal, and keeps an array's counts at 80 columns", async () => {
  const { queue } = await serve();
  const read = async () => JSON.parse(await berth("queue", "-o", "json", "-n", "vision")).groups;
  expect(formatQueue(await read(), NOON, 80)).toMatch(
    /sweep .* 64 done, 32 running, 104 waiting\n.*NeverFits: It needs.*…$/,
  );
  queue.line.push(view(5, { name: `${"long-".repeat(11)}x7k2p`, wait: wait("Resources") }));
  const groups = await read();
  expect(formatQueue(groups, NOON, 80)).toMatch(/long-.*…x7k2p +queued .*Resources/);
  for (const width of [20, 60, 80, 120])
    expect(
      Math.max(
        ...formatQueue(groups, NOON, width)
          .split("\n")
          .map(({ length }) => length),
      ),
    ).toBe(width);
});

test("-o wide adds who, what and where, and cuts nothing", async () => {
  await serve();
  expect(await berth("queue", "-o", "wide")).toMatch(
    /SUBMITTER .* NODES .*sweep +run:1 +lab +ada .* n1, n2 .*as many free\.$/s,
  );
});

test.for([
  ["--state running", "sweep"],
  ["--state queued,finished", "train-2 train-3 train-4"],
  ["--name train-*", "train-2 train-3"],
  ["--name big", "train-2"],
  ["--name s.eep", ""],
  ["--tenant lab", "sweep"],
  ["--submitter bob", "train-2"],
  ["--submitter bob --state running", ""],
])("%s leaves %j", async ([flags, names]) => {
  await serve();
  const { groups } = JSON.parse(await berth("queue", "--json", ...flags.split(" ")));
  expect(groups.map(({ name }) => name).join(" ")).toBe(names);
});

test("a filter that cannot be applied says why", async () => {
  await serve();
  await expect(berth("queue", "--state", "pending")).rejects.toThrow("The states are provisional, queued");
  await expect(berth("queue", "--mine")).rejects.toThrow("cannot ask Kubernetes who you are");
});

test("POS follows fair share, and not the order of arrival", async () => {
  const { submit, listen } = await engineApi([gpuNode("n")], { config: { order: "fairshare" } });
  vi.stubEnv("BERTH_SERVER", await listen());
  for (const name of ["running", "reserved", "first"])
    await submit(name, [8], { limitMs: HOUR, namespace: "greedy" });
  await submit("second", [8], { limitMs: HOUR, namespace: "modest" });
  expect(await berth("queue")).toMatch(/\n1 +greedy +reserved .*\n2 +modest +second .*\n3 +greedy +first /);
});

test("describe shows tasks and dependencies, and asks whether a gang that never fits is a sweep", async () => {
  await serve();
  expect(await berth("describe", "vision/big")).toContain('berth.dev/gang: "false"');
  expect(await berth("describe", "vision/sweep")).toMatch(
    /Submitted by: +ada\n.*Progress: +64 done.*Nodes: +n1, n2\n/s,
  );
  const dependant = await berth("describe", "nlp/train-3");
  expect(dependant).toMatch(/After: +ok:prep \(met\)/);
  expect(dependant).not.toContain("berth.dev/gang");
});

test.for([
  ["berth ca", "cancel"],
  ["berth logs --f", "--follow"],
  ["berth queue -o ", "json wide"],
  ["berth queue --state f", "finished"],
  ["berth logs -n vision ", "big sweep train-2 train-4"],
  ["berth cancel -n vision t", "train-2"],
  ["berth wait nlp/", "nlp/train-3"],
  ["berth wait --timeout ", ""],
  ["berth wait --server nonsense ", ""],
])("%j is completed by %j", async ([line, offers]) => {
  const { queue } = await serve();
  queue.line.push(view(9, { name: "t;*" }));
  const program = new Command();
  for (const command of jobCommands()) program.addCommand(command);
  expect((await complete(program, line)).join(" ")).toBe(offers);
});

test("a command of the hub's says so if no hub is set", async () => {
  vi.stubEnv("XDG_CACHE_HOME", scratchFolder().path);
  vi.stubEnv("BERTH_HUB", undefined);
  for (const command of [submitCommand(), jobsCommand()])
    await expect(command.parseAsync([], { from: "user" })).rejects.toThrow(
      /belongs to the hub.*"berth run"/s,
    );
});

test("berth nodes shows what is free on each node, and of each model", async () => {
  const labels = (model: string) => ({ [`${GPU}.product`]: model });
  const nodes = [
    gpuNode("n10", { labels: labels("H100"), cordoned: true }),
    gpuNode("n2", { labels: labels("H100") }),
    gpuNode("n3", { labels: labels("A100"), capacity: { pods: 9, cpu: 8000, memory: 2 ** 30, [GPU]: 2 } }),
  ];
  const { submit, listen } = await engineApi(nodes);
  vi.stubEnv("BERTH_SERVER", await listen());
  await submit("running", [5], { limitMs: 2 * HOUR });
  await submit("next", [8], { limitMs: HOUR });
  expect((await berth("nodes")).split("\n").map((line) => line.replace(/ +/g, " "))).toEqual([
    "NODE STATE CPU MEMORY RESERVED DEVICES",
    expect.stringMatching(/^n2 ready 64\/64 512\/512Gi in (2h|1h59m) 3\/8 H100$/),
    "n3 ready 8/8 1/1Gi - 2/2 A100",
    "n10 cordoned 0/64 0/512Gi - 0/8 H100",
    "",
    "DEVICE MODEL NODES TOTAL FREE MOST FREE ON A NODE",
    "nvidia.com/gpu H100 2 16 3 3",
    "nvidia.com/gpu A100 1 2 2 2",
    "",
    expect.stringContaining("free/total"),
  ]);
});
