const DURATION = String.raw`(?:\d+(?:\.\d+)?(?:ms|[ydhms]))+`;
const SPAN = `(?:in )?~?(?:${DURATION}|soon)(?: ago)?`;
const CLOCK = String.raw`\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z| UTC)?`;
const TIME = String.raw`\d{4}-\d\d-\d\d(?:[T ]${CLOCK})?|${CLOCK}`;
/** Kubernetes ends a generated name with five of these, after an index if the pod has one. */
const POD_END = String.raw`(?<=-)(?:\d+-)?[bcdfghjklmnpqrstvwxz24-9]{5}`;
const IS_POD_END = /^(\d+-)?\w{5}$/;
const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
/** A long number is no id. */
const HEX = String.raw`(?:(?<=\b[hm]-)|(?=\d*[a-f]))[\da-f]{8,}`;

const word = (pattern: string): string => String.raw`(?<!\w)(?:${pattern})(?!\w)`;
const ID = word(`${UUID}|${HEX}|${POD_END}`);
const PART = new RegExp(`(${ID})|(${word(TIME)})|(${word(SPAN)})|( *… *)|( +)|((?<=gpu-|dra-)\\d)|[^]`, "g");

function patternOf(line: string): string {
  if (line.trim() === "…") return String.raw`(?:.*\n)*?`;
  // Which of a gang's nodes each pod gets depends on the order in which they were made.
  const namesPod = idsIn([line]).some((id) => IS_POD_END.test(id));
  const parts = line.replace(PART, (text, id, time, span, gap, spaces, node) => {
    if (node && namesPod) return "[0-9]";
    if (id) return `(${IS_POD_END.test(id) ? POD_END : String.raw`[\da-f-]{${id.length}}`})`;
    if (time || span) return `(?:${time ? TIME : SPAN})`;
    if (gap) return ".*";
    return spaces ? " +" : text.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  });
  return String.raw`${parts}\n`;
}

export function idsIn(lines: readonly string[]): string[] {
  return lines.join("\n").match(new RegExp(ID, "g")) ?? [];
}

/** If the real output is the one shown, its ids, in the order of those shown. */
export function match(shown: readonly string[], real: readonly string[]): string[] | undefined {
  const pattern = new RegExp(`^${shown.map(patternOf).join("")}$`);
  return pattern.exec(real.map((line) => `${line}\n`).join(""))?.slice(1);
}
