import { readFileSync } from "node:fs";
import { Command } from "commander";
import { afterEach, describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { engineApi, gpuNode } from "../../../test/support/engine-api.ts";
import { GPU, job, pod } from "../../../test/support/manifests.ts";
import { HOUR } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";
import { scratchFolder } from "../../kube/client/loopback.fixture.ts";
import {
  object,
  pods,
  raySpec,
  SWEEP,
  SWEEP_KIND,
  TRAIN_JOB,
  twoStages,
} from "../../kube/manifests/kinds.fixture.ts";
import { gangsIn } from "../../kube/manifests/manifest.ts";
import { parseShape, parseToleration, splitTotal } from "../input/shape-text.ts";
import { roomCommands } from "./client-commands.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function berth(...args: string[]): Promise<string> {
  const log = vi
    .spyOn(console, "log")
    .mockClear()
    .mockImplementation(() => {});
  const program = new Command();
  for (const command of roomCommands()) program.addCommand(command);
  await program.parseAsync(args, { from: "user" });
  return log.mock.calls.join("\n");
}

describe("shapes that are typed", () => {
  test("may have several roles", () => {
    expect(parseShape(`1xcpu=500m + 4x${GPU}=8,memory=1Gi`).roles).toEqual([
      { count: 1, requests: { cpu: "500m" } },
      { count: 4, requests: { [GPU]: "8", memory: "1Gi" } },
    ]);
  });

  test.for([
    ["cpu=1", "is not a shape"],
    ["0xcpu=1", "is not a shape"],
    ["2xgpu=1", '"gpu" is not a resource'],
    ["2xmemory=1GB", 'memory is "1GB"'],
    ["2xcpu=1,cpu=2", "names cpu twice"],
    ["2xcpu=1,5", '"5" in'],
    ["2xcpu!=1", "is not of the form NAME=VALUE"],
    [`2x${GPU}=0.5`, "must be a whole number"],
  ])("refuse %s", ([text, message]) => expect(() => parseShape(text!)).toThrow(message));

  test.for<[string, object]>([
    ["spot", { key: "spot", operator: "Exists" }],
    [`${GPU}:NoSchedule`, { key: GPU, operator: "Exists", effect: "NoSchedule" }],
    ["team=ml:NoExecute", { key: "team", operator: "Equal", value: "ml", effect: "NoExecute" }],
  ])("tolerate the taint %s", ([text, toleration]) => expect(parseToleration(text)).toEqual(toleration));

  test.for(["a,b", "team=ml:Never"])("refuse the taint %s", (text) =>
    expect(() => parseToleration(text)).toThrow("is not a taint"),
  );

  test.for<[string, string[]]>([
    [`${GPU}=3,memory=1Gi`, [`1xmemory=1Gi,${GPU}=3`, `3xmemory=342Mi,${GPU}=1`]],
    ["a.io/x=4,b.io/y=6,cpu=1", ["1xa.io/x=4,b.io/y=6,cpu=1", "2xa.io/x=2,b.io/y=3,cpu=500m"]],
    ["cpu=4,berth.dev/matlab=1", ["1xcpu=4", "2xcpu=2", "4xcpu=1"]],
  ])("split the total %s", ([text, names]) =>
    expect(splitTotal(text).map(({ name }) => name)).toEqual(names),
  );
});

describe("a manifest", () => {
  const read = (...manifests: object[]) => gangsIn(manifests.map((it) => stringify(it)).join("---\n"));

  test("gives one shape for the Jobs of a group, with its marks", () => {
    const annotations = { "berth.dev/required-topology": "rack", "berth.dev/group-resources": "matlab=2" };
    const service = { apiVersion: "v1", kind: "Service", metadata: { name: "g" } };
    const workers = job("workers", 8, { group: "g", gpus: 2, limit: "1h", annotations }, { completions: 4 });
    expect(read(service, job("launcher", 1, { group: "g" }), workers)).toMatchObject([
      {
        timeLimitMs: HOUR,
        shape: {
          name: "g",
          requiredTopology: "rack",
          groupResources: { matlab: 2 },
          roles: [{ count: 1 }, { count: 4, requests: { [GPU]: "2" }, labels: { "job-name": "workers" } }],
        },
      },
    ]);
  });

  test("is read as the API server would store it", () => {
    const main = { name: "main", resources: { limits: { cpu: 2 } }, ports: [{ containerPort: 80 }] };
    const [{ shape }] = read(
      pod("a", { spec: { containers: [main], hostNetwork: true, restartPolicy: null } }),
    );
    expect(shape.roles).toMatchObject([
      { requests: { cpu: "2" }, hostPorts: [{ hostPort: 80 }], restartPolicy: "Always" },
    ]);
  });

  test("needs only as many pods as its PodGroup says", () => {
    const apiVersion = "scheduling.x-k8s.io/v1alpha1";
    const podGroup = { apiVersion, kind: "PodGroup", metadata: { name: "g" }, spec: { minMember: 3 } };
    const members = job("a", 8, { group: undefined, labels: { "scheduling.x-k8s.io/pod-group": "g" } });
    expect(read(podGroup, members)[0]!.shape.roles).toMatchObject([{ count: 3 }]);
    expect(read(members)[0]!.shape.roles).toMatchObject([{ count: 8 }]);
  });

  test("reads the same after Windows has saved it", () => {
    const text = readFileSync("examples/2-training.yaml", "utf8");
    expect(gangsIn(text.replaceAll("\n", "\r\n"))).toEqual(gangsIn(text));
  });

  test.for<[string, object, string]>([
    ["a bad mark", job("a", 2, { limit: "soon" }), 'Job a: berth.dev/time-limit is "soon"'],
    ["a bad quantity", job("a", 2, { gpus: -1 }), "Job a: spec.template.spec.containers.0.resources"],
    ["too few pods", job("a", 2, { size: 4 }), "has the size 4, but it makes 2 pods"],
    ["no pods", job("a", 0), "makes no pods"],
    ["a kind that it cannot count", { ...job("a", 2), kind: "Sweep" }, "cannot tell what pods a Sweep makes"],
    ["something else", { shapes: [] }, "not a Kubernetes manifest"],
  ])("is refused for %s", ([, manifest, message]) => expect(() => read(manifest)).toThrow(message));
});

