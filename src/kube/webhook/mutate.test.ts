import type { V1Container, V1EnvVar, V1PodSpec } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import type { Labels } from "../../core/model/labels.ts";
import { type Injection, mutate, type Verdict } from "./mutate.ts";

const INJECTION: Injection = {
  image: "berth",
  sidecarResources: { cpu: "250m", memory: "256Mi" },
  attributes: ["region", "role"],
  reports: { url: "https://berth", ca: "authority" },
};
const INDEX = "batch.kubernetes.io/job-completion-index";

interface Sketch {
  readonly marks?: Labels;
  readonly main?: Partial<V1Container>;
  readonly spec?: Partial<V1PodSpec>;
}

function judge({ marks, main, spec }: Sketch): Verdict {
  const metadata = { annotations: { "berth.dev/coordination": "shared", ...marks } };
  const containers = [{ name: "main", image: "lab", ...main }];
  return mutate({ metadata, spec: { restartPolicy: "Never", containers, ...spec } }, INJECTION);
}

/** Also checks that a second pass changes nothing. */
function admit(sketch: Sketch): V1PodSpec {
  const verdict = judge(sketch);
  if ("refusal" in verdict) throw new Error(verdict.refusal);
  expect(judge({ ...sketch, spec: verdict.spec })).toEqual(verdict);
  return verdict.spec;
}

function addedTo({ initContainers = [], containers }: V1PodSpec): string[] {
  return [...initContainers, ...containers].map(({ name }) => name).filter((name) => name !== "main");
}

function valueIn({ env }: V1Container, name: string): string | undefined {
  return env!.findLast((variable) => variable.name === name)?.value;
}

const EVERYTHING = ["berth-stage", "berth-pythonpath-0", "berth-probe"];

test.for<[string, Labels, string[]]>([
  ["a pod with no role or index", {}, EVERYTHING],
  ["index 0", { [INDEX]: "0" }, EVERYTHING],
  ["index 1", { [INDEX]: "1" }, []],
  ["a producer of any index", { [INDEX]: "1", "berth.dev/role": "producer" }, EVERYTHING],
  ["a consumer of any index", { [INDEX]: "0", "berth.dev/role": "consumer" }, []],
  ["a pod that does without the hook", { "berth.dev/hook": "false" }, ["berth-probe"]],
  [
    "one that does without the recorder",
    { "berth.dev/record-pythonpath": "false" },
    ["berth-stage", "berth-probe"],
  ],
])("%s is gated, and gets the containers that it needs", ([, marks, added]) => {
  const spec = admit({ marks });
  expect(spec.schedulingGates).toEqual([{ name: "berth.dev/standby" }]);
  expect(addedTo(spec)).toEqual(added);
});

describe("PYTHONPATH", () => {
  const fromMap = (optional: boolean): Omit<V1EnvVar, "name"> => ({
    valueFrom: { configMapKeyRef: { name: "lab", key: "path", optional } },
  });

  test.for<[string, Omit<V1EnvVar, "name">, string, boolean]>([
    ["that is stated", { value: "/lab" }, "/berth/hook:/lab", false],
    ["that is empty", { value: "" }, "/berth/hook", false],
    ["from a ConfigMap", fromMap(false), "/berth/hook:$(BERTH_OWN_PYTHONPATH)", false],
    ["from a ConfigMap that may be missing", fromMap(true), "/berth/hook", true],
  ])("%s follows the hook's folder, or else is recorded", ([, own, path, recorded]) => {
    const spec = admit({ main: { env: [{ name: "PYTHONPATH", ...own }] } });
    expect(valueIn(spec.containers[0]!, "PYTHONPATH")).toBe(path);
    expect(addedTo(spec).includes("berth-pythonpath-0")).toBe(recorded);
  });

  test("is untouched in a pod without the hook, which still has the volume", () => {
    const [main] = admit({ marks: { "berth.dev/hook": "false" } }).containers;
    expect([valueIn(main!, "PYTHONPATH"), valueIn(main!, "BERTH_DIR")]).toEqual([undefined, "/berth"]);
  });
});

test("a pod keeps its own value for a pool's variable, but not for its role", () => {
  const env = [
    { name: "BERTH_REGION", value: "mine" },
    { name: "BERTH_ROLE", value: "producer" },
  ];
  const [main] = admit({ main: { env } }).containers;
  expect(valueIn(main!, "BERTH_REGION")).toBe("mine");
  expect(main!.env!.filter(({ name }) => name === "BERTH_ROLE")).toMatchObject([
    { valueFrom: { fieldRef: { fieldPath: "metadata.annotations['berth.dev/assigned-role']" } } },
  ]);
});

test("the probe has the application's credentials, and the application has no token of the probe's", () => {
  const credentials = {
    env: [
      { name: "AWS_PROFILE", value: "lab" },
      { name: "LD_PRELOAD", value: "/lab/malloc.so" },
    ],
    envFrom: [{ secretRef: { name: "ibm" } }],
    volumeMounts: [{ name: "aws", mountPath: "/home/ada/.aws" }],
  };
  const [main, probe] = admit({ main: credentials }).containers;
  expect(["AWS_PROFILE", "HOME", "LD_PRELOAD"].map((name) => valueIn(probe!, name))).toEqual([
    "lab",
    "/home/ada",
    undefined,
  ]);
  expect(probe!.envFrom).toEqual(credentials.envFrom);
  expect(probe!.volumeMounts).toContainEqual({ ...credentials.volumeMounts[0], readOnly: true });
  expect(main!.volumeMounts!.map(({ name }) => name)).toEqual(["berth-shared", "aws"]);
});

test.each([".qiskit", ".qnx/auth"])("a mount at ~/%s gives the probe its HOME", (folder) => {
  const volumeMounts = [{ name: "keys", mountPath: `/home/ada/${folder}` }];
  expect(valueIn(admit({ main: { volumeMounts } }).containers[1]!, "HOME")).toBe("/home/ada");
});

test.for<[string, Sketch, RegExp]>([
  ["that names its node", { spec: { nodeName: "node-1" } }, /Remove spec.nodeName/],
  [
    "with a mount in the way",
    { main: { volumeMounts: [{ name: "data", mountPath: "/berth" }] } },
    /main has a mount at \/berth/,
  ],
])("a pod %s is refused", ([, sketch, remedy]) => {
  expect(judge(sketch)).toEqual({ refusal: expect.stringMatching(remedy) });
});

test("a probe stays only where the kubelet would start it again, and a rehearsal's script is told", () => {
  const stays = (spec?: Sketch["spec"]) => valueIn(admit({ spec }).containers[1]!, "BERTH_PROBE_STAY");
  expect([stays(), stays({ restartPolicy: "Always" })]).toEqual([undefined, "true"]);
  const rehearses = (marks?: Labels) => valueIn(admit({ marks }).containers[0]!, "FLUENCE_REHEARSAL");
  expect([rehearses(), rehearses({ "fluence.flux-framework.org/rehearsal": "true" })]).toEqual([
    undefined,
    "true",
  ]);
});
