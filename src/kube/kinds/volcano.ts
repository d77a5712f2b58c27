import type { Kind, PodSetTemplate, Resource, Template } from "./kind.ts";
import { outcomeByPhase, podSet } from "./kind.ts";
import type { Network, NetworkTopology } from "./network.ts";

interface Task {
  name: string;
  replicas?: number;
  minAvailable?: number;
  dependsOn?: { name?: string[] };
  template?: Template;
  partitionPolicy?: Network["partitionPolicy"];
}

type VolcanoJob = Resource<
  {
    schedulerName?: string;
    minAvailable?: number;
    priorityClassName?: string;
    networkTopology?: NetworkTopology;
    tasks?: Task[];
  },
  { state?: { phase?: string }; taskStatusCount?: Record<string, { phase?: { Succeeded?: number } }> }
>;

export const volcanoJob: Kind<VolcanoJob> = {
  plural: "jobs",
  gang: true,
  // It has no field to suspend it by, and no `scale` subresource.
  end: ({ spec }) => [
    {
      patch: {
        spec: {
          minAvailable: 0,
          tasks: spec?.tasks?.map((task) => ({ ...task, replicas: 0, minAvailable: 0 })),
        },
      },
    },
  ],
  describe({ spec = {}, status }) {
    const { schedulerName = "volcano", priorityClassName, networkTopology, tasks = [] } = spec;
    const phase = status?.state?.phase;
    const podSets = tasks.map(
      ({
        name,
        replicas = 0,
        minAvailable = replicas,
        dependsOn,
        template,
        partitionPolicy,
      }): PodSetTemplate => {
        const own = template?.spec && {
          ...template,
          spec: {
            ...template.spec,
            schedulerName: template.spec.schedulerName || schedulerName,
            priorityClassName: template.spec.priorityClassName || priorityClassName,
          },
        };
        return {
          ...podSet(name, minAvailable, own, { "volcano.sh/task-spec": name }),
          most: replicas > minAvailable ? replicas : undefined,
          spent: Math.min(minAvailable, status?.taskStatusCount?.[name]?.phase?.Succeeded ?? 0),
          network: (networkTopology ?? partitionPolicy) && { networkTopology, partitionPolicy },
          late: dependsOn?.name?.length ? { first: 0, after: "ready" } : undefined,
        };
      },
    );
    const empty = tasks.every(({ replicas }) => !replicas);
    return {
      podSets,
      size: spec.minAvailable || undefined,
      suspended: phase === "Aborting" || phase === "Aborted",
      begun: phase === "Running",
      outcome: empty
        ? "Deleted"
        : outcomeByPhase(phase, ["Completing", "Completed"], ["Terminating", "Terminated", "Failed"]),
    };
  },
};
