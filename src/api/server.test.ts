import type { LightMyRequestResponse } from "fastify";
import { describe, expect, test } from "vitest";
import { entry, finished, NOON } from "../../test/store/records.ts";
import { memoryApi, view } from "../../test/support/memory-api.ts";
import { HOUR, MINUTE } from "../core/base/duration.ts";
import { openAccess } from "./access.ts";
import { GroupDetail, GroupList } from "./schemas.ts";

function expectProblem(reply: LightMyRequestResponse, status: number, detail: RegExp) {
  expect(reply.statusCode).toBe(status);
  expect(reply.headers["content-type"]).toMatch(/^application\/problem\+json/);
  const { faults = {}, ...problem } = reply.json();
  for (const words of Object.values(faults)) expect(problem.detail).toContain(words);
  expect(problem).toEqual({
    type: "about:blank",
    title: expect.any(String),
    status,
    detail: expect.stringMatching(detail),
  });
}

describe("GET /v1/groups", () => {
  test("a group is written in the contract's units, with null for what is absent", async () => {
    const { app, queue } = memoryApi();
    const estimate = { at: NOON + HOUR, reserved: true, assumed: false };
    queue.line = [
      view(1, {
        requests: { cpu: 1500, memory: 2 ** 31, "nvidia.com/gpu": 8 },
        timeLimitMs: 90 * MINUTE,
        queuedAt: NOON,
        wait: { reason: "Resources", message: "needs 8 GPUs", moreNodesHelp: true },
        estimate,
      }),
      view(2, { state: "provisional", size: undefined }),
      view(3, { wait: { reason: "Resources", message: "" }, estimate: { ...estimate, at: 1e16 } }),
    ];
    const body = (await app.inject("/v1/groups")).json();
    expect(GroupList.parse(body)).toEqual(body);
    expect(body.groups[0]).toEqual({
      id: "run:1",
      namespace: "vision",
      name: "train-1",
      tenant: null,
      submitter: null,
      workloads: [],
      suspendedBy: null,
      state: "queued",
      outcome: null,
      spares: null,
      tasks: null,
      nodes: [],
      after: [],
      attempt: 1,
      size: 2,
      pods: 2,
      priority: 0,
      position: 1,
      requests: { cpu: "1500m", memory: "2Gi", "nvidia.com/gpu": "8" },
      timeLimit: "1h30m",
      reason: "Resources",
      message: "needs 8 GPUs",
      estimatedStart: "2027-01-15T13:00:00.000Z",
      estimateReserved: true,
      estimateAssumed: false,
      estimatedEarliest: null,
      estimatedLatest: null,
      scaleUp: { state: "wanted", source: null, reason: null, message: null, since: null, updatedAt: null },
      progress: null,
      release: null,
      createdAt: "2027-01-15T12:00:00.000Z",
      queuedAt: "2027-01-15T12:00:00.000Z",
      startedAt: null,
      endsAt: null,
      endedAt: null,
    });
    expect(body.groups[1]).toMatchObject({ size: null, position: null, reason: null, estimatedStart: null });
  });

  test.each([
    ["", ["train-3", "train-2 #1", "train-1 #2"]],
    ["all=false&limit=1", ["train-3", "train-2 #1", "train-1 #2"]],
    ["namespace=nlp", ["train-1 #2"]],
    ["state=running&all=true", ["train-3"]],
    ["all=true", ["train-3", "train-2 #1", "train-1 #2", "train-4 Succeeded", "train-5 Deleted"]],
    ["all=true&limit=1", ["train-3", "train-2 #1", "train-1 #2", "train-4 Succeeded"]],
    ["all=true&namespace=nlp", ["train-1 #2", "train-5 Deleted"]],
    ["state=cancelled&limit=1", ["train-5 Deleted"]],
  ])("?%s lists %j", async (query, expected) => {
    const { app, queue, archive } = memoryApi();
    queue.line = [view(3, { state: "running" }), view(2), view(1, { namespace: "nlp" })];
    archive.groups = [
      finished(4, NOON),
      finished(5, NOON, { namespace: "nlp", state: "cancelled", outcome: "Deleted" }),
    ];
    const { groups } = GroupList.parse((await app.inject(`/v1/groups?${query}`)).json());
    const brief = groups.map(({ name, position, reason }) =>
      [name, position && `#${position}`, reason].filter(Boolean).join(" "),
    );
    expect(brief).toEqual(expected);
  });

  test("a group that ends during the request is listed once, as over", async () => {
    const { app, queue, archive } = memoryApi();
    queue.line = [view(1)];
    archive.groups = [finished(1, NOON)];
    expect((await app.inject("/v1/groups?all=true")).json().groups).toMatchObject([
      { state: "finished", position: null },
    ]);
  });
});

