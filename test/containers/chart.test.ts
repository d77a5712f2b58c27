import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { V1ConfigMap, V1Secret, V1Service } from "@kubernetes/client-node";
import { Agent, request } from "undici";
import { beforeEach, expect, onTestFailed, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { Command, type Exit } from "../support/command.ts";
import { useComponent } from "../support/component.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { CHART, deploy, helm, RESTRICTED_NAMESPACE } from "../support/helm.ts";
import { job } from "../support/manifests.ts";
import { Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { BERTH_IMAGE } from "./berth-image.ts";
import type { Image } from "./image.ts";
import { BUSYBOX, startRealNode } from "./real-node.ts";
import { playServices, SERVICE_RANGE } from "./services.ts";

// One installation's life, in order. Nothing of the chart is changed for it.

const POSTGRES = "/usr/lib/postgresql";

/** The host's server, with the name, user and stop signal of the official image. */
const POSTGRES_IMAGE: Image = {
  name: parse(readFileSync(`${CHART}/values.yaml`, "utf8")).postgres.image,
  files: { "/bin/sh": readFileSync(BUSYBOX), "/etc/passwd": "postgres:x:999:999::/:/bin/sh\n" },
  config: { Env: [`PATH=${POSTGRES}/${readdirSync(POSTGRES).at(-1)}/bin:/usr/bin`], StopSignal: "SIGINT" },
};

const LMUTIL = `#!${BUSYBOX} sh
echo "Users of MATLAB:  (Total of 10 licenses issued;  Total of 4 licenses in use)"
`;

/** On a tmpfs that ends with the tests. */
const scratch = mkdtempSync("/run/berth-chart-");
const authority = certificate("authority", "/CN=authority");

const plane = useControlPlane(
  {
    apiServerFlags: [
      `--service-cluster-ip-range=${SERVICE_RANGE}`,
      `--client-ca-file=${authority.cert}`,
      "--kubelet-preferred-address-types=InternalIP",
    ],
  },
  ({ client }) => client.post("/api/v1/namespaces", RESTRICTED_NAMESPACE),
);
const site = new Site(plane, () => expect.unreachable("Berth runs in the cluster"));

useComponent(async () => {
  const [node] = await Promise.all([
    startRealNode(plane(), {
      images: [BERTH_IMAGE, POSTGRES_IMAGE],
      borrowed: [...new Set(["/usr", dirname(process.execPath)])],
    }),
    plane().startKubeScheduler(),
    playServices(plane()),
  ]);
  return node;
});

beforeEach(() =>
  onTestFailed(async () => {
    console.log(await site.kubectl("get", "pods,events", "--all-namespaces"));
    const all = ["--namespace=berth", "--selector=app.kubernetes.io/name=berth", "--ignore-errors"];
    console.log(await site.kubectl("logs", "--prefix", "--tail=30", ...all));
  }),
);

function certificate(name: string, subject: string, signer?: { cert: string; key: string }) {
  const [cert, key] = [join(scratch, `${name}.crt`), join(scratch, `${name}.key`)];
  const signing = signer ? ["-CA", signer.cert, "-CAkey", signer.key] : [];
  const request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  execFileSync("openssl", [...request, "-subj", subject, "-out", cert, "-keyout", key, ...signing], {
    stdio: "ignore",
  });
  return { cert, key };
}

/** `berth`, for someone whose kubeconfig holds only a client certificate. */
function as(name: string, group: string): (...args: string[]) => Promise<Exit> {
  const { cert, key } = certificate(name, `/CN=${name}/O=${group}`, authority);
  const kubeconfig = parse(readFileSync(plane().kubeconfig, "utf8"));
  kubeconfig.users[0].user = { "client-certificate": cert, "client-key": key };
  const KUBECONFIG = join(scratch, `${name}.json`);
  writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig));
  return (...args) => new Command(args, { KUBECONFIG }).exited;
}

const admin = (...args: string[]) => as("root", "system:masters")(...args);

