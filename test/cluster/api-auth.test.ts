import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { type Access, kubernetesAccess } from "../../src/api/access.ts";
import { selfReviewedAccess, withoutIdentity } from "../../src/api/self-review.ts";
import { createApi } from "../../src/api/server.ts";
import { signedByCluster } from "../../src/api/signed-tokens.ts";
import { HOUR } from "../../src/core/base/duration.ts";
import { WrongTokenLimit } from "../../src/http/wrong-tokens.ts";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { accountsOn, RBAC } from "../support/accounts.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { engineApi, gpuNode } from "../support/engine-api.ts";
import { memoryApi, poolView, view } from "../support/memory-api.ts";
import { waitFor } from "../support/wait-for.ts";

const plane = useControlPlane({ controllers: [] });
const { account, grant } = accountsOn(plane);

function serve() {
  const api = memoryApi(kubernetesAccess(plane().client));
  api.queue.line = [view(1, { namespace: "default" }), view(2, { namespace: "other" })];
  const get = (url: string, token?: string) =>
    api.app.inject({ url, headers: token ? { authorization: `Bearer ${token}` } : {} });
  /** RBAC takes a moment to see a new binding. */
  const allowed = (url: string, token: string) =>
    waitFor(`access to ${url}`, () => get(url, token), { until: ({ statusCode }) => statusCode === 200 });
  return { ...api, get, allowed };
}

test("health is open, and the rest takes a token that the cluster knows", async () => {
  const { get } = serve();
  for (const url of ["/healthz", "/readyz"]) expect((await get(url)).statusCode).toBe(200);
  for (const url of ["/v1/groups", "/v1/groups/default/train-1", "/v1/events", "/openapi.json"]) {
    for (const token of [undefined, "made-up"]) {
      expect(await get(url, token)).toMatchObject({
        statusCode: 401,
        headers: { "www-authenticate": "Bearer" },
      });
    }
  }
  expect((await get("/openapi.json", await account("anyone"))).statusCode).toBe(200);
});

test("past the limit on wrong tokens, health checks pass, and so does a new service account", async () => {
  const { server, credentials } = await loadConnection(plane().kubeconfig);
  const [token, { ca }] = [await account("unprivileged"), await credentials(AbortSignal.timeout(5000))];
  const unprivileged = new KubeClient({ server, credentials: async () => ({ ca, token }) });
  onTestFinished(() => unprivileged.close());
  const app = createApi({
    ...memoryApi(),
    access: kubernetesAccess(plane().client),
    wrongTokens: new WrongTokenLimit(signedByCluster(unprivileged)),
    log: pino({ level: "silent" }),
  });
  onTestFinished(() => app.close());
  const get = (url: string, token: string) =>
    app.inject({ url, headers: { authorization: `Bearer ${token}` } });

  const fresh = await account("fresh");
  const replies = await Promise.all(Array.from({ length: 300 }, (_, i) => get("/v1/queue", `wrong-${i}`)));
  expect(replies.at(-1)).toMatchObject({ statusCode: 429, headers: { "retry-after": expect.any(String) } });
  for (const url of ["/healthz", "/readyz", "/openapi.json"])
    expect((await get(url, fresh)).statusCode).toBe(200);
  const [header, , signature] = fresh.split(".");
  expect((await get("/openapi.json", `${header}.e30.${signature}`)).statusCode).toBe(429);
});

test("a Role opens its own namespace for its own verbs, and a refusal names what is missing", async () => {
  const { get, allowed } = serve();
  const token = await account("lister");
  await grant("lister", "Role", { verbs: ["list"] });
  expect((await allowed("/v1/groups?namespace=default", token)).json().groups).toMatchObject([
    { name: "train-1" },
  ]);

  for (const [url, missing] of [
    ["/v1/groups", "list groups.berth.dev across all namespaces"],
    ["/v1/groups?namespace=other", 'list groups.berth.dev in namespace "other"'],
    ["/v1/groups/default/train-1", 'get groups.berth.dev in namespace "default"'],
    ["/v1/events?namespace=default", 'watch groups.berth.dev in namespace "default"'],
  ] as const) {
    const detail = `system:serviceaccount:default:lister may not ${missing}`;
    expect((await get(url, token)).json()).toMatchObject({ status: 403, detail });
  }
  expect((await get("/v1/groups?namespace=default", await account("neighbour"))).statusCode).toBe(403);
});

test("a rule may name one group, and be bound to a group of users", async () => {
  const { get, allowed } = serve();
  const token = await account("member");
  const everyAccount = { kind: "Group", name: "system:serviceaccounts" };
  await grant("one-group", "ClusterRole", { verbs: ["get"], resourceNames: ["train-2"] }, everyAccount);
  expect((await allowed("/v1/groups/other/train-2", token)).json().name).toBe("train-2");
  expect((await get("/v1/groups/default/train-1", token)).statusCode).toBe(403);
});

test("a monitor may report just the pools that its rule names, and needs another rule to list them", async () => {
  const { app, queue, get } = serve();
  queue.poolViews = ["ansys", "matlab"].map((name) => poolView(name, { kind: "pushed" }));
  const token = await account("monitor");
  await grant("monitor", "ClusterRole", {
    resources: ["pools"],
    verbs: ["update"],
    resourceNames: ["ansys"],
  });
  const report = (pool: string) =>
    app.inject({
      method: "PUT",
      url: `/v1/pools/${pool}/availability`,
      headers: { authorization: `Bearer ${token}` },
      body: { sequence: 1, total: 4, inUse: 0 },
    });
  await waitFor("access to ansys", () => report("ansys"), { until: ({ statusCode }) => statusCode === 200 });
  expect((await report("matlab")).json().detail).toMatch(/may not update pools.berth.dev "matlab"$/);
  expect((await get("/v1/pools", token)).json().detail).toMatch(/may not list pools.berth.dev$/);
  expect([...queue.reports.keys()]).toEqual(["ansys"]);
});

