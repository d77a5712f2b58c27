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
    "Lists only the groups that have all of these words, in any case and as any part of a word, in their id, name, " +
      "namespace, tenant, submitter, workloads, pods, nodes, state, outcome, reason, sentence or history lines",
  );

export const GroupsQuery = z.strictObject({
  namespace: Namespace.optional().describe("Lists only the groups of this namespace."),
  state: State.optional().describe("Lists only the groups in this state."),
  all: z
    .enum(["true", "false"])
    .optional()
    .describe(
      "Adds the groups that are over. Otherwise they come only with the `state` `finished` or `cancelled`.",
    ),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(HIGHEST_LIMIT)
    .default(DEFAULT_LIMIT)
    .describe("The most groups that are over to list. Live groups are never cut short."),
  search: SearchText,
});
export const GroupPath = z.object({ namespace: Namespace, name: Name });
export const NamespaceQuery = z.strictObject({
  namespace: Namespace.optional().describe(
    "The namespace that the request is about. Without one, it is about the whole cluster.",
  ),
});

const Progress = z.object({
  reportedAt: Time.describe("When the probe last reported."),
  tasks: z.int().describe("How many tasks the producer has submitted."),
  outstanding: z.int().describe("How many of those tasks are queued or running."),
  failed: z.int().describe("How many of those tasks failed or were cancelled."),
  position: z
    .int()
    .nullable()
    .describe("The position in the vendor's queue of the task that is furthest back."),
  estimatedFront: Time.nullable().describe("When every outstanding task should be at the front"),
  problem: z.string().nullable().describe("What keeps the probe from seeing the queue"),
});

const Release = z.object({
  at: Time.describe("When the consumers were released."),
  taskId: z.string().nullable().describe("The newest task that had not failed"),
  resultUri: z.string().nullable().describe("Where that task's result is, if its vendor says."),
});

export const ScaleUp = z.object({
  state: z.enum(SCALE_UP_STATES).describe("How far the autoscaler has got."),
  source: z
    .enum(SCALE_UP_SOURCES)
    .nullable()
    .describe("Where Berth learned the state. It is null until an autoscaler has spoken."),
  reason: z.string().nullable().describe("The autoscaler's own word, such as NotTriggerScaleUp"),
  message: z.string().nullable().describe("The autoscaler's own sentence"),
  since: Time.nullable().describe("When the scale-up came to be in this state."),
  updatedAt: Time.nullable().describe("When the autoscaler last said so"),
});
export type ScaleUp = z.infer<typeof ScaleUp>;

export const GroupId = z
  .string()
  .describe("An id such as `run:42`, which is never used again. Every route takes it in place of the name.");

export const Submitter = z
  .string()
  .nullable()
  .describe("The user who made the workload, where that is known.");
export const Nodes = z
  .array(z.string())
  .describe("The nodes on which the latest attempt has had pods, up to a thousand.");

export const Workload = z
  .object({
    kind: z.string().describe("The workload's kind, such as `Job`."),
    name: z.string().describe("The workload's name."),
    uid: z.string().describe("The workload's UID."),
    whole: z
      .boolean()
      .describe(
        "Whether the group lasts as long as the workload does. It is false if the workload's pods are each a group.",
      ),
    completions: z.int().nullable().describe("How many tasks the workload has, if it has several."),
  })
  .meta({ title: "Workload" });

export const TaskCounts = z
  .object({
    done: z.int().describe("How many tasks have succeeded."),
    failed: z.int().describe("How many tasks have failed."),
    running: z.int().describe("How many tasks are running."),
    waiting: z.int().describe("How many tasks have yet to start."),
  })
  .meta({ title: "TaskCounts" });

const Dependency = z.object({
  name: z.string().describe("The name in `berth.dev/after`."),
  on: z.enum(CONDITIONS).describe("What the named run must have done."),
  met: z.boolean().describe("Whether it has done that."),
  id: GroupId.nullable().describe("The run that the name has turned out to mean, if it means one group"),
  workload: z
    .string()
    .nullable()
    .describe("The UID of the workload that the name means, if it means all of that workload's groups."),
});

