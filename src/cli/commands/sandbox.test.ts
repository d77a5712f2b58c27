import { expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import { scratchFolder } from "../../kube/client/loopback.fixture.ts";
import { EXAMPLE_NODES, tourExamples } from "../../sandbox/examples.ts";
import { playInMemory } from "../../sandbox/in-memory.ts";
import { sandboxCommand } from "./sandbox.ts";

test("with no control plane, the sandbox says what to install and plays the examples in memory", async () => {
  const { path } = scratchFolder();
  vi.stubEnv("PATH", path).stubEnv("XDG_CACHE_HOME", path);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  await sandboxCommand().parseAsync([], { from: "user" });

  const [notice, ...story] = log.mock.calls.map(String);
  expect(notice).toMatch(/needs etcd.*install micromamba.*in-memory cluster.*are stand-ins/);
  expect(story.filter((line) => /Started|Backfilled|Released/.test(line))).toEqual([
    expect.stringMatching(/ 0s +simulation +Started. Placed 3 pods on 3 nodes/),
    expect.stringMatching(/ 0s +smoke-test +Backfilled ahead of training and sweep/),
    expect.stringMatching(/ 0s +quantum +.*Placed its producer/),
    expect.stringMatching(/ 0s +devices +.*Placed 2 pods on 2 nodes/),
    expect.stringMatching(/12s +solver +.*with pool stand-in-licences/),
    expect.stringMatching(/20s +training +Started/),
    expect.stringMatching(/30s +sweep +Started/),
    expect.stringMatching(/55s +quantum +Released/),
    expect.stringMatching(/55s +quantum +Started. Placed 2 consumers/),
    expect.stringMatching(/1m15s +nvlink +Started. Placed 4 pods on 4 nodes/),
  ]);
  expect(story.filter((line) => line.includes("Finished"))).toHaveLength(8);
  expect(story).toContainEqual(
    expect.stringMatching(/Pod devices-0 gets gpu.example.com\/dra-\d: gpu-3, gpu-4\./),
  );
});

test("nobody is said to be backfilled ahead of a group that can never fit", async () => {
  const story: string[] = [];
  const examples = (await tourExamples()).slice(0, 4);
  await playInMemory(EXAMPLE_NODES.slice(0, 1), examples, DEFAULT_SETTINGS, (line) => story.push(line));

  expect(story).toContainEqual(expect.stringMatching(/training +Can never fit/));
  expect(story).toContainEqual(expect.stringMatching(/sweep +Started/));
  expect(story.join("\n")).not.toContain("Backfilled");
});
