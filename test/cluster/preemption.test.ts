import type { V1Job, V1Pod, V1PodDisruptionBudget } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { BINDINGS, BindingWebhook, tryBinding } from "../support/binding-webhook.ts";
import { gang, job, pod, type Shape } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { JOBS, PODS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const postgres = usePostgres();
const site = useSite();

const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
const SLOW_TO_STOP = { "sandbox.berth.dev/stop-takes": "1h" };

const startBerth = async (config?: object) =>
  site.startBerth({ config, databaseUrl: await postgres().createDatabase() });

/** Makes a PriorityClass, and returns the shape of its pods. */
async function urgent(gpus: number, preemptionPolicy = "PreemptLowerPriority"): Promise<Shape> {
  const name = preemptionPolicy.toLowerCase();
  const kind = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };
  await site.createForTest({ ...kind, metadata: { name }, value: 1000, preemptionPolicy });
  // The API server's admission learns of the class a moment later.
  const shape = { gpus, spec: { priorityClassName: name } };
  await waitFor("the class to be known", () => site.client.post(`${PODS}?dryRun=All`, pod("probe", shape)));
  return shape;
}

/** How many bindings the API server has answered with 409 Conflict. */
async function staleBindings(): Promise<number> {
  const metrics = await site.kubectl("get", "--raw=/metrics");
  return Number(
    /^apiserver_request_total\{code="409".*subresource="binding".* (\d+)$/m.exec(metrics)?.[1] ?? 0,
  );
}

const isLeaving = ({ metadata }: V1Pod) => metadata?.deletionTimestamp !== undefined;

describe("a pod of a higher PriorityClass", () => {
  test("has a whole gang evicted, and starts only once the victim on its node is gone", async () => {
    const berth = await startBerth();
    await site.addNodes(2);
    await site.create(...gang("low", 2, { gpus: 8, annotations: SLOW_TO_STOP }));
    await site.running("low", 2);

    await site.create(pod("high", await urgent(8)));
    const victims = await waitFor("the evictions", () => site.pods("low"), {
      until: (all) => all.every(isLeaving),
    });
    const evicted = expect.objectContaining({ type: "DisruptionTarget", reason: "EvictionByEvictionAPI" });
    expect(victims.map(({ status }) => status?.conditions)).toEqual(
      Array(2).fill(expect.arrayContaining([evicted])),
    );
    await site.told("high", "Preempting");

    await site.annotate("low", { "sandbox.berth.dev/stop-takes": "0s" });
    await site.running("high", 1);
    expect((await berth.group("low")).history.at(-1)).toMatchObject({
      event: "Preempted",
      message: expect.stringContaining("group high, which has priority 1000"),
    });
  });

  test("evicts nobody with preemptionPolicy: Never, but goes first in line", async () => {
    const berth = await startBerth();
    await site.addNodes(1);
    await site.create(pod("low", { gpus: 8 }), pod("earlier", { gpus: 8 }));
    await site.running("low", 1);

    await site.create(pod("polite", await urgent(8, "Never")));
    await berth.group("polite", { reason: "Resources", position: 1 });
    await site.told("polite", "Unschedulable");
    expect((await site.pods("low")).map(isLeaving)).toEqual([false]);
  });

  test("spares a gang that its disruption budget would only let go in part, until the budget is eased", async () => {
    const berth = await startBerth();
    await site.addNodes(1);
    await site.create(...gang("guarded", 2, { gpus: 4 }));
    await site.createForTest<V1PodDisruptionBudget>({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "guard" },
      spec: { minAvailable: 1, selector: { matchLabels: { "berth.dev/group": "guarded" } } },
    });
    await waitFor(
      "the budget to allow one",
      () => site.client.get<V1PodDisruptionBudget>(`${BUDGETS}/guard`),
      {
        until: ({ status }) => status?.disruptionsAllowed === 1,
      },
    );

    await site.create(pod("high", await urgent(4)));
    await site.told("high", "Unschedulable");
    expect((await site.pods("guarded")).map(isLeaving)).toEqual([false, false]);

    await site.client.patch(`${BUDGETS}/guard`, { spec: { minAvailable: 0 } });
    await site.running("high", 1);
    await berth.group("guarded", { pods: 0 });
  });

  test("evicts another scheduler's pod only with preemption: all", async () => {
    await site.addNodes(1);
    await site.create(pod("foreign", { gpus: 8, spec: { schedulerName: "other", nodeName: "node-1" } }));
    await site.create(pod("high", await urgent(8)));
    const usual = await startBerth();
    await site.told("high", "Unschedulable");
    expect((await site.pods("foreign")).map(isLeaving)).toEqual([false]);
    await usual.kill();

    await startBerth({ preemption: "all" });
    await site.running("high", 1);
    expect(await site.nodesOf("foreign")).toEqual([]);
  });

  test("gets room whose binding is still in flight only behind a fence, which makes that binding fail", async () => {
    const databaseUrl = await postgres().createDatabase();
    const [old, webhook] = await Promise.all([
      site.startBerth({ databaseUrl }),
      BindingWebhook.install(site),
    ]);
    await site.addNodes(1);
    webhook.holds = (name) => name === "low";
    await site.create(pod("low", { gpus: 8 }));
    await webhook.holding(1);

    // The old leader freezes with its request open. The new one knows only that it may have been sent.
    old.process.freeze();
    webhook.holds = () => false;
    webhook.denies = (name) => name === "low";
    await site.create(pod("high", await urgent(8)));
    await site.startBerth({ databaseUrl });
    await site.running("high", 1);
    expect((await site.pods("low"))[0]!.metadata!.annotations).toHaveProperty(["berth.dev/fence"]);

    const conflicts = await staleBindings();
    webhook.release();
    await waitFor("the held binding to be refused", async () => (await staleBindings()) > conflicts);
    expect(await site.nodesOf("low")).toEqual([]);
  });
});