test("berth capacity, hold and release", async () => {
  const taints = [{ key: "spot", value: "", effect: "NoSchedule" }] as const;
  const { listen, submit } = await engineApi([gpuNode("a"), gpuNode("b", { taints })]);
  vi.stubEnv("BERTH_SERVER", await listen());
  vi.stubEnv("KUBECONFIG", "/no-such-kubeconfig");
  await submit("busy", [6], { limitMs: HOUR });

  expect((await berth("capacity", `2x${GPU}=1`, `1x${GPU}=4`, `1x${GPU}=9`)).split("\n")).toEqual([
    expect.stringMatching(/^SHAPE +FITS +START +PODS NOW +WHY$/),
    expect.stringMatching(/^2x\S+ +now +- +2 +-$/),
    expect.stringMatching(/^1x\S+ +later +in \S+ +0 +Waiting for room/),
    expect.stringMatching(/^1x\S+ +never +- +0 +Can never fit/),
  ]);
  await expect(berth("hold", `1x${GPU}=4`)).rejects.toThrow(
    /^No shape fits now\.\n {2}1x\S+ +Waiting for room/,
  );

  const taken = await berth("hold", "--total", `${GPU}=10`, "--tolerate", "spot:NoSchedule", "--time", "30m");
  expect(taken).toMatch(/Shape: +5xnvidia.com\/gpu=2\nNodes: +a, b\n/);
  expect(taken).toMatch(/Time limit: +30m\n/);
  const [, id] = /berth.dev\/hold: +(\S+)$/.exec(taken)!;
  expect(await berth("capacity")).toMatch(/^nvidia.com\/gpu +16 +6 +10 +0 +0 +0$/m);
  await berth("hold", "--renew", id!, "--ttl", "45m");
  expect(await berth("hold", "--list")).toMatch(new RegExp(`^${id} +default +held +- +in 4[45]m`, "m"));
  await berth("release", id!);
  await expect(berth("release", id!)).rejects.toThrow("there is no hold");
});

describe("with -f", () => {
  async function asking(manifest: object, config: object = {}) {
    const { listen } = await engineApi([gpuNode("a"), gpuNode("b")], { config });
    const file = scratchFolder().write("job.yaml", stringify(manifest));
    const notes = vi.spyOn(console, "error").mockImplementation(() => {});
    const flags = [
      "-f",
      file,
      "-n",
      "default",
      "--json",
      "--server",
      await listen(),
      "--kubeconfig=/no-such-file",
    ];
    return { notes, ask: async (...args: string[]) => JSON.parse(await berth(...args, ...flags)) };
  }

  test("a site's kind is read as its Berth reads it", async () => {
    const { ask } = await asking(SWEEP, { workloadKinds: [SWEEP_KIND] });
    expect(await ask("hold")).toMatchObject({ remaining: { cpu: "6" } });
  });

  test("an autoscaled RayCluster is asked about at its least size, and can be held at its most", async () => {
    const spec = raySpec({ minReplicas: 1, maxReplicas: 4 }, { enableInTreeAutoscaling: true });
    const { ask, notes } = await asking(object("ray.io/v1 RayCluster", spec));
    expect((await ask("capacity")).shapes).toMatchObject([{ name: "w", fits: "now" }]);
    expect(notes.mock.calls).toEqual([
      ["berth: w is taken at its least size, 2 pods. It can grow to 5; pass --max for that size"],
    ]);
    expect(await ask("hold", "--max")).toMatchObject({ remaining: { cpu: "9500m" } });
  });

  test.for([
    [60, "now"],
    [65, "never"],
  ])("stages need not fit side by side: with %s cores first, it fits %s", async ([cpu, fits]) => {
    const { ask } = await asking(twoStages(pods({ cpu }), 2, pods({ cpu: 8, [GPU]: 8 })));
    expect((await ask("capacity")).shapes).toMatchObject([{ name: "w", fits }]);
  });

  test("a TrainJob whose runtime is nowhere says what to do", async () => {
    const { ask } = await asking(TRAIN_JOB);
    await expect(ask("capacity")).rejects.toThrow(
      /Add that to the file, since it cannot be read from the cluster/,
    );
  });
});

test("berth hold --list tells someone who may not list every namespace's what to do", async () => {
  const check = async (_: unknown, wanted?: object) => {
    if (wanted) throw new Problem(403, "alice may not");
    return "alice";
  };
  const { listen } = await engineApi([], { access: { check } });
  await expect(berth("hold", "--list", "--server", await listen())).rejects.toThrow("Pass -n NAMESPACE");
});
