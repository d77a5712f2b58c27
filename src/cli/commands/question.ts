import { FitList } from "../../api/capacity-schemas.ts";
import { askForTerms } from "../../api/workload-kind-schemas.ts";
import type { ShapeOptions } from "../input/shape-options.ts";
import { type Question, questionFrom } from "../input/shape-sources.ts";
import { callBerth, getFromBerth } from "./api-client.ts";

/** What `berth capacity` and `berth hold` are asked about, if anything. */
export function questionFor(texts: readonly string[], options: ShapeOptions): Promise<Question | undefined> {
  return questionFrom(texts, options, {
    terms: () => askForTerms((path, schema) => getFromBerth(options, path, schema)),
    async hopeless(body) {
      const { shapes } = await callBerth(
        options,
        { method: "POST", path: "v1/capacity/query", body },
        FitList,
      );
      return shapes.map(({ fits }) => fits === "never");
    },
  });
}