const JOB = { namespace: "default", shapes: [{ name: "one", roles: [{ count: 1, requests: { cpu: 1 } }] }] };

/** The one permission that each takes, in an order in which all succeed. `ID` is that of the last thing made. */
const GUARDED: [permission: string, method: string, path: string, body?: object][] = [
  ["get capacity", "GET", "capacity?namespace=default"],
  ["get capacity", "GET", "plan?namespace=default"],
  ["get capacity", "POST", "capacity/query", JOB],
  ["create holds", "POST", "holds", { ...JOB, ttl: "10m" }],
  ["list holds", "GET", "holds?namespace=default"],
  ["get holds", "GET", "holds/ID"],
  ["patch holds", "PATCH", "holds/ID", { ttl: "5m" }],
  ["delete holds", "DELETE", "holds/ID"],
  ["list tenants", "GET", "tenants?namespace=default"],
  ["list groups", "GET", "history?namespace=default"],
  ["suspend groups", "POST", "groups/default/waiting/suspend"],
  ["resume groups", "POST", "groups/default/waiting/resume"],
  ["top groups", "POST", "groups/default/waiting/top"],
  ["extend groups", "POST", "groups/default/waiting/extend", { by: "1h" }],
  ["cancel groups", "POST", "groups/default/waiting/cancel"],
  ["suspend queue", "POST", "queue/suspend"],
  ["resume queue", "POST", "queue/resume"],
  ["create maintenances", "POST", "maintenances", { nodes: "!spot", for: "1h" }],
  ["list maintenances", "GET", "maintenances"],
  ["delete maintenances", "DELETE", "maintenances/ID"],
];

async function reviewers(): Promise<Record<string, Access>> {
  const nobody = new KubeClient(withoutIdentity(await loadConnection(plane().kubeconfig)));
  onTestFinished(() => nobody.close());
  return { berth: kubernetesAccess(plane().client), caller: selfReviewedAccess(nobody) };
}

test.for(["berth", "caller"])(
  "each route opens to its own verb and no other, asking as the %s",
  async (asker) => {
    const tokens = new Map<string, string>();
    for (const permission of new Set(GUARDED.map(([permission]) => permission))) {
      const [verb, resource] = permission.split(" ");
      const name = `${asker}-${verb}-${resource}`;
      const kind = resource === "queue" || resource === "maintenances" ? "ClusterRole" : "Role";
      await grant(name, kind, { verbs: [verb], resources: [resource] });
      tokens.set(permission, await account(name));
    }
    const { app, submit, scheduler } = await engineApi([gpuNode("n")], {
      access: (await reviewers())[asker],
    });
    for (const name of ["running", "waiting"]) await submit(name, [8], { limitMs: HOUR });
    const call = (token: string, method: string, path: string, body?: object) =>
      app.inject({ method, url: `/v1/${path}`, headers: { authorization: `Bearer ${token}` }, body });

    let id = "";
    for (const [needed, method, template, body] of GUARDED) {
      const path = template.replace("ID", id);
      for (const [permission, token] of tokens) {
        if (permission === needed) continue;
        expect((await call(token, method, path, body)).statusCode, `${path} with ${permission}`).toBe(403);
      }
      const reply = await waitFor(path, () => call(tokens.get(needed)!, method, path, body), {
        until: ({ statusCode }) => statusCode < 300,
      });
      if (reply.statusCode === 201) id = reply.json().id;
      if (path.endsWith("waiting/suspend"))
        expect(scheduler.groups()[1].suspendedBy).toBe(
          `system:serviceaccount:default:${asker}-suspend-groups`,
        );
    }

    for (const [permission, method, path, body] of [
      ["list tenants", "GET", "tenants"],
      ["list groups", "GET", "history"],
      ["top groups", "POST", "groups/other/waiting/top"],
      ["create holds", "POST", "holds", { ...JOB, namespace: "other", ttl: "10m" }],
    ] as const)
      expect((await call(tokens.get(permission)!, method, path, body)).statusCode, path).toBe(403);
  },
);

test("a ClusterRole opens every namespace, and a stream ends once it is taken away", async () => {
  const { allowed, listen } = serve();
  const token = await account("watcher");
  await grant("watcher", "ClusterRole", { verbs: ["list", "watch"] });
  expect((await allowed("/v1/groups", token)).json().groups).toHaveLength(2);

  const stream = await fetch(`${await listen()}/v1/events`, {
    headers: { authorization: `Bearer ${token}` },
  });
  await plane().client.delete(`${RBAC}/clusterrolebindings/watcher`);
  expect(await stream.text()).toMatch(/^: open\n\n(: keep-alive\n\n)+$/);
});

test("while the API server is away nobody new gets in, and that is not held against them", async () => {
  const { get } = serve();
  const token = await account("patient");
  await plane().stopApiServer();
  const during = await get("/openapi.json", token);
  await plane().startApiServer();
  expect(during.json()).toMatchObject({ status: 503, detail: expect.stringContaining("cannot ask") });
  expect((await get("/openapi.json", token)).statusCode).toBe(200);
});
