import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { accountsOn } from "../support/accounts.ts";
import { Command } from "../support/command.ts";
import { serveJson } from "../support/json-server.ts";
import { GPU, gang, pod } from "../support/manifests.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const postgres = usePostgres();
const site = useSite();
const { account, grant } = accountsOn(() => site.plane);
const THEIRS = { schedulerName: "default-scheduler" };

test("with a read-only account, it explains default-scheduler's work to those who may see it", async () => {
  const [kubeScheduler, own, viewer, stranger] = await Promise.all([
    site.plane.startKubeScheduler(),
    ...["shadow", "viewer", "stranger"].map(account),
    grant("shadow", "ClusterRole", { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }),
    grant("viewer", "Role", { resources: ["groups", "capacity"], verbs: ["get", "list"] }),
    site.addNodes(2),
  ]);
  onTestFinished(() => kubeScheduler.stop());
  const folder = scratchFolder();
  const admin = parse(await readFile(site.plane.kubeconfig, "utf8"));
  const kubeconfig = stringify({ ...admin, users: [{ name: "admin", user: { token: own } }] });
  const address = `127.0.0.1:${await freePort()}`;
  const shadow = new Command([
    ...["serve", "--shadow", `--listen=${address}`, `--data-dir=${join(folder.path, "data")}`],
    `--kubeconfig=${folder.write("kubeconfig", kubeconfig)}`,
  ]);
  onTestFinished(async () => void (await shadow.kill()));
  const get = (path: string, token = viewer) =>
    fetch(`http://${address}/v1/${path}`, { headers: { authorization: `Bearer ${token}` } });
  const listed = (path: string, until: (groups: { state: string; estimatedStart: string }[]) => boolean) =>
    waitFor(path, async () => (await (await get(`${path}?namespace=default`)).json()).groups, {
      until: (groups) => groups && until(groups),
      timeoutMs: 60_000,
    });

  await site.create(pod("service", { gpus: 4, spec: { ...THEIRS, restartPolicy: "Always" } }));
  await site.running("service", 1);
  await site.create(pod("train", { gpus: 8, limit: "2h", spec: THEIRS }));
  await site.running("train", 1);
  await site.create(pod("next", { gpus: 8, spec: THEIRS }));
  expect(await listed("groups", (groups) => groups.some((it) => it.estimatedStart))).toMatchObject([
    { name: "train", state: "running" },
    { name: "next", state: "queued", reason: "Resources", estimateReserved: true },
  ]);
  const ask = (...args: string[]) =>
    new Command([...args, "-n", "default", `--server=http://${address}`, `--token=${viewer}`]).exited;
  expect((await ask("capacity", `1x${GPU}=4`)).output).toMatch(/is a shadow.* now /s);
  expect((await get("groups?namespace=default", stranger)).status).toBe(403);
  expect((await get("groups?namespace=default", "made-up")).status).toBe(401);

  await site.finish("train");
  await site.running("next", 1);
  expect(await listed("history", (groups) => groups.length > 0)).toMatchObject([
    { name: "train", outcome: "Succeeded", requests: { pods: "1" }, hours: { [GPU]: expect.any(Number) } },
  ]);
  expect(shadow.output).not.toMatch(/"level":[45]0/);
});

test("with every right and a real Berth's config and database, it touches none of them", async () => {
  const calls: string[] = [];
  const outside = await serveJson(({ method, path }) => {
    calls.push(`${method} ${path}`);
    return [200, { total: 1, inUse: 0 }];
  });
  onTestFinished(outside.close);
  const config = {
    pools: [{ name: "campus", type: "matlab", provider: { url: outside.url } }],
    prologue: { url: outside.url },
    autoscaling: { provisioningRequests: {} },
    webhook: { url: "https://127.0.0.1:1", image: "berth" },
  };
  const databaseUrl = await postgres().createDatabase();
  await site.addNodes(1);
  await site.create(
    ...gang("licensed", 2, { gpus: 4, annotations: { "berth.dev/group-resources": "matlab=1" } }),
    pod("wide", { gpus: 16 }),
  );
  const everything = () =>
    site.kubectl(
      "get",
      "pods,events,secrets,mutatingwebhookconfigurations",
      "--all-namespaces",
      "-o",
      "json",
    );
  const before = await everything();

  const shadow = await site.startBerth({ config, shadow: true, flags: [`--database-url=${databaseUrl}`] });
  await shadow.group("licensed", { state: "running" });
  await shadow.group("wide", { state: "queued" });
  expect((await shadow.kill("SIGTERM")).code).toBe(0);

  expect(await everything()).toBe(before);
  expect(new Set(calls)).toEqual(new Set(["GET /availability"]));
  expect(await query(databaseUrl, "select from pg_namespace where nspname = 'berth'")).toEqual([]);
});
