import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { getGlobalDispatcher, MockAgent, setGlobalDispatcher } from "undici";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { entry, finished, NOON } from "../../../test/store/records.ts";
import { memoryApi, poolView, view } from "../../../test/support/memory-api.ts";
import type { Access } from "../../api/access.ts";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";
import { scratchFolder } from "../../kube/client/loopback.fixture.ts";
import { LOCAL_SERVER } from "../input/client-options.ts";
import { connectToHub, LOCAL_HUB } from "../input/hub-options.ts";
import { listensAt, vouchFor } from "../input/own-listeners.ts";
import { kubeconfigToken } from "./api-client.ts";
import { describeCommand } from "./describe.ts";
import { poolsCommand } from "./pools.ts";
import { queueCommand } from "./queue.ts";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: NOON + 5 * MINUTE });
  vi.stubEnv("KUBECONFIG", join(tmpdir(), "berth-no-such-kubeconfig"));
  vi.stubEnv("BERTH_TOKEN", undefined);
});

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

async function berth(...args: string[]): Promise<string> {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await new Command()
      .addCommand(queueCommand())
      .addCommand(describeCommand())
      .addCommand(poolsCommand())
      .parseAsync(args, { from: "user" });
    return log.mock.calls.join("\n");
  } finally {
    log.mockRestore();
  }
}

async function serve(access?: Access) {
  const api = memoryApi(access);
  vi.stubEnv("BERTH_SERVER", await api.listen());
  const range = { earliest: NOON + HOUR / 2, latest: NOON + 2 * HOUR };
  const estimate = { at: NOON + HOUR, reserved: true, assumed: true, range };
  api.queue.line = [
    view(1, { state: "running", startedAt: NOON }),
    view(2, {
      namespace: "nlp",
      requests: { "nvidia.com/gpu": 8, cpu: 4000 },
      timeLimitMs: 2 * HOUR,
      wait: { reason: "Resources", message: "needs 8 GPUs", moreNodesHelp: true },
      estimate,
    }),
  ];
  return api;
}

async function writeKubeconfig(user: object): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "berth-cli-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const config = {
    "current-context": "it",
    contexts: [{ name: "it", context: { cluster: "it", user: "it", namespace: "nlp" } }],
    clusters: [{ name: "it", cluster: { server: "https://127.0.0.1:1" } }],
    users: [{ name: "it", user }],
  };
  await writeFile(join(folder, "config"), JSON.stringify(config));
  return join(folder, "config");
}

describe("berth queue", () => {
  test("shows why each group waits and when it should start", async () => {
    const { archive } = await serve();
    archive.groups = [finished(3, NOON, { size: 4 })];
    expect((await berth("queue", "--all")).split("\n")).toEqual([
      "POS  NAMESPACE  NAME     STATE     PODS  LIMIT  START               REASON",
      "-    vision     train-1  running   2/2   -      5m ago              -",
      "1    nlp        train-2  queued    2/2   2h     in ~55m (reserved)  Resources: needs 8 GPUs",
      "-    vision     train-3  finished  -/4   -      -                   Succeeded",
      "",
      "~ assumes how long pods without a time limit will run",
    ]);
    expect(await berth("queue", "-n", "empty")).toBe("No groups in namespace empty.");
  });

  test("control characters stay text, in tables and in JSON", async () => {
    const { queue } = await serve();
    const message = "a\u001b[2J\nb\u009b\u202e";
    queue.line = [view(1, { wait: { reason: "Invalid", message } })];
    expect(await berth("queue")).toContain(String.raw`a\u001b[2J\u000ab\u009b\u202e`);
    const json = await berth("queue", "--json");
    expect(json).toMatch(/^[\n -~]+$/);
    expect(JSON.parse(json).groups[0].message).toBe(message);
  });

  test("a server that is away, or is not Berth, is explained", async () => {
    const { app } = memoryApi();
    app.get("/other/v1/groups", async () => "<html>");
    const url = await app.listen({ host: "127.0.0.1", port: 0 });
    await expect(berth("queue", "--server", `${url}/other`)).rejects.toThrow(/does not answer as .* Berth/);
    await app.close();
    await expect(berth("queue", "--server", url)).rejects.toThrow(
      /cannot reach Berth at .*berth serve.*--server/,
    );
    await expect(berth("queue", "--server", "localhost:1")).rejects.toThrow(/must be an http/);
  });
});

