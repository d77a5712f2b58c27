import { describe, expect, test } from "vitest";
import { DAY, MINUTE, SECOND } from "../core/base/duration.ts";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { loadConfig, settingsFrom } from "./config.ts";

const SAMPLE = `schedulerNames: [berth, volcano]
strategy: hybrid
nodeSelector:
  example.com/pool: trial
assumedDuration: 1h30m
`;

const load = (text: string) => loadConfig(scratchFolder().write("berth.yaml", text));

describe("a config is read", () => {
  test.for([
    ["as it is", SAMPLE],
    ["after a byte-order mark", `\uFEFF${SAMPLE}`],
    ["with Windows line ends", SAMPLE.replaceAll("\n", "\r\n")],
    ["after a document marker", `---\n${SAMPLE}`],
  ])("%s", async ([, text]) => {
    expect(await load(text!)).toMatchObject({
      schedulerNames: ["berth", "volcano"],
      strategy: "hybrid",
      nodeSelector: { "example.com/pool": "trial" },
      assumedDuration: 90 * MINUTE,
    });
  });
});

test("the limits on holds and the provisioning time reach the settings", async () => {
  const config = await load("holds: {longest: 5m, mostHeld: {cpu: 1.5, memory: 1Ki}}\nautoscaling: {}");
  expect(settingsFrom(config)).toMatchObject({
    holds: { perNamespace: 16, longestMs: 5 * MINUTE, mostHeld: { cpu: 1500, memory: 1024 } },
    autoscaling: { provisioningMs: 5 * MINUTE },
  });
});

test.for([
  ["topologyLevels: [rack, rack]", "topologyLevels: names a label twice"],
  ["holds: {mostHeld: {gpu: 8}}", "holds.mostHeld.gpu: is not a resource"],
  ["holds: {mostHeld: {memory: 8GB}}", "holds.mostHeld.memory: must be a quantity"],
])("%s is refused", ([text, message]) => expect(load(text!)).rejects.toThrow(message));

describe("pools", () => {
  test("are fixed, pushed or a provider's, with attributes as text", async () => {
    const config = await load(`pools:
  - {name: garnet, type: qpu, capacity: 0, attributes: {qubits: 20, live: true}}
  - {name: ansys, type: ansys, headroom: 2, push: {ttl: 5m}}
  - {name: matlab, type: matlab, provider: {url: "http://127.0.0.1:1"}}`);
    expect(settingsFrom(config).pools).toMatchObject([
      { attributes: { qubits: "20", live: "true" }, headroom: 0, source: { kind: "fixed", capacity: 0 } },
      { headroom: 2, source: { kind: "pushed", ttlMs: 5 * MINUTE, checkoutMs: 2 * MINUTE } },
      { source: { kind: "provider", pollMs: 10 * SECOND } },
    ]);
    expect(config.pools[2]!.provider!.timeout).toBe(10 * SECOND);
  });

  test.for<[string, string, number[]]>([
    ["the file", "", [0, 1, 2]],
    ["an attribute, lowest first, and then the file", "rankPoolsBy: {qpu: price}", [1, 2, 0]],
  ])("are ranked by %s", async ([, ranking, ranks]) => {
    const pools = [9, 9, 0.5].map((price, i) => ({
      name: `p${i}`,
      type: "qpu",
      capacity: 1,
      attributes: { price },
    }));
    const config = await load(`pools: ${JSON.stringify(pools)}\n${ranking}`);
    expect(settingsFrom(config).pools.map(({ rank }) => rank)).toEqual(ranks);
  });
});

describe("the defaults hold for", () => {
  test("no file", async () => {
    expect(await loadConfig(undefined)).toMatchObject({
      schedulerNames: ["berth"],
      strategy: "predictive",
      preemption: "own",
      keepFinished: 62 * DAY,
    });
  });

  test.for([
    ["an empty file", ""],
    ["a file of comments", "# strategy: fcfs\n"],
    ["a key whose entries are commented out", "nodeSelector:\n  # pool: trial\n"],
  ])("%s", async ([, text]) => expect(await load(text!)).toEqual(await loadConfig(undefined)));
});

describe("a config is refused, naming the file and the key, for", () => {
  test.for<[string, string, RegExp]>([
    ["an unknown key", "stratgy: easy", /"stratgy"/],
    ["an unknown strategy", "strategy: fastest", /strategy: .*"conservative"/],
    ["one name in place of a list", "schedulerNames: berth", /schedulerNames: .*array/],
    ["no names at all", "schedulerNames: []", /schedulerNames: /],
    ["a label value that is not text", "nodeSelector: {gpu: true}", /nodeSelector.gpu: .*quotes/],
    ["a duration with no unit", "assumedDuration: 90", /assumedDuration: must be a duration/],
    ["a duration of nothing", "keepFinished: 0s", /keepFinished: must be a duration/],
    ["a depth that is not whole", "reservationDepth: 1.5", /reservationDepth: /],
    ["two faults, both at once", "strategy: 1\nnodePolicy: 2", /strategy: .*; nodePolicy: /],
    ["a key that is written twice", "strategy: easy\nstrategy: fcfs", /unique at line 2/],
    ["a pool with no source", "pools: [{name: a, type: a}]", /pools.0: must have exactly one/],
    [
      "a pool with two",
      "pools: [{name: a, type: a, capacity: 1, push: {ttl: 1m}}]",
      /pools.0: must have exactly one/,
    ],
    ["two pools of one name", "pools: [&a {name: a, type: a, capacity: 1}, *a]", /pools.1.name: another/],
    ["a type with a prefix", "pools: [{name: a, type: berth.dev/a, capacity: 1}]", /pools.0.type: must be/],
    [
      "a provider with no scheme",
      "pools: [{name: a, type: a, provider: {url: 'a:80'}}]",
      /pools.0.provider.url: .*http/,
    ],
    [
      "an attribute called backend",
      "pools: [{name: a, type: a, capacity: 1, attributes: {backend: b}}]",
      /pools.0.attributes.backend: is reserved/,
    ],
    ["a ranking of no pools", "rankPoolsBy: {qpu: price}", /rankPoolsBy.qpu: no pool/],
    [
      "a pool without the attribute that ranks it",
      "{rankPoolsBy: {a: price}, pools: [{name: a, type: a, capacity: 1}]}",
      /pools.0.attributes.price: must be a number/,
    ],
    [
      "a kind that is listed twice, even under another version",
      "workloadKinds: [&a {apiVersion: a.io/v1, kind: A, plural: as, podSets: [{template: spec}]}, {<<: *a, apiVersion: a.io/v2}]",
      /workloadKinds.1: another entry/,
    ],
    ["a prologue with no URL", "prologue: {timeout: 5s}", /prologue.url: /],
    ["a list in place of settings", "- strategy: easy", /expected object/],
  ])("%s", async ([, text, cause]) => {
    await expect(load(text)).rejects.toThrow(new RegExp(`^config .*berth.yaml: .*${cause.source}`));
  });

  test("a file that is not there", async () => {
    await expect(loadConfig("missing.yaml")).rejects.toThrow(/config missing.yaml: .*no such file/);
  });
});