async function rolledOut(...deployments: string[]): Promise<void> {
  for (const name of deployments)
    await site.kubectl("rollout", "status", "--namespace=berth", "--timeout=120s", `deployment/${name}`);
}

/** Waits until no check fails, and gives the names of those that passed. */
async function healthy(): Promise<string[]> {
  const { output } = await waitFor("a clean bill of health", () => admin("doctor", "--json"), {
    until: ({ code }) => code === 0,
    timeoutMs: 60_000,
  });
  const checks: { check: string; result: string }[] = JSON.parse(output).checks;
  return checks.filter(({ result }) => result === "ok").map(({ check }) => check);
}

function busyboxJob(name: string, script: string, annotations?: Record<string, string>) {
  const containers = [{ name: "main", image: BERTH_IMAGE.name, command: [BUSYBOX, "sh", "-c", script] }];
  return job(name, 2, { annotations, spec: { containers } });
}

function addVolume(): Promise<unknown> {
  const path = join(scratch, "volume");
  mkdirSync(path);
  const anyNode = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "Exists" }] };
  return site.client.post("/api/v1/persistentvolumes", {
    metadata: { name: "disk" },
    spec: {
      capacity: { storage: "8Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [anyNode] } },
    },
  });
}

test("with no values it schedules, and until then the doctor says what the cluster lacks", async () => {
  await helm(plane(), "install", "berth", CHART);
  await waitFor("the doctor to miss a volume", () => admin("doctor"), {
    until: ({ output }) => /FAILED +database .*\n +Give the cluster a default StorageClass/.test(output),
  });

  await addVolume();
  await rolledOut("berth");
  expect(await healthy()).toEqual([
    "config",
    "cluster",
    "rbac",
    "certificates",
    "database",
    "scheduler",
    "webhook",
  ]);
  await site.create(busyboxJob("first", "true"));
  await site.job("first", "Complete");
});

/** The URL of a port that `berth dashboard` keeps open until the test ends. */
async function dashboard(...flags: string[]): Promise<string> {
  const command = new Command(["dashboard", "--port=0", `--kubeconfig=${plane().kubeconfig}`, ...flags]);
  onTestFinished(async () => expect((await command.kill("SIGINT")).code).toBe(0));
  return (await command.said(/http:\S+/))[0];
}

test("the API is served over TLS alone, to those who have the published authority and to a browser", async () => {
  const { spec } = await site.client.get<V1Service>("/api/v1/namespaces/berth/services/berth");
  const { data } = await site.client.get<V1ConfigMap>("/api/v1/namespaces/berth/configmaps/berth-ca");
  const dispatcher = new Agent({ connect: { ca: data["ca.crt"], servername: "berth.berth.svc" } });
  const { body } = await request(`https://${spec.clusterIP}/metrics`, { dispatcher });
  expect(await body.text()).toMatch(/^berth_certificate_end_timestamp_seconds [1-9]/m);
  await expect(fetch(`http://${spec.clusterIP}:443/healthz`)).rejects.toThrow();

  const url = await dashboard();
  expect(await (await fetch(url)).text()).toContain("<title>");
  expect((await fetch(`${url}v1/queue`)).status).toBe(401);
});

