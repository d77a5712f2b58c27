import type { Variables } from "../settings.ts";

/**
 * QRMI's variables begin with a resource's name. Of several resources, the pool's is taken.
 * @param pattern matches a variable's name up to the field, such as `TOKEN`
 */
export function qrmiFields(
  variables: Variables,
  pattern: RegExp,
  fields: readonly string[],
): (string | undefined)[] {
  const prefixes = Object.keys(variables).flatMap((name) => pattern.exec(name) ?? []);
  const prefix = prefixes.find((it) => it.startsWith(`${variables.BERTH_BACKEND}_QRMI_`)) ?? prefixes[0];
  return prefix === undefined ? [] : fields.map((field) => variables[prefix + field]);
}
