import { expect, test } from "vitest";
import { made, NOW } from "./run.fixture.ts";

test("a command is a gang of one that is tried once, and needs no shell", () => {
  const { job, service, container, marks, requests } = made(["/bin/Train.py", "--fast"]);
  expect(job.metadata.name).toBe("train-1i3v9");
  expect(job.spec).toMatchObject({ completions: 1, backoffLimit: 0, podReplacementPolicy: "Failed" });
  expect([service, marks, requests]).toEqual([undefined, { "berth.dev/gang": "true" }, { cpu: "1" }]);
  expect(container).toMatchObject({ command: ["/bin/Train.py", "--fast"], env: [] });
});

test("several nodes get a headless Service and torchrun's variables, and the amounts are for each pod", () => {
  const { job, service, pod, env, requests } = made(["torchrun"], {
    name: "train",
    nodes: "4",
    gpus: "8",
    cpus: "0.5",
    memory: "16Gi",
  });
  expect(job.spec).toMatchObject({ completions: 4, parallelism: 4, completionMode: "Indexed" });
  expect(requests).toEqual({ cpu: "0.5", memory: "16Gi", "nvidia.com/gpu": "8" });
  expect([service.metadata.name, pod.subdomain, service.spec.clusterIP]).toEqual(["train", "train", "None"]);
  expect(env).toMatchObject({
    PET_MASTER_ADDR: "train-0.train",
    PET_NNODES: "4",
    PET_NODE_RANK: "INDEX",
    PET_NPROC_PER_NODE: "8",
  });
});

test.each([
  ["0-199", 200, 200],
  ["1-100000", 100_000, 1000],
  ["0-9999%2000", 10_000, 2000],
  ["0-3%50", 4, 4],
  ["[1-3,2-4]%0", 4, 4],
])("--array %s is %i tasks, of which %i have pods at once", (array, completions, parallelism) => {
  const { job, marks } = made(["true"], { array });
  expect(job.spec).toMatchObject({ completions, parallelism, backoffLimitPerIndex: 0 });
  expect([job.spec.backoffLimit, marks["berth.dev/gang"]]).toEqual([undefined, "false"]);
});

test("a notice sets the grace period, and a code that asks for a new attempt", () => {
  const { job, pod, marks } = made(["true"], { time: "1-12", minTime: "2h", notice: "5m" });
  expect(pod.terminationGracePeriodSeconds).toBe(300);
  expect(marks).toMatchObject({
    "berth.dev/time-limit": "1d12h",
    "berth.dev/min-time": "2h",
    "berth.dev/notice": "5m",
    "berth.dev/requeue-on-exit": "75",
  });
  expect(job.spec.podFailurePolicy.rules[1].onExitCodes.values).toEqual([75]);
});

test("a long job can have spares, and a cheap one can be preemptible", () => {
  const { marks } = made(["true"], { nodes: "8", spares: "2", preemptible: true });
  expect(marks).toMatchObject({ "berth.dev/spares": "2", "berth.dev/preemptible": "true" });
  expect(() => made(["true"], { array: "0-9", spares: "1" })).toThrow("spares are for a gang");
});

test("a job claims the hold that it names", () => {
  expect(made(["true"], { hold: "h-ab1afe1092720c65" }).marks["berth.dev/hold"]).toBe("h-ab1afe1092720c65");
});

test("dependencies, a start time, licences, variables and claims", () => {
  const { pod, container, env, marks } = made(["true"], {
    after: ["a, any:b", "failed:c"],
    notBefore: "2h",
    licences: "matlab@flex:2,ansys",
    env: ["TOKEN", "A=b=c"],
    mount: ["data:/in:ro", "data:/out/"],
  });
  expect(marks).toMatchObject({
    "berth.dev/after": "a,any:b,failed:c",
    "berth.dev/group-resources": "matlab=2,ansys=1",
  });
  expect(Date.parse(marks["berth.dev/not-before"])).toBe(NOW + 7_200_000);
  expect(env).toEqual({ TOKEN: "secret", A: "b=c" });
  expect(pod.volumes.slice(1)).toEqual([{ name: "claim-0", persistentVolumeClaim: { claimName: "data" } }]);
  expect(container.volumeMounts.slice(1)).toEqual([
    { name: "claim-0", mountPath: "/in", readOnly: true },
    { name: "claim-0", mountPath: "/out", readOnly: false },
  ]);
});

test.each([
  [{ image: undefined }, "say which image"],
  [{ name: "My_Job" }, "--name My_Job: a name has up to 57"],
  [{ nodes: "0" }, '--nodes 0: "0" is not a whole number from 1 to 100,000'],
  [{ gpus: "0.5" }, "--gpus 0.5"],
  [{ cpus: "4G" }, "--cpus 4G"],
  [{ cpus: "500M" }, "--cpus 500M"],
  [{ memory: "4000" }, "with a unit"],
  [{ memory: "512m" }, "with a unit"],
  [{ time: "30" }, "--time 30: write a duration"],
  [{ time: "1:30" }, "--time 1:30: write a duration"],
  [{ minTime: "1h" }, "add --time"],
  [{ time: "1h", minTime: "2h" }, "longer than the time limit"],
  [{ time: "5m", notice: "5m" }, "leaves no time"],
  [{ requeueOnExit: "0" }, "--requeue-on-exit 0"],
  [{ array: "0-100000" }, "100,001 tasks, and the most is 100,000"],
  [{ array: "5-1" }, "runs backwards"],
  [{ array: "0-9:0" }, '"0" is not a whole number from 1'],
  [{ array: "" }, "write indexes"],
  [{ array: Array.from({ length: 2002 }, (_, i) => i * i).join() }, "over 1,000 separate ranges"],
  [{ array: "0-3", nodes: "2" }, "each task of an array is one pod"],
  [{ after: ["afterok:a"] }, "ok:, any:, failed: or started:"],
  [{ after: [""] }, "--after: write names"],
  [{ notBefore: "2027-01-15T09:00" }, "with its offset"],
  [{ hold: "job.sh" }, "--hold job.sh: write the id"],
  [{ env: ["MISSING"] }, "MISSING is not set"],
  [{ env: [`BIG=${"x".repeat(131_072)}`] }, "larger than 127 KiB"],
  [{ mount: ["/home/me:/data"] }, "PersistentVolumeClaim"],
  [{ mount: ["data:data"] }, "must begin with /"],
])("bad flags are refused (%#)", (flags, message) => {
  expect(() => made(["true"], flags)).toThrow(message);
});
