import { expect, test } from "vitest";
import { HeadStart } from "./head-start.ts";

const pod = (uid, version) => ({ type: "pod", pod: { uid }, version });

test.for([
  ["a standby's", false, [pod("late", "5")]],
  ["one that is alone", true, []],
])("%s gives an engine what is so now and then what follows, until its end", async ([, alone, relisted]) => {
  let reading: { report(event): void; signal: AbortSignal };
  const read = async (report, signal) => {
    reading = { report, signal };
    return async () => report(pod("late", "5"));
  };
  const headStart = new HeadStart(read, alone, new AbortController().signal);
  const node = { type: "node", name: "a", node: {} };
  const past = [
    node,
    { type: "node", name: "b", node: {} },
    pod("a", "1"),
    pod("b", "2"),
    { type: "caughtUp", blindSince: 0 },
    pod("a", "3"),
    { type: "podGone", uid: "b" },
    { type: "node", name: "b", node: undefined },
  ];
  for (const event of past) reading.report(event);

  const [heard, term] = [[], new AbortController()];
  await headStart.handOver((event) => heard.push(event), term.signal);
  reading.report(pod("a", "6"));
  expect(heard).toEqual([node, pod("a", "3"), ...relisted, pod("a", "6")]);
  expect(reading.signal.aborted).toBe(false);
  term.abort();
  expect(reading.signal.aborted).toBe(true);
});
