import { expect, test } from "vitest";
import { kubernetesAccess } from "../../src/api/access.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { memoryApi, poolView, view } from "../support/memory-api.ts";
import { waitFor } from "../support/wait-for.ts";

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts";

const plane = useControlPlane({ controllers: [] });

/** Makes a service account, and returns its token. */
async function account(name: string): Promise<string> {
  const { client } = plane();
  await client.post(ACCOUNTS, { metadata: { name } });
  return (await client.post<{ status: { token: string } }>(`${ACCOUNTS}/${name}/token`, { spec: {} })).status
    .token;
}

async function grant(name: string, kind: "Role" | "ClusterRole", rule: object, subject?: object) {
  const { client } = plane();
  const roles = kind === "Role" ? `${RBAC}/namespaces/default/role` : `${RBAC}/clusterrole`;
  await client.post(`${roles}s`, {
    metadata: { name },
    rules: [{ apiGroups: ["berth.dev"], resources: ["groups"], ...rule }],
  });
  await client.post(`${roles}bindings`, {
    metadata: { name },
    roleRef: { kind, name },
    subjects: [subject ?? { kind: "ServiceAccount", name, namespace: "default" }],
  });
}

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
