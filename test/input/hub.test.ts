import { expect, onTestFinished, test, vi } from "vitest";
import { readGang } from "../../src/hub/api/read-gang.ts";
import { createHubApi } from "../../src/hub/api/server.ts";
import { DEFAULT_HUB_SETTINGS } from "../../src/hub/dispatch/dispatcher.ts";
import { Hub } from "../../src/hub/hub.ts";
import { MOST } from "../../src/hub/limits.ts";
import { openHubStore } from "../../src/hub/store/open.ts";
import { systemClock } from "../../src/service/system-clock.ts";
import { GPU, job } from "../support/manifests.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { everyRow } from "./every-row.ts";
import { type Hints, type Operation, operationsIn, Requests } from "./requests.ts";
import { SEED } from "./seed.ts";
import { answersTo, expectLimits, keptLog, senderTo, withRoutes, withstands } from "./trials.ts";

const ADMIN = "secret-of-the-admin";
const requests = { cpu: "1", [GPU]: 1 };
const bookings = [
  { node: 0, requests, end: 60 },
  { requests, start: 60, end: 600 },
];
const taints = [{ key: "spot", value: "true", effect: "PreferNoSchedule" }];
const STATE = {
  price: 2,
  berth: {
    maxJobs: 10_000,
    capacity: { cpu: { total: 16, free: 15 } },
    nodes: [{ count: 2, capacity: { cpu: 8, [GPU]: "8" }, labels: { rack: "r1" }, taints, bookings }],
    pools: [{ name: "qpu", type: "a", total: 2, attributes: { vendor: "x" }, bookings: [] }],
    waiting: [{ pods: 2, requests, seconds: 60 }],
    omittedLabels: ["zone"],
  },
};
const HINTS: Hints = {
  namespace: ["vision"],
  namespaces: [["vision"]],
  body: [STATE],
  state: [STATE],
  wait: ["0s"],
  timeLimit: ["1h"],
  manifest: [job("train", 2)],
  "requests.key": ["cpu", GPU],
  "requests.*": ["1", 2],
  filter: ["state.price < 3", "wait < 60", "job.a == 'a'"],
  minimize: ["state.price * wait", "assigned + unreported"],
  maximize: ["state.berth.capacity.cpu.free"],
};
const postgres = usePostgres();

/** With two clusters, two submit tokens, and jobs that the first of each has. */
async function scene() {
  const databaseUrl = await postgres().createDatabase();
  const { log, lines } = keptLog();
  const stop = new AbortController();
  const store = await openHubStore({ databaseUrl }, { log, signal: stop.signal });
  const hub = new Hub(DEFAULT_HUB_SETTINGS, systemClock);
  const failures: unknown[] = [];
  const running = hub.run(store, (error) => failures.push(error), stop.signal);
  const { app, routes } = await withRoutes(() => ({
    app: createHubApi({ hub, adminSecret: ADMIN, readGang, log }),
  }));
  onTestFinished(async () => {
    stop.abort();
    await Promise.all([running, app.close()]);
    await store.close();
  });
  await waitFor("the hub to be ready", () => hub.ready, { pollMs: 1 });

  const send = senderTo(app);
  const post = async (token: string, path: string, payload: object) =>
    JSON.parse((await send(token, { method: "POST", url: `/v1/${path}`, payload })).body);
  const add = async (path: string, body: object): Promise<string> => (await post(ADMIN, path, body)).secret;
  const secrets = {
    admin: ADMIN,
    cluster: await add("clusters", { name: "east" }),
    otherCluster: await add("clusters", { name: "west" }),
    submitter: await add("tokens", { name: "east", namespaces: ["vision"] }),
    otherSubmitter: await add("tokens", { name: "speech", namespaces: ["speech", "audio"] }),
  };
  await post(secrets.cluster, "clusters/east/take", { state: STATE });
  const submit = async (): Promise<string> =>
    (await post(secrets.submitter, "jobs", { manifest: job("train", 1) })).id;
  const [id, accepted] = [await submit(), await submit()];
  const word = { state: "accepted" };
  await send(secrets.cluster, { method: "PUT", url: `/v1/clusters/east/jobs/${accepted}`, payload: word });
  const requestsFor = ({ route }: Operation) => {
    const name = /POST \/v1\/(clusters|tokens)$/.test(route) ? ["north", "south"] : ["east"];
    return new Requests(SEED, {
      ...HINTS,
      name,
      id: [route.startsWith("PUT") ? accepted : id],
      before: [id],
    });
  };
  // Jobs go first, while the cluster's state is sound, and what spoils a secret goes last.
  const order = [/ \/v1\/jobs/, /secret/, /DELETE/];
  const rank = ({ route }: Operation): number => [0, 2, 3][order.findIndex((it) => it.test(route))] ?? 1;
  const operations = operationsIn(app.swagger())
    .filter(({ route }) => route.includes(" /v1/"))
    .sort((a, b) => rank(a) - rank(b));
  return { hub, routes, send, post, secrets, operations, requestsFor, failures, lines, databaseUrl };
}

/** A route that is not named here is taken to be the admin's alone. */
function ownerOf({ route }: Operation): "admin" | "cluster" | "submitter" {
  if (route.includes(" /v1/jobs")) return "submitter";
  return /\/clusters\/\{name\}\/(state|take|jobs)/.test(route) ? "cluster" : "admin";
}

