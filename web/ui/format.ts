const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const NONE = "–";

export function count(value: number, noun?: string): string {
  const number = NUMBER.format(value);
  return noun ? `${number} ${noun}${value === 1 ? "" : "s"}` : number;
}

/** The API's details begin in lower case, and have no full stop. */
export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
}

export function pairs(values: Readonly<Record<string, string>>): string {
  return Object.entries(values)
    .map((entry) => entry.join("="))
    .join(", ");
}

const NODES_NAMED = 3;

export function nodesText(nodes: readonly string[]): string {
  const more = nodes.length - NODES_NAMED;
  return `${nodes.slice(0, NODES_NAMED).join(", ") || NONE}${more > 0 ? ` and ${count(more)} more` : ""}`;
}
