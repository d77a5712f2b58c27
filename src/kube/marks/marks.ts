import type { Amounts } from "../../core/model/amounts.ts";
import type { Rank } from "../../core/model/ranks.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import type { Marks } from "../../engine/ports/cluster.ts";
import type { Lookup } from "../cache/catalog.ts";
import { AUTOSTART } from "../kinds/suspension.ts";
import { LONGEST_MARK, marksOf } from "../objects/marks.ts";
import type { KubePod } from "../objects/wire.ts";
import type { Lineage } from "../workloads/owners.ts";
import { workloadOf } from "../workloads/owners.ts";
import { GANG, GROUP, membershipOf } from "./dialects.ts";
import { setOf } from "./indexes.ts";
import { KAI_TOPOLOGY } from "./kai.ts";
import { strangeMarks, warningOf } from "./known-marks.ts";
import {
  MOST_PODS,
  matching,
  NAME,
  type ReadMark,
  readLabelKey,
  SIZE_RULE,
  TRUTH_RULE,
  truth,
  wholeUpTo,
} from "./mark-values.ts";
import { GROUP_SIZE, type Subject, statedBy } from "./membership.ts";
import { nearMiss } from "./near-miss.ts";
import { readPoolMarks } from "./pool-marks.ts";
import { readRank } from "./ranks.ts";
import { missedWebhook, readCoordination } from "./shared-marks.ts";
import { readSliceMarks } from "./slice-marks.ts";
import { submitterOf } from "./submitter.ts";
import { readTimeLimit, readTiming } from "./timing.ts";
import { readNetwork } from "./volcano-network.ts";

export const MOST_SPARES = 1000;
const SPARES_RULE = `a whole number from 0 to ${MOST_SPARES.toLocaleString("en")}`;

export interface ExitCodes {
  readonly requeue: readonly number[];
  readonly badNode: readonly number[];
}

export interface Reading {
  readonly marks: Marks;
  readonly rank: Rank | undefined;
  readonly timeLimitMs: number | undefined;
  readonly exitCodes: ExitCodes;
  readonly needsPlaced: boolean;
  readonly gate: Wait | undefined;
  /** Names the marks under Berth's prefix that it does not know, or a limit that it cannot keep. They hold nothing up. */
  readonly warning: string | undefined;
}

/**
 * Reads what one of Berth's pods says about its gang. A bad mark holds the gang, and is named with its value.
 * @param ofPools its requests for pools
 */
