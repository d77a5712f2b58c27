import { describe, expect, test } from "vitest";
import { DAY, MINUTE } from "../core/duration.ts";
import { scratchFolder } from "../kube/loopback.fixture.ts";
import { loadConfig } from "./config.ts";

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

describe("the defaults hold for", () => {
  test("no file", async () => {
    expect(await loadConfig(undefined)).toMatchObject({
      schedulerNames: ["berth"],
      strategy: "easy",
      preemption: "own",
      keepFinished: 7 * DAY,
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
    ["a list in place of settings", "- strategy: easy", /expected object/],
  ])("%s", async ([, text, cause]) => {
    await expect(load(text)).rejects.toThrow(new RegExp(`^config .*berth.yaml: .*${cause.source}`));
  });

  test("a file that is not there", async () => {
    await expect(loadConfig("missing.yaml")).rejects.toThrow(/config missing.yaml: .*no such file/);
  });
});
