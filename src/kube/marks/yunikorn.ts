import { z } from "zod";
import { sum } from "../../core/base/collections.ts";
import { scaleAmounts, sumAmounts } from "../../core/model/amounts.ts";
import { controllerOf } from "../kinds/kind.ts";
import { TASK_GROUPS } from "../objects/marks.ts";
import { isQuantity } from "../objects/quantity.ts";
import { GROUP_SIZE, type Membership, type Subject } from "./membership.ts";
import { requestsIn } from "./pod-groups.ts";

const SPARK_ID = "spark-app-selector";
/** In order of precedence. */
const APPLICATION_IDS = ["yunikorn.apache.org/app-id", "applicationId", SPARK_ID];
const TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name";
const RULE = 'a JSON list such as [{"name": "workers", "minMember": 4, "minResource": {"cpu": "2"}}]';

/** What Spark and Flink call the pod that makes the others. */
const DRIVER = /driver|job-?manager/i;

const TaskGroups = z
  .array(
    z.object({
      name: z.string().min(1),
      minMember: z.int().min(0),
      minResource: z.record(z.string(), z.coerce.string().refine(isQuantity)).default({}),
    }),
  )
  .min(1);

type TaskGroups = z.infer<typeof TaskGroups>;

export function yuniKorn(subject: Subject): Membership | undefined {
  const { pod, workload, mark, read } = subject;
  const own = mark(TASK_GROUP_NAME);
  // An operator's task groups repeat its workload's pod sets, but do not say which of them come late.
  if (workload?.gang || !(own || mark(TASK_GROUPS))) return undefined;
  const namedBy = APPLICATION_IDS.find(mark);
  const group =
    (namedBy && mark(namedBy)) ??
    (workload ?? controllerOf(pod))?.name ??
    `yunikorn-${pod.metadata.namespace}-autogen`;
  const membership = { group, namedBy, podGroup: true };
  // Only one of an application's pods has to describe the task groups.
  const groups = read(TASK_GROUPS, RULE, parse);
  if (!groups) return { ...membership, tasks: { own, least: {} } };

  const minResources = sumAmounts(
    groups.map(({ minMember, minResource }) => scaleAmounts(requestsIn(minResource), minMember)),
  );
  const hasDriver = groups.some(({ name, minMember }) => minMember === 1 && DRIVER.test(name));
  if (hasDriver || mark(SPARK_ID))
    return { ...membership, size: { text: "1", source: TASK_GROUPS }, minResources };
  const least = Object.fromEntries(groups.map(({ name, minMember }) => [name, minMember]));
  return {
    ...membership,
    size: { text: `${sum(groups, ({ minMember }) => minMember)}`, source: TASK_GROUPS },
    tasks: groups.length > 1 ? { own, least } : undefined,
    // A size of Berth's counts the pods that are made at once, and room is kept for the rest.
    minResources: mark(GROUP_SIZE) === undefined ? undefined : minResources,
  };
}

function parse(text: string): TaskGroups | undefined {
  try {
    return TaskGroups.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