test("berth pools shows each pool's figures, their age and any problem", async () => {
  const { queue } = await serve();
  expect(await berth("pools")).toBe("No pools are configured.");
  const unknown = { total: undefined, outside: undefined, free: undefined };
  queue.poolViews = [
    poolView("garnet", { type: "qpu", booked: 1, free: 3 }),
    poolView("ansys", { kind: "pushed", outside: 2, headroom: 1, free: 1, reportedAt: NOON }),
    poolView("matlab", { kind: "provider", ...unknown, problem: "it is down" }),
  ];
  expect((await berth("pools")).split("\n")).toEqual([
    "NAME    TYPE    KIND      TOTAL  BOOKED  OUTSIDE  HEADROOM  FREE  AGE  PROBLEM",
    "garnet  qpu     fixed     4      1       0        0         3     -    -",
    "ansys   ansys   pushed    4      0       2        1         1     5m   -",
    "matlab  matlab  provider  ?      0       ?        0         ?     -    it is down",
  ]);
  expect(JSON.parse(await berth("pools", "--json")).pools[2]).toMatchObject({ name: "matlab", free: null });
});

describe("berth describe", () => {
  test("shows a group's pools, and why its earlier attempts ended, though the history has lost the first", async () => {
    const { queue, archive } = await serve();
    queue.line = [view(1, { attempt: 4 })];
    queue.grantsOf.set(1, [{ pool: "garnet", type: "qpu", count: 2, attributes: { vendor: "iqm" } }]);
    archive.entries = [
      { ...entry(1, "Its lease was lost."), event: "Requeued" },
      { ...entry(1, "Placed 2 pods."), event: "Started" },
      { ...entry(1, "Made room."), event: "Preempted" },
    ];
    const text = await berth("describe", "vision/train-1");
    expect(text).toMatch(/^Attempt: +4$/m);
    expect(text).toContain("garnet  qpu   2      vendor=iqm");
    expect(text).toContain(
      "  2        2027-01-15T12:00:00Z  Its lease was lost.\n  3        2027-01-15T12:00:00Z  Made room.\n\n",
    );
  });

  test("shows the group, its members and its history", async () => {
    const { queue, archive } = await serve();
    queue.membersOf.set(2, [{ name: "train-2-0", node: undefined }]);
    archive.entries = [entry(2, "has all 2 pods")];
    expect((await berth("describe", "nlp/train-2")).split("\n")).toEqual([
      "Name:             train-2",
      "ID:               run:2",
      "Namespace:        nlp",
      "State:            queued, number 1 in line",
      "Reason:           Resources: needs 8 GPUs",
      "Estimated start:  2027-01-15T13:00:00Z (in 55m), reserved; assumes how long pods without a time limit will run",
      "Likely start:     in 25m to 1h55m",
      "Scale-up:         wanted",
      "Pods:             2/2",
      "Priority:         0",
      "Requests:         cpu=4, nvidia.com/gpu=8",
      "Time limit:       2h",
      "Created:          2027-01-15T12:00:00Z (5m ago)",
      "",
      "Members:",
      "  POD        NODE",
      "  train-2-0  -",
      "",
      "History:",
      "  TIME                  EVENT   MESSAGE",
      "  2027-01-15T12:00:00Z  Queued  has all 2 pods",
    ]);
  });

  test("takes the namespace from -n, else the kubeconfig's context, else default", async () => {
    await serve();
    const kubeconfig = await writeKubeconfig({});
    expect(await berth("describe", "train-1", "-n", "vision", "--kubeconfig", kubeconfig)).toContain(
      "running",
    );
    expect(await berth("describe", "train-2", "--kubeconfig", kubeconfig)).toContain("queued");
    await expect(berth("describe", "train-2")).rejects.toThrow('no group "train-2" in namespace "default"');
    await expect(berth("describe", "nlp/train-2", "-n", "vision")).rejects.toThrow("different namespaces");
  });

  test.each(["a/b/c", "/a", "a/", "..", "a/.."])("refuses %j", async (argument) => {
    await serve();
    await expect(berth("describe", argument)).rejects.toThrow("write NAME or NAMESPACE/NAME");
  });
});

