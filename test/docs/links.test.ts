import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const NOT_SOURCE = /^(\.git|node_modules|dist|build|berth.*-data|__pycache__|.*\.png)$/;
const FENCED = /^ *(`{3,}).*\n[\s\S]*?^ *\1$/gm;

function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (NOT_SOURCE.test(entry.name)) return [];
    return entry.isDirectory() ? filesIn(join(folder, entry.name)) : join(folder, entry.name);
  });
}

const read = (path) => readFileSync(path, "utf8");

/** As GitHub makes them. */
function anchorsIn(markdown) {
  const headings = markdown.replace(FENCED, "").match(/(?<=^#+ ).*/gm) ?? [];
  const slugs = headings.map((heading) =>
    heading
      .replace(/\]\(.*?\)/g, "")
      .toLowerCase()
      .replace(/[^\p{L}\d_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, i) => {
    const earlier = slugs.slice(0, i).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function leadsSomewhere(target, from) {
  const [file, anchor] = target.split("#");
  const path = file ? join(dirname(from), file) : from;
  return existsSync(path) && (!anchor || anchorsIn(read(path)).includes(anchor));
}

function brokenLinks(path, markdown) {
  const prose = markdown.replace(FENCED, "").replace(/`[^`\n]*`/g, "code");
  const targets = prose.match(/(?<=\]\()[^)\s]+|(?<=^\[.+\]: )\S+/gm) ?? [];
  return targets.filter((target) => !/^[a-z]+:/.test(target) && !leadsSomewhere(target, path));
}

function brokenReferences(text) {
  const targets = text.match(/(?<![\w/.-])docs\/[\w/-]+\.\w+(#[\w-]+)?/g) ?? [];
  return targets.filter((target) => !leadsSomewhere(target, "README.md"));
}

const FILES = filesIn(".");

test("every relative link in a Markdown file leads to a file, and to a heading if it names one", () => {
  const pages = FILES.filter((path) => path.endsWith(".md"));
  expect(pages).toContain("docs/reference/config.md");
  expect(pages.flatMap((path) => brokenLinks(path, read(path)).map((link) => `${path}: ${link}`))).toEqual(
    [],
  );
});

test("every page of the manual that any file names exists", () => {
  const broken = FILES.flatMap((path) => brokenReferences(read(path)).map((page) => `${path}: ${page}`));
  expect(broken).toEqual([]);
});

test("a missing page or heading is found", () => {
  const links = "[a](gone.md), [b](architecture.md#gone), [c](architecture.md#vocabulary), `[d](code)`";
  expect(brokenLinks("docs/README.md", links)).toEqual(["gone.md", "architecture.md#gone"]);
  const gone = ["docs", "gone.md"].join("/");
  expect(brokenReferences(`See ${gone}, and docs/architecture.md.`)).toEqual([gone]);
});
