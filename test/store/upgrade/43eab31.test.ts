import type { V1Pod } from "@kubernetes/client-node";
import { Agent, request } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { useComponent } from "../../support/component.ts";
import { usePostgres } from "../../support/postgres.ts";
import { waitFor } from "../../support/wait-for.ts";
import { inFolders, onServer } from "./databases.ts";
import { readRecording, type ServiceName } from "./recording.ts";
import { type Services, startServices } from "./services.ts";

// README.md says what each group in the recording is there for. Replies are typed here, and not by the API's
// schemas, because this test plays a client that was written against the release.

interface Group {
  namespace: string;
  name: string;
  state: string;
  position: number | null;
  startedAt: string;
  endedAt: string;
  members: { name: string; node: string | null }[];
  hours: Record<string, number>;
}
type Groups = { groups: Group[] };
type Holds = { holds: { id: string; shape: string }[] };
type Tenants = { tenants: { name: string; usage: number }[] };
type Pools = { pools: { kind: string; problem: string | null }[] };
type Jobs = { jobs: { id: string; name: string; state: string }[] };

const release = readRecording("43eab31");

/** Fields that no release stores: wording, forecasts, and what a probe or a monitor last reported. */
const FLEETING = {
  group: ["message", "estimatedStart", "estimateReserved", "estimateAssumed", "scaleUp", "progress"],
  pool: ["total", "outside", "free", "reportedAt", "problem"],
};

