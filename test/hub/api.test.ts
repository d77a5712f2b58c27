import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import type {
  ClusterDetail,
  ClusterList,
  Credential,
  Decision,
  Job,
  JobList,
  Taken,
} from "../../src/hub/schemas.ts";
import { WORST_CASES } from "../../src/hub/selection/worst-cases.fixture.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import {
  object,
  pods,
  raySpec,
  replicatedJob,
  runtime,
  SWEEP,
  SWEEP_KIND,
  TRAIN_JOB,
} from "../../src/kube/manifests/kinds.fixture.ts";
import { GPU, job as manifest } from "../support/manifests.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { ADMIN, HubProcess } from "./hub-process.ts";

const CHEAPEST = { payload: "work", selection: { algorithm: "constraint", minimize: "state.price" } };

const postgres = usePostgres();
let hub: HubProcess;
let database: string;

beforeEach(async () => {
  database ??= await postgres().createDatabase();
  hub ??= await HubProcess.start(`--database-url=${database}`);
});
afterEach(async () => {
  if (!hub) return;
  for (const { id } of (await hub.must<JobList>(ADMIN, "GET jobs")).jobs)
    await hub.must(ADMIN, `DELETE jobs/${id}`);
  for (const { name } of (await hub.must<ClusterList>(ADMIN, "GET clusters")).clusters)
    await hub.must(ADMIN, `DELETE clusters/${name}`);
});
afterAll(() => hub?.kill());

const status = async (...call: Parameters<HubProcess["call"]>) => (await hub.call(...call)).status;
const nested = (levels: number): object => (levels > 1 ? { a: nested(levels - 1) } : {});

describe("access", () => {
  test("each secret opens its own routes and no others", async () => {
    const [own, other] = [await hub.addCluster("a", {}), await hub.addCluster("b")];
    const token = await hub.addToken("team", "default");
    const { id } = await hub.submit(CHEAPEST, token);
    const forged = own.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
    const routes: [route: string, body: unknown, ...allowed: string[]][] = [
      ["GET clusters", undefined, ADMIN],
      ["GET clusters/a", undefined, ADMIN],
      ["GET tokens", undefined, ADMIN],
      ["PUT clusters/a/state", {}, own],
      ["POST clusters/a/take", {}, own],
      ["GET clusters/a/jobs", undefined, own],
      ["POST jobs/dry-run", CHEAPEST, ADMIN, token],
      [`GET jobs/${id}`, undefined, ADMIN, token],
    ];
    for (const [route, body, ...allowed] of routes) {
      for (const secret of [ADMIN, own, other, token])
        expect(await status(secret, route, body), route).toBe(allowed.includes(secret) ? 200 : 403);
      for (const secret of ["", forged, other.replace(".b.", ".a."), own.replace("cluster", "submitter")])
        expect(await status(secret, route, body), route).toBe(401);
    }
    for (const path of ["healthz", "readyz", "metrics"])
      expect((await fetch(`${hub.url}/${path}`)).status).toBe(200);
    const stored = JSON.stringify(
      await query(database, "select * from berth_hub.clusters, berth_hub.tokens t (n, h)"),
    );
    for (const secret of [own, token]) expect(stored).not.toContain(secret.slice(-64));
  });

  test("wrong secrets are limited, and hold up neither health checks nor valid callers", async () => {
    const unused = await hub.addToken("unused", "vision");
    const answers = new Set();
    for (let i = 0; i < 1000 && !answers.has(429); i++) answers.add(await status(`wrong-${i}`, "GET jobs"));
    expect(answers).toEqual(new Set([401, 429]));
    for (const secret of [ADMIN, unused]) expect(await status(secret, "GET jobs")).toBe(200);
    expect((await fetch(`${hub.url}/healthz`)).status).toBe(200);
  });

  test("a token is bound to its namespaces and its own jobs", async () => {
    const [vision, speech] = [
      await hub.addToken("vision", "vision"),
      await hub.addToken("speech", "vision", "speech"),
    ];
    const job = await hub.submit(CHEAPEST, vision);
    expect(job).toMatchObject({ namespace: "vision", submitter: "vision" });
    const elsewhere = { ...manifest("train", 1), metadata: { name: "train", namespace: "speech" } };
    expect(await status(vision, "POST jobs", { manifest: elsewhere })).toBe(403);
    expect(await status(vision, "POST jobs", { manifest: elsewhere, namespace: "vision" })).toBe(400);
    for (const method of ["GET", "DELETE"])
      expect(await status(speech, `${method} jobs/${job.id}`)).toBe(404);
    expect(await hub.must(speech, "GET jobs")).toEqual({ jobs: [] });
    await hub.must(ADMIN, "DELETE tokens/vision");
    expect(await status(vision, "GET jobs")).toBe(401);
  });

  test("a secret that is replaced or revoked stops at once, even in a poll", async () => {
    const first = await hub.addCluster("a");
    const poll = status(first, "POST clusters/a/take", { state: { polling: true }, wait: "1m" });
    await waitFor("the poll", async () => (await hub.must<ClusterDetail>(ADMIN, "GET clusters/a")).state);
    const { secret } = await hub.must<Credential>(ADMIN, "POST clusters/a/secret");
    expect(await poll).toBe(401);
    expect(await status(secret, "PUT clusters/a/state", {})).toBe(200);
    await hub.must(ADMIN, "DELETE clusters/a/secret");
    expect(await status(secret, "PUT clusters/a/state", {})).toBe(401);
  });
});

