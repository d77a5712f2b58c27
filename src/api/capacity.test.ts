import { once } from "node:events";
import { get } from "node:http";
import { describe, expect, test } from "vitest";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { GPU } from "../../test/support/manifests.ts";
import { memoryApi } from "../../test/support/memory-api.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { HOUR } from "../core/base/duration.ts";
import { Problem } from "../http/problem.ts";
import type { Access } from "./access.ts";
import { CapacityReport, FitList, Hold, HoldRefusal, Plan } from "./capacity-schemas.ts";

function shape(count: number, gpus: number, role: object = {}, fields: object = {}) {
  return { name: `${count}x${gpus}`, roles: [{ count, requests: { [GPU]: gpus }, ...role }], ...fields };
}

function query(shapes: object[], fields: object = {}) {
  const body = { namespace: "default", shapes, ...fields };
  return { method: "POST", url: "/v1/capacity/query", body } as const;
}

function hold(shapes: object[], fields: object = {}) {
  return { ...query(shapes, { ttl: "10m", ...fields }), url: "/v1/holds" };
}

/** Refuses whatever is not in the set, written as `verb resource [namespace]`. */
function granting(granted: ReadonlySet<string>): Access {
  return {
    async check(_, wanted) {
      const names = [wanted?.namespace ?? "", ""].map((at) => `${wanted?.verb} ${wanted?.resource} ${at}`);
      if (wanted && !names.some((name) => granted.has(name.trim()))) throw new Problem(403, `${names[0]}`);
    },
  };
}

describe("a query", () => {
  const apart = (more: object) => ({
    labels: { app: "a", run: "1" },
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "rack", labelSelector: {}, ...more }],
      },
    },
  });
  const tolerant = { tolerations: [{ key: "spot", operator: "Exists" }] };

  test.for<[string, object, string]>([
    ["a node selector", shape(2, 8, { nodeSelector: { rack: "a" } }), "never"],
    ["a taint", shape(3, 8), "never"],
    ["a toleration", shape(3, 8, tolerant), "now"],
    [
      "a toleration that compares",
      shape(3, 8, { tolerations: [{ key: "spot", operator: "Gt", value: "1" }] }),
      "never",
    ],
    ["a feature that no node declares", shape(1, 1, { nodeFeatures: ["Levitation"] }), "never"],
    ["required topology", shape(2, 8, {}, { requiredTopology: "rack" }), "never"],
    ["topology with a toleration", shape(2, 8, tolerant, { requiredTopology: "rack" }), "now"],
    ["anti-affinity", shape(3, 1, apart({ matchLabelKeys: ["run"] })), "never"],
    ["anti-affinity to other runs only", shape(3, 1, apart({ mismatchLabelKeys: ["run"] })), "now"],
    ["host ports", shape(3, 1, { hostPorts: [{ hostPort: 80 }] }), "never"],
    ["a pool's units, for each pod", shape(3, 1, { requests: { "berth.dev/matlab": 1 } }), "never"],
    ["a pool's units, once", shape(3, 1, {}, { groupResources: { matlab: 2 } }), "now"],
    ["a pool's attributes", shape(1, 1, {}, { groupResources: { matlab: 1 }, require: { a: "b" } }), "never"],
  ])("respects %s", async ([, asked, fits]) => {
    const taints = [{ key: "spot", value: "", effect: "NoSchedule" }] as const;
    const nodes = [
      gpuNode("a", { labels: { rack: "a" } }),
      gpuNode("b", { labels: { rack: "b" } }),
      gpuNode("spot", { labels: { rack: "b" }, taints }),
    ];
    const { app } = await engineApi(nodes, {
      config: { pools: [{ name: "m", type: "matlab", capacity: 2 }] },
    });
    expect(FitList.parse((await app.inject(query([asked]))).json()).shapes).toMatchObject([{ fits }]);
  });

  test.for<[string, object[], RegExp]>([
    ["no shapes", [], /^shapes: /],
    ["two of one name", [shape(1, 1), shape(1, 1)], /^shapes: must differ in name/],
    [
      "a resource without its domain",
      [shape(1, 1, { requests: { gpu: 1 } })],
      /requests\/gpu: is not a resource/,
    ],
    ["a bad quantity", [shape(1, 1, { requests: { memory: "4GB" } })], /memory: must be a quantity/],
    ["a negative quantity", [shape(1, -1)], /gpu: must be a quantity/],
    ["part of a device", [shape(1, 0.5)], /requests\/nvidia.com\/gpu: must be a whole number/],
    ["part of a pod", [shape(1.5, 1)], /count: must be a whole number from 1 to 10000/],
    ["a misspelt rule", [shape(1, 1, { nodeSelecter: {} })], /nodeSelecter/],
    ["a name that the database could not store", [shape(1, 1, {}, { name: "a\0" })], /name: must be/],
    ["too large a shape", [shape(10_001, 1)], /count: must be a whole number from 1 to 10000/],
    ["too many pods in all", [1, 2, 3, 4, 5, 6].map((gpus) => shape(10_000, gpus)), /at most 50000 pods/],
  ])("is refused for %s", async ([, shapes, detail]) => {
    const reply = await memoryApi().app.inject(query(shapes));
    expect(reply.json()).toMatchObject({ status: 400, detail: expect.stringMatching(detail) });
  });

  test.for(["berth.dev/matlab", "fluxion.flux-framework.org/matlab"])(
    "counts only as many pods that each take %s as there are units for",
    async (pool) => {
      const config = { pools: [{ name: "m", type: "matlab", capacity: 5 }] };
      const { app } = await engineApi([gpuNode("a")], { config });
      const each = shape(1, 1, { requests: { [GPU]: 1, [pool]: 1 } });
      const once = shape(2, 1, {}, { groupResources: { matlab: 1 } });
      const both = shape(3, 1, { requests: { [GPU]: 1, [pool]: 1 } }, { groupResources: { matlab: 2 } });
      const wide = shape(1, 4, { requests: { [GPU]: 4, [pool]: 1 } });
      const counts = async () => {
        const reply = await app.inject(query([each, once, both, wide], { most: true }));
        return reply.json().shapes.map(({ fits, most }) => `${fits} ${most}`);
      };
      expect(await counts()).toEqual(["now 5", "now 8", "now 3", "now 2"]);

      await app.inject(hold([shape(1, 1, {}, { groupResources: { matlab: 3 } })]));
      expect(await counts()).toEqual(["now 2", "now 7", "later 0", "now 1"]);
    },
  );

  test("gives 503 if the scheduler stops before it has answered", async () => {
    expect((await memoryApi().app.inject(query([shape(1, 1)]))).statusCode).toBe(503);
  });
});