export const Group = z
  .object({
    id: GroupId,
    namespace: z.string().describe("The group's namespace."),
    name: z.string().describe("The group's name. Several runs can have one name."),
    tenant: z
      .string()
      .nullable()
      .describe("The group's tenant, from when it joins the line, if there are tenants."),
    submitter: Submitter,
    workloads: z.array(Workload).describe("The objects that make the group's pods."),
    state: State.describe("Where the group is in its life."),
    outcome: z
      .enum(OUTCOMES)
      .nullable()
      .describe("How the group ended. It is set once it is known, though the pods may still be stopping."),
    attempt: z
      .int()
      .describe("The attempt's number, from 1. It rises each time that the group is undone or preempted."),
    size: z.int().nullable().describe("How many pods the group needs in order to start."),
    pods: z
      .int()
      .describe(
        "How many of the group's pods exist and have not ended. A group that waits with autostart has none.",
      ),
    spares: z
      .object({
        wanted: z.int().describe("For how many more pods the group asks for room."),
        kept: z.int().describe("For how many of those it has room."),
      })
      .nullable()
      .describe("The room that the group keeps for pods that it may lose, if it has `berth.dev/spares`."),
    tasks: TaskCounts.nullable().describe("How far an array has got, or a gang that runs in waves."),
    nodes: Nodes,
    after: z.array(Dependency).describe("What must have happened before the group starts."),
    priority: z.int().describe("The group's priority. A higher one goes first."),
    position: z
      .int()
      .nullable()
      .describe(
        "The group's place in line, from 1, among the groups of every namespace. A running array has one while some of its pods wait.",
      ),
    requests: z
      .record(z.string(), z.string())
      .describe(
        "The Kubernetes quantities that the gang requests, with those of its optional pods that have a node.",
      ),
    timeLimit: z.string().nullable().describe("The time limit, such as `1h30m`."),
    reason: z
      .string()
      .nullable()
      .describe(
        "Why the group waits, as one word. Once its outcome is known, it is the outcome, though pods may still run.",
      ),
    message: z
      .string()
      .nullable()
      .describe("A sentence that says why the group waits, or why it has an outcome and is not over."),
    suspendedBy: z.string().nullable().describe("The user who suspended the group, while it is suspended."),
    estimatedStart: Time.nullable().describe("When the group should start."),
    estimateReserved: z.boolean().nullable().describe("Whether room is reserved for that start"),
    estimateAssumed: z
      .boolean()
      .nullable()
      .describe("Whether that start rests on an assumed or predicted run time."),
    estimatedEarliest: Time.nullable().describe(
      "The beginning of a range that holds four in five true starts",
    ),
    estimatedLatest: Time.nullable().describe("The end of that range"),
    scaleUp: ScaleUp.nullable().describe(
      "Whether the cluster is growing for the group. It is null unless the group waits.",
    ),
    progress: Progress.nullable().describe("The last report of a shared gang's probe."),
    release: Release.nullable().describe("It is set once a shared gang's consumers may start."),
    createdAt: Time.describe("When Berth first saw the group."),
    queuedAt: Time.nullable().describe("When the group joined the line."),
    startedAt: Time.nullable().describe("When the present attempt started."),
    endsAt: Time.nullable().describe("When the last of the running pods reaches the time limit."),
    endedAt: Time.nullable().describe("When the group ended."),
  })
  .meta({ title: "Group" });
export type Group = z.infer<typeof Group>;

export const GroupList = z.object({ groups: z.array(Group).describe("The groups.") });

const Device = z.object({
  id: z.string().describe("The device, as `DRIVER/POOL/NAME`."),
  resource: z.string().describe("The resource that the device's class counts as."),
  part: z
    .number()
    .describe("How much of the device the claim takes: 1, less for a share, or 0 with admin access"),
});

const PodSet = z.object({
  workload: z.string().describe("The pod set's workload, as `KIND/NAME`."),
  name: z.string().describe("The pod set's name."),
  count: z.int().describe("How many pods the set runs at once, or the fewest if it is elastic."),
  most: z
    .int()
    .nullable()
    .describe("How many pods the set may come to have, if it is elastic and has a bound."),
  elastic: z.boolean().describe("Whether the set can have more pods than `count`."),
  waves: z.boolean().describe("Whether the set has more tasks than it runs at once."),
  late: z
    .object({
      first: z.int().describe("How many of the set's pods are made at once."),
      after: z
        .enum(["placed", "ready"])
        .describe("The rest are made once the pods before them are in this state."),
    })
    .nullable()
    .describe("It is set if some of the set's pods are made only after others."),
  stage: z
    .int()
    .nullable()
    .describe(
      "The stage in which the set begins, from 1, if its workload runs some sets after others have ended.",
    ),
  pods: z.int().describe("How many of the group's members belong to the set."),
  placed: z.int().describe("How many of those have a node"),
});

