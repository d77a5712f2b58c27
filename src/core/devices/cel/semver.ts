import { order } from "./compare.ts";
import { spend } from "./cost.ts";
import { fail, type Library, Ordered, shown } from "./values.ts";

const VERSION = /^(\d+)\.(\d+)\.(\d+)(?:-([\dA-Za-z.-]+))?(?:\+([\dA-Za-z.-]+))?$/;
const DIGITS = /^\d+$/;

type Identifier = bigint | string;

class Semver extends Ordered {
  readonly type = "semver";
  /** Major, minor and patch, and then the identifiers of a pre-release. */
  readonly parts: readonly Identifier[];

  constructor(parts: readonly Identifier[]) {
    super();
    this.parts = parts;
  }

  compareTo({ parts: others }: Semver): number {
    for (const [i, part] of this.parts.entries()) {
      const other = others[i];
      if (other === undefined) break;
      spend(typeof part === "string" ? 1 + part.length / 10 : 1);
      if (typeof part !== typeof other) return typeof part === "string" ? 1 : -1;
      if (part !== other) return order(part, other);
    }
    // A release comes after its pre-releases.
    const rank = ({ length }: readonly Identifier[]): number => (length === 3 ? Infinity : length);
    return order(rank(this.parts), rank(others));
  }
}

const isSemver = (text: string, normalize = false): boolean => parse(text, normalize) !== undefined;

export const VERSIONS: Library = {
  "semver(string)": semver,
  "semver(string, bool)": semver,
  "isSemver(string)": isSemver,
  "isSemver(string, bool)": isSemver,
  "semver.major()": ({ parts }: Semver) => parts[0] ?? 0n,
  "semver.minor()": ({ parts }: Semver) => parts[1] ?? 0n,
  "semver.patch()": ({ parts }: Semver) => parts[2] ?? 0n,
};

export function semver(text: string, normalize = false): Ordered {
  return parse(text, normalize) ?? fail(`'${shown(text)}' is not a semantic version`);
}

function parse(text: string, normalize: boolean): Semver | undefined {
  spend(10 + text.length);
  const [, major, minor = "", patch = "", early, build] =
    VERSION.exec(normalize ? normalized(text) : text) ?? [];
  if (major === undefined || build?.split(".").includes("")) return undefined;
  const parts = [major, minor, patch, ...(early?.split(".") ?? [])].map(identifier);
  return parts.every((part) => part !== undefined) ? new Semver(parts) : undefined;
}

function identifier(text: string): Identifier | undefined {
  if (!DIGITS.test(text)) return text || undefined;
  return /^(0|[1-9]\d{0,19})$/.test(text) && BigInt(text) < 2n ** 64n ? BigInt(text) : undefined;
}

/** Drops a `v` and leading zeros, and fills in a missing minor or patch. */
function normalized(text: string): string {
  const [major = "", minor = "0", patch = "0", ...rest] = text.replace(/^v/, "").split(".");
  return [...[major, minor, patch].map((part) => part.replace(/^0+(?=\d)/, "")), ...rest].join(".");
}