export function readMarks(
  pod: KubePod,
  ofPools: Amounts,
  lookup: Lookup,
  { owners, workload, podSet }: Lineage,
): Reading {
  const above = owners.length > 0 || !workload ? owners : [workload];
  const layers = [marksOf(pod.metadata), ...above.map(({ marks }) => marks)];
  const written = new Map<string, string>();
  for (const marks of layers)
    for (const [name, value] of Object.entries(marks)) if (!written.has(name)) written.set(name, value);
  const names = [...written.keys()];
  const sought = new Set<string>();
  const mark = (name: string): string | undefined => {
    sought.add(name);
    return written.get(name);
  };

  const faults: string[] = [];
  const check = <T>(
    source: string,
    text: string | undefined,
    rule: string,
    parse: (text: string) => T | undefined,
  ): T | undefined => {
    const value = text === undefined ? undefined : parse(text.trim());
    if (text !== undefined && value === undefined)
      faults.push(`${source} is ${JSON.stringify(text.slice(0, LONGEST_MARK))}, but must be ${rule}.`);
    return value;
  };
  const read: ReadMark = (name, rule, parse, overriding) => {
    const text = mark(name);
    return check(name, overriding ?? text, rule, parse);
  };
  const subject: Subject = {
    pod,
    owners,
    workload,
    podSet,
    lookup,
    mark,
    read,
    fault: (message) => void faults.push(message),
  };

  const gang = read(GANG, TRUTH_RULE, truth);
  const autostart = read(AUTOSTART, TRUTH_RULE, truth) ?? false;
  const set = setOf(subject);
  const marked = readSliceMarks(subject, set?.numbering?.perJob);
  // Slices are placed whole, so a workload that asks for them is a gang.
  const membership = membershipOf(subject, gang ?? (marked && true), autostart);
  const inGang = membership !== undefined && !membership.independent;
  if (marked && !inGang) faults.push(`${marked.source} is set, but the pod is in no gang. Set ${GROUP}.`);
  const spares = read("berth.dev/spares", SPARES_RULE, wholeUpTo(MOST_SPARES, 0));
  // Each of its pods would otherwise keep that many for itself.
  if (spares && !inGang && (workload?.pods ?? 1) > 1)
    faults.push(`berth.dev/spares is for a gang, and these pods are scheduled one by one. Set ${GANG}.`);
  const volcano = set?.network ?? membership?.network;
  const network = volcano && readNetwork(subject, volcano);
  const group = check(
    membership?.namedBy ?? "The group's name",
    membership?.group,
    "a name of letters, digits, dots and dashes",
    matching(NAME),
  );
  const stated = statedBy(subject, GROUP_SIZE) ?? membership?.size;
  const pods = stated && check(stated.source, stated.text, SIZE_RULE, wholeUpTo(MOST_PODS));
  if (!inGang && pods !== undefined && pods > 1)
    faults.push(`${GROUP_SIZE} is "${pods}", but ${GROUP} is not set.`);

  if (!stated && group !== undefined && workload?.pods)
    check(`The size of ${workload.name}`, `${workload.pods}`, SIZE_RULE, wholeUpTo(MOST_PODS));

  const topology = (need: "required" | "preferred"): string | undefined =>
    readLabelKey(read, `berth.dev/${need}-topology`) ??
    membership?.topology?.[need] ??
    network?.topology[need] ??
    (mark(KAI_TOPOLOGY[need]) ? readLabelKey(read, KAI_TOPOLOGY[need]) : undefined);
  const codes = (name: string): number[] =>
    read(name, "exit codes from 1 to 255, such as 75,76", codeList) ?? [];
  const exitCodes = {
    requeue: codes("berth.dev/requeue-on-exit"),
    badNode: codes("berth.dev/bad-node-on-exit"),
  };
  const marks: Marks = {
    group,
    size: stated && pods !== undefined ? { pods, source: stated.source } : undefined,
    workload: workloadOf(pod, owners),
    implicit: membership?.implicit,
    independent: membership?.independent,
    podGroup: membership?.podGroup,
    tasks: membership?.tasks,
    topology: { required: topology("required"), preferred: topology("preferred") },
    preemptible: read("berth.dev/preemptible", TRUTH_RULE, truth) ?? false,
    preempts: pod.spec.preemptionPolicy !== "Never",
    spares,
    requeues: exitCodes.requeue.length > 0 || undefined,
    pools: readPoolMarks(ofPools, names, read),
    hold: read("berth.dev/hold", "the id of a hold", matching(NAME)),
    minResources: membership?.minResources,
    submitter: submitterOf(subject),
    ...readTiming(subject),
    ...readCoordination(subject),
  };
  const rank = readRank(subject, set, { topology: marks.topology, marked, network });
  const timeLimitMs = readTimeLimit(subject, set);
  const strange = strangeMarks(names, sought);
  const slip = nearMiss(layers, strange, sought);
  // The slip comes first, since it may be the cause of the others.
  const fault = slip ?? faults[0];
  const awaits = stated ? undefined : membership?.awaits;
  return {
    marks,
    rank,
    timeLimitMs,
    exitCodes,
    needsPlaced: owners[0]?.needsPlaced ?? false,
    gate: fault
      ? waitFor("InvalidGroup", fault)
      : (awaited(awaits) ?? (marks.shared && missedWebhook(subject, marks.shared))),
    warning: slip ? undefined : (warningOf(strange) ?? network?.warning),
  };
}

function awaited(object: string | undefined): Wait | undefined {
  if (!object) return undefined;
  return waitFor("InvalidGroup", `${object} does not exist. Create it, or set ${GROUP_SIZE}.`);
}

function codeList(text: string): number[] | undefined {
  const codes = text.split(",").map((code) => wholeUpTo(255)(code.trim()));
  return codes.every((code) => code !== undefined) ? codes : undefined;
}