test("examples/preemptible.yaml borrows reserved room, and its eviction does not count against backoffLimit", async () => {
  const berth = await startBerth();
  await site.addNodes(2);
  await site.create(pod("first", { gpus: 8, limit: "10m" }), ...gang("wide", 2, { gpus: 8, limit: "10m" }));
  await berth.group("wide", { estimateReserved: true });
  await site.kubectl("create", "-f", "examples/preemptible.yaml");
  await site.running("scavenger", 2);

  await site.finish("first");
  await site.running("wide", 2);
  await site.finish("wide");
  await site.running("scavenger", 2);
  const { history } = await berth.group("scavenger");
  expect(history.map(({ event }) => event)).toEqual(["Queued", "Started", "Preempted", "Started"]);
  expect((await site.client.get<V1Job>(`${JOBS}/scavenger`)).status?.failed).toBeUndefined();
});

describe("when an admission policy refuses a pod's binding for ever", () => {
  async function refuseBindingsOf(prefix: string): Promise<void> {
    const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: prefix } };
    const validations = [{ expression: `!request.name.startsWith("${prefix}")`, message: "not on my nodes" }];
    await site.createForTest({
      ...common,
      kind: "ValidatingAdmissionPolicy",
      spec: { matchConstraints: { resourceRules: [BINDINGS] }, validations },
    });
    await site.createForTest({
      ...common,
      kind: "ValidatingAdmissionPolicyBinding",
      spec: { policyName: prefix, validationActions: ["Deny"] },
    });
    await waitFor("the policy to apply", async () =>
      (await tryBinding(site, prefix)).includes("not on my nodes"),
    );
  }

  test("it backs off, saying why, and another gets its GPU", async () => {
    await Promise.all([startBerth(), refuseBindingsOf("shunned"), site.addNodes(1, { gpus: 1 })]);
    await site.create(pod("shunned", { gpus: 1 }));
    await site.told("shunned", "BackingOff", /not on my nodes/);

    await site.create(pod("welcome", { gpus: 1 }));
    await site.running("welcome", 1);
  });

  test("the rest of its gang does not stay, and another gang gets the room", async () => {
    const [berth] = await Promise.all([
      startBerth(),
      refuseBindingsOf("torn-2"),
      site.addNodes(3, { gpus: 1 }),
    ]);
    await site.create(job("torn", 3, { gpus: 1 }, { backoffLimit: 6 }));
    await site.running("torn", 2);

    await site.create(...gang("whole", 3, { gpus: 1 }));
    await site.running("whole", 3);
    expect(await site.nodesOf("torn")).toEqual([]);
    expect((await berth.group("torn")).history).toContainEqual(
      expect.objectContaining({ event: "Requeued", message: expect.stringContaining("not on my nodes") }),
    );
  });
});
