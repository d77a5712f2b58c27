import { marksOf } from "../objects/marks.ts";
import type { Kind, Part, PodSetTemplate, Resource } from "./kind.ts";
import { MAIN, nameWithin, outcomeByPhase, podSet } from "./kind.ts";
import { asTemplate, valueAt } from "./paths.ts";

interface Component {
  template: Part;
  podSets?: { path: string; replicas?: number }[];
}

type AppWrapper = Resource<
  { components?: Component[] },
  { phase?: string; componentStatus?: { name?: string }[] }
>;

export const appWrapper: Kind<AppWrapper> = {
  plural: "appwrappers",
  gang: true,
  wraps: true,
  nameLabel: "workload.codeflare.dev/appwrapper",
  suspension: { field: ["spec", "suspend"], isSettled: ({ status }) => status?.phase === "Suspended" },
  describe: ({ metadata: { namespace }, spec, status }, describePart) => ({
    podSets: (spec?.components ?? []).flatMap((component, i) => {
      const { kind, metadata } = component.template;
      // A part with `generateName` gets its name as it is made.
      const name = metadata?.name ?? (status?.componentStatus?.[i]?.name || `${i}`);
      const known = describePart({ ...component.template, metadata: { namespace, ...metadata, name } });
      return (known?.podSets ?? declaredIn(component)).map((set) => ({
        ...set,
        name: nameWithin(`${kind}/${name}`, set.name),
        inherited: { ...marksOf(metadata), ...set.inherited },
      }));
    }),
    begun: status?.phase === "Running",
    outcome: outcomeByPhase(status?.phase, ["Succeeded"], ["Failed"]),
  }),
};

/** For a pod, or a kind that Berth does not read. A path begins at the component, as in `template.spec.workers[0]`. */
function declaredIn(component: Component): PodSetTemplate[] {
  const { podSets = component.template.kind === "Pod" ? [{ path: "template" }] : [] } = component;
  return podSets.map(({ path, replicas = 1 }, i) =>
    podSet(i === 0 ? MAIN : path, replicas, asTemplate(valueAt(component, path.match(/[^.[\]]+/g) ?? []))),
  );
}