describe("tokens", () => {
  const onlyNlp: Access = {
    async check({ authorization }, permission) {
      if (authorization !== "Bearer good") throw new Problem(401, "unknown");
      if (permission && permission.namespace !== "nlp") throw new Problem(403, "not allowed");
    },
  };

  test("the kubeconfig's is sent only to a server that asks for one", async () => {
    const kubeconfig = await writeKubeconfig({ token: "good" });
    const seen = new Set<string | undefined>();
    await serve({ check: async ({ authorization }) => void seen.add(authorization) });
    await berth("queue", "--kubeconfig", kubeconfig);
    expect([...seen]).toEqual([undefined]);

    await serve(onlyNlp);
    expect(await berth("queue", "-n", "nlp", "--kubeconfig", kubeconfig)).toContain("train-2");
    await expect(berth("queue", "--token", "bad", "--kubeconfig", kubeconfig)).rejects.toThrow("unknown");
  });

  test("none is sent to the default address, unless this user's own Berth has it", async () => {
    vi.stubEnv("XDG_CACHE_HOME", scratchFolder().path);
    const [real, stranger] = [getGlobalDispatcher(), new MockAgent()];
    stranger.disableNetConnect();
    const seen: unknown[] = [];
    const local = stranger.get(LOCAL_SERVER);
    local.intercept({ path: "/healthz" }).reply(200, { status: "ok" }).persist();
    local
      .intercept({ path: /^\/v1/ })
      .reply(401, ({ headers }) => {
        seen.push((headers as Record<string, string>).authorization);
        return { type: "about:blank", title: "Unauthorized", status: 401, detail: "who?" };
      })
      .persist();
    setGlobalDispatcher(stranger);
    onTestFinished(() => setGlobalDispatcher(real));
    vi.stubEnv("BERTH_SERVER", undefined);

    const kubeconfig = await writeKubeconfig({ token: "good" });
    await expect(berth("queue", "--kubeconfig", kubeconfig)).rejects.toThrow(`--server ${LOCAL_SERVER}`);
    const ask = () => expect(berth("queue", "--token", "stated")).rejects.toThrow();
    await ask();
    const own = new AbortController();
    await vouchFor(LOCAL_SERVER, own.signal, console);
    await ask();
    own.abort();
    await ask();
    expect(seen).toEqual([undefined, undefined, "Bearer stated", undefined]);
  });

  test("the hub's is not sent to its default address, unless this user's own hub has it", async () => {
    vi.stubEnv("XDG_CACHE_HOME", scratchFolder().path);
    const token = vi.fn(() => "");
    const ask = async () => (await connectToHub({}, token)).call("GET", "clusters", z.unknown());
    await expect(ask()).rejects.toThrow("say where it is with --hub");
    expect(token).not.toHaveBeenCalled();
    const own = new AbortController();
    onTestFinished(() => own.abort());
    await vouchFor(LOCAL_HUB, own.signal, console);
    await expect(ask()).rejects.toThrow("token is empty");
  });

  test.for([
    [["127.0.0.1"], 8090, true],
    [["127.0.0.1", "::1"], 8090, true],
    [["0.0.0.0"], 8090, true],
    [["::"], 8090, true],
    [["::1"], 8090, false],
    [["127.0.0.2"], 8090, false],
    [["127.0.0.1"], 8091, false],
  ])("a hub on %j and port %i has the default address: %s", ([hosts, port, has]) => {
    const addresses = hosts.map((address) => ({ address, port }));
    expect(listensAt(LOCAL_HUB, addresses)).toBe(has);
  });

  test("the kubeconfig's never crosses a network in the clear", async () => {
    const kubeconfig = await writeKubeconfig({ token: "good" });
    await expect(kubeconfigToken(new URL("http://berth.example"), kubeconfig)).rejects.toThrow(/plain http/);
    expect(await kubeconfigToken(new URL("https://berth.example"), kubeconfig)).toBe("good");
  });

  test("a refusal says what to do", async () => {
    await serve(onlyNlp);
    await expect(berth("queue", "--kubeconfig", await writeKubeconfig({}))).rejects.toThrow(
      /has none\. Pass --token/,
    );
    vi.stubEnv("BERTH_TOKEN", "good\n");
    await expect(berth("queue")).rejects.toThrow(/^not allowed\. Pass -n NAMESPACE/);
  });
});
