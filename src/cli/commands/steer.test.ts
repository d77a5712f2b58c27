import { afterEach, describe, expect, test, vi } from "vitest";
import { engineApi, gpuNode } from "../../../test/support/engine-api.ts";
import { berth } from "../../../test/support/in-process.ts";
import { HOUR } from "../../core/base/duration.ts";

// The first command loads the client.
vi.setConfig({ testTimeout: 60_000 });

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** One node, which `running` fills, and `a` and `b` in line for it. */
async function serve(options?: Parameters<typeof engineApi>[1]) {
  const api = await engineApi([gpuNode("n", { labels: { rack: "r1" } })], options);
  vi.stubEnv("BERTH_SERVER", await api.listen());
  for (const name of ["running", "a", "b"]) await api.submit(name, [8], { limitMs: 2 * HOUR });
  return api;
}

test("a waiting group is suspended, resumed and put on top, in the caller's name", async () => {
  await serve({ access: { check: async () => "ada" }, config: { order: "fairshare" } });
  expect(await berth("suspend", "default/a")).toBe("default/a is suspended, and keeps its place in line.");
  expect(await berth("queue")).toMatch(/NAME +TENANT.* a +default +queued.*It was suspended by ada/s);
  await berth("resume", "a", "-n", "default");
  expect(await berth("describe", "default/a")).toMatch(/Tenant: +default\n.*Reason: +Resources/s);
  await berth("top", "default/b");
  expect(await berth("queue")).toMatch(/\n1 +default +b .*\n2 +default +a /s);
});

test("berth queue says that the queue is suspended, until it is resumed", async () => {
  await serve({ access: { check: async () => "ada" } });
  await berth("suspend", "--queue");
  expect(await berth("queue", "-n", "empty")).toMatch(
    /^The queue was suspended by ada .*on standby still can.*No groups/s,
  );
  for (const _ of ["once", "twice"]) expect(await berth("resume", "--queue")).toBe("The queue is running.");
  expect(await berth("queue")).not.toContain("uspended");
});

test("a maintenance is booked, listed, shown in the plan and cancelled", async () => {
  const { app } = await serve();
  const from = new Date(Date.now() + HOUR).toISOString();
  const booking = ["--nodes", "rack in (r1, r2),!spot", "--from", from, "--for", "4h"];
  const { id } = JSON.parse(await berth("maintenance", ...booking, "--json"));
  expect(await berth("maintenance")).toMatch(
    /Z +4h +rack in \(r1,r2\),!spot +1 +1 +anonymous\n\nPods in the way/,
  );
  expect((await app.inject("/v1/plan")).json().owners).toContainEqual(["", id, "maintenance"]);
  await berth("maintenance", "--cancel", id);
  expect(await berth("maintenance", "--list")).toBe("No maintenance is booked.");
});

test("a maintenance can begin after a delay", async () => {
  await serve();
  const before = Date.now();
  const { from } = JSON.parse(await berth("maintenance", "--nodes=rack", "--from=2h", "--for=1h", "--json"));
  expect(Date.parse(from)).toBeGreaterThanOrEqual(before + 2 * HOUR);
  expect(Date.parse(from)).toBeLessThanOrEqual(Date.now() + 2 * HOUR);
});

test("cancelling a maintenance cannot resume the queue", async () => {
  const { scheduler } = await serve();
  await scheduler.steering.suspendQueue("s", "ada");
  await expect(berth("maintenance", "--cancel", "s")).rejects.toThrow('there is no maintenance "s"');
});

describe("refused, with the cause:", () => {
  test.for([
    ["suspend", "either name a group, or pass --queue"],
    ["resume a --queue", "either name a group, or pass --queue"],
    ["top default/running", "It has started, and only a waiting group can be steered."],
    ["top default/gone", 'there is no live group "gone" in namespace "default"'],
    ["maintenance --nodes rack=r1", "needs both --nodes and --for"],
    ["maintenance --nodes rack:r1 --for 1h", "nodes: must be a label selector"],
    ["maintenance --nodes rack=r2 --for 1h", "No node matches the selector."],
    ["maintenance --nodes rack --for 60", "for: must be a duration"],
    ["maintenance --nodes rack --for 1h --from 2999-01-15T09:00:00", "from: must be a time with its offset"],
    ["maintenance --nodes rack --for 1h --from 2001-01-15T09:00:00Z", "That time is over."],
    ["maintenance --nodes rack --for 2d --from 9999-12-31T09:00:00Z", "must end before the year 10000"],
  ])("%s", async ([command, cause]) => {
    await serve();
    await expect(berth(...command.split(" "))).rejects.toThrow(cause);
  });
});

test("a shadow says so once, and gives no hold", async () => {
  await serve({ shadow: true });
  const warnings = vi.spyOn(console, "error").mockImplementation(() => {});
  await berth("queue");
  expect(warnings.mock.calls).toEqual([[expect.stringContaining("is a shadow")]]);
  await expect(berth("hold", "1xcpu=1", "-n", "default")).rejects.toThrow("this Berth is a shadow");
});