test("a new authority is taken up with no restart, and Postgres refuses a session in the clear", async () => {
  const kubectl = (...args: string[]) => site.kubectl("--namespace=berth", ...args);
  await kubectl("delete", "secret", "berth-issuer");
  await deploy(plane());
  // Each of the next two saves a wait of up to a minute.
  await kubectl("delete", "pod", "--selector=app.kubernetes.io/component=issuer");
  await waitFor(
    "Postgres and the API to take their new certificates",
    async () => {
      await kubectl("annotate", "pods", "--all", "--overwrite", `sync=${Date.now()}`);
      const logs = (await kubectl("logs", "berth-postgres-0")) + (await kubectl("logs", "deployment/berth"));
      return logs.includes("received SIGHUP") && logs.includes("the API has a new certificate");
    },
    { pollMs: 1000, timeoutMs: 60_000 },
  );

  const psql = (sslmode: string, query: string) => {
    const target = `host=127.0.0.1 user=berth sslmode=${sslmode} sslrootcert=/etc/berth/authority/ca.crt`;
    const script = `PGPASSWORD=$(</etc/berth/postgres/password) psql "${target}" -c "${query}"`;
    return kubectl("exec", "berth-postgres-0", "--", "bash", "-c", script);
  };
  await expect(psql("disable", "select 1")).rejects.toThrow(/no encryption/);
  await psql(
    "verify-full",
    "select pg_terminate_backend(pid) from pg_stat_ssl where pid <> pg_backend_pid()",
  );
  expect(await healthy()).toContain("database");
});

test("an upgrade keeps the data, and adds replicas, a certificate of one's own, a provider, the hub and its agent", async () => {
  const tls = certificate("api", "/CN=berth.berth.svc");
  const create = (...args: string[]) => site.kubectl("create", "--namespace=berth", ...args);
  await create("secret", "tls", "api-tls", `--cert=${tls.cert}`, `--key=${tls.key}`);
  await create("configmap", "lmutil", `--from-literal=lmutil=${LMUTIL}`);
  await deploy(plane(), {
    replicas: 2,
    resources: { requests: { cpu: "100m" } },
    api: { tlsSecret: "api-tls" },
    access: { groups: ["lab"], namespaces: ["default"] },
    config: {
      pools: [{ name: "matlab", type: "matlab", provider: { url: "http://berth-provider-flexlm" } }],
    },
    providers: {
      flexlm: {
        kind: "flexlm",
        config: { program: "/opt/flexlm/lmutil", features: [{ name: "MATLAB", server: "27000@localhost" }] },
        volumes: [{ name: "lmutil", configMap: { name: "lmutil", defaultMode: 0o555 } }],
        volumeMounts: [{ name: "lmutil", mountPath: "/opt/flexlm" }],
      },
    },
    hub: { enabled: true },
    agent: {
      enabled: true,
      hub: "http://berth-hub",
      cluster: "here",
      clusterSecret: "here",
      namespaces: ["default"],
    },
  });

  await rolledOut("berth-hub");
  const { data } = await site.client.get<V1Secret>("/api/v1/namespaces/berth/secrets/berth-hub");
  const hub = [`--hub=${await dashboard("--hub")}`, `--token=${atob(data!.secret!)}`, "--json"];
  const added = await waitFor("the hub to answer", () => admin("clusters", "add", "here", ...hub), {
    until: ({ code }) => code === 0,
  });
  await create("secret", "generic", "here", `--from-literal=secret=${JSON.parse(added.output).secret}`);

  await rolledOut("berth", "berth-provider-flexlm", "berth-agent");
  expect(await healthy()).toContain("providers");
  expect((await admin("queue", "--all")).output).toMatch(/first +finished/);

  const manifest = join(scratch, "licensed.json");
  const seats = { "berth.dev/group-resources": "matlab=2" };
  writeFileSync(manifest, JSON.stringify(busyboxJob("licensed", 'test "$BERTH_BACKEND" = matlab', seats)));
  expect(await admin("submit", "-f", manifest, ...hub)).toMatchObject({ code: 0 });
  await site.job("licensed", "Complete", 90_000);
});

test("a user with only a certificate gets the rights of a user in a namespace that they may edit, and no more", async () => {
  const alice = as("alice", "lab");
  expect((await alice("queue", "-n", "default")).output).toContain("cannot make one for the service account");
  expect((await as("bob", "guests")("queue")).output).toContain("Ask to be listed in the chart's access");

  await site.kubectl("create", "rolebinding", "alice", "--clusterrole=edit", "--user=alice");
  expect((await alice("queue", "--all", "-n", "default")).output).toMatch(/first +finished/);
  expect((await alice("queue")).output).toContain("default:berth-user may not list groups");
});
