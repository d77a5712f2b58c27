import { SetMap } from "./collections.ts";

/** Shortens a name until it fits. */
export type Abbreviate = (name: string, fits: (text: string) => boolean) => string;

const GAP = "…";

/** Leaves out the words of a host name that do not tell it from the others: the domain, and then from the left. */
export function abbreviationAmong(names: Iterable<string>): Abbreviate {
  const followers = new SetMap<string, string>();
  for (const name of names) {
    for (const { before, word } of wordsOf(name)) followers.add(before, word);
    followers.add(name, "");
  }
  return (name, fits) => {
    const words = wordsOf(name);
    const common = words.filter(({ before }) => followers.get(before).size === 1);
    common.sort((a, b) => Number(b.word.startsWith(".")) - Number(a.word.startsWith(".")));
    let text = name;
    for (let count = 1; count <= common.length && !fits(text); count++) {
      const dropped = common.slice(0, count);
      text = words
        .map((it) => (dropped.includes(it) ? GAP : it.word))
        .join("")
        .replace(/…+-?/g, GAP);
    }
    // What is left tends to differ in its last letters.
    if (!fits(text)) text = text.replace(/…$/, "");
    while (!fits(text) && text.length > 2) text = GAP + text.slice(2);
    return text;
  };
}

/** Each keeps the dash or dot before it, and the domain is one word. */
function wordsOf(name: string): { before: string; word: string }[] {
  return Array.from(name.matchAll(/\..*|-?[^-.]+|-/gs), ({ 0: word, index }) => ({
    before: name.slice(0, index),
    word,
  }));
}
