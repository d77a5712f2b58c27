import { execFileSync } from "node:child_process";

/** The tests under test/ run `dist/cli/main.js`, as a user does. Types are left to `npm run typecheck`. */
export function setup(): void {
  execFileSync("npm", ["run", "--silent", "build", "--", "--noCheck"], { stdio: "inherit" });
}
