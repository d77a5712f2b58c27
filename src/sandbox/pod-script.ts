import type { V1Node, V1Pod } from "@kubernetes/client-node";
import { parseDuration } from "../core/base/duration.ts";
import { effectOf } from "./command-effect.ts";

const RUN_FOR = "sandbox.berth.dev/run-for";
const EXIT_CODE = "sandbox.berth.dev/exit-code";
const STOP_TAKES = "sandbox.berth.dev/stop-takes";
const STOP_CODE = "sandbox.berth.dev/stop-code";
const START = "sandbox.berth.dev/start";

export const EXIT_ON_SIGTERM = 143;

const STARTS = ["runs", "stalls", "rejected"] as const;

/** What a pod would do if its containers really ran. */
export interface PodScript {
  start: (typeof STARTS)[number];
  /** Infinite for a pod that runs until it is stopped. */
  runForMs: number;
  exitCode: number;
  /** From being asked to stop until it does. */
  stopTakesMs: number;
  /** What it then exits with. */
  stopCode: number;
}

/** The same annotations on its node go before the pod's own, so that a node can be at fault. */
export function readScript(pod: V1Pod, node: V1Node = {}): PodScript | { problem: string } {
  const marks = { ...pod.metadata?.annotations, ...node.metadata?.annotations };
  const bad = (key: string, wanted: string) => ({
    problem: `${key} is "${marks[key]}", but must be ${wanted}`,
  });

  const effect = effectOf(pod.spec?.containers[0]);
  const runForMs = marks[RUN_FOR] === undefined ? effect.runForMs : parseDuration(marks[RUN_FOR]);
  if (runForMs === undefined) return bad(RUN_FOR, "a duration such as 90s");

  const stopTakesMs = parseDuration(marks[STOP_TAKES] ?? "0s");
  if (stopTakesMs === undefined) return bad(STOP_TAKES, "a duration such as 90s");

  const exitCode = marks[EXIT_CODE] ?? `${effect.exitCode}`;
  if (!isExitCode(exitCode)) return bad(EXIT_CODE, "a number from 0 to 255");

  const stopCode = marks[STOP_CODE] ?? `${EXIT_ON_SIGTERM}`;
  if (!isExitCode(stopCode)) return bad(STOP_CODE, "a number from 0 to 255");

  const start = STARTS.find((start) => start === (marks[START] ?? "runs"));
  if (!start) return bad(START, `one of ${STARTS.join(", ")}`);

  return { start, runForMs, exitCode: Number(exitCode), stopTakesMs, stopCode: Number(stopCode) };
}

function isExitCode(text: string): boolean {
  return /^\d+$/.test(text) && Number(text) <= 255;
}
