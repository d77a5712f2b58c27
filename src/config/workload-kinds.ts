import { z } from "zod";
import { SiteKind } from "../kube/kinds/site.ts";

export const WorkloadKinds = z.array(SiteKind).superRefine((kinds, context) => {
  // The API server serves the same objects under each version of a kind.
  const names = kinds.map(({ apiVersion, kind }) => `${kind}.${apiVersion.split("/")[0]}`);
  for (const [i, name] of names.entries())
    if (names.indexOf(name) < i)
      context.addIssue({ code: "custom", path: [i], message: `another entry describes ${name}` });
});