function without(keys: readonly string[], object: object): object {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

function withSortedMembers(group: Group): Group {
  return { ...group, members: group.members.toSorted((a, b) => a.name.localeCompare(b.name)) };
}

/** The recorded hub has the hashes of these. */
function bearer(holder: string): object {
  return { authorization: `Bearer ${holder}.${"0".repeat(64)}` };
}

/** Resolves once the scheduler has heard from its providers, and has then planned and committed. */
async function hasPlanned({ scheduler }: Services): Promise<void> {
  await waitFor("the providers' figures", () => scheduler<Pools>("GET /v1/pools"), {
    until: ({ pools }) => pools.every(({ kind, problem }) => kind !== "provider" || problem === null),
  });
  // A query runs inside a cycle, and is answered after its commit.
  const shapes = [{ name: "one", roles: [{ count: 1, requests: { cpu: 1 } }] }];
  await scheduler("POST /v1/capacity/query", { namespace: "vision", shapes });
}

describe.each([
  ["on a Postgres server", () => onServer(usePostgres())],
  ["in embedded folders", () => inFolders],
])("what the release 43eab31 stored %s", (_, useDatabases) => {
  const restore = useDatabases();
  const services = useComponent(() => startServices(release, restore), hasPlanned);

  /** The present answer and the release's. The first may have more fields. */
  async function answers<T extends object>(service: ServiceName, path: string): Promise<[now: T, then: T]> {
    return [await services()[service]<T>(`GET ${path}`), release.answer<T>(service, path)];
  }

  describe("opens whole", () => {
    test("the same groups are in the same states and places, and none is doubled", async () => {
      const [now, then] = await answers<Groups>("scheduler", "/v1/groups?all=true");
      const outline = ({ name, state, position }: Group) => ({ name, state, position });
      expect(now.groups.map(outline)).toEqual(then.groups.map(outline));
      expect(now.groups).toMatchObject(then.groups.map((group) => without(FLEETING.group, group)));
    });

    test("each group has its pods, nodes, leases, release and history", async () => {
      for (const { namespace, name } of release.answer<Groups>("scheduler", "/v1/groups?all=true").groups) {
        const [now, then] = await answers<Group>("scheduler", `/v1/groups/${namespace}/${name}`);
        expect
          .soft(withSortedMembers(now), name)
          .toMatchObject(without(FLEETING.group, withSortedMembers(then)));
      }
    });

    test("the holds are the same", async () => {
      const [now, then] = await answers<Holds>("scheduler", "/v1/holds");
      const byId = ({ holds }: Holds) => holds.toSorted((a, b) => a.id.localeCompare(b.id));
      expect(byId(now)).toMatchObject(byId(then));
    });

    test.each(["/v1/maintenances", "/v1/queue", "/v1/capacity", "/v1/history"])(
      "%s is the same",
      async (path) => {
        const [now, then] = await answers("scheduler", path);
        expect(now).toMatchObject(then);
      },
    );

    test("each pool has the same units booked", async () => {
      const [now, then] = await answers<Pools>("scheduler", "/v1/pools");
      expect(now.pools).toMatchObject(then.pools.map((pool) => without(FLEETING.pool, pool)));
    });

    test("tenants have the same in use, and their past use still counts", async () => {
      const [now, then] = await answers<Tenants>("scheduler", "/v1/tenants");
      expect(now.tenants).toMatchObject(then.tenants.map((tenant) => without(["usage"], tenant)));
      // The students run nothing, so their part shrinks as the other tenant's gangs go on.
      const students = ({ tenants }: Tenants) => tenants.find(({ name }) => name === "students")!.usage;
      expect(students(now)).toBeLessThanOrEqual(students(then));
      expect(students(now)).toBeGreaterThan(students(then) / 10);
    });

    test("no pod is evicted, deleted or bound", () => {
      expect(services().cluster.writes).toEqual([]);
    });

    test("the hub has its clusters and tokens, and each job with its decisions", async () => {
      const [now, then] = await answers<{ clusters: object[] }>("hub", "/v1/clusters");
      expect(now.clusters).toMatchObject(then.clusters.map((it) => without(["ageSeconds"], it)));
      for (const path of ["/v1/tokens", "/v1/jobs"]) {
        const [now, then] = await answers("hub", path);
        expect.soft(now, path).toMatchObject(then);
      }
      for (const { id, name, state } of release.answer<Jobs>("hub", "/v1/jobs").jobs) {
        const [now, then] = await answers("hub", `/v1/jobs/${id}`);
        // A hub that starts decides again on each job that waits.
        expect.soft(now, name).toMatchObject(without(state === "waiting" ? ["decisions"] : [], then));
      }
    });

    test("the provider counts the leases that are out, and knows each by its id", async () => {
      const [now, then] = await answers("provider", "/matlab/availability");
      expect(now).toMatchObject(then);

      const askAgain = (feature: string, count: number, group: string, state: string) => {
        const row = new RegExp(`'${feature}', '([^']+)', 'east', ${count}, '${group}', '${state}'`);
        // The lease script would put the group that it is given in the attributes of a new lease.
        return services().provider(`PUT /${feature}/leases/${row.exec(release.sql)![1]}`, {
          count,
          group: "new/new",
        });
      };
      expect(await askAgain("benches", 1, "physics/bare", "held")).toEqual({
        attributes: { for: "physics/bare" },
      });
      await expect(askAgain("matlab", 2, "vision/train", "closed")).rejects.toThrow(/: 409 /);
    });
  });

  // These change what the tests above read, but none depends on another.
  describe("goes on", () => {
    function reaches(path: string, wanted: object): Promise<Group> {
      return waitFor(`${path} to be ${JSON.stringify(wanted)}`, async () => {
        const group = await services().scheduler<Group>(`GET /v1/groups/${path}`);
        expect(group).toMatchObject(wanted);
        return group;
      });
    }

    /** Waits for as many writes to the cluster as there are patterns, and takes them off the list. */
    async function expectWrites(...patterns: RegExp[]): Promise<void> {
      const { writes } = services().cluster;
      await waitFor(`the writes ${patterns}`, () => writes, {
        until: () => writes.length >= patterns.length,
      });
      expect(writes.splice(0).sort()).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
    }

    const podOf = (name: string): V1Pod => services().cluster.named<V1Pod>("Pod", name)[0]!;
    const startOf = (path: string) => release.answer<Group>("scheduler", `/v1/groups/${path}`).startedAt;
    const holdOf = (shape: string) =>
      release.answer<Holds>("scheduler", "/v1/holds").holds.find((hold) => hold.shape === shape)!.id;

    test("a running gang succeeds with all its hours, and the first in line gets its nodes and seats", async () => {
      const { controllers, scheduler, provider } = services();
      controllers.succeed("train");
      // An earlier group has the same name, and the start tells the two apart.
      const startedAt = startOf("vision/train");
      const { endedAt } = await reaches("vision/train", {
        state: "finished",
        reason: "Succeeded",
        startedAt,
      });
      const { groups } = await scheduler<Groups>("GET /v1/history");
      const { hours } = groups.find((group) => group.name === "train" && group.startedAt === startedAt)!;
      const ranHours = (Date.parse(endedAt) - Date.parse(startedAt)) / 3_600_000;
      expect(hours["nvidia.com/gpu"]! / 8).toBeCloseTo(ranHours, 2);
      expect(hours["berth.dev/matlab"]! / 2).toBeCloseTo(ranHours, 2);

      await expectWrites(/^bind vision\/next-0-\w+ to gpu-1$/, /^bind vision\/next-1-\w+ to gpu-1$/);
      await reaches("vision/next", { state: "running", pools: [{ name: "matlab", count: 2 }] });
      await waitFor(
        "the provider to have the old lease back",
        () => provider<{ inUse: number }>("GET /matlab/availability"),
        {
          until: ({ inUse }) => inUse === 2,
        },
      );
    });

    test.each(["physics/pair", "physics/nightly", "vision/set", "physics/bare"])(
      "%s succeeds",
      async (path) => {
        services().controllers.succeed(path.split("/")[1]!);
        await reaches(path, { state: "finished", reason: "Succeeded", attempt: 1, startedAt: startOf(path) });
      },
    );

    test.each(["web", "shards"])("a replacement for a pod of %s joins the running gang", async (name) => {
      const { cluster, controllers } = services();
      const lost = podOf(name);
      cluster.remove(lost);
      controllers.addPod(lost.metadata!.name!, lost);
      await expectWrites(new RegExp(`^bind vision/${lost.metadata!.name} to cpu-`));
      const startedAt = startOf(`vision/${name}`);
      await reaches(`vision/${name}`, { state: "running", attempt: 1, pods: 2, startedAt });
    });

    test("a released hold's room goes to the topped group", async () => {
      await services().scheduler(`DELETE /v1/holds/${holdOf("whole")}`);
      await expectWrites(/^bind physics\/topped-0-\w+ to gpu-2$/);
    });

    test("the rest of a hold is claimed ahead of the line", async () => {
      const { metadata, spec } = podOf("claimant");
      const annotations = { "berth.dev/hold": holdOf("halves"), "berth.dev/time-limit": "1h" };
      services().controllers.addPod("second", {
        metadata: { namespace: metadata!.namespace, annotations },
        spec,
      });
      await expectWrites(/^bind vision\/second to gpu-2$/);
    });

    test("a driver's new pod draws on the room kept for its minResources", async () => {
      const { controllers, scheduler } = services();
      controllers.addPod("spark-executor", podOf("spark-driver"));
      await expectWrites(/^bind physics\/spark-executor to cpu-/);
      expect(await scheduler(`GET /v1/holds/${holdOf("minResources")}`)).toMatchObject({
        remaining: { cpu: "2" },
      });
    });

    test("a preempted group's new pods get its old place in line", async () => {
      services().controllers.addPodsOf("victim", -10);
      await reaches("students/victim", { state: "queued", attempt: 2, pods: 2 });
      const { groups } = await services().scheduler<Groups>("GET /v1/groups?state=queued");
      expect(groups.slice(-2).map(({ name }) => name)).toEqual(["victim", "later"]);
    });

    test("a suspended group starts once it is resumed", async () => {
      await services().scheduler("POST /v1/groups/physics/paused/resume");
      await expectWrites(/^bind physics\/paused-0-\w+ to cpu-/);
    });

    test("a gang on standby is released when its producer's task reaches the front", async () => {
      // The webhook has only just made its authority.
      const dispatcher = new Agent({ connect: { rejectUnauthorized: false } });
      onTestFinished(() => dispatcher.destroy());
      const tasks = [{ id: "task-2", state: "queued", position: 1 }];
      const { body } = await request(`${services().webhookUrl}/v1/reports`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${podOf("hybrid-0").metadata!.uid}`,
          "content-type": "application/json",
        },
        body: JSON.stringify({ tasks, settled: true, signalled: false }),
        dispatcher,
      });
      expect(await body.json()).toMatchObject({ done: true });
      await expectWrites(/^bind physics\/hybrid-1-\w+ to cpu-/, /^ungate physics\/hybrid-1-/);
      await reaches("physics/hybrid", { state: "running", attempt: 1, release: { taskId: "task-2" } });
      expect(podOf("hybrid-1").metadata!.annotations).toMatchObject({
        "berth.dev/task-id": "task-2",
        "berth.dev/backend": "garnet",
      });
    });

    test("the Job in its second wave has outlived the first wave's deadline, and no other pod was touched", async () => {
      const { startedAt } = await reaches("physics/sweep", { state: "running", pods: 2, timeLimit: "10m" });
      expect(Date.parse(release.upgradedAt) - Date.parse(startedAt)).toBeGreaterThan(10 * 60_000);
      expect(services().cluster.writes).toEqual([]);
    });

    test("the hub takes its old secrets and keys, delivers what it owes, and places a waiting job", async () => {
      const { hub } = services();
      const idOf = (name: string) =>
        release.answer<Jobs>("hub", "/v1/jobs").jobs.find((job) => job.name === name)!.id;
      expect(await hub("POST /v1/clusters/west/take", {}, bearer("cluster.west"))).toMatchObject({
        jobs: [
          { id: idOf("accepted"), payload: "run accepted" },
          { id: idOf("assigned"), manifest: { kind: "Job", metadata: { name: "assigned" } } },
        ],
        cancel: [{ id: idOf("cancelling") }],
      });

      const shapes = [{ name: "one", roles: [{ count: 1, requests: { "nvidia.com/gpu": 16 } }] }];
      const job = { namespace: "vision", name: "waiting", payload: "run waiting", shapes };
      const again = await hub("POST /v1/jobs", job, {
        ...bearer("submitter.team"),
        "idempotency-key": "once",
      });
      expect(again).toMatchObject({ id: idOf("waiting") });

      const state = { berth: { nodes: [{ count: 1, capacity: { pods: "110", "nvidia.com/gpu": "16" } }] } };
      expect(
        await hub("POST /v1/clusters/east/take", { state, wait: "30s" }, bearer("cluster.east")),
      ).toMatchObject({
        jobs: [{ id: idOf("waiting"), payload: "run waiting" }],
      });
    });
  });
});
