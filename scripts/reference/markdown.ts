export function page(
  title: string,
  source: string,
  ...parts: readonly (string | false | undefined)[]
): string {
  const all = [`# ${title}`, `<!-- \`npm run reference\` writes this page from ${source}. -->`, ...parts];
  return `${all.filter(Boolean).join("\n\n")}\n`;
}

/** Leaves out a column with nothing in it, and is itself empty without rows. */
export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const used = headings.map((_, column) => rows.some((row) => row[column]));
  const line = (cells: readonly string[]): string =>
    `| ${cells
      .filter((_, column) => used[column])
      .map((cell) => cell.replaceAll("|", "\\|"))
      .join(" | ")} |`;
  return rows.length === 0 ? "" : [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

export function code(text: unknown): string {
  return `\`${text}\``;
}

export function link(text: string, heading: string): string {
  const anchor = heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
  return `[${text}](#${anchor})`;
}

export function listed(words: readonly string[], last: "and" | "or"): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} ${last} ${words.at(-1)}`;
}

/** A description, with its capital and its full stop. Nothing gets into the reference without one. */
export function described(subject: string, description: string | undefined): string {
  if (!description?.trim()) throw new Error(`${subject} has no description`);
  return description.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/\.?$/, ".");
}
