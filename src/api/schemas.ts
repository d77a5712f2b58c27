import { z } from "zod";
import { CONDITIONS } from "../engine/ports/cluster.ts";
import { TASK_STATES } from "../engine/ports/probe.ts";
import { GROUP_STATES, OUTCOMES } from "../engine/ports/records.ts";
import { QUEUE_FIELDS } from "../http/queue-figures.ts";
import { DEFAULT_LIMIT, Namespace, Time } from "../http/schemas.ts";
import { SCALE_UP_SOURCES, SCALE_UP_STATES } from "../kube/scale-up/status.ts";

/** On every reply of a shadow, so that no client takes its word for a real scheduler's. */
export const SHADOW_HEADER = "berth-shadow";
const HIGHEST_LIMIT = 1000;
export const LONGEST_NAME = 253;

const Name = z.string().regex(/^[^\0]+$/, "is not the name of a group");
const State = z.enum(GROUP_STATES);
/** A time that a caller gives, as milliseconds. */
export const Instant = z.iso
  .datetime({ offset: true, error: "must be a time with its offset, such as 2027-01-15T09:00:00Z" })
  .transform(Date.parse);
const Attributes = z.record(z.string(), z.string());
const Units = z.int32().min(0);

const LONGEST_SEARCH = 400;
const MOST_WORDS = 32;

/** As its words. One that has none is no search. */
export const SearchText = z
  .string()
  .max(LONGEST_SEARCH)
  .regex(/^[^\0]*$/, "must not have a NUL character")
  .transform((text) => [...new Set(text.match(/\S+/g))])
  .refine((words) => words.length <= MOST_WORDS, `must have at most ${MOST_WORDS} words`)
  .transform((words) => (words.length > 0 ? words : undefined))
  .optional()
  .describe(
    "Only groups that have all of these words, in any case and as any part of a word: in their id, name, " +
      "namespace, tenant, submitter, workloads, pods, nodes, state, outcome, reason, sentence or history lines",
  );

export const GroupsQuery = z.strictObject({
  namespace: Namespace.optional(),
  state: State.optional(),
  all: z.enum(["true", "false"]).optional().describe("Adds the groups that are over"),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(HIGHEST_LIMIT)
    .default(DEFAULT_LIMIT)
    .describe("The most groups that are over to list; live groups are never cut short"),
  search: SearchText,
});
export const GroupPath = z.object({ namespace: Namespace, name: Name });
export const NamespaceQuery = z.strictObject({ namespace: Namespace.optional() });

const Progress = z.object({
  reportedAt: Time,
  tasks: z.int().describe("How many the producer has submitted"),
  outstanding: z.int().describe("Of those, how many are queued or running"),
  failed: z.int().describe("Of those, how many failed or were cancelled"),
  position: z.int().nullable().describe("In the outside queue, of the task that is furthest back"),
  estimatedFront: Time.nullable().describe("When every outstanding task should be at the front"),
  problem: z.string().nullable().describe("What keeps the probe from seeing the queue"),
});

const Release = z.object({
  at: Time,
  taskId: z.string().nullable().describe("The newest task that had not failed"),
  resultUri: z.string().nullable(),
});

export const ScaleUp = z.object({
  state: z.enum(SCALE_UP_STATES),
  source: z.enum(SCALE_UP_SOURCES).nullable().describe("Null until an autoscaler has spoken"),
  reason: z.string().nullable().describe("The autoscaler's own word, such as NotTriggerScaleUp"),
  message: z.string().nullable().describe("The autoscaler's own sentence"),
  since: Time.nullable().describe("When it came to be in this state"),
  updatedAt: Time.nullable().describe("When the autoscaler last said so"),
});
export type ScaleUp = z.infer<typeof ScaleUp>;

export const GroupId = z
  .string()
  .describe("Such as run:42. It tells runs of one name apart, and a path takes it for the name");

export const Submitter = z.string().nullable().describe("Who made its workload, where that is known");
export const Nodes = z.array(z.string()).describe("Where its latest attempt has had pods, up to a thousand");

export const Workload = z.object({
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  whole: z.boolean().describe("The group lasts as long as this does. False if its pods are each a group"),
  completions: z.int().nullable().describe("How many tasks it has, if it has several"),
});

export const TaskCounts = z.object({ done: z.int(), failed: z.int(), running: z.int(), waiting: z.int() });

const Dependency = z.object({
  name: z.string(),
  on: z.enum(CONDITIONS),
  met: z.boolean(),
  id: GroupId.nullable().describe("The run that the name has turned out to mean, if it means one group"),
  workload: z
    .string()
    .nullable()
    .describe("The UID of the workload that it means, if it means all of that one's groups"),
});

