import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { V1ClusterRole, V1ConfigMap, V1Deployment, V1Secret } from "@kubernetes/client-node";
import { pino } from "pino";
import { getGlobalDispatcher, MockAgent, setGlobalDispatcher } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { checkAll, setupOf } from "../../src/cli/commands/doctor-run.ts";
import { LOCAL_SERVER } from "../../src/cli/input/client-options.ts";
import { parseConfig } from "../../src/config/config.ts";
import { DAY } from "../../src/core/base/duration.ts";
import { needsOf } from "../../src/doctor/permissions.ts";
import { issue } from "../../src/kube/certificates/issuer.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { connect, scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { Kinds } from "../../src/kube/kinds/table.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Command } from "../support/command.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { install } from "../support/crd.ts";
import { CHART, deploy, helm, RESTRICTED_NAMESPACE } from "../support/helm.ts";
import { Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

// What needs no kubelet. test/containers runs the chart's pods.

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const OWN = "/api/v1/namespaces/berth";
const WORKLOADS = "/apis/apps/v1/namespaces/berth";

const SWEEP = {
  apiVersion: "example.com/v1",
  kind: "Sweep",
  plural: "sweeps",
  podSets: [{ template: "spec.template" }],
};

const EVERYTHING = {
  replicas: 3,
  tls: { publishTo: ["default"], hosts: { hub: ["hub.example.com"] } },
  access: { users: ["alice"], namespaces: ["default"] },
  config: {
    autoscaling: { provisioningRequests: {} },
    webhook: { autostartNamespaces: ["default"] },
    workloadKinds: [SWEEP, { ...SWEEP, kind: "Study", plural: "studies", suspend: "spec.paused" }],
    pools: [{ name: "ansys", type: "ansys", push: { ttl: "5m" }, provider: null }],
  },
  providers: { spot: { kind: "ec2-spot", config: { features: [] } } },
  hub: { enabled: true, replicas: 2 },
  agent: { enabled: true, hub: "https://hub", cluster: "a", clusterSecret: "a", namespaces: ["default"] },
};

const plane = useControlPlane({ controllers: ["clusterrole-aggregation-controller"] }, ({ client }) =>
  client.post("/api/v1/namespaces", RESTRICTED_NAMESPACE),
);
const site = new Site(plane, () => expect.unreachable("no Berth runs here"));

async function secret(name: string): Promise<V1Secret["data"]> {
  return (await site.client.get<V1Secret>(`${OWN}/secrets/${name}`)).data;
}

async function may(user: string, verb: string, resource: string, more: object = {}): Promise<boolean> {
  const spec = { user, resourceAttributes: { group: "berth.dev", verb, resource, ...more } };
  const { status } = await site.client.post<{ status: { allowed: boolean } }>(
    "/apis/authorization.k8s.io/v1/subjectaccessreviews",
    { spec },
  );
  return status.allowed;
}

/** What the scheduler's roles grant, and what its config needs, in the same words. */
async function grantedAndNeeded(): Promise<[string[], string[]]> {
  const roles = [`${RBAC}/clusterroles/berth`, `${RBAC}/namespaces/berth/roles/berth-webhook`];
  const found = await Promise.all(
    roles.map((path) => site.client.get<V1ClusterRole>(path).catch(() => null)),
  );
  const granted = found
    .flatMap((role) => role?.rules ?? [])
    .flatMap(({ verbs, apiGroups = [], resources = [], resourceNames = "" }) =>
      apiGroups.flatMap((group) =>
        resources.flatMap((resource) => verbs.map((verb) => `${verb} ${resource}.${group} ${resourceNames}`)),
      ),
    );
  const { data } = await site.client.get<V1ConfigMap>(`${OWN}/configmaps/berth`);
  const needed = needsOf(setupOf(parseConfig(data!["config.yaml"]!))).map(
    ({ verb, resource, group, name = "" }) => `${verb} ${resource}.${group} ${name}`,
  );
  return [[...new Set(granted)].sort(), [...new Set(needed)].sort()];
}

/** One round of the issuer, with its pod's arguments and its account's rights. */
async function runIssuer(now = Date.now()): Promise<void> {
  const { spec } = await site.client.get<V1Deployment>(`${WORKLOADS}/deployments/berth-issuer`);
  const { status } = await site.client.post(`${OWN}/serviceaccounts/berth-issuer/token`, { spec: {} });
  const { server, credentials } = await loadConnection(plane().kubeconfig);
  const { ca } = await credentials(AbortSignal.timeout(5000));
  const client = connect({ server, credentials: async () => ({ ca, token: status.token }) });
  const orders = JSON.parse(spec.template.spec.containers[0].args[1]);
  expect(await issue(client, orders, pino({ level: "silent" }), now)).toEqual([]);
}

function doctor() {
  return new Command(["doctor", "--server=helm/berth", `--kubeconfig=${plane().kubeconfig}`]).exited;
}

test.each([
  ["no webhook", { webhook: { enabled: false } }],
  ["no values", {}],
  ["everything", EVERYTHING],
])("with %s, the scheduler is allowed just what it needs", async (_, values) => {
  await deploy(plane(), values);
  const [granted, needed] = await grantedAndNeeded();
  expect(granted).toEqual(needed);
});

describe("with everything", () => {
  test("the restricted Pod Security level admits each kind of pod", async () => {
    const lists = ["deployments", "statefulsets"].map((kind) =>
      site.client.get<{ items: V1Deployment[] }>(`${WORKLOADS}/${kind}`),
    );
    const workloads = (await Promise.all(lists)).flatMap(({ items }) => items);
    expect(workloads).toHaveLength(6);
    for (const { metadata, spec } of workloads) {
      const pod = spec!.template.spec!;
      // The StatefulSet's controller would add this one.
      const volumes = [
        ...(pod.volumes ?? []),
        { name: "data", persistentVolumeClaim: { claimName: "data" } },
      ];
      await site.client.post(`${OWN}/pods?dryRun=All`, {
        metadata: { name: metadata!.name },
        spec: { ...pod, volumes },
      });
    }
  });

  test.each([
    ["berth", 3],
    ["berth-hub", 2],
  ])("%s has its replicas, which are spread and not all evicted at once", async (name, replicas) => {
    const { spec } = await site.client.get(`${WORKLOADS}/deployments/${name}`);
    const budget = await site.client.get(`/apis/policy/v1/namespaces/berth/poddisruptionbudgets/${name}`);
    expect(spec.replicas).toBe(replicas);
    expect(spec.template.spec.topologySpreadConstraints[0].labelSelector).toEqual(spec.selector);
    expect(budget.spec.selector).toEqual(spec.selector);
  });

  test("Kubernetes' view and edit roles reach Berth, and a monitor only its own pool", async () => {
    await site.kubectl("create", "rolebinding", "reader", "--clusterrole=view", "--user=reader");
    await site.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor");
    await site.kubectl("create", "clusterrolebinding", "m", "--clusterrole=berth-monitor-ansys", "--user=m");
    const here = { namespace: "default" };
    await waitFor("the monitor's role to count", () => may("m", "update", "pools", { name: "ansys" }));
    await waitFor("edit to take Berth's rules", () => may("editor", "create", "holds", here));
    await waitFor("view to take Berth's rules", () => may("reader", "list", "groups", here));

    expect(await may("m", "update", "pools", { name: "matlab" })).toBe(false);
    expect(await may("reader", "create", "holds", here)).toBe(false);
    expect(await may("editor", "resume", "groups", here)).toBe(false);
  });

  test("the issuer's certificates pass a strict client that has the published authority, also after a renewal", async () => {
    const { write } = scratchFolder();
    await runIssuer();
    const { data } = await site.client.get<V1ConfigMap>("/api/v1/namespaces/default/configmaps/berth-ca");
    async function verified(component: string, host: string, at: number): Promise<string> {
      const cert = atob((await secret(`berth-issued-${component}`))["tls.crt"]);
      const terms = ["-x509_strict", "-verify_hostname", host, "-attime", `${Math.floor(at / 1000)}`];
      execFileSync("openssl", [
        "verify",
        ...terms,
        "-CAfile",
        write("ca", data["ca.crt"]),
        write("crt", cert),
      ]);
      return new X509Certificate(cert).serialNumber;
    }
    const serials = async (at: number) => [
      await verified("scheduler", "berth.berth.svc", at),
      await verified("postgres", "berth-postgres.berth.svc", at),
      await verified("provider-spot", "berth-provider-spot", at),
      await verified("hub", "hub.example.com", at),
    ];
    const first = await serials(Date.now());
    await runIssuer(Date.now() + 59 * DAY);
    expect(await serials(Date.now())).toEqual(first);
    const afterExpiry = Date.now() + 100 * DAY;
    await runIssuer(afterExpiry);
    expect((await serials(afterExpiry)).filter((serial) => first.includes(serial))).toEqual([]);

    const read = ["--namespace=berth", "--as=anyone", "get", "--output=name"];
    expect(await site.kubectl(...read, "configmap/berth-ca")).toContain("berth-ca");
    expect(
      await may("system:serviceaccount:berth:berth", "get", "secrets", {
        group: "",
        namespace: "berth",
        name: "berth-issuer",
      }),
    ).toBe(false);
  });

  test("a change of pools leaves the pods alone, and a change to the webhook replaces them", async () => {
    const template = async () =>
      (await site.client.get<V1Deployment>(`${WORKLOADS}/deployments/berth`)).spec!.template;
    const before = await template();
    await deploy(plane(), { ...EVERYTHING, config: { ...EVERYTHING.config, pools: [] } });
    expect(await template()).toEqual(before);
    await deploy(plane(), {
      ...EVERYTHING,
      config: { ...EVERYTHING.config, webhook: { certLifetime: "9d" } },
    });
    expect(await template()).not.toEqual(before);
  });

  test("secrets survive an upgrade, and the password an uninstall too, which removes the webhook", async () => {
    await site.client.patch(`${OWN}/secrets/berth-webhook-tls`, { stringData: { "tls.crt": "Berth's own" } });
    const names = [
      "berth-postgres",
      "berth-hub",
      "berth-provider-spot",
      "berth-webhook-tls",
      "berth-issuer",
      "berth-issued-hub",
    ];
    const before = await Promise.all(names.map(secret));
    expect(atob(before[0]!.password!)).toMatch(/^\w{40}$/);
    await deploy(plane(), EVERYTHING);
    expect(await Promise.all(names.map(secret))).toEqual(before);

    await helm(plane(), "uninstall", "berth");
    expect(await site.kubectl("get", "mutatingwebhookconfigurations,clusterroles")).not.toContain("berth");
    await deploy(plane());
    expect(await secret("berth-postgres")).toEqual(before[0]);
  });
});

test("the agent may make any kind that Berth reads, by its name alone", async () => {
  const known = new Kinds(parseConfig(JSON.stringify({ workloadKinds: [SWEEP] })).workloadKinds).all;
  const kinds = known.map(({ apiVersion, name }) => ({ apiVersion, kind: name }));
  await deploy(plane(), { config: { workloadKinds: [SWEEP] }, agent: { ...EVERYTHING.agent, kinds } });
  const { rules } = await site.client.get<V1ClusterRole>(`${RBAC}/namespaces/default/roles/berth-agent`);
  expect(rules.map(({ apiGroups, resources }) => `${apiGroups} ${resources}`)).toEqual([
    ...known.map(({ apiVersion, plural }) => `${apiVersion.split("/")[0]} ${plural}`),
    "berth.dev groups",
    "resource.k8s.io resourceclaims,resourceclaimtemplates",
  ]);
  await expect(deploy(plane(), { agent: { ...EVERYTHING.agent, kinds } })).rejects.toThrow(
    "Berth does not know example.com/v1/Sweep, so give its resource",
  );
});

test("with a Postgres of your own, the chart runs none", async () => {
  const manifests = await helm(plane(), "template", "berth", CHART, "--set-string=database.urlSecret=007");
  expect(manifests).toContain('secretKeyRef: { name: "007", key: url }');
  expect(manifests).not.toContain("berth-postgres");
});

test("the chart renders the same every time, so a GitOps tool sees no drift", async () => {
  const render = () => helm(plane(), "template", "berth", CHART, "--set=postgres.passwordSecret=own");
  expect(await render()).toBe(await render());
});

test.each([
  ["by default", [], true],
  ["with the values of a release that had no `tls`", ["--set=tls=null"], true],
  ["when it is turned off", ["--set=tls.enabled=false"], false],
])("all parts agree on TLS %s", async (_, flags, on) => {
  const pools = [{ name: "a", provider: { url: "http://berth-provider-spot" } }];
  const values = {
    ...EVERYTHING,
    tls: undefined,
    config: { pools },
    agent: { ...EVERYTHING.agent, hub: "http://berth-hub" },
  };
  const manifests = await helm(
    plane(),
    "template",
    "berth",
    CHART,
    `--set-json=${JSON.stringify(values)}`,
    ...flags,
  );
  const secure = [
    /--tls-cert/,
    /scheme: HTTPS/,
    /sslmode=verify-full/,
    /https:..berth-hub/,
    /https:..berth-provider/,
    /berth-issuer/,
  ];
  const plain = [/port: 80,/, /scheme: HTTP,/, /http:..berth-hub/, /http:..berth-provider/];
  expect([...secure, ...plain].filter((pattern) => pattern.test(manifests))).toEqual(on ? secure : plain);
});

test.each([true, false])("the hub shows a certificate of one's own, with tls.enabled=%s", async (enabled) => {
  const values = {
    tls: { enabled },
    hub: { enabled: true, tlsSecret: "hub-tls" },
    agent: { ...EVERYTHING.agent, hub: "http://berth-hub" },
  };
  const manifests = await helm(plane(), "template", "berth", CHART, `--set-json=${JSON.stringify(values)}`);
  const textOf = (file: string) =>
    `${manifests.split("# Source: ").filter((part) => part.startsWith(`berth/templates/${file}`))}`;
  for (const part of ['secretName: "hub-tls"', "--tls-cert", "scheme: HTTPS", "port: 443"])
    expect(textOf("hub.yaml")).toContain(part);
  expect(textOf("issuer.yaml")).not.toMatch(/hub-tls|issued-hub/);
  expect(textOf("agent.yaml")).toContain("--hub=https://berth-hub");
  expect(textOf("agent.yaml")).not.toContain("--hub-ca");
});

test("a provider's token goes to the pools that name its Service, in any form, and to no others", async () => {
  const hosts = ["", ".berth.svc:80", ".berth.svc.cluster.local", ".berth.example.com", "ty"];
  const pools = hosts.map((rest, i) => ({
    name: `p${i}`,
    provider: { url: `http://berth-provider-spot${rest}/a` },
  }));
  const values = JSON.stringify({ providers: EVERYTHING.providers, config: { pools } });
  const manifests = await helm(plane(), "template", "berth", CHART, `--set-json=${values}`);
  const trusted = Array.from(manifests.matchAll(/tokenFile: .*\n +url: https:..berth-provider-spot(.*)\/a/g));
  expect(trusted.map(([, rest]) => rest)).toEqual(["", ".berth.svc", ".berth.svc.cluster.local"]);
});

test.each([
  ["--set=replica=2", /'replica' not allowed|replica is not allowed/],
  ["--set=agent.enabled=true", /agent.namespaces/],
  ["--set=config.webhook.listen=:1", /listen/],
  ["--set=config.workloadKinds[0].kind=Sweep", /plural/],
  ["--set=config.webhook.autostartNamespaces={a} --set=webhook.enabled=false", /needs webhook.enabled/],
  ["--set=config.fluence.resources=resources.yaml", /must be the absolute path/],
  ["--set=access.users={alice} --namespace=kube-system", /install it in one of its own/],
])("%s is refused", async (flags, message) => {
  await expect(helm(plane(), "template", "berth", CHART, ...flags.split(" "))).rejects.toThrow(message);
});

test("the chart names this version's image", async () => {
  const { appVersion } = parse(await helm(plane(), "show", "chart", CHART));
  expect((await new Command(["--version"]).exited).output.trim()).toBe(appVersion);
});

describe("berth doctor", () => {
  test("names each fault of an installation, and how to mend it", async () => {
    await deploy(plane(), { config: { strategy: "eazy" } });
    await site.client.delete(`${RBAC}/clusterrolebindings/berth`);
    const { spec } = await site.client.get<V1Deployment>(`${WORKLOADS}/deployments/berth`);
    await site.client.post(`${OWN}/pods`, {
      metadata: { name: "berth-1", labels: spec!.template.metadata!.labels },
      spec: { ...spec!.template.spec, nodeName: "gone" },
    });
    const containerStatuses = [{ name: "berth", state: { waiting: { reason: "ImagePullBackOff" } } }];
    await site.client.patch(`${OWN}/pods/berth-1/status`, { status: { containerStatuses } });

    const { code, output } = await doctor();
    expect(code).toBe(1);
    expect(output).toMatch(/FAILED +config +strategy: .*\n +Correct it under "config"/);
    expect(output).toMatch(/FAILED +cluster +there are no nodes\n +Add one/);
    expect(output).toMatch(
      /FAILED +rbac +service account berth\/berth may not list pods .*\n +Run "helm upgrade"/,
    );
    expect(output).toMatch(/FAILED +certificates +there is no issuer pod/);
    expect(output).toMatch(/FAILED +scheduler +pod berth-1 cannot get the image berth:.*\n +Put it where/);
  });

  test("warns of a missing right on an operator's kind, where that is installed", async () => {
    await deploy(plane());
    await install(site, "ray.io/v1", "RayJob");
    await install(site, "jobset.x-k8s.io/v1alpha2", "JobSet");
    const { rules } = await site.client.get<V1ClusterRole>(`${RBAC}/clusterroles/berth`);
    const kept = rules.filter(
      ({ apiGroups: [group], verbs }) =>
        !["ray.io", "kubeflow.org"].includes(group) &&
        !(group === "jobset.x-k8s.io" && verbs.includes("patch")),
    );
    await site.client.patch(`${RBAC}/clusterroles/berth`, { rules: kept });
    onTestFinished(() => site.client.delete(`${RBAC}/clusterroles/berth`));
    const account = "system:serviceaccount:berth:berth";
    await waitFor(
      "the right to go",
      async () => !(await may(account, "get", "rayjobs", { group: "ray.io" })),
    );

    const checks = await checkAll({ kubeconfig: plane().kubeconfig, server: "helm/berth" });
    const found = checks.filter(({ check }) => check === "rbac");
    expect(found.map(({ result }) => result)).toEqual(["ok", "warning", "warning", "warning", "warning"]);
    expect(found.slice(1).map(({ message }) => message.split("may not ")[1])).toEqual([
      "patch jobsets.jobset.x-k8s.io, so no JobSet can be suspended or ended",
      "get, list or watch rayjobs.ray.io, so the pods of each RayJob go by their own marks",
      "patch rayjobs.ray.io, so no RayJob can be suspended or ended",
      "delete rayjobs.ray.io, so no RayJob can be cancelled",
    ]);
  });

  test("checks the release though a sandbox answers here, and not against pools that it cannot see", async () => {
    const tenants = [{ name: "a", namespaces: ["a"], limit: { "berth.dev/qpu": 1 } }];
    await deploy(plane(), { config: { fluence: { resources: "/fluence/resources.yaml" }, tenants } });
    const [real, sandbox] = [getGlobalDispatcher(), new MockAgent()];
    sandbox.disableNetConnect();
    sandbox.get(LOCAL_SERVER).intercept({ path: /z$/ }).reply(200, { status: "ok" }).persist();
    setGlobalDispatcher(sandbox);
    onTestFinished(() => setGlobalDispatcher(real));

    const checks = await checkAll({ kubeconfig: plane().kubeconfig });
    expect(checks[0]).toMatchObject({
      result: "ok",
      message: expect.stringMatching(/^ConfigMap berth\/berth/),
    });
    expect(checks.find(({ check }) => check === "scheduler")).toMatchObject({ result: "failed" });
  });

  test("checks a Berth that the chart did not install, and its providers", async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    const tenants = [{ name: "a", namespaces: ["a"], limit: { cpu: 1, "nvidia.com/gpus": 1 } }];
    const config = { tenants, pools: [{ name: "matlab", type: "matlab", provider: { url } }] };
    const file = join(plane().dir, "berth.json");
    await writeFile(file, JSON.stringify(config));
    await site.addNodes(1);
    const berth = await site.startBerth({ config });

    const { output } = await berth.ask("doctor", `--kubeconfig=${plane().kubeconfig}`, `--config=${file}`);
    expect(output.match(/^\w+ +\w+/gm)?.map((line) => line.split(/ +/).join(" "))).toEqual([
      "ok config",
      "ok cluster",
      "warning cluster",
      "ok rbac",
      "skipped certificates",
      "ok database",
      "ok scheduler",
      "skipped webhook",
      "FAILED providers",
      "skipped devices",
    ]);
    await berth.process.said(/the limit of tenant a names nvidia.com.gpus, which no node or pool has/);
    expect(output).toMatch(/pool matlab: .*\n +Check the pool's provider.url/);
  });
});
