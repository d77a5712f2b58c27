import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { kubernetesAccess, TOKEN_REVIEWS } from "../../src/api/access.ts";
import { MOST_STREAMS } from "../../src/api/events.ts";
import { createPodListener } from "../../src/api/pod-listener.ts";
import { HOUR } from "../../src/core/base/duration.ts";
import { WrongTokenLimit } from "../../src/http/wrong-tokens.ts";
import type { KubeClient } from "../../src/kube/client/client.ts";
import { connect, serve } from "../../src/kube/client/loopback.fixture.ts";
import { AUDIENCE } from "../../src/kube/marks/coordination.ts";
import { ADMIT_PATH, AUTOSTART_PATH } from "../../src/kube/webhook/review.ts";
import { MOST_REPORT_BYTES, REPORT_PATH, Report } from "../../src/probe/report.ts";
import { open } from "../store/setup.ts";
import { engineApi, gpuNode } from "../support/engine-api.ts";
import { usePostgres } from "../support/postgres.ts";
import { everyRow } from "./every-row.ts";
import { type Hints, type Operation, operationsIn, Requests, type Schema } from "./requests.ts";
import { SEED } from "./seed.ts";
import { answersTo, expectLimits, keptLog, senderTo, withRoutes, withstands } from "./trials.ts";

const [ADMIN, NEIGHBOUR, PROBE] = ["token-of-admin", "token-of-neighbour", "token-of-probe"];
const KIB = 1024;

interface Review {
  readonly token?: string;
  readonly audiences?: readonly string[];
  readonly user?: string;
  readonly resourceAttributes?: { readonly namespace?: string };
}

/** The neighbour may do anything in its own namespace. A probe's token is good only for its audience. */
const reviewer = {
  async post(path: string, { spec: { token = "", audiences, user, resourceAttributes } }: { spec: Review }) {
    if (path !== TOKEN_REVIEWS)
      return {
        status: { allowed: user?.startsWith("admin") || resourceAttributes?.namespace === "neighbour" },
      };
    const authenticated = (audiences?.includes(AUDIENCE) ? [PROBE] : [ADMIN, NEIGHBOUR]).some((it) =>
      token.startsWith(it),
    );
    const extra = { "authentication.kubernetes.io/pod-uid": ["pod"] };
    return { status: { authenticated, audiences, user: { username: token.split("-").at(-1), extra } } };
  },
} as Pick<KubeClient, "post">;

const HINTS: Hints = {
  namespace: ["default"],
  ttl: ["1m", "10m"],
  timeLimit: ["1h"],
  for: ["1h"],
  by: ["1h"],
  nodes: ["rack=r1", "rack in (r1,r2)", "!spot"],
  "requests.key": ["cpu", "memory"],
  "requests.*": ["1", "500m", 2],
};
const INJECTION = {
  image: "berth",
  sidecarResources: { cpu: "250m", memory: "256Mi" },
  attributes: ["region"],
  reports: { url: "https://berth", ca: "authority" },
};
const postgres = usePostgres();

