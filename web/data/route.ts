import { Cell, useCell } from "./cell.ts";

type Parameters = Readonly<Record<string, string | null | undefined>>;

/** The parts of the path after `#/`. It is in the fragment, so the server needs to know no pages. */
export const route = new Cell(readPath());
/** What follows the path. A page's search and place are kept there, so that Back, a reload and a link find them. */
const query = new Cell(readQuery());

addEventListener("hashchange", () => {
  query.set(readQuery());
  route.set(readPath());
});

export function href(...parts: readonly string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/** Leaves out the parameters that are empty. */
export function withParameters(link: string, parameters: Parameters): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `${link}?${new URLSearchParams(given)}` : link;
}

/** A name alone leads to its newest run. An id, or else a workload's UID, leads to one run for good. */
export function groupHref(
  namespace: string,
  name: string,
  run: { readonly id?: string | null; readonly workload?: string | null },
): string {
  return withParameters(href("groups", namespace, name), { id: run.id, workload: run.workload });
}

export function useParameters(): Parameters {
  return useCell(query);
}

/** Changes the address in place, so that Back leaves the page and does not undo each keystroke. */
export function setParameters(changes: Parameters): void {
  history.replaceState(
    history.state,
    "",
    withParameters(href(...readPath()), { ...readQuery(), ...changes }),
  );
  query.set(readQuery());
}

function readPath(): readonly string[] {
  const parts = location.hash.replace(/\?.*/, "").split("/").slice(1);
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}

function readQuery(): Parameters {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
}
