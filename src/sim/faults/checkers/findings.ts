// The files in this folder read the cluster as it really is, and what Berth stores and publishes. They import only
// types from the engine and the core, so that they cannot share their mistakes.

export const CHECKERS = [
  "no-exception",
  "node-capacity",
  "pool-capacity",
  "tenant-limit",
  "tenant-budget",
  "one-flavor",
  "min-run-time",
  "no-evicting-in-turn",
  "never-early",
  "promises-kept",
  "devices-once",
  "devices-returned",
  "whole-gangs",
  "whole-slices",
  "room-is-kept",
  "nothing-stranded",
  "nothing-left",
  "own-group",
  "true-outcome",
  "true-hours",
  "no-lost-job",
  "ended-for-good",
  "paid-once",
  "no-task-forgotten",
  "blind-time-is-free",
  "dead-nodes-cleared",
  "true-never",
  "no-starvation",
  "guarantee-collected",
  "no-idle-room",
  "no-idling-for-far-promise",
  "restart-changes-nothing",
] as const;

export type Checker = (typeof CHECKERS)[number];

/** Takes a checker's complaint. */
export type Complain = (checker: Checker, complaint: string) => void;

/** Each checker's first complaint in one trial. */
export type Findings = Map<Checker, string>;