const VendorTask = z.object({
  id: z.string().describe("The task's id at its vendor."),
  state: z.enum(TASK_STATES).describe("The task's state, as it was last reported."),
  resultUri: z.string().nullable().describe("Where the task's result is, if its vendor says."),
});

export const GroupDetail = Group.extend({
  podSets: z.array(PodSet).describe("The pods that its workloads make from each of their templates"),
  vendorTasks: z.array(VendorTask).describe("What a shared gang's producers have submitted, oldest first"),
  members: z
    .array(
      z.object({
        name: z.string().describe("The pod's name."),
        node: z.string().nullable().describe("The pod's node, once it has one."),
        devices: z
          .array(Device)
          .optional()
          .describe("The devices that the pod's claims have been given, if any."),
      }),
    )
    .describe("The group's live pods. It is empty once the group is over."),
  taskIds: z
    .array(z.string())
    .describe("The tasks that the consumers were released with, in order of submission."),
  pools: z
    .array(
      z.object({
        name: z.string().describe("The pool's name."),
        type: z.string().describe("The pool's type."),
        count: z.int().describe("How many units the group has."),
        attributes: Attributes.describe("The attributes of those units."),
      }),
    )
    .describe("What the group has of pools now."),
  history: z
    .array(
      z.object({
        at: Time.describe("When it happened."),
        event: z.string().describe("What happened, as one word, such as `Started`."),
        message: z.string().describe("What happened, as a sentence."),
      }),
    )
    .describe("The latest 100 events of the group, oldest first."),
  siblings: z
    .array(Group)
    .describe(
      "If the path names a workload whose pods are several groups, up to 100 of the others, the live ones first.",
    ),
}).meta({ title: "GroupDetail" });
export type GroupDetail = z.infer<typeof GroupDetail>;

export const Pool = z
  .object({
    name: z.string().describe("The pool's name."),
    type: z.string().describe("The type that pods ask for."),
    kind: z.enum(["fixed", "pushed", "provider"]).describe("Where the pool's figures come from."),
    attributes: Attributes.describe("The pool's attributes, as in the config."),
    total: z.int().nullable().describe("How many units the pool has. It is null until the pool is reported."),
    booked: z.int().describe("How many units Berth's jobs have."),
    outside: z.int().nullable().describe("How many units others have."),
    headroom: z.int().describe("How many units Berth leaves free for others."),
    free: z
      .int()
      .nullable()
      .describe("How many units Berth could still give out. It is null while the pool cannot be used."),
    reportedAt: Time.nullable().describe("When the figures were reported."),
    queue: z
      .object({
        waitSeconds: z.number().describe("How long a task took from its submission to the front."),
        length: z.int().nullable().describe("How many tasks were ahead"),
        seenAt: Time.describe("When the queue was seen."),
        source: z
          .enum(["provider", "probe"])
          .describe(
            "Who saw the queue. What a probe sees steers only its own namespace, and is shown only to those who may list its groups.",
          ),
      })
      .nullable()
      .describe("What was last seen of the queue behind the pool."),
    state: z
      .enum(["usable", "idle", "unknown", "unusable"])
      .describe(
        "A pool is `idle` while nobody wants it, so that its provider is not asked, and `unknown` without fresh figures.",
      ),
    problem: z.string().nullable().describe("Why the pool cannot be used now."),
  })
  .meta({ title: "Pool" });
export type Pool = z.infer<typeof Pool>;

export const PoolList = z.object({ pools: z.array(Pool).describe("The pools.") });
export const PoolPath = z.object({ name: z.string() });

export const PoolReport = z.object({
  sequence: z.int().min(0).describe("A number that rises with each report, such as the time."),
  total: Units.describe("How many units there are."),
  inUse: Units.describe("How many units are in use by everybody, Berth's jobs included."),
  ...QUEUE_FIELDS,
});
export const ReportReceipt = z.object({
  accepted: z
    .boolean()
    .describe("It is false if the sequence is no higher than the last, so that the report was ignored."),
});