describe("GET /v1/groups/{namespace}/{name}", () => {
  test("gives the newest live group of that name, else the latest that ended", async () => {
    const { app, queue, archive } = memoryApi();
    const name = "n".repeat(253);
    queue.line = [view(2, { name }), view(3, { name }), view(4, { name, namespace: "nlp" })];
    queue.membersOf.set(3, [
      { name: "a", node: "gpu-1" },
      { name: "b", node: undefined },
    ]);
    archive.groups = [finished(1, NOON, { name, outcome: "TimeLimit" })];
    archive.entries = [entry(1, "first"), entry(2, "second"), entry(3, "third")];
    const read = async () => GroupDetail.parse((await app.inject(`/v1/groups/vision/${name}`)).json());

    expect(await read()).toMatchObject({
      position: 2,
      members: [
        { name: "a", node: "gpu-1" },
        { name: "b", node: null },
      ],
      history: [{ at: "2027-01-15T12:00:00.000Z", event: "Queued", message: "third" }],
    });
    queue.line = [];
    expect(await read()).toMatchObject({ reason: "TimeLimit", members: [], history: [{ message: "first" }] });
  });
});

describe("problems", () => {
  test.each([
    ["/v1/groups/vision/none", 404, /no group "none" in namespace "vision"/],
    ["/v2/groups", 404, /no route GET \/v2\/groups/],
    ["/v1/groups?state=lost", 400, /^state: .*queued/],
    ["/v1/groups?limit=0", 400, /^limit: /],
    ["/v1/groups?limit=1001", 400, /^limit: .*1000/],
    ["/v1/groups?namspace=nlp", 400, /namspace/],
    ["/v1/groups?namespace=", 400, /^namespace: /],
    ["/v1/events?namespace=a&namespace=b", 400, /^namespace: /],
    ["/v1/groups/vision/a%00", 400, /^name: /],
    ["/v1/groups/vision/%zz", 400, /not a valid url/],
  ])("%s gives %i", async (url, status, detail) => {
    expectProblem(await memoryApi().app.inject(url), status, detail);
  });

  test("until the queue is ready, only /healthz is well", async () => {
    const { app, queue } = memoryApi();
    queue.ready = false;
    expect((await app.inject("/healthz")).statusCode).toBe(200);
    for (const url of ["/readyz", "/v1/groups", "/v1/groups/a/b", "/v1/events"]) {
      expectProblem(await app.inject(url), 503, /not ready/);
    }
    queue.ready = true;
    expect((await app.inject("/readyz")).statusCode).toBe(200);
  });

  test("a database that is awaited or failing gives 503, and a bug 500, with no internals", async () => {
    const { app, queue, archive, database } = memoryApi();
    database.open = false;
    expectProblem(await app.inject("/v1/groups?all=true"), 503, /waiting for its database/);
    database.open = true;
    archive.ended = () => Promise.reject(new Error("internal"));
    expectProblem(await app.inject("/v1/groups?all=true"), 503, /^Berth cannot read its database$/);
    queue.list = () => {
      throw new Error("internal");
    };
    expectProblem(
      await app.inject("/v1/groups"),
      500,
      /^something went wrong in Berth; its log has the details$/,
    );
  });
});

test("/openapi.json describes every route, with its parameters and replies", async () => {
  const { paths } = (await memoryApi().app.inject("/openapi.json")).json();
  expect(Object.keys(paths)).toEqual([
    "/healthz",
    "/readyz",
    "/v1/groups",
    "/v1/groups/{namespace}/{name}",
    "/v1/events",
    "/v1/pools",
    "/v1/pools/{name}/availability",
    "/v1/capacity",
    "/v1/capacity/query",
    "/v1/plan",
    "/v1/holds",
    "/v1/holds/{id}",
    "/v1/tenants",
    ...["cancel", "suspend", "resume", "withdraw", "top", "extend"].map(
      (verb) => `/v1/groups/{namespace}/{name}/${verb}`,
    ),
    "/v1/queue",
    "/v1/queue/suspend",
    "/v1/queue/resume",
    "/v1/maintenances",
    "/v1/maintenances/{id}",
    "/v1/history",
    "/v1/workload-kinds",
    "/v1/permissions/{resource}",
  ]);
  expect(paths["/v1/groups"].get.parameters).toMatchObject(
    ["namespace", "state", "all", "limit", "search"].map((name) => ({ name, required: false })),
  );
  const { responses } = paths["/v1/groups/{namespace}/{name}"].get;
  expect(responses[200].content["application/json"].schema.required).toContain("estimatedStart");
  expect(responses.default.content["application/problem+json"].schema.required).toContain("detail");
});

describe("--auth none", () => {
  test.each(["0.0.0.0", "::", "", "berth.example", "127.0.0.1.example"])("is refused on %j", (host) => {
    expect(() => openAccess(host)).toThrow(/needs a loopback address/);
  });

  test.each([
    [{ host: "127.0.0.1:8080" }, 200],
    [{ host: "[::1]:8080" }, 200],
    [{ host: "localhost:8080", origin: "http://localhost:8080" }, 200],
    [{ host: "rebound.example:8080" }, 403],
    [{ host: "localhost.example" }, 403],
    [{ host: "localhost:8080", origin: "https://page.example" }, 403],
    [{ host: "localhost:8080", origin: "http://localhost:3000" }, 403],
    [{ host: "localhost:8080", origin: "null" }, 403],
  ])("answers %j with %i", async (headers, status) => {
    const { app } = memoryApi(openAccess("::1"));
    expect((await app.inject({ url: "/v1/groups", headers })).statusCode).toBe(status);
  });
});