/** With a running group, a waiting one, a pool, a hold and a maintenance for requests to name. */
async function scene() {
  const databaseUrl = await postgres().createDatabase();
  const { log, lines } = keptLog();
  const failures: unknown[] = [];
  const options = {
    config: { pools: [{ name: "ansys", type: "ansys", push: { ttl: "1h" } }] },
    access: kubernetesAccess(reviewer),
    store: await open({ databaseUrl }),
    onFailure: (error: unknown) => void failures.push(error),
    log,
  };
  const nodes = [gpuNode("a"), gpuNode("b", { labels: { rack: "r1" } })];
  const { app, routes, submit } = await withRoutes(() => engineApi(nodes, options));
  await submit("running", [8], { limitMs: HOUR });
  await submit("waiting", [8, 8], { limitMs: HOUR });
  const send = senderTo(app);
  const create = async (url: string, payload: object): Promise<string> =>
    JSON.parse((await send(ADMIN, { method: "POST", url, payload })).body).id;
  const shapes = [{ name: "one", roles: [{ count: 1, requests: { cpu: 1 } }] }];
  const hold = await create("/v1/holds", { namespace: "default", shapes, ttl: "10m" });
  const maintenance = await create("/v1/maintenances", {
    nodes: "rack=r1",
    from: "2999-01-01T00:00:00Z",
    for: "1h",
  });
  const requestsFor = ({ route }: Operation) => {
    const name = route.includes("pools") ? ["ansys"] : ["waiting", "running"];
    return new Requests(SEED, { ...HINTS, name, id: [route.includes("holds") ? hold : maintenance] });
  };
  // Cancelling comes last, since it leaves no group for the other routes to act on.
  const cancels = ({ route }: Operation): number => Number(route.endsWith("/cancel"));
  const operations = operationsIn(app.swagger())
    .filter(({ route }) => route.includes(" /v1/"))
    .sort((a, b) => cancels(a) - cancels(b));
  return { app, routes, send, operations, requestsFor, failures, lines, databaseUrl };
}

describe("the API", () => {
  test("no request gives a 5xx or fails a cycle, and no token is logged or stored", async () => {
    const { send, operations, requestsFor, failures, lines, databaseUrl } = await scene();
    for (const [i, operation] of operations.entries()) {
      const count = operation.requestBody ? 70 : 10;
      // A caller for each, or a long search would meet the rate.
      const served = await withstands(send, `${ADMIN}${i}`, requestsFor(operation), operation, count);
      expect(served, operation.route).toBe(true);
    }
    expect(failures).toEqual([]);
    for (const kept of [lines.join(), await everyRow(databaseUrl)]) {
      expect(kept).toContain("admin");
      expect(kept).not.toContain(ADMIN);
    }
  });

  test("every route turns away strangers, probes and other namespaces", async () => {
    const { routes, send, operations, requestsFor } = await scene();
    const described = operations.map(({ route }) => route);
    const others = routes.filter((route) => !described.includes(route));
    expect(others.sort()).toEqual(["GET /healthz", "GET /metrics", "GET /openapi.json", "GET /readyz"]);

    const forAnyone = [
      "GET /openapi.json",
      "GET /v1/queue",
      "GET /v1/workload-kinds",
      "GET /v1/permissions/{resource}",
    ];
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => void vi.useRealTimers());
    for (const operation of [...operations, { route: "GET /openapi.json" }]) {
      // A new window for each, or so many wrong tokens would meet their limit.
      vi.advanceTimersByTime(10_000);
      const answers = (token?: string) => answersTo(send, token, requestsFor(operation), operation);
      for (const token of [undefined, "unknown", PROBE])
        expect(await answers(token), operation.route).toEqual([401]);
      expect(await answers(NEIGHBOUR), operation.route).toEqual([
        forAnyone.includes(operation.route) ? 200 : 403,
      ]);
    }
  });

  test("every route has a rate, and the limit on its body that the docs state", async () => {
    const { send, operations, requestsFor } = await scene();
    const limits: [RegExp, number][] = [
      [/POST \/v1\/(holds|capacity)/, 256 * KIB],
      [/POST \/v1\/maintenances/, 8 * KIB],
      [/cancel|suspend|resume|top|withdraw/, 64],
    ];
    for (const operation of operations) {
      if (operation.route === "GET /v1/events") continue;
      const [, bytes = 4 * KIB] = limits.find(([routes]) => routes.test(operation.route)) ?? [];
      await expectLimits(send, ADMIN, requestsFor(operation).make(operation), bytes);
    }
  });

  test("a token that cannot be reviewed is not logged", async () => {
    const server = await serve({ handle: ({ reply }) => reply(500, "etcd is down") });
    const { log, lines } = keptLog();
    const { app } = await engineApi([], { access: kubernetesAccess(connect({ server: server.url })), log });
    const ask = async () => (await senderTo(app)(ADMIN, { url: "/v1/groups" })).statusCode;
    expect(await ask()).toBe(503);
    await server.close();
    expect(await ask()).toBe(503);
    expect(lines.filter((line) => line.includes("GET /v1/groups failed"))).toHaveLength(2);
    expect(lines.join()).not.toContain(ADMIN);
  });

  test("a caller's streams are limited, and one that closes makes room", async () => {
    const { app } = await engineApi([], { access: kubernetesAccess(reviewer) });
    const watch = (token: string) =>
      app.inject({
        url: "/v1/events?namespace=neighbour",
        headers: { authorization: `Bearer ${token}` },
        payloadAsStream: true,
      });
    const [first] = await Promise.all(Array.from({ length: MOST_STREAMS }, () => watch(ADMIN)));
    expect((await watch(ADMIN)).statusCode).toBe(429);
    expect((await watch(NEIGHBOUR)).statusCode).toBe(200);
    first!.raw.res.emit("close");
    expect((await watch(ADMIN)).statusCode).toBe(200);
  });
});