export const Group = z.object({
  id: GroupId,
  namespace: z.string(),
  name: z.string(),
  tenant: z.string().nullable().describe("From when it joins the line, if the cluster is shared"),
  submitter: Submitter,
  workloads: z.array(Workload).describe("What makes its pods"),
  state: State,
  outcome: z
    .enum(OUTCOMES)
    .nullable()
    .describe("Set once it is known, though its pods may still be stopping"),
  attempt: z.int().describe("From 1; it rises each time that the group is undone or preempted"),
  size: z.int().nullable().describe("How many pods it needs to start"),
  pods: z
    .int()
    .describe("How many of its pods exist and have not ended. One that waits with autostart has none"),
  spares: z
    .object({ wanted: z.int(), kept: z.int() })
    .nullable()
    .describe("With berth.dev/spares: for how many more pods it asks for room, and has it"),
  tasks: TaskCounts.nullable().describe("How far an array has got, or a gang that runs in waves"),
  nodes: Nodes,
  after: z.array(Dependency).describe("What must have happened before it starts"),
  priority: z.int(),
  position: z
    .int()
    .nullable()
    .describe("From 1, in the order in which the waiting groups of every namespace get room"),
  requests: z
    .record(z.string(), z.string())
    .describe("Kubernetes quantities, summed over the gang and its optional pods that have a node"),
  timeLimit: z.string().nullable().describe("A duration, such as 1h30m"),
  reason: z
    .string()
    .nullable()
    .describe("Why it waits, or its outcome once that is known, though its pods may still run"),
  message: z
    .string()
    .nullable()
    .describe("Why it waits, or why it has an outcome and is not over, in a sentence"),
  suspendedBy: z.string().nullable().describe("Who suspended it, while it is suspended"),
  estimatedStart: Time.nullable(),
  estimateReserved: z.boolean().nullable().describe("Whether room is reserved for that start"),
  estimateAssumed: z.boolean().nullable().describe("Whether that start rests on an assumed duration"),
  estimatedEarliest: Time.nullable().describe("The beginning of a range that holds four in five true starts"),
  estimatedLatest: Time.nullable().describe("The end of that range"),
  scaleUp: ScaleUp.nullable().describe("Whether the cluster is growing for it; null unless it waits"),
  progress: Progress.nullable().describe("From its probe's last report"),
  release: Release.nullable().describe("Set once a shared gang's consumers may start"),
  createdAt: Time,
  queuedAt: Time.nullable(),
  startedAt: Time.nullable(),
  endsAt: Time.nullable().describe("When the last of its running pods reaches the time limit"),
  endedAt: Time.nullable(),
});
export type Group = z.infer<typeof Group>;

export const GroupList = z.object({ groups: z.array(Group) });

const Device = z.object({
  id: z.string().describe("driver/pool/name"),
  resource: z.string().describe("What its class counts as"),
  part: z
    .number()
    .describe("How much of the device the claim takes: 1, less for a share, or 0 with admin access"),
});

const PodSet = z.object({
  workload: z.string().describe("Its Kind/name"),
  name: z.string(),
  count: z.int().describe("How many pods it runs at once, or the fewest if it is elastic"),
  most: z.int().nullable().describe("How many it may come to have, if it is elastic and has a bound"),
  elastic: z.boolean(),
  waves: z.boolean().describe("It has more tasks than it runs at once"),
  late: z
    .object({ first: z.int(), after: z.enum(["placed", "ready"]) })
    .nullable()
    .describe("Only the `first` of its pods are made at once, and the rest after those before them"),
  stage: z
    .int()
    .nullable()
    .describe("The stage in which it begins, from 1, if its workload runs some sets after others have ended"),
  pods: z.int().describe("How many of the group's members are of it"),
  placed: z.int().describe("How many of those have a node"),
});

const VendorTask = z.object({
  id: z.string(),
  state: z.enum(TASK_STATES).describe("As it was last reported"),
  resultUri: z.string().nullable(),
});

export const GroupDetail = Group.extend({
  podSets: z.array(PodSet).describe("The pods that its workloads make from each of their templates"),
  vendorTasks: z.array(VendorTask).describe("What a shared gang's producers have submitted, oldest first"),
  members: z.array(
    z.object({
      name: z.string(),
      node: z.string().nullable(),
      devices: z.array(Device).optional().describe("What its claims have been given, if anything"),
    }),
  ),
  taskIds: z
    .array(z.string())
    .describe("Those that the consumers were released with, in order of submission"),
  pools: z
    .array(z.object({ name: z.string(), type: z.string(), count: z.int(), attributes: Attributes }))
    .describe("What it has of pools now"),
  history: z
    .array(z.object({ at: Time, event: z.string(), message: z.string() }))
    .describe("The latest 100 entries, oldest first"),
  siblings: z
    .array(Group)
    .describe(
      "Under the name of a workload whose pods are several groups: up to 100 others, the live ones first",
    ),
});
export type GroupDetail = z.infer<typeof GroupDetail>;

export const Pool = z.object({
  name: z.string(),
  type: z.string(),
  kind: z.enum(["fixed", "pushed", "provider"]),
  attributes: Attributes,
  total: z.int().nullable(),
  booked: z.int().describe("Units that Berth's jobs have"),
  outside: z.int().nullable().describe("Units that others have"),
  headroom: z.int().describe("Units that are left free for others"),
  free: z.int().nullable().describe("Units that Berth could still give out"),
  reportedAt: Time.nullable(),
  queue: z
    .object({
      waitSeconds: z.number().describe("From a task's submission to the front"),
      length: z.int().nullable().describe("How many tasks were ahead"),
      seenAt: Time,
      source: z.enum(["provider", "probe"]).describe("A probe's word steers only its own namespace"),
    })
    .nullable()
    .describe("What was last seen of the queue behind it"),
  state: z
    .enum(["usable", "idle", "unknown", "unusable"])
    .describe("`idle` while nobody wants it, so its provider is not asked; `unknown` without fresh figures"),
  problem: z.string().nullable().describe("Why it cannot be used now"),
});
export type Pool = z.infer<typeof Pool>;

export const PoolList = z.object({ pools: z.array(Pool) });
export const PoolPath = z.object({ name: z.string() });

export const PoolReport = z.object({
  sequence: z.int().min(0).describe("Rises with each report; the time will do"),
  total: Units,
  inUse: Units.describe("By everybody, Berth's jobs included"),
  ...QUEUE_FIELDS,
});
export const ReportReceipt = z.object({
  accepted: z
    .boolean()
    .describe("False if the sequence is no higher than the last, so the report was ignored"),
});