describe("requests", () => {
  test("state is any object within the limits, and what Postgres cannot hold as JSON survives a restart", async () => {
    const secret = await hub.addCluster("a");
    const put = (state: unknown) => status(secret, "PUT clusters/a/state", state);
    expect([await put(nested(32)), await put(nested(33)), await put([]), await put(7)]).toEqual([
      200, 400, 400, 400,
    ]);
    const sized = (bytes: number) => ({ a: "x".repeat(bytes - '{"a":""}'.length) });
    expect([await put(sized(2 ** 20)), await put(sized(2 ** 20 + 1))]).toEqual([200, 413]);
    expect(await status(secret, "POST clusters/a/take", { state: sized(2 ** 20 + 1) })).toBe(413);

    const odd = { "\0": "\ud800", constructor: 1, price: 1 };
    await put(odd);
    const { id } = await hub.submit({ ...CHEAPEST, payload: odd, attributes: odd });
    await hub.must(secret, `PUT clusters/a/jobs/${id}`, { state: "accepted", message: "\0\ud800" });
    await hub.restart();
    expect((await hub.must<ClusterDetail>(ADMIN, "GET clusters/a")).state).toEqual(odd);
    expect((await hub.must<Taken>(secret, "POST clusters/a/take", {})).jobs).toMatchObject([
      { id, state: "accepted", payload: odd },
    ]);
  });

  test.each([
    [{}, /a manifest or a payload/],
    [{ payload: 1, selection: { algorithm: "best" } }, /random, constraint or earliest/],
    [
      { payload: 1, selection: [{ algorithm: "random" }, { algorithm: "earliest", filter: "1 < " }] },
      /^selection\/1\/filter: .*at character 5$/,
    ],
    [{ payload: nested(33) }, /at most 32 levels/],
    [{ payload: 1, shapes: [{ name: "a", roles: [{ count: 1, requests: { cpu: "lots" } }] }] }, /quantity/],
    [{ payload: 1, attributes: { a: "x".repeat(20_000) } }, /16384 bytes/],
    [{ manifest: manifest("fine", 1), name: "../pods" }, /no name for a Kubernetes object/],
    [{ manifest: manifest("wide", 10_001) }, /no valid shape/],
  ])("faulty job %# is refused with the cause", async (job, cause) => {
    expect((await hub.call(ADMIN, "POST jobs", job)).body.detail).toMatch(cause);
  });

  test("a manifest's own pods say where it fits, and a dry run changes nothing", async () => {
    for (const count of [1, 4])
      await hub.addCluster(`has-${count}`, { berth: { nodes: [{ count, capacity: { [GPU]: 8 } }] } });
    const decision = await hub.must<Decision>(ADMIN, "POST jobs/dry-run", {
      manifest: manifest("train", 2, { gpus: 8 }),
    });
    expect(decision).toMatchObject({
      cluster: "has-4",
      algorithm: "random",
      verdicts: [{ outcome: "won" }, { outcome: "unfit" }],
    });
    expect(await hub.must(ADMIN, "GET clusters/has-4")).toMatchObject({ assigned: 0 });
  });

  test("one key is one job, when sent at once and after its end", async () => {
    const secret = await hub.addCluster("a", { price: 1 });
    const key = { "idempotency-key": randomUUID() };
    const send = (token = ADMIN) => hub.must<Job>(token, "POST jobs", CHEAPEST, key);
    const ids = new Set((await Promise.all(Array.from({ length: 20 }, () => send()))).map(({ id }) => id));
    expect(ids.size).toBe(1);
    for (const state of ["accepted", "succeeded"])
      await hub.must(secret, `PUT clusters/a/jobs/${[...ids][0]}`, { state });
    expect(await send()).toMatchObject({ id: [...ids][0], state: "succeeded" });
    expect(await status(ADMIN, "POST jobs", { payload: "other" }, key)).toBe(422);
    expect(ids).not.toContain((await send(await hub.addToken("keyed", "default"))).id);
  });

  test("a burst fills each cluster to its limit, and the rest are listed by page", async () => {
    await hub.addCluster("a", { price: 1, berth: { maxJobs: 5 } });
    await hub.addCluster("b", { price: 2, berth: { maxJobs: 7 } });
    const jobs = await Promise.all(Array.from({ length: 40 }, () => hub.submit(CHEAPEST)));
    expect(["a", "b", null].map((name) => jobs.filter(({ cluster }) => cluster === name).length)).toEqual([
      5, 7, 28,
    ]);
    const first = await hub.must<JobList>(ADMIN, "GET jobs?state=waiting&limit=20");
    const rest = await hub.must<JobList>(ADMIN, `GET jobs?state=waiting&before=${first.jobs.at(-1)!.id}`);
    expect(new Set([...first.jobs, ...rest.jobs].map(({ id }) => id)).size).toBe(28);
    expect(await (await fetch(`${hub.url}/metrics`)).text()).toContain('berth_hub_jobs{state="waiting"} 28');
  });

  test("a long poll hears of a job and of its cancellation, and another cluster cannot touch it", async () => {
    const [secret, other] = [await hub.addCluster("a"), await hub.addCluster("b")];
    const take = (body = {}) => hub.must<Taken>(secret, "POST clusters/a/take", { wait: "1m", ...body });
    const polling = take({ state: { price: 1 } });
    await waitFor("the poll", async () => (await hub.must<ClusterDetail>(ADMIN, "GET clusters/a")).state);
    const { id } = await hub.submit(CHEAPEST);
    expect((await polling).jobs).toMatchObject([{ id, payload: "work" }]);
    expect(await status(other, `PUT clusters/b/jobs/${id}`, { state: "accepted" })).toBe(409);
    for (const state of ["accepted", "running"])
      await hub.must(secret, `PUT clusters/a/jobs/${id}`, { state });
    const [taken] = await Promise.all([take(), hub.must(ADMIN, `DELETE jobs/${id}`)]);
    expect(taken).toMatchObject({ jobs: [], cancel: [{ id }] });
  });

  test("a cluster or a token that costs too much is told to wait, and others are served", async () => {
    const [heavy, light] = [await hub.addCluster("heavy"), await hub.addCluster("light", { price: 1 })];
    const [greedy, modest] = [
      await hub.addToken("greedy", "default"),
      await hub.addToken("modest", "default"),
    ];
    const untilRefused = async (send: (i: number) => ReturnType<HubProcess["call"]>) => {
      for (let i = 0; i < 200; i++) {
        const { status, body } = await send(i);
        if (status !== 200) return `${status} ${body.detail}`;
      }
    };
    const { berth } = WORST_CASES["32 roles on 20,000 nodes"]!();
    const state = { berth, padding: "x".repeat(1_000_000) };
    expect(await untilRefused(() => hub.call(heavy, "PUT clusters/heavy/state", state))).toMatch(
      /^429 this cluster's states/,
    );
    expect(await status(heavy, "POST clusters/heavy/take", {})).toBe(200);
    expect(await status(light, "PUT clusters/light/state", { price: 1 })).toBe(200);

    const shapes = (i: number) =>
      WORST_CASES["32 shapes that fit in no rack of 20,000 nodes"]!()
        .shapes.slice(0, 12)
        .map((shape) => ({ ...shape, requiredTopology: `rack-${i}` }));
    expect(
      await untilRefused((i) => hub.call(greedy, "POST jobs/dry-run", { payload: 1, shapes: shapes(i) })),
    ).toMatch(/^429 your jobs/);
    expect(await hub.submit(CHEAPEST, modest)).toMatchObject({ cluster: "light" });
  });

  test("OpenAPI describes the routes", async () => {
    const response = await fetch(`${hub.url}/openapi.json`, {
      headers: { authorization: `Bearer ${ADMIN}` },
    });
    const { paths } = (await response.json()) as { paths: Record<string, object> };
    expect(JSON.stringify(paths["/v1/jobs"])).toContain("minimize");
  });
});

