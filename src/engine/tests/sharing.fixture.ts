import { selectorFor } from "../../core/model/labels.ts";
import { GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

/** A tenant with the namespace of its own name. */
export const tenant = (name, rest = {}) => ({
  name,
  namespaces: [name],
  weight: 1,
  guaranteed: {},
  limit: {},
  ...rest,
});
export const parent = (name, rest = {}) => tenant(name, { namespaces: [], ...rest });
export const sharing = (tenants, fair = false) => ({ sharing: { tenants, fair, halfLifeMs: ms("1d") } });

export const H100 = `${GPU}@h100`;
export const T4 = `${GPU}@t4`;

export const pods = (count, model?) =>
  times(count, gpus(1, model && { nodeRules: { required: [[{ labels: selectorFor({ model }) }]] } }));

/** Four nodes of one H100 each, `n0` to `n3`, and four of one T4. */
export function twoFlavors(options = {}) {
  const cluster = nodes(8, { gpu: 1 }, (index) => ({ model: index < 4 ? "h100" : "t4" }));
  const flavors = ["h100", "t4"].map((name) => ({ name, selector: selectorFor({ model: name }) }));
  return new Stage(cluster, { layout: { levels: [], scope: [], flavors }, ...options });
}

export const modelsOf = (stage, name) =>
  stage.where(name).map((node) => stage.cluster.nodes.get(node).labels.model);
