import { pino } from "pino";
import { expect, test } from "vitest";
import { parseConfig } from "../config/config.ts";
import { LiveConfig } from "./live-config.ts";

function live() {
  const lines: string[] = [];
  const config = new LiveConfig(
    parseConfig(""),
    pino({}, { write: (line) => lines.push(JSON.parse(line).msg) }),
  );
  return { config, lines, write: (text: string) => config.reload(async () => parseConfig(text)) };
}

test("a change ends what runs on the old config, and a new comment does not", async () => {
  const { config, write } = live();
  const { outdated } = config;
  await write("# as it was\nstrategy: predictive");
  expect(outdated.aborted).toBe(false);
  await write("strategy: fcfs");
  expect([config.current.strategy, outdated.aborted, config.outdated.aborted]).toEqual(["fcfs", true, false]);
});

test.for([
  ["{strategy: fcfs, pools: 7}", /pools: .*expected array/],
  ["{strategy: fcfs, schedulerNames: [other]}", /it takes a restart to change schedulerNames$/],
] as const)("%s is refused whole, and said once", async ([text, cause]) => {
  const { config, lines, write } = live();
  await write(text);
  await write(text);
  expect(lines).toEqual([expect.stringMatching(cause)]);
  expect([config.current.strategy, config.outdated.aborted]).toEqual(["predictive", false]);
});

test("a file that is caught half written is not taken", async () => {
  const { config, lines } = live();
  const readings = [
    "strategy: fcfs",
    "{strategy: fcfs, order: fairshare}",
    "{strategy: fcfs, order: fairshare}",
  ];
  await config.follow(async () => parseConfig(readings.shift()!), config.outdated, 1);
  expect([config.current.order, lines]).toEqual(["fairshare", ["the config has been reloaded"]]);
});

test("a writer that stalls before a limit does not lift it, and a change that stands does", async () => {
  const { config, write } = live();
  const limited = (cpu?: number) =>
    JSON.stringify({ tenants: [{ name: "a", namespaces: ["a"], limit: { cpu } }] });
  const follow = (readings: string[]) =>
    config.follow(async () => parseConfig(readings.shift()), config.outdated, 1);
  await write(limited(1));
  await follow([...Array(9).fill(limited()), limited(2), limited(2)]);
  expect(config.current.tenants[0].limit).toEqual({ cpu: 2000 });
  await follow(Array(10).fill(limited()));
  expect(config.current.tenants[0].limit).toEqual({});
});