describe("failures", () => {
  test("while its database is down it promises nothing, and it goes on afterwards", async () => {
    const secret = await hub.addCluster("a", { price: 1 });
    const { id } = await hub.submit(CHEAPEST);
    await postgres().stopServer();
    expect(await status(secret, `PUT clusters/a/jobs/${id}`, { state: "accepted" })).toBe(503);
    await postgres().startServer();
    await hub.ready();
    expect(await hub.job({ id })).toMatchObject({ state: "assigned", cluster: "a" });
  });

  test("a second hub stands by, takes over when the first stops, and then moves an offer that lapses", async () => {
    const slow = await hub.addCluster("slow", { price: 1 });
    const { id } = await hub.submit(CHEAPEST);
    const quick = await hub.addCluster("quick", { price: 2 });
    const second = await HubProcess.start(
      `--database-url=${database}`,
      "--accept-within=1s",
      "--keep-finished=1s",
    );
    onTestFinished(async () => void (await second.kill()));
    const leads = async ({ url }) =>
      /^berth_hub_leader 1$/m.test(await (await fetch(`${url}/metrics`)).text());
    expect([await leads(hub), await leads(second)]).toEqual([true, false]);
    for (const [secret, answer] of [
      [slow, 200],
      [quick, 403],
      [slow.replace(".slow.", ".quick."), 401],
      ["wrong", 401],
    ])
      expect((await second.call(secret, "GET clusters/slow/jobs")).status).toBe(answer);
    const headers = { authorization: `Bearer ${slow}` };
    expect((await fetch(`${second.url}/openapi.json`, { headers })).status).toBe(200);
    expect(await hub.kill("SIGTERM")).toMatchObject({ code: 0 });
    await waitFor("the second to lead", () => leads(second));

    const { jobs } = await second.must<Taken>(quick, "POST clusters/quick/take", { wait: "1m" });
    expect(jobs).toMatchObject([{ id, state: "assigned" }]);
    await second.must(ADMIN, `DELETE jobs/${id}`);
    await waitFor("it to be pruned", async () => (await second.call(ADMIN, `GET jobs/${id}`)).status === 404);
    expect(await second.kill("SIGTERM")).toMatchObject({ code: 0 });
    await hub.restart();
  });
});

