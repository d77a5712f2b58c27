import { labelOf } from "../../core/model/labels.ts";
import type { Marks, OwnPod, WorkloadReference } from "../../engine/ports/cluster.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { PodSetTemplate } from "../kinds/kind.ts";
import { AUTOSTART } from "../kinds/suspension.ts";
import { MOST_PODS } from "../marks/mark-values.ts";
import { readMarks } from "../marks/marks.ts";
import { marksOf } from "../objects/marks.ts";
import type { KubePod } from "../objects/wire.ts";
import { type TranslatedPod, translatePod } from "../pods/pod.ts";
import type { TemplateReader } from "../workloads/entry.ts";
import type { Owner } from "../workloads/owners.ts";
import { admitPod } from "./pod.ts";

/** Reads templates as the API server and then the scheduler will read their pods. */
export function templateReader(isOurs: (schedulerName: string) => boolean, lookup: Lookup): TemplateReader {
  return (set, workload, namespace) => {
    const { template, late, stages } = set;
    if (!template?.spec) return { marks: undefined };
    const ours = isOurs(template.spec.schedulerName ?? "");
    // An operator can give its pods to Berth though its templates do not, so these cannot wait for that.
    const awaited = late || stages || labelOf(workload.marks, AUTOSTART) !== undefined;
    if (!ours && !awaited) return { marks: undefined };
    try {
      const pod = podOf(set, workload, namespace);
      if (!awaited || workload.pods > MOST_PODS)
        return { marks: ours ? marksOfSet(pod, set, workload, lookup) : undefined };
      const placeholder = placeholderOf(pod, set, workload, lookup);
      return { marks: ours ? placeholder.marks : undefined, placeholder };
    } catch {
      // The API server would refuse such a pod, and nothing checks a template inside a CRD.
      return { marks: undefined };
    }
  };
}

/** A pod as the set's controller would send it, with the marks of the objects above it. */
export function podOf(
  { name, template, labels, inherited }: PodSetTemplate,
  { key }: Owner,
  namespace: string,
): KubePod {
  const annotations = { ...inherited, ...marksOf(template?.metadata) };
  return {
    metadata: {
      uid: "",
      resourceVersion: "",
      name: `${name} of ${key}`,
      namespace,
      annotations,
      labels: { ...labels, ...template?.metadata?.labels },
    },
    spec: { containers: [], ...template?.spec, nodeName: undefined },
  };
}

function marksOfSet(pod: KubePod, podSet: PodSetTemplate, workload: Owner, lookup: Lookup): Marks {
  return {
    ...readMarks(pod, {}, lookup, { owners: [], workload, podSet }).marks,
    workload: referenceTo(workload, podSet.name),
  };
}

function placeholderOf(stated: KubePod, podSet: PodSetTemplate, workload: Owner, lookup: Lookup): OwnPod {
  const pod = translatePod(admitPod(stated, lookup), true, lookup, {
    owners: [],
    workload,
    podSet,
  }) as OwnPod;
  const named: Pick<TranslatedPod, "statedClaims"> = { statedClaims: stated.spec.resourceClaims };
  return {
    ...pod,
    ...named,
    marks: { ...pod.marks, workload: referenceTo(workload, podSet.name) },
    // Nothing is to be made or bound for a pod that does not exist, and what it waits for may come with it.
    volumes: pod.volumes && { ...pod.volumes, open: [] },
    gate: pod.gate?.reason === "InvalidGroup" && !pod.marks.podGroup ? pod.gate : undefined,
  };
}

function referenceTo({ uid, key }: Owner, podSet: string): WorkloadReference {
  return { uid, key, podSet };
}
