/** Stands for bytes that were not UTF-8. Like most of those, it is one byte long. */
const BROKEN = "\x1a";

export const isRule = (text: string): boolean => /^ *-[- ]*$/.test(text);

/** Cuts the lines of sacct's default table, whose line of dashes gives each column's width in bytes. */
export function fixedWidth(rule: string): (text: string) => string[] {
  const widths = Array.from(rule.matchAll(/-+/g), ([dashes]) => dashes.length);
  return (text) => {
    const bytes = Buffer.from(text.replaceAll("\ufffd", BROKEN));
    let start = rule.indexOf("-");
    return widths.map((width) => {
      let end = start + width;
      // A name that was cut in the middle of a character has lost the length of that character.
      const broken = bytes.subarray(start, end + 1).indexOf(`${BROKEN}+ `);
      if (broken >= 0) end = start + broken + 2;
      // A number or a duration is never cut, and pushes the rest of its line to the right.
      while (end < bytes.length && bytes[end] !== 0x20) end++;
      const cell = bytes.toString("utf8", start, end).trim().replaceAll(BROKEN, "");
      start = end + 1;
      return cell;
    });
  };
}
