import type {
  AuthenticationV1TokenRequest as TokenRequest,
  V1PodList,
  V1SubjectAccessReview,
} from "@kubernetes/client-node";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { gang, job } from "../support/manifests.ts";
import { JOBS, useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { card, textOf, useChromium } from "./tabs.ts";

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts";

const open = useChromium();
const site = useSite({
  auth: "kubernetes",
  config: { pools: [{ name: "seats", type: "matlab", capacity: 4 }] },
});

/** Makes a service account that has these verbs with Berth, in `default` or everywhere, and returns its token. */
async function account(name: string, kind: "Role" | "ClusterRole", verbs = ["*"]): Promise<string> {
  const { client } = site;
  const roles = kind === "Role" ? `${RBAC}/namespaces/default/role` : `${RBAC}/clusterrole`;
  const metadata = { name };
  await client.post(ACCOUNTS, { metadata });
  await client.post(`${roles}s`, {
    metadata,
    rules: [{ apiGroups: ["berth.dev"], resources: ["*"], verbs }],
  });
  const subjects = [{ kind: "ServiceAccount", name, namespace: "default" }];
  await client.post(`${roles}bindings`, { metadata, roleRef: { kind, name }, subjects });
  // RBAC takes a moment to see a new binding, and Berth would remember a refusal.
  const spec = {
    user: `system:serviceaccount:default:${name}`,
    resourceAttributes: { group: "berth.dev", resource: "groups", verb: "list", namespace: "default" },
  };
  await waitFor(`${name}'s role`, () => client.post<V1SubjectAccessReview>(REVIEWS, { spec }), {
    until: ({ status }) => status?.allowed,
  });
  return (await client.post<TokenRequest>(`${ACCOUNTS}/${name}/token`, { spec: {} })).status!.token!;
}

async function signIn(page: Page, token: string): Promise<Page> {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  return page;
}

async function openAsAdmin(name: string, path = ""): Promise<Page> {
  const token = await account(name, "ClusterRole");
  return signIn(await open(`${site.berth.url}/${path}`), token);
}

test("the overview follows the queue as it moves, and a group's page tells its story", async () => {
  const page = await openAsAdmin("watcher");
  const [queue, capacity] = [card(page, "Queue"), card(page, "Free capacity")];
  await textOf(page.getByRole("banner")).toContain("Live");
  await textOf(queue).toContain("Nothing is waiting or running");

  await site.addNodes(2);
  await site.create(job("first", 2, { gpus: 8, limit: "1h" }));
  await textOf(queue).toContain("first default running 2 pods for 1h 16 GPU");
  await textOf(capacity).toContain("GPU 0 free of 16");
  await site.create(job("second", 2, { gpus: 4, limit: "30m" }));
  await textOf(queue).toMatch(/1 second default queued 2 pods for 30m 8 GPU in (1h|59m\S*) reserved/);

  await queue.getByRole("link", { name: "second" }).click();
  await textOf(card(page, "Why it waits")).toContain("nvidia.com/gpu");
  await textOf(card(page, "Summary")).toContain("Place in line 1");
  await site.finish("first");
  await textOf(card(page, "History")).toMatch(/Started .*Placed 2 pods/);
  await textOf(card(page, "Pods")).toMatch(/second-0\S* node-\d/);
  expect(await page.title()).toBe("second · Berth");

  await page.getByRole("link", { name: "Pools" }).click();
  await textOf(card(page, "seats")).toContain("matlab 4 free of 4");

  site.berth.process.freeze();
  onTestFinished(() => site.berth.process.signal("SIGCONT"));
  await textOf(page.getByRole("banner")).toContain("Reconnecting");
  await textOf(page.getByRole("main")).toContain("Out of date: the server is slow to answer");
  site.berth.process.signal("SIGCONT");
  await textOf(page.getByRole("banner")).toContain("Live");
});

test("a group's page offers the actions that RBAC allows, and asks before it cancels", async () => {
  await site.addNodes(1);
  await site.create(job("busy", 1, { gpus: 8, limit: "1h" }));
  await site.running("busy", 1);
  for (const name of ["ahead", "behind"]) {
    await site.create(job(name, 1, { gpus: 8, limit: "1h" }));
    await waitFor(`${name} to wait`, async () => (await site.pods(name))[0]?.status?.conditions?.length);
  }
  const token = await account("user", "Role", ["get", "list", "extend"]);
  const page = await signIn(await open(`${site.berth.url}/#/groups/default/behind`), token);
  const [orders, summary, dialog] = [
    page.locator(".orders"),
    card(page, "Summary"),
    page.getByRole("dialog"),
  ];
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await textOf(orders).toBe("Extend");
  await press("Extend");
  await page.getByLabel("Extend by").fill("10");
  await press("Extend the limit");
  await textOf(dialog.getByRole("alert")).toMatch(/^Extend by must/);
  await page.getByLabel("Extend by").fill("30m");
  await page.getByRole("button", { name: "Extend the limit" }).dblclick();
  await textOf(summary).toContain("Time limit 1h30m");

  await press("Sign out");
  await signIn(page, await account("operator", "ClusterRole"));
  await textOf(orders).toBe("Suspend Move to the top Extend Cancel");
  await textOf(summary).toMatch(/Place in line 2 .*Time limit 1h30m/);
  await press("Move to the top");
  await textOf(summary).toContain("Place in line 1");
  await press("Suspend");
  await textOf(summary).toContain("Suspended by system:serviceaccount:default:operator");
  await press("Resume");
  await textOf(card(page, "History")).toContain("operator resumed it");

  await page.getByRole("button", { name: "Cancel" }).dblclick();
  await textOf(dialog).toMatch(/This ends run:\d+ in default, and deletes Job.behind with all of its pods\./);
  await press("Close");
  expect(await site.pods("behind")).toHaveLength(1);
  await press("Cancel");
  await press("Cancel the group");
  await textOf(summary).toContain("Outcome Cancelled");
  await expect.poll(() => site.pods("behind")).toEqual([]);
  expect(await orders.count()).toBe(0);
});

test("a failed run is found by its pod by those who may list it, and its row opens it and not the next", async () => {
  await site.addNodes(1, { prefix: "lone" });
  const failing = { runFor: "0s", annotations: { "sandbox.berth.dev/exit-code": "1" } };
  await site.create(job("retry", 1, failing));
  await site.job("retry", "Failed");
  const pod = (await site.pods("retry"))[0]!.metadata!.name!;
  await site.client.delete(`${JOBS}/retry`, { propagationPolicy: "Background" });
  await site.create(job("retry", 1));
  await site.running("retry", 1);

  const token = await account("reader", "Role", ["get", "list"]);
  const search = `#/history?search=${pod}+lone-1`;
  const page = await signIn(await open(`${site.berth.url}/${search}`), token);
  await textOf(card(page, "History")).toContain("may not list groups.berth.dev across all namespaces");
  await page.goto(`${site.berth.url}/?namespace=default${search}`);
  await textOf(card(page, "History").locator("tbody")).toMatch(
    /^retry default, run:\d+ Job Failed .* lone-1$/,
  );
  await page.getByRole("link", { name: "retry" }).click();
  await textOf(card(page, "Summary")).toContain("Outcome Failed");

  await page.goto(`${site.berth.url}/?namespace=default#/groups?state=finished`);
  await page.getByRole("link", { name: "retry" }).click();
  await textOf(card(page, "Summary")).toContain("Outcome Failed");
});

test("the form says what fits, and holds the first shape that does until it is released", async () => {
  await site.addNodes(2, { gpus: 4 });
  const page = await openAsAdmin("planner", "#/fit");
  const shape = (n: number) => page.getByRole("group", { name: `Shape ${n}` });
  const fill = async (n: number, pods: number, gpus: number) => {
    await shape(n).getByLabel("Pods").fill(`${pods}`);
    await shape(n).getByLabel("GPU each").fill(`${gpus}`);
  };
  await fill(1, 1, 8);
  await page.getByRole("button", { name: "Add a shape" }).click();
  await fill(2, 2, 4);
  await page.getByRole("button", { name: "Check" }).click();
  await textOf(shape(1)).toContain("Never fits");
  await textOf(shape(2)).toContain("Fits now");

  const hold = card(page, "Hold the room");
  await hold.getByRole("button").click();
  await textOf(hold).toContain("Held 2 × 4 GPU · 1 CPU · 1 GiB on node-1, node-2");
  const id = /berth.dev\/hold: (\S+)/.exec(await hold.innerText())![1]!;
  await hold.getByRole("button").click();
  await textOf(hold.getByRole("alert")).toMatch(/shape/i);
  await textOf(shape(2)).toContain("Fits later");

  await page.getByRole("link", { name: "Holds" }).click();
  const holds = card(page, "Holds");
  await textOf(holds).toContain(`${id} default held 2 × 4 GPU · 1 CPU · 1 GiB 8 GPU`);
  await site.create(...gang("claimant", 1, { gpus: 4, annotations: { "berth.dev/hold": id } }));
  await textOf(holds).toMatch(/4 GPU .* 1 pod claimed/);
  await page.getByRole("button", { name: "Renew" }).click();
  await page.getByLabel("Renew for").fill("40m");
  await page.keyboard.press("Enter");
  await textOf(holds).toMatch(/in (40m|39m)/);
  await page.getByRole("button", { name: "Release" }).click();
  await page.getByRole("button", { name: "Release the hold" }).click();
  await textOf(holds).toContain("No holds");
});

test("a viewer signs in, sees only their own namespace, and leaves nothing behind", async () => {
  await site.addNodes(1);
  await site.client.post("/api/v1/namespaces", { metadata: { name: "rivals" } });
  await site.client.post("/apis/batch/v1/namespaces/rivals/jobs", job("secret", 1, { gpus: 4, limit: "1h" }));
  await site.create(job("ours", 1, { gpus: 4, limit: "1h" }));
  const token = await account("member", "Role");
  const bound = () => site.client.get<V1PodList>("/api/v1/pods?fieldSelector=spec.nodeName%3Dnode-1");
  await waitFor("both to start", bound, { until: ({ items }) => items.length === 2 });

  const page = await signIn(await open(site.berth.url), "made-up");
  await textOf(page.getByRole("alert")).toContain("does not accept this token");
  await signIn(page, token);
  await textOf(card(page, "Queue")).toMatch(/may not list groups.berth.dev across all namespaces.*enter it/);

  expect(await page.getByRole("button", { name: /maintenance|queue/ }).count()).toBe(0);
  await page.getByRole("navigation").getByRole("link", { name: "Will it fit?" }).click();
  await page.getByLabel("GPU each").fill("4");
  await page.keyboard.press("Enter");
  await textOf(page.getByRole("group", { name: "Shape 1" })).toContain("Fits later");
  await page.goBack();
  await card(page, "Queue").waitFor();

  await page.getByLabel("Namespace").fill("default");
  await page.keyboard.press("Enter");
  await textOf(card(page, "Queue")).toContain("0 waiting · 1 started");
  await page.reload();
  await textOf(card(page, "Queue")).toContain("ours default running");
  const plan = card(page, "Plan");
  const bookings: string[] = [];
  for (const key of ["ArrowDown", "ArrowRight"]) {
    await plan.getByRole("application").press(key);
    bookings.push(await plan.getByRole("status").innerText());
  }
  expect(bookings.sort()).toEqual([
    expect.stringMatching(/^Not shown to you Running/),
    expect.stringMatching(/^default\/ours Running/),
  ]);

  await page.goto(`${site.berth.url}/#/groups/rivals/secret`);
  await textOf(page.getByRole("main")).toContain("You may not see this");

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
});
