import { Cell } from "./cell.ts";

/** The parts of the path after `#/`. It is in the fragment, so the server needs to know no pages. */
export const route = new Cell(read());
addEventListener("hashchange", () => route.set(read()));

export function href(...parts: readonly string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

function read(): readonly string[] {
  const parts = location.hash.split("/").slice(1);
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}