test("the commands register, submit, explain and cancel", async () => {
  const { write } = scratchFolder();
  const secret = (await hub.ask("clusters", "add", "slurm")).output.trim();
  await hub.must(secret, "PUT clusters/slurm/state", { price: 1.5, note: "\x1b[2J" });
  const yaml =
    "apiVersion: v1\nkind: Thing\nmetadata: {name: odd}\nspec: {mode: 0755, day: 2026-01-02, at: 12:30, family: e2}\n";
  const flags = ["--shape=2xcpu=4", "--attribute=hours=2", "--minimize=state.price * job.hours"];
  const { output } = await hub.ask("submit", "-f", write("thing.yaml", yaml), ...flags);
  const [, id = ""] = /^Job (\S+) is assigned to slurm\.\n$/.exec(output) ?? [output];
  expect((await hub.must<Taken>(secret, "POST clusters/slurm/take", {})).jobs).toMatchObject([
    {
      id,
      manifest: { spec: { mode: 0o755, day: "2026-01-02", at: "12:30", family: "e2" } },
      shape: { name: "2xcpu=4" },
    },
  ]);

  const [clusters, described, refused] = await Promise.all([
    hub.ask("clusters"),
    hub.ask("jobs", id),
    hub.ask("submit", "--payload", write("job.sh", "true"), "--filter=state.price <"),
  ]);
  expect(clusters.output).toMatch(/slurm +ready +\S+ +1 +price=1.5 note=\\u001b\[2J/);
  expect(described.output).toMatch(/slurm wins by rule 1 \(constraint\).*\n.*\n +slurm +won +3/);
  expect(refused).toMatchObject({
    code: 1,
    output: expect.stringMatching(/^berth: filter: .*at character 14/),
  });
  expect((await hub.ask("jobs", id, "--cancel")).output).toMatch(/odd +cancelled/);
});

test("a submitted workload of any kind is its own shape", async () => {
  const { write } = scratchFolder();
  const secret = await hub.addCluster("operators", { operators: true });
  const config = write("config.json", JSON.stringify({ workloadKinds: [SWEEP_KIND] }));
  const exclusive = object(
    "jobset.x-k8s.io/v1alpha2 JobSet",
    { replicatedJobs: [replicatedJob("a", 2, pods({ cpu: 1 }), { replicas: 30 })] },
    { annotations: { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" } },
  );
  const submissions = [
    [[object("ray.io/v1 RayJob", { rayClusterSpec: raySpec({ replicas: 2 }) })]],
    [[exclusive]],
    [[runtime(), TRAIN_JOB]],
    [[SWEEP], `--config=${config}`],
  ];
  for (const [i, [manifests, ...flags]] of submissions.entries()) {
    const file = write(`${i}.yaml`, manifests.map((it) => JSON.stringify(it)).join("\n---\n"));
    const { output } = await hub.ask("submit", "-f", file, "--filter=state.operators", ...flags);
    expect(output).toMatch(/^Job \S+ is assigned to operators\.\n$/);
  }
  const { jobs } = await hub.must<Taken>(secret, "POST clusters/operators/take", {});
  expect(
    jobs.map(({ manifest, shape }) => `${manifest.kind} ${shape.roles.map(({ count }) => count)}`),
  ).toEqual(["RayJob 1,2", "JobSet 60", "TrainJob 3", "Sweep 3"]);
});

test("a site's kind keeps its time limit when its shape is stated", async () => {
  const { write } = scratchFolder();
  const secret = await hub.addCluster("limits", { limits: true });
  const config = write("config.json", JSON.stringify({ workloadKinds: [SWEEP_KIND] }));
  const metadata = { name: "w", annotations: { "berth.dev/time-limit": "3h" } };
  const file = write("sweep.json", JSON.stringify({ ...SWEEP, metadata }));
  const flags = [`--config=${config}`, "--shape=2xcpu=1", "--filter=state.limits"];
  await hub.ask("submit", "-f", file, ...flags);
  const { jobs } = await hub.must<Taken>(secret, "POST clusters/limits/take", {});
  expect(jobs).toMatchObject([{ timeLimit: "3h", shape: { name: "2xcpu=1" } }]);
});
