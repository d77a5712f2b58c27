import type { Amounts } from "./amounts.ts";
import { FLAVOR } from "./amounts.ts";
import type { Evidence } from "./evidence.ts";
import type { PodLife } from "./run.ts";

/** A pod is bound only on the flavor on which its gang runs, unless that one cannot hold all of the gang's roles. */
export function checkFlavor({ witness, settings, complain }: Evidence, pod: PodLife): void {
  const { run, stay } = pod;
  if (run.job.array || !settings.layout.flavors?.length) return;
  const roles = run.specs.flatMap(({ pods }) => pods);
  // A pod with no devices may be on a node with no flavor.
  const counts = ({ requests, stay: own }: PodLife): boolean =>
    own?.flavor !== undefined || hasDevice(requests);
  const holdsAll = (flavor: string | undefined): boolean =>
    roles.every(({ requests, nodeRules }) =>
      [...witness.cluster.nodes.values()].some(
        ({ name, labels, capacity, cordoned }) =>
          labels[FLAVOR] === flavor &&
          !cordoned &&
          !nodeRules.required &&
          witness.node(name).changedAt <= run.createdAt &&
          Object.keys(requests).every((resource) => (requests[resource] ?? 0) <= (capacity[resource] ?? 0)),
      ),
    );
  // A gang that a later Job has split has no one flavor, and a pod then stays with those like it.
  const isTwin = (mate: PodLife): boolean =>
    mate !== pod &&
    mate.stay?.flavor === stay?.flavor &&
    JSON.stringify(mate.requests) === JSON.stringify(pod.requests);
  for (const mate of counts(pod) && ![...run.running].some(isTwin) ? run.running : []) {
    const theirs = mate.stay?.flavor;
    if (
      theirs !== stay?.flavor &&
      !mate.dismissed &&
      !pod.dismissed &&
      counts(mate) &&
      (mate.requests === pod.requests || holdsAll(theirs))
    )
      complain(
        "one-flavor",
        `${pod.name} is bound on flavor ${stay?.flavor}, and ${mate.name} runs on ${theirs}`,
      );
  }
}

function hasDevice(requests: Amounts): boolean {
  return Object.keys(requests).some((resource) => resource.includes("/") && requests[resource]);
}