test("a hold is taken, counted, renewed and released, and the stream tells of each step", async () => {
  const { app, listen } = await engineApi([gpuNode("a")]);
  const [stream] = await once(get(`${await listen()}/v1/events`), "response");
  let heard = "";
  stream.on("data", (chunk: Buffer) => {
    heard += chunk;
  });
  const changes = () => [...heard.matchAll(/^event: hold\ndata: (.*)$/gm)].map(([, it]) => JSON.parse(it!));

  const reply = await app.inject(hold([shape(2, 8), shape(3, 2)], { timeLimit: "90m" }));
  const taken = Hold.parse(reply.json());
  expect(reply.statusCode).toBe(201);
  expect(taken).toMatchObject({ shape: "3x2", timeLimit: "1h30m", remaining: { [GPU]: "6" }, nodes: ["a"] });
  const { resources } = CapacityReport.parse((await app.inject("/v1/capacity")).json());
  expect(resources[GPU]).toMatchObject({ total: "8", held: "6", free: "2" });

  const refusal = HoldRefusal.parse((await app.inject(hold([shape(1, 4)]))).json());
  expect(refusal).toMatchObject({ status: 409, shapes: [{ name: "1x4", fits: "later" }] });

  const url = `/v1/holds/${taken.id}`;
  const renew = async (ttl: string) => (await app.inject({ method: "PATCH", url, body: { ttl } })).json();
  expect(await renew("2h")).toMatchObject({ status: 400, detail: expect.stringContaining("1h at most") });
  const renewed = await renew("30m");
  expect(renewed.expiresAt > taken.expiresAt).toBe(true);
  expect((await app.inject("/v1/holds?namespace=default")).json()).toEqual({ holds: [renewed] });
  expect((await app.inject("/v1/holds?namespace=nlp")).json()).toEqual({ holds: [] });

  expect((await app.inject({ method: "DELETE", url })).statusCode).toBe(204);
  expect((await app.inject(url)).statusCode).toBe(404);
  await waitFor("three events", () => changes().length === 3);
  expect(changes().map((change) => change.hold)).toEqual([taken, renewed, null]);
});

test("a hold is guarded by the permissions of its own namespace, which a stranger is not told", async () => {
  const granted = new Set(["create holds vision", "get holds nlp", "delete holds nlp"]);
  const { app } = await engineApi([gpuNode("a")], { access: granting(granted) });
  expect((await app.inject(hold([shape(1, 1)], { namespace: "nlp" }))).statusCode).toBe(403);
  expect((await app.inject(query([shape(1, 1)], { namespace: "vision" }))).statusCode).toBe(403);

  const url = `/v1/holds/${(await app.inject(hold([shape(1, 1)], { namespace: "vision" }))).json().id}`;
  for (const call of [{}, { method: "PATCH", body: { ttl: "1m" } }, { method: "DELETE" }] as const) {
    const reply = await app.inject({ url, ...call });
    expect(reply.statusCode).toBe(403);
    expect(reply.body).not.toContain("vision");
  }
  granted.add("delete holds vision");
  expect((await app.inject({ method: "DELETE", url })).statusCode).toBe(204);
});

test("a stream has no holds for one who may watch only groups", async () => {
  const access = granting(new Set(["watch groups", "create holds"]));
  const { app, submit, listen } = await engineApi([gpuNode("a")], { access });
  const [stream] = await once(get(`${await listen()}/v1/events`), "response");
  await app.inject(hold([shape(1, 1)]));
  await submit("train", [1]);
  let heard = "";
  for await (const chunk of stream) {
    heard += chunk;
    if (heard.includes('"running"')) break;
  }
  expect(heard).not.toContain("event: hold");
});

test("the plan names only the owners that the viewer may list", async () => {
  const access = granting(new Set(["get capacity", "create holds", "list groups vision"]));
  const { app, submit } = await engineApi([gpuNode("a")], { access });
  await submit("ours", [2, 2], { namespace: "vision", limitMs: HOUR });
  await submit("theirs", [1], { namespace: "nlp" });
  await app.inject(hold([shape(1, 3)], { namespace: "vision" }));

  const { owners, amounts, nodes } = Plan.parse((await app.inject("/v1/plan")).json());
  expect(owners).toEqual([["vision", "ours", "group"]]);
  expect(amounts[nodes[0]!.capacity]).toMatchObject({ cpu: 64, [GPU]: 8 });
  const brief = nodes[0]!.bookings.map(([kind, owner, pods, amount, start, end, assumed]) => {
    return [kind, owner, pods, amounts[amount]![GPU], Math.round((end! - start) / 600), assumed];
  });
  expect(brief).toEqual([
    ["allocation", 0, 2, 4, 6, false],
    ["allocation", null, 1, 1, 6, true],
    ["hold", null, 1, 3, 7, true],
  ]);
});
