import type { Requirement, Selector } from "../../core/model/labels.ts";

export const SELECTOR_RULE = 'a label selector such as rack=r1, "rack in (r1,r2)" or gpu,!spot';

const KEY = String.raw`(?<key>(?:[a-z0-9.-]+/)?[A-Za-z0-9][\w.-]*)`;
const PRESENCE = new RegExp(String.raw`^(?<not>!\s*)?${KEY}$`);
const EQUALITY = new RegExp(String.raw`^${KEY}\s*(?:==?|(?<not>!=))\s*(?<values>[\w.-]*)$`);
const SET = new RegExp(String.raw`^${KEY}\s+(?<not>not)?in\s*\((?<values>[^()]*)\)$`);
const VALUE = /^[\w.-]*$/;
const COMMA_OUTSIDE_BRACKETS = /,(?![^(]*\))/;

/** Reads what `kubectl --selector` takes. Nothing if it is empty or malformed. */
export function parseSelector(text: string): Selector | undefined {
  const terms = text.split(COMMA_OUTSIDE_BRACKETS).map((term) => parseTerm(term.trim()));
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function parseTerm(text: string): Requirement | undefined {
  const { key, not, values } = (PRESENCE.exec(text) ?? EQUALITY.exec(text) ?? SET.exec(text))?.groups ?? {};
  if (!key) return undefined;
  if (values === undefined) return { key, operator: not ? "DoesNotExist" : "Exists", values: [] };
  const list = values.split(",").map((value) => value.trim());
  return list.every((value) => VALUE.test(value))
    ? { key, operator: not ? "NotIn" : "In", values: list }
    : undefined;
}

/** For a selector that `parseSelector` gave. */
export function formatSelector(selector: Selector): string {
  return selector.map(formatTerm).join(",");
}

function formatTerm({ key, operator, values }: Requirement): string {
  if (values.length === 0) return operator === "Exists" ? key : `!${key}`;
  if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
}