describe("the pods' listener", () => {
  const schema = z.toJSONSchema(Report) as Schema;
  const operation = {
    route: `POST ${REPORT_PATH}`,
    requestBody: { content: { "application/json": { schema } } },
  };
  const requests = new Requests(SEED, {});

  async function listener() {
    // The rate's window ends only when the test says so.
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const term = () => new AbortController().signal;
    const { app, routes } = await withRoutes(() => ({
      app: createPodListener({
        queue: { report: async () => ({ done: false, producerExited: false }) },
        replicas: { term, leader: () => undefined },
        injection: () => INJECTION,
        log: keptLog().log,
        reviewer,
        wrongTokens: new WrongTokenLimit(),
      }),
    }));
    onTestFinished(() => app.close());
    await app.ready();
    return { send: senderTo(app), routes };
  }

  test("only a probe's token is taken, and no route but the webhooks is open", async () => {
    const { send, routes } = await listener();
    expect(routes).toEqual([`POST ${ADMIT_PATH}`, `POST ${AUTOSTART_PATH}`, operation.route]);
    for (const token of [undefined, ADMIN, NEIGHBOUR])
      expect(await answersTo(send, token, requests, operation)).toEqual([401]);
    await expectLimits(send, PROBE, requests.make(operation), MOST_REPORT_BYTES);
  });

  test("no report gives a 5xx", async () => {
    const { send } = await listener();
    const slowly: typeof send = (...call) => {
      vi.setSystemTime(Date.now() + 1000);
      return send(...call);
    };
    expect(await withstands(slowly, PROBE, requests, operation, 60)).toBe(true);
  });

  test("no review gives a 5xx, though anyone may send one", async () => {
    const { send } = await listener();
    const main = {
      name: "main",
      env: [{ name: "A", value: "a" }],
      volumeMounts: [{ name: "a", mountPath: "/a" }],
    };
    const object = {
      metadata: { annotations: { "berth.dev/coordination": "shared" } },
      spec: { restartPolicy: "Never", containers: [main] },
    };
    const review = {
      route: `POST ${ADMIT_PATH}`,
      requestBody: { content: { "application/json": { schema: {} } } },
    };
    const reviews = new Requests(SEED, { body: [{ request: { uid: "uid", object } }] });
    expect(await withstands(send, "", reviews, review, 100)).toBe(true);
  });

  test("a flood is refused until its window ends", async () => {
    const { send } = await listener();
    const request = requests.make(operation);
    for (let i = 0; i < 50; i++) expect((await send(PROBE, request)).statusCode).toBe(200);
    const { statusCode, headers, body } = await send(PROBE, request);
    expect([statusCode, headers["retry-after"]]).toEqual([429, "10"]);
    expect(body).toContain("50 requests in 10s");
    vi.setSystemTime(Date.now() + 10_001);
    expect((await send(PROBE, request)).statusCode).toBe(200);
  });
});
