import { LOOKS, type Look } from "./rows.ts";

export interface Palette {
  readonly font: string;
  readonly card: string;
  readonly plot: string;
  readonly line: string;
  readonly text: string;
  readonly quiet: string;
  readonly bad: string;
  readonly onSolid: string;
  readonly looks: Readonly<Record<Look, string>>;
}

const VARIABLES: Record<Look, string> = {
  foreign: "idle",
  allocation: "running",
  hold: "held",
  standby: "standby",
  reservation: "reserved",
  maintenance: "bad",
};

/** A canvas knows no CSS variables, so the style sheet's colours are read back from an element. */
export function readPalette(element: HTMLElement): Palette {
  const computed = getComputedStyle(element);
  const read = (variable: string): string => {
    element.style.color = `var(--${variable})`;
    return computed.color;
  };
  return {
    font: computed.fontFamily,
    card: read("card"),
    plot: read("plot"),
    line: read("line"),
    text: read("text"),
    quiet: read("quiet"),
    bad: read("bad"),
    onSolid: read("on-solid"),
    looks: Object.fromEntries(LOOKS.map((look) => [look, read(VARIABLES[look])])) as Palette["looks"],
  };
}