test("no request gives a 5xx or fails a cycle", async () => {
  const { send, secrets, operations, requestsFor, failures } = await scene();
  for (const operation of operations) {
    const count = operation.route.startsWith("POST /v1/jobs") ? 70 : 10;
    const served = await withstands(
      send,
      secrets[ownerOf(operation)],
      requestsFor(operation),
      operation,
      count,
    );
    expect(served, operation.route).toBe(true);
  }
  expect(failures).toEqual([]);
});

test("no state that a cluster reports can spoil the choice of another", async () => {
  const { send, post, secrets, operations, requestsFor, failures } = await scene();
  await post(secrets.otherCluster, "clusters/west/take", { state: STATE });
  const report = operations.find(({ route }) => route.endsWith("/state"))!;
  const shapes = [
    { name: "two", roles: [{ count: 2, requests }], groupResources: { a: 1 }, requiredTopology: "rack" },
  ];
  const thenChoose: typeof send = async (...call) => {
    const reply = await send(...call);
    const decision = await post(ADMIN, "jobs/dry-run", { payload: 1, shapes });
    expect(decision, `${call[1].payload} ${failures}`).toMatchObject({ cluster: expect.any(String) });
    return reply;
  };
  expect(await withstands(thenChoose, secrets.cluster, requestsFor(report), report, 60)).toBe(true);
});

test("every route turns away strangers, and the secrets of others", async () => {
  const { routes, send, secrets, operations, requestsFor } = await scene();
  const described = operations.map(({ route }) => route);
  const others = routes.filter((route) => !described.includes(route));
  expect(others.sort()).toEqual(["GET /healthz", "GET /metrics", "GET /openapi.json", "GET /readyz"]);
  expect((await send(undefined, { url: "/openapi.json" })).statusCode).toBe(401);

  for (const [i, operation] of operations.entries()) {
    const { route } = operation;
    // One address would reach the limit on wrong tokens.
    const from = (token, request) => send(token, { ...request, remoteAddress: `127.0.1.${i}` });
    const answers = (token?: string) => answersTo(from, token, requestsFor(operation), operation);
    // A cluster and a token share the name "east".
    for (const token of [undefined, "a.kubernetes.token", secrets.cluster.replace("cluster", "submitter")])
      expect(await answers(token), route).toEqual([401]);
    const owner = ownerOf(operation);
    for (const [who, secret] of Object.entries(secrets)) {
      if (who === owner || (who === "admin" && owner === "submitter")) continue;
      const isPeer = who === "otherSubmitter" && owner === "submitter";
      if (isPeer && route === "GET /v1/jobs")
        expect((await send(secret, { url: "/v1/jobs" })).body).toBe('{"jobs":[]}');
      else
        expect(await answers(secret), `${route} as ${who}`).toEqual([
          isPeer && route.includes("{id}") ? 404 : 403,
        ]);
    }
  }
});

test("every route has a rate, and the limit on its body that the docs state", async () => {
  const { send, secrets, operations, requestsFor } = await scene();
  const limits: [RegExp, number][] = [
    [/\/state$/, MOST.stateBytes],
    [/\/take$/, MOST.stateBytes + MOST.bodyBytes],
    [/POST \/v1\/jobs/, MOST.submissionBytes],
  ];
  for (const operation of operations) {
    const [, bytes = MOST.bodyBytes] = limits.find(([routes]) => routes.test(operation.route)) ?? [];
    const owner = ownerOf(operation);
    const secret = secrets[owner === "submitter" ? "admin" : owner];
    await expectLimits(send, secret, requestsFor(operation).make(operation), bytes);
  }
});

test("no secret is logged, stored or shown again, even when the database fails", async () => {
  const { send, secrets, operations, requestsFor, lines, databaseUrl } = await scene();
  const readAll = async () => {
    const reads = operations.filter(({ route }) => route.startsWith("GET"));
    const replies = await Promise.all(
      reads.map((it) => send(secrets[ownerOf(it)], requestsFor(it).make(it))),
    );
    return replies.map(({ body }) => body).join();
  };
  const [stored, shown] = [await everyRow(databaseUrl), await readAll()];
  await query(databaseUrl, "drop table berth_hub.jobs cascade");
  const [refusals, logged] = [await readAll(), lines.join()];
  expect(stored).toContain("east");
  expect(logged).toContain("does not exist");
  for (const secret of Object.values(secrets))
    expect([stored, shown, refusals, logged].join()).not.toContain(secret.slice(-64));
});

test("scrapes that come together take one place in the backlog", async () => {
  const { hub, send } = await scene();
  const { promise: turn, resolve } = gate();
  const call = vi.spyOn(hub, "call").mockReturnValue(turn);
  const scrapes = Array.from({ length: 5 }, () => send(undefined, { url: "/metrics" }));
  await send(undefined, { url: "/healthz" });
  resolve();
  for (const { body } of await Promise.all(scrapes)) expect(body).toContain("berth_hub_jobs");
  expect(call).toHaveBeenCalledOnce();
});

function gate() {
  let resolve = (): void => {};
  const promise = new Promise<void>((open) => {
    resolve = open;
  });
  return { promise, resolve };
}
